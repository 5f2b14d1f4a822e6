"""The search over word graphs, against listing every path."""

import math
import pickle
import random
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from multiprocessing import get_context

import numpy as np
import pytest

import rerank
from arpa_io.errors import InputError
from rerank import Lattice, Reranker
from rerank.search import lattices
from rerank.search.guide import Guide
from rerank.search.registry import searched

WORDS = [
    "the",
    "cat",
    "sat",
    "on",
    "mat",
    "The",
    "CAT",
    "zebra",
    "[noise]",
    "",
    "on the",
    "cat-sat",
]
TEXT = ["the cat sat on the mat", "the mat sat", "on the cat the mat sat", "cat on mat", "sat"]


@pytest.fixture(scope="module")
def models(train):
    spelled = [" ".join(line.replace(" ", "|")) for line in TEXT]
    return {
        "words": train(TEXT, order=3),
        "upper": train([line.upper() for line in TEXT[::2]], order=2),
        "letters": train(spelled, order=4),
    }


def random_arcs(rng):
    """With empty arcs, dead ends, repeated sentences, and nodes that are named in no order."""
    names = rng.sample(range(100), rng.randint(2, 7))
    pairs = [sorted(rng.sample(range(len(names)), 2)) for _ in range(rng.randint(1, 16))]
    arcs = [(names[a], names[b], rng.choice(WORDS), -3 * rng.random()) for a, b in [(0, 1), *pairs]]
    rng.shuffle(arcs)
    return arcs, names[0], {rng.choice(arcs)[1]: -rng.random() for _ in range(2)}


def all_sentences(arcs, node, finals):
    best = {"": finals[node]} if node in finals else {}
    for source, target, word, score in arcs:
        for text, rest in all_sentences(arcs, target, finals).items() if source == node else ():
            text = f"{word} {text}".strip()
            best[text] = max(best.get(text, -math.inf), score + rest)
    return best


@pytest.mark.parametrize(
    ("names", "settings"),
    [
        ([], {"word_bonus": 0.7, "weights": {"characters": -0.2}}),
        (["words"], {"lm_weight": 1.0}),
        (["words"], {"lm_weight": 0.4, "word_bonus": 1.5, "weights": {"lm.unigram": -0.2}}),
        (["words", "upper"], {"lm_weight": [0.6, 0.9], "weights": {"acoustic": 0.5}}),
        (["letters"], {"lm_weight": 0.5}),
    ],
)
def test_the_best_sentences_are_those_of_brute_force(models, names, settings):
    reranker, rng = Reranker([models[name] for name in names], **settings), random.Random(0)
    for _ in range(150):
        arcs, start, finals = random_arcs(rng)
        everything, count = all_sentences(arcs, start, finals), rng.randint(1, 12)
        expected = reranker.rank(everything)
        found = reranker.rank(Lattice.from_arcs(arcs, start=start, finals=finals, nbest=count))
        # One place may have gone to the decoder's own best path.
        sure = max(count - 1, 1)
        assert [h.total for h in found[:sure]] == pytest.approx([h.total for h in expected[:sure]])
        assert len(found) <= max(count, 2)
        if "on the" not in [arc[2] for arc in arcs]:  # Two paths may spell that, and count twice.
            assert len(found) >= min(count, len(everything))
        scores = {h.text: h.score for h in found.nbest.hypotheses}
        assert scores == pytest.approx({text: everything[text] for text in scores})
        assert list(scores.values()) == sorted(scores.values(), reverse=True)
        assert max(scores.values(), default=0) == pytest.approx(max(everything.values(), default=0))


def test_a_hot_phrase_is_found_among_millions_of_paths():
    slots = [{"a": 0.0, "b": -0.01}] * 10 + [
        {"knew": 0, "New": -0.3},
        {"": 0},
        {"yolk": 0, "York": -0.3},
    ]
    lattice = Lattice.from_slots(slots + [{"a": 0.0, "b": -0.01}] * 10, nbest=3)
    reranker = Reranker(weights={"acoustic": 1})
    assert "New York" not in reranker.best(lattice).text
    assert reranker.best(lattice, hot_words=["new york"]).text == "a " * 10 + "New York" + " a" * 10


