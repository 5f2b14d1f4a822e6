"""The neural shortlist, with a stand-in for the model whose scores are easy to work out."""

import json
import math
import random
import zlib
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arpa_io
import rerank
from arpa_io import InputError
from rerank import Hypothesis, NBest, Reranker
from rerank.scorers.neural import NeuralScorer
from rerank.scorers.neural.scorer import MEASURED
from rerank.scorers.neural.sentences import Sentence
from rerank.scorers.neural.shortlist import compared

WORDS = st.lists(st.sampled_from(["a", "b", "c"]), max_size=4)


def bigram_columns(text):
    """Each word's score depends on the word before it, and words that start with x are unlikely."""
    words = ["<s>", *text.lower().split(), "</s>"]
    steps = [-1 - zlib.crc32(f"{a} {b}".encode()) % 8 / 8 for a, b in pairwise(words)]
    unlikely = sum(word.startswith("x") for word in words)
    return np.array([sum(steps) - 6 * unlikely, steps[-1], len(text) / 100, len(words) - 2])


@pytest.fixture(autouse=True)
def read(monkeypatch):
    """The texts that the model has been asked for."""
    texts = []

    def fetch(_, sentences):
        texts.extend(sentence.text for sentence in sentences)
        return {sentence: bigram_columns(sentence.text) for sentence in sentences}

    monkeypatch.setattr(NeuralScorer, "_fetch", fetch)
    return texts


def by_rank(ranking):
    return sorted(ranking, key=lambda ranked: ranked.rank)


def speech(seed, size=150):
    """Lists whose wrong words only the stand-in can tell. Wrong texts are longer, too."""
    draw, lists = random.Random(seed), []
    for number in range(size):
        said = draw.choices(["the", "cat", "sat", "on", "a", "mat", "by", "my", "door"], k=12)
        hypotheses = [Hypothesis(" ".join(said), draw.gauss(0, 2))]
        for at in draw.sample(range(12), 4):
            wrong = [*said[:at], "xo" + " um" * draw.randrange(2), *said[at + 1 :]]
            hypotheses.append(Hypothesis(" ".join(wrong), draw.gauss(-3, 2)))
        hypotheses.sort(key=lambda hypothesis: -hypothesis.score)
        lists.append(NBest(f"u{number}", hypotheses, " ".join(said)))
    return lists


@pytest.mark.parametrize(
    ("rival", "leader", "expected"),
    [
        ("X b c d e f g h i", "A b c d e f g h i", ("X b c d e f g", "A b c d e f g", False)),
        ("X b c d e f g", "A b c d e f g", ("X b c d e f g", "A b c d e f g", True)),
        ("a" + " a" * 9, "a" + " a" * 8, ("a" + " a" * 9, "a" + " a" * 8, True)),
        ("再家里看书写字画画", "在家里看书写字画画", ("再家里看书写字", "在家里看书写字", False)),
        ("", "A b c d e f g h", ("", "A b c d e f g h", True)),
    ],
)
def test_a_pair_is_read_until_six_words_after_its_last_difference(rival, leader, expected):
    found = compared(Sentence("Before.", rival), Sentence("Before.", leader))
    assert (found.rival.text, found.leader.text, found.whole) == expected
    assert found.rival.context == found.leader.context == "Before."


@given(st.lists(WORDS, min_size=2, max_size=5), WORDS, st.lists(st.sampled_from("ab"), max_size=12))
def test_cutting_loses_nothing_with_a_model_of_short_memory(middles, start, ending):
    texts = [" ".join([*start, *middle, *ending]) for middle in middles]
    ranking = Reranker(neural_lm="model").rank([(text, -1 - i / 9) for i, text in enumerate(texts)])
    for ranked in ranking:
        expected = bigram_columns(ranked.text) - bigram_columns(texts[0])
        assert [ranked.features[name] for name in MEASURED] == pytest.approx(expected, abs=1e-9)


