import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import arpa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arpa_io
import rerank
from rerank import Hypothesis, NBest, Reranker

WORDS = ["are", "you", "ok", "right", "write", "sea", "zebra"]
lists = st.lists(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join),
            st.sampled_from([-1.0, -2.5, -math.inf]),
        ),
        max_size=5,
    ),
    max_size=5,
)


@pytest.fixture(scope="module")
def lm(english_arpa):
    return arpa_io.load(english_arpa)


@pytest.fixture(scope="module")
def fixture_lists(fixtures):
    return list(rerank.read(fixtures / "en.nbest.jsonl"))


def test_the_total_is_the_documented_sum(lm):
    ranking = Reranker(lm, lm_weight=0.5, word_bonus=-0.25).rank(
        [("you are ok", -4.1), ("are you ok", -4.3)]
    )
    assert [(ranked.text, ranked.rank) for ranked in ranking] == [
        ("are you ok", 2),
        ("you are ok", 1),
    ]
    best = ranking[0]
    assert best.total == pytest.approx(-4.3 + 0.5 * math.log(10) * lm.score("are you ok") - 0.75)
    assert sum(best.parts.values()) == pytest.approx(best.total)
    assert (best.parts["acoustic"], best.features["words"]) == (-4.3, 3)
    assert best.posterior == pytest.approx(1 / (1 + math.exp(ranking[1].total - best.total)))


@pytest.mark.filterwarnings("ignore::arpa_io.Notice")
@given(lists)
def test_every_interface_picks_the_first_of_the_highest_totals(lm, nbests):
    reranker = Reranker(lm, lm_weight=0.4, weights={"lm.unknown": 0, "lm.unknown_characters": 0})
    for pairs, ranking in zip(nbests, reranker.rank_all(nbests), strict=True):
        totals = [score + 0.4 * math.log(10) * lm.score(text) for text, score in pairs]
        order = sorted(range(len(pairs)), key=lambda place: -round(totals[place], 9))
        assert [ranked.rank - 1 for ranked in ranking] == order
        assert [ranked.total for ranked in reranker.rank(pairs)] == [r.total for r in ranking]
        assert reranker.best(pairs).text == ranking.text == (pairs[order[0]][0] if pairs else "")


def test_every_kind_of_model_gives_the_same_totals(kenlm, english_arpa, lm, fixture_lists):
    models = [
        english_arpa,
        str(english_arpa),
        kenlm.Model(str(english_arpa)),
        arpa.loadf(english_arpa)[0],
    ]
    shouted = [
        [(h.text.upper() + "!", h.score) for h in nbest.hypotheses] for nbest in fixture_lists
    ]
    expected = [
        ranked.total for ranking in Reranker(lm).rank_all(fixture_lists) for ranked in ranking
    ]
    for model in models:
        totals = [
            ranked.total for ranking in Reranker(model).rank_all(shouted) for ranked in ranking
        ]
        assert totals == pytest.approx(expected, abs=1e-4)


def test_models_share_the_default_weight_and_need_one_each(lm):
    assert Reranker([lm, lm]).best(["are you ok"]).total == pytest.approx(
        Reranker(lm).best(["are you ok"]).total
    )
    with pytest.raises(arpa_io.InputError, match="one LM weight for each model"):
        Reranker([lm, lm], lm_weight=0.5)


@pytest.mark.parametrize("unk_line", ["-0.1\t<unk>\n", ""], ids=["cheap", "absent"])
def test_unknown_words_have_a_deliberate_cost(tmp_path, unk_line):
    words = "".join(f"-3\t{word}\n" for word in ["<s>", "</s>", "roast", "beef"]) + unk_line
    (tmp_path / "lm.arpa").write_text(
        f"\\data\\\nngram 1={words.count('-')}\n\n\\1-grams:\n{words}\n\\end\\\n"
    )
    reranker = Reranker(tmp_path / "lm.arpa")
    assert reranker.best([("roastbeef", -1), ("xqzt", -1), ("roast beef", -1)]).text == "roast beef"
    assert reranker.best([("roast beef", -6), ("roast lamb", -1)]).text == "roast lamb"