def test_ties_among_countless_paths_do_not_stall_the_search():
    (nbest,) = searched([Lattice.from_slots([{"a": 0, "b": 0, "": 0}] * 3000, nbest=5)])
    assert len({h.text for h in nbest.hypotheses}) == 5


def test_a_pruned_search_still_finds_a_sentence_that_stands_out(models, monkeypatch):
    monkeypatch.setattr(lattices, "MOST_LINKS", 16)
    others = dict.fromkeys(["the", "cat", "sat", "on", "mat"], -4.0)
    lattice = Lattice.from_slots([others | {word: 0.0} for word in TEXT[0].split() * 9], nbest=2)
    assert Reranker(models["words"], lm_weight=0.2).best(lattice).text == " ".join([TEXT[0]] * 9)


def test_a_draft_is_pruned_sooner(models, monkeypatch):
    monkeypatch.setattr(lattices, "_DRAFT_LINKS", 1)
    reranker = Reranker(models["words"], lm_weight=1)
    slots = [dict.fromkeys(["the", "cat", "sat", "on", "mat"], 0.0)] * 3
    exact, draft = reranker.pipeline.search(
        [Lattice.from_slots(slots, nbest=125, is_draft=is_draft) for is_draft in (False, True)]
    )
    assert 1 < len(draft.hypotheses) < len(exact.hypotheses) == 125


def test_a_pruned_search_gives_real_paths_with_their_scores(monkeypatch):
    monkeypatch.setattr(lattices, "MOST_LINKS", 1)
    rng, guide = random.Random(1), Guide(1.0, phrase_bonuses={"the cat sat": 1, "on mat": 1})
    for _ in range(300):
        arcs, start, finals = random_arcs(rng)
        (nbest,) = searched([Lattice.from_arcs(arcs, start=start, finals=finals)], guide)
        everything = all_sentences(arcs, start, finals)
        assert bool(nbest.hypotheses) == bool(everything)
        assert all(h.score <= everything[h.text] + 1e-9 for h in nbest.hypotheses)


def test_the_default_weights_settle_a_close_call(models):
    lattice = Lattice.from_slots([{"the": 0}, {"cat": 0}, {"mat": -0.7, "sat": -0.8}, {"on": 0}])
    assert Reranker(models["words"]).best(lattice).text == "the cat sat on"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Lattice.from_arcs([(0, 1, "a", 0), (1, 0, "b", 0)], finals={1: 0}), "cycle"),
        (lambda: Lattice.from_arcs([(0, 0, "", 0), (0, 1, "b", 0)]), "cycle"),
        (lambda: Lattice.from_arcs([(1, 2, "a", 0)]), "start="),
        (lambda: Lattice.from_arcs([(0, 1, "a", math.nan)]), "not a number"),
        (lambda: Lattice.from_slots([[("a", 0)], []]), "slot 2"),
        (lambda: Lattice.from_slots([["to", "do"]]), "slot 1"),
        (lambda: Lattice.from_slots([], nbest=0), "nbest"),
    ],
)
def test_bad_lattices_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.fixture(scope="module")
def utterances():
    slots = [{"the": 0, "on": -1}, {"cat": -0.5, "mat": -0.4}, {"sat": -1, "cat": -0.9}] * 5
    return [
        Lattice.from_slots(
            slots[i % 3 :], id=f"u{i}", reference=TEXT[0], recording=f"r{i % 4}", nbest=900
        )
        for i in range(12)
    ]