def test_only_close_rivals_are_read(read):
    reranker = Reranker(neural_lm="model")
    sure = reranker.rank([("xa", -1), ("xa.", -1.5), ("b", -3.1)])
    assert (read, sure.text) == ([], "xa")
    assert [ranked.features["unread"] for ranked in by_rank(sure)] == [1, 1, 1]
    doubtful = reranker.rank([("xa", -1), ("b", -1.5), ("c", -3.9), ("d", -4.1), ("e", -math.inf)])
    assert (sorted(read), doubtful.text) == (["B", "C", "Xa"], "b")
    assert [ranked.features["unread"] for ranked in by_rank(doubtful)] == [0, 0, 0, 1, 1]


def test_empty_and_ruled_out_lists_are_kept(read):
    lists = [NBest("a", []), NBest("b", [Hypothesis("b", -math.inf), Hypothesis("c", -math.inf)])]
    assert [ranking.text for ranking in Reranker(neural_lm="model").rank_all(lists)] == ["", "b"]
    assert read == []


@pytest.mark.parametrize(
    "make",
    [
        lambda: Reranker(neural_lm="model", neural_margin=math.inf),
        lambda: Reranker(neural_lm="model", weights={"neural": 5}),
        lambda: Reranker(neural_lm="model").replace(weights={"neural": 5}),
        lambda: Reranker(neural_lm="model").replace(neural_margin=math.inf),
    ],
)
def test_all_is_read_when_asked_or_when_weights_are_set_by_hand(make):
    ranking = make().rank([("xa", -1), ("b", -11)])
    assert [ranked.features["neural"] for ranked in by_rank(ranking)] == [
        bigram_columns(text)[0] for text in ("xa", "b")
    ]


def test_other_weights_that_are_set_by_hand_do_the_screening(read):
    lists = [("a", -1), ("b c d", -1.5)]
    Reranker(neural_lm="model", word_bonus=-2).best(lists)
    Reranker(neural_lm="model").replace(word_bonus=-2).best(lists)
    Reranker(word_bonus=-2).replace(neural_lm="model").best(lists)
    assert read == []


def test_a_hot_word_counts_in_the_screening(read):
    hot_words = rerank.HotWords({"Xarelto": 9}, exact=True)
    Reranker(neural_lm="model", hot_words=hot_words).best([("no", -1), ("Xarelto", -1), ("so", -1)])
    assert read == []


def test_tuning_keeps_most_of_the_gain_and_reads_each_text_once(read):
    lists, unseen = speech(0), speech(1)
    everything = rerank.tune(lists, neural_lm="model", neural_margin=math.inf)
    words_read = len(" ".join(read).split())
    read.clear()
    tuning = rerank.tune(lists, neural_lm="model")
    assert len(read) == len(set(read))
    assert len(" ".join(read).split()) < 0.8 * words_read
    ours, full = (rerank.evaluate(t.reranker.rank_all(unseen)) for t in (tuning, everything))
    first = rerank.evaluate(unseen).error_rate
    assert first - ours.error_rate > 0.8 * (first - full.error_rate) > 0


def test_an_unread_hypothesis_trails_as_it_did_before_the_model_was_added():
    lists = speech(2)
    plain = rerank.tune(lists).reranker
    tuned = rerank.tune(lists, neural_lm="model").reranker
    assert abs(tuned.settings.screening["words"]) > 0.1
    unread = 0
    for before, after in zip(plain.rank_all(lists), tuned.rank_all(lists), strict=True):
        leader = by_rank(after)[before.best.rank - 1]
        for old, new in zip(by_rank(before), by_rank(after), strict=True):
            if new.features["unread"]:
                unread += 1
                assert new.parts["neural"] == 0
                expected = old.posterior / before.best.posterior
                assert new.posterior / leader.posterior == pytest.approx(expected, rel=1e-4)
    assert unread > 50