def test_lists_without_scores_start_from_their_rank(lm):
    reranker = Reranker(lm, lm_weight=0.5)
    assert reranker.best(["turn write at the bridge", "turn right at the bridge"]).rank == 2
    assert reranker.best(["turn left at the bridge", "turn right at the bridge"]).rank == 1


def test_a_further_score_can_be_weighted_but_is_never_taken_as_zero(lm):
    reranker = Reranker(lm, lm_weight=0, weights={"decoder.old": -1})
    assert (
        reranker.best([Hypothesis("a", -1, {"old": -1}), Hypothesis("b", -2, {"old": -3})]).text
        == "b"
    )
    with pytest.raises(arpa_io.InputError, match="score 'old', which the list 'u7' lacks"):
        reranker.best(NBest("u7", [Hypothesis("a", -1)]))


@pytest.mark.parametrize("score", [math.nan, math.inf])
def test_a_score_that_is_no_number_is_refused(lm, score):
    with pytest.raises(arpa_io.InputError, match="acoustic score of 'b'"):
        Reranker(lm).best([("a", -1), ("b", score)])


def test_misuse_is_named(lm):
    for call in (Reranker(lm).best, Reranker(lm).rank_all, Reranker):
        with pytest.raises(TypeError):
            call(3 if call is Reranker else "are you ok")
    with pytest.raises(arpa_io.InputError, match="weight for 'lm2'"):
        Reranker(lm, weights={"lm2": 1}).best(["a"])


def test_a_model_of_another_language_is_reported(lm, fixtures):
    with pytest.warns(arpa_io.Notice, match="does not know 100% of the words"):
        assert len(Reranker(lm).rank_all(rerank.read(fixtures / "zh.nbest.jsonl"))) == 5


def test_functions_and_scorers_add_columns():
    class Late(rerank.Scorer):
        def __call__(self, batch):
            return {"late": batch.places * 10.0}

    pairs = [("a", -1), ("bb", -1.5)]
    assert Reranker(scorers={"size": lambda texts: list(map(len, texts))}).best(pairs).total == 0.5
    assert Reranker(scorers={"late": Late()}, weights={"late": 0.5}).best(pairs).total == 3.5
    with pytest.raises(arpa_io.InputError, match="one number for each text"):
        Reranker(scorers={"short": lambda texts: [1]}).best(pairs)


def test_minimum_bayes_risk_sides_with_the_many():
    pairs = [("x y z", -1.0), ("a b c", -1.2), ("a b d", -1.3), ("a e c", -1.3)]
    assert Reranker().best(pairs).text == "x y z"
    assert [ranked.rank for ranked in Reranker(mbr=True).rank(pairs)] == [2, 3, 4, 1]


def test_threads_and_pickled_copies_agree(lm, fixture_lists):
    reranker, many = Reranker(lm), fixture_lists * 900
    expected = [ranking.text for ranking in reranker.rank_all(many, threads=1)]
    assert [
        r.text for r in pickle.loads(pickle.dumps(reranker)).rank_all(many, threads=3)
    ] == expected
    with ThreadPoolExecutor(4) as pool:
        assert [best.text for best in pool.map(reranker.best, many[:400])] == expected[:400]