def test_threads_processes_and_recordings_give_the_same_picks(models, utterances):
    reranker = Reranker(models["words"], lm_weight=1)
    expected = [reranker.best(pickle.loads(pickle.dumps(lattice))).text for lattice in utterances]
    assert [r.text for r in reranker.rank_all(utterances, threads=3)] == expected
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert [r.text for r in reranker.rank_all(utterances, executor=pool)] == expected
    for context in "recording", "live":
        in_context = Reranker(models["words"], lm_weight=1, context=context)
        from_lists = in_context.rank_all(in_context.pipeline.search(utterances))
        assert [r.text for r in in_context.rank_all(utterances)] == [r.text for r in from_lists]


def test_the_analyses_take_lattices(models, utterances, tmp_path):
    reranker, few = Reranker(models["words"], lm_weight=1), utterances[:3]
    own = rerank.evaluate(
        [nbest.hypotheses[0].text for nbest in searched(few)], references=[TEXT[0]] * 3
    )
    assert rerank.evaluate(few).errors == own.errors
    assert rerank.evaluate(reranker.rank_all(few)).first_pass.errors == own.errors
    assert reranker.best(few[0]).text.split()[0] in str(rerank.explain(reranker, few[0]))
    assert rerank.diagnose(reranker, few) == rerank.diagnose(
        reranker, reranker.pipeline.search(few)
    )
    rerank.write_report(reranker, few, tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size


def test_overlapping_hot_phrases_earn_what_counting_them_gives():
    rng, words = random.Random(2), ["a", "b", "ab", "A b", "中", ""]
    for _ in range(200):
        phrases = [
            " ".join(rng.choices(["a", "b", "ab", "中"], k=rng.randint(1, 3))) for _ in "abcd"
        ]
        bonuses = {phrase: rng.uniform(-1, 2) for phrase in phrases}
        slots = [{word: -rng.random() for word in rng.sample(words, 2)} for _ in range(5)]

        def total(text, score, bonuses=bonuses):
            said = f" {' '.join(text.lower().split())} "
            return score + sum(b * len(re.findall(f"(?= {p} )", said)) for p, b in bonuses.items())

        paths = (zip(*path, strict=True) for path in product(*map(dict.items, slots)))
        best = max(total(" ".join(texts), sum(scores)) for texts, scores in paths)
        (found,) = searched(
            [Lattice.from_slots(slots, nbest=1)], Guide(1.0, phrase_bonuses=bonuses)
        )
        assert max(total(h.text, h.score) for h in found.hypotheses) == pytest.approx(best)


def test_a_lattice_is_searched_alike_alone_and_among_others(models):
    rng, inputs = random.Random(3), []
    for _ in range(200):
        arcs, start, finals = random_arcs(rng)  # Some have no path.
        lattice = Lattice.from_arcs(arcs, start=start, finals=finals, nbest=rng.randint(1, 9))
        graph = lattice.graph
        if rng.random() < 0.8:
            lattice.graph = replace(graph, times=graph.sources / 10, lm_scores=graph.scores / 2)
        inputs.append(lattice)
    search = Reranker(models["words"], hot_words=["the cat"]).pipeline.search
    assert search(inputs) == [search([lattice])[0] for lattice in inputs]


def test_the_search_reads_no_memory_before_writing_it(models, monkeypatch):
    monkeypatch.setattr(lattices, "MOST_LINKS", 2000)
    search = Reranker(models["words"], lm_weight=1, hot_words=["the cat"]).pipeline.search
    slots = [{word: -len(word) - i / 7 for i, word in enumerate(WORDS[:5])}] * 8
    work_arrays, rng = lattices._work_arrays, np.random.default_rng(0)

    def searched_over(values):
        def filled(*sizes):
            return tuple(rng.choice(values, a.shape).astype(a.dtype) for a in work_arrays(*sizes))

        monkeypatch.setattr(lattices, "_work_arrays", filled)
        return search([Lattice.from_slots(slots)] * 2)

    assert searched_over(range(-99, 99)) == searched_over([0])