def test_the_shortlist_is_saved_with_the_weights(tmp_path):
    lists, path = speech(3), tmp_path / "weights.json"
    tuned = rerank.tune(lists, neural_lm="model", recombine=True).reranker
    tuned.save(path)
    assert Reranker.load(path).settings == tuned.settings
    tuned.replace(neural_margin=math.inf).save(path)
    assert Reranker.load(path).settings.neural_margin is None


def test_weights_of_version_3_still_give_the_same_parts():
    folder = Path(__file__).parent.parent / "reranking" / "weights_v3"
    rankings = Reranker.load(folder / "weights.json").rank_all(rerank.read(folder / "lists.jsonl"))
    expected = json.loads((folder / "parts.json").read_text())
    assert [ranked.parts for ranking in rankings for ranked in ranking] == [
        pytest.approx(parts, abs=1e-4) for parts in expected
    ]


@pytest.mark.parametrize("margin", [-1, math.nan])
def test_a_margin_that_means_nothing_is_refused(margin):
    with pytest.raises(InputError, match="neural margin"):
        Reranker(neural_lm="model", neural_margin=margin)


def test_untuned_the_model_gains_nothing_by_leaving_out_words():
    ranking = Reranker(neural_lm="model").rank([("a b c", -1), ("a c", -1)])
    assert by_rank(ranking)[1].features["neural"] > 0
    assert ranking.text == "a b c"


def test_untuned_a_lead_of_two_stands(fixtures):
    lm = arpa_io.train(arpa_io.TextFiles([fixtures / "en.txt"]))
    for reranker in Reranker(neural_lm="model"), Reranker(lm, neural_lm="model"):
        assert reranker.best([("xa xb xc xd", -1), ("a b c d", -2)]).rank == 2
        assert reranker.best([("xa xb xc xd", -1), ("a b c d", -3.1)]).rank == 1


def test_a_weight_for_the_plain_score_replaces_the_evidence():
    default = Reranker(neural_lm="model")
    given = Reranker(neural_lm="model", weights={"neural": 0.5})
    assert given.weights == default.replace(weights={"neural": 0.5}).weights
    assert given.best([("a b", -1)]).total == pytest.approx(-1 + 0.5 * bigram_columns("a b")[0])


def test_a_weight_of_zero_turns_the_model_off():
    assert Reranker(neural_lm="model", weights={"neural": 0}).best([("xa", -1)]).total == -1


def test_a_hypothesis_that_cannot_win_does_not_end_the_doubt():
    lm = arpa_io.train(["we all like to eat good food at home"] * 20)
    poor, good = "home at food good eat to like all we", "we all like to eat good food at home"
    close = [(f"xa xa {poor}", -1), (f"ba ba {poor}", -1.3)]
    assert Reranker(lm, neural_lm="model").best([*close, (good, -4.5)]).rank == 2


def test_a_weight_that_is_changed_after_tuning_counts_for_unread_hypotheses_too():
    lists = speech(2)
    wordy = rerank.tune(lists, neural_lm="model").reranker.replace(word_bonus=1000)
    for nbest, ranking in zip(lists, wordy.rank_all(lists), strict=True):
        assert len(ranking.text.split()) == max(len(h.text.split()) for h in nbest.hypotheses)


def test_with_nothing_read_tuning_gives_what_it_does_with_no_model():
    plain, unread = (
        rerank.tune(speech(2)),
        rerank.tune(speech(2), neural_lm="model", neural_margin=0),
    )
    assert plain.helps
    assert (unread.tuned, unread.cross_validated) == (plain.tuned, plain.cross_validated)


def test_the_precision_and_the_cache_are_replaced_one_at_a_time(tmp_path):
    reranker = Reranker(neural_lm="model", neural_cache=tmp_path).replace(neural_dtype="int8")
    for cache, changed in (tmp_path, reranker), (None, reranker.replace(neural_cache=None)):
        scorer = changed.pipeline.setup.neural
        assert (scorer.cache, scorer.dtype) == (cache, "int8")