class TestWeightsFile:
    @pytest.fixture
    def saved(self, english_arpa, tmp_path):
        (tmp_path / "old" / "models").mkdir(parents=True)
        (tmp_path / "old/models/en.arpa").write_bytes(english_arpa.read_bytes())
        Reranker(tmp_path / "old/models/en.arpa", lm_weight=0.7, mbr=True).save(
            tmp_path / "old/w.json"
        )
        return (tmp_path / "old").rename(tmp_path / "new") / "w.json"

    def test_it_moves_with_its_models(self, saved, lm):
        assert Reranker.load(saved).settings == Reranker(lm, lm_weight=0.7, mbr=True).settings

    def test_a_changed_or_missing_model_is_noticed(self, saved, lm):
        model = saved.parent / "models/en.arpa"
        model.write_bytes(model.read_bytes().replace(b"flour", b"flout"))
        with pytest.raises(arpa_io.InputError, match="has changed"):
            Reranker.load(saved)
        model.unlink()
        with pytest.raises(arpa_io.InputError, match="is not there"):
            Reranker.load(saved)
        assert Reranker.load(saved, lm=lm).weights["lm"] == 0.7

    def test_an_editors_bom_and_line_ends_change_nothing(self, saved):
        before = Reranker.load(saved).settings
        saved.write_bytes(b"\xef\xbb\xbf" + saved.read_bytes().replace(b"\n", b"\r\n"))
        assert Reranker.load(saved).settings == before

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"version": 4}, "Upgrade"),
            ({"weights": {"lm": "a"}}, "weights"),
            ({"wieghts": 1}, "wieghts"),
            ({"posterior_scale": 0}, "positive"),
        ],
    )
    def test_a_bad_file_is_named(self, saved, change, message):
        saved.write_text(json.dumps(json.loads(saved.read_text()) | change))
        with pytest.raises(arpa_io.InputError, match=rf"w\.json.*{message}"):
            Reranker.load(saved)

    def test_a_model_in_memory_is_saved_beside_it(self, train, tmp_path):
        reranker = Reranker(train(["a b", "b c"]))
        reranker.save(tmp_path / "w.json")
        assert (
            Reranker.load(tmp_path / "w.json").best(["a c"]).total == reranker.best(["a c"]).total
        )

    @pytest.mark.parametrize("version", [1, 2])
    def test_each_version_opens_and_means_what_it_meant(self, version):
        folder = Path(__file__).with_name(f"weights_v{version}")
        lists = rerank.read(folder.with_name("weights_v1") / "lists.jsonl")
        rankings = Reranker.load(folder / "weights.json").rank_all(lists)
        expected = [
            pytest.approx(parts, abs=1e-4)
            for parts in json.loads((folder / "parts.json").read_text())
        ]
        assert [ranking.best.parts for ranking in rankings] == expected


@pytest.mark.parametrize(
    "nbest",
    [
        {"id": "u", "hypotheses": [{"text": "a", "score": -9}, {"text": "b", "score": -1, "x": 1}]},
        {"a": -9, "b": -1},
        NBest("u", [("a", -9), ("b", -1)]),
        iter([["a", -9], {"text": "b", "score": -1}]),
    ],
)
def test_a_list_may_come_in_any_natural_form(nbest):
    assert [(ranked.text, ranked.total) for ranked in Reranker().rank(nbest)] == [
        ("b", -1),
        ("a", -9),
    ]


def test_what_would_silently_mislead_is_refused(lm):
    with pytest.raises(arpa_io.InputError, match="lacks for 'a'"):
        Reranker(lm).best([("a", None), ("b", -9)])
    with pytest.raises(arpa_io.InputError, match="Rename the scorer"):
        Reranker(lm, scorers={"lm": len})


def test_weights_by_name_change_only_what_they_name(lm):
    assert Reranker(lm, weights={"lm": 0.7}).weights == Reranker(lm, lm_weight=0.7).weights
    assert (
        Reranker(lm).replace(weights={"words": -1}).weights == Reranker(lm, word_bonus=-1).weights
    )


@pytest.mark.parametrize(
    ("nbest", "code"),
    [
        ([("a", 1.5), ("b", 7.0)], "wrong-sign"),
        ([("a", 0.9), ("b", 0.1)], "probabilities"),
        ({"hypotheses": [{"text": "a", "logprob": -1.5}]}, "no-scores"),
    ],
)
def test_scores_of_another_kind_are_reported(nbest, code):
    with pytest.warns(arpa_io.Notice, match=code):
        Reranker().rank_all([nbest] * 20)
