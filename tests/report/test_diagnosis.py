import math
import random

import pytest
from msgspec.structs import replace

import arpa_io
import rerank
from rerank.analysis.diagnosis import diagnose
from rerank.evaluation.distances import count_list_errors

pytestmark = pytest.mark.filterwarnings("ignore:discounts")

WORDS = [a + b + c for a in "bdfgkl" for b in "aeiou" for c in "mnpst"]


def sentences(count, seed):
    draw = random.Random(seed)
    return [" ".join(draw.choices(WORDS, k=10)) for _ in range(count)]


@pytest.fixture(scope="module")
def reranker():
    return rerank.Reranker(arpa_io.train(sentences(500, seed=1)))


@pytest.fixture(scope="module")
def lists():
    """A sound decoder's lists: each error costs 2, give or take some noise."""
    draw, found = random.Random(0), []
    for number, said in enumerate(sentences(300, seed=2)):
        hypotheses = [
            rerank.Hypothesis(
                " ".join(draw.choices(WORDS, k=errors) + said.split()[errors:]),
                -9 - 2 * errors + draw.gauss(0, 2),
            )
            for errors in range(4)
        ]
        found.append(rerank.NBest(str(number), sorted(hypotheses, key=lambda h: -h.score), said))
    return found


def changed(lists, *, text=str, score=float):
    return [
        replace(
            n, hypotheses=[rerank.Hypothesis(text(h.text), score(h.score)) for h in n.hypotheses]
        )
        for n in lists
    ]


def codes(*arguments, **options):
    return [finding.code for finding in diagnose(*arguments, **options)]


def test_healthy_data_has_no_findings(reranker, lists, sets):
    assert codes(reranker, lists, tuning=True) == []
    assert codes(reranker, changed(lists, text=lambda text: f"{text.title()}.")) == []
    assert codes(reranker, changed(lists, score=lambda score: None)) == []
    for its in sets.values():
        assert codes(its.reranker, its.lists, references=its.references) == []


def test_unknown_words_are_listed_commonest_first(reranker, lists):
    odd = changed(lists, text=lambda text: f"{text} zyx quux zyx")
    [finding] = diagnose(reranker, [replace(n, reference=None) for n in odd])
    assert finding.code == "unknown-words"
    assert "23% of the words" in finding.cause
    assert finding.cause.endswith("'zyx', 'quux'")
    assert finding.remedy in str(finding)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lambda text: " ".join(f"▁{word[:2]} {word[2:]}" for word in text.split()), "subwords"),
        (lambda text: " ".join(f"{word[:2]}@@ {word[2:]}" for word in text.split()), "subwords"),
        (lambda text: " ".join(text), "single letters"),
        (lambda text: text.translate(str.maketrans("aeiou", "аеиоу")), "100% of the words"),
    ],
)
def test_other_units_or_scripts(reranker, lists, text, cause):
    [finding] = [f for f in diagnose(reranker, changed(lists, text=text)) if f.code == "mismatch"]
    assert cause in finding.cause


def test_verbatim_text_in_the_wrong_case(en):
    reranker = rerank.Reranker(en.model, verbatim=True)
    [finding] = diagnose(reranker, changed(en.lists, text=str.upper))
    assert (finding.code, "--verbatim" in finding.remedy) == ("mismatch", True)


def test_a_chinese_model_that_can_only_spell_english(lists):
    draw, characters = random.Random(0), [chr(0x4E00 + n) for n in range(200)]
    text = [" ".join(draw.choices(characters, k=20)) for _ in range(1000)]
    model = arpa_io.train([*text, " ".join("abdefgiklmnopstu")], order=2)
    assert codes(rerank.Reranker(model), lists) == ["mismatch"]


def test_texts_that_are_all_the_same(reranker, lists):
    same = [rerank.NBest(n.id, [n.hypotheses[0]] * 3, n.reference) for n in lists]
    assert codes(reranker, same) == ["same-texts"]


def test_little_room(reranker, lists):
    longer = [replace(n, reference=n.reference + " bam" * 10) for n in lists]
    assert codes(reranker, longer) == ["little-room"]
    finding, *_ = diagnose(reranker, [replace(n, extra={"acoustic_only": True}) for n in longer])
    assert "CTC output itself" in finding.remedy
    unrelated = dict(zip((n.id for n in lists), sentences(300, seed=3), strict=True))
    [finding] = diagnose(reranker, lists, references=unrelated)
    assert "references are of these utterances" in finding.remedy


def test_costs_and_probabilities(reranker, lists):
    costs = changed(lists, score=lambda score: -score)
    assert codes(reranker, costs) == ["wrong-sign"]
    assert codes(reranker, [replace(n, reference=None) for n in costs]) == ["wrong-sign"]
    assert codes(reranker, [replace(n, hypotheses=n.hypotheses[::-1]) for n in costs]) == [
        "wrong-sign"
    ]
    assert codes(reranker, changed(lists, score=math.exp)) == ["probabilities"]


@pytest.mark.parametrize("step", [1, 4])
def test_references_in_the_training_text(lists, step):
    model = arpa_io.train(sentences(500, seed=1) + [n.reference for n in lists[::step]])
    assert codes(rerank.Reranker(model), lists) == ["seen-references"]
    # With only the errors to go by, a faultless hypothesis stands in for the reference.
    bare = [replace(n, reference=None) for n in lists]
    assert codes(rerank.Reranker(model), bare, count_list_errors(lists)) == ["seen-references"]


def test_a_model_that_holds_every_bigram_has_not_seen_the_references(lists):
    model = arpa_io.train([f"{a} {b}" for a in WORDS for b in WORDS], order=2)
    assert codes(rerank.Reranker(model), lists) == []


def test_a_small_set_matters_only_for_tuning(reranker, lists):
    assert codes(reranker, lists[:50], tuning=True) == ["small-set"]
    assert codes(reranker, lists[:50]) == []


def test_empty_lists_and_ruled_out_hypotheses(reranker, lists):
    ruled_out = rerank.NBest("b", [rerank.Hypothesis("", -math.inf)], "bam")
    assert codes(reranker, [rerank.NBest("a", [], "bam"), ruled_out, *lists]) == []
    assert codes(reranker, []) == []


@pytest.mark.parametrize(
    ("split", "text"),
    [
        ("librispeech/dev_other", "en-libritts.txt"),
        ("aishell/tune", "zh-aishell.chars.txt"),
    ],
)
def test_real_data_is_healthy(data, split, text):
    model = arpa_io.train((data / "text" / text).read_text("utf-8").splitlines())
    references = rerank.read_transcripts(data / f"{split}.ref.txt")
    lists = rerank.read(data / f"{split}.nbest.tsv")
    assert codes(rerank.Reranker(model), lists, references=references, tuning=True) == []


def test_means_for_each_word(reranker, lists):
    assert codes(reranker, changed(lists, score=lambda score: score / 30)) == ["not-sums"]
    assert codes(reranker, changed(lists, score=lambda score: 0.0)) == ["not-sums"]


@pytest.mark.parametrize(
    ("weights", "name"), [({"lm": 30}, "lm, 30"), ({"rank": 9}, "rank, 9"), ({"y": 50}, "y, 50")]
)
def test_the_weight_that_does_harm_is_named(reranker, lists, weights, name):
    scorers = {"y": lambda texts: [text.count("b") / 9 for text in texts]}
    harmful = rerank.Reranker(reranker.models[0].matcher.model, scorers=scorers, weights=weights)
    [finding] = diagnose(harmful, lists)
    assert finding.code == "harmful-weight"
    assert f"weight of {name}," in finding.cause
