"""Turn the paths that a search found into hypotheses, for many lattices at once."""

from collections.abc import Sequence
from itertools import chain, pairwise, starmap
from typing import NamedTuple

import numpy as np

from arpa_io.support.arrays import Floats, Ints
from rerank.formats.scores import FIRST_PASS_LM
from rerank.kernels.floors import LN_10
from rerank.lists.lattice import FirstPassModel, WordGraph
from rerank.lists.nbest import Hypothesis, TimedWord
from rerank.lists.runs import starts_of

OLD_LM = "old_lm"
"""The name, in `Hypothesis.scores`, of the score that was taken out of the decoder's."""


class Arcs(NamedTuple):
    """The columns of several `WordGraph`s end to end, with one list of words for all."""

    words: list[str]
    nodes: Ints  # How many each graph has.
    sizes: Ints  # How many arcs each graph has.
    starts: Ints
    sources: Ints
    labels: Ints
    scores: Floats
    lm_scores: Floats | None
    times: Floats | None

    @classmethod
    def of(cls, graphs: Sequence[WordGraph]) -> "Arcs":
        """Either all of the graphs have `lm_scores` or none has, and likewise `times`."""
        words = list(dict.fromkeys(chain(*(graph.words for graph in graphs))))
        numbers = {word: number for number, word in enumerate(words)}
        labels = [np.array([numbers[word] for word in g.words])[g.labels] for g in graphs]
        lm_scores = [graph.lm_scores for graph in graphs if graph.lm_scores is not None]
        times = [graph.times for graph in graphs if graph.times is not None]
        return cls(
            words,
            np.array([len(graph.starts) - 1 for graph in graphs]),
            np.array([len(graph.labels) for graph in graphs]),
            np.concatenate([graph.starts for graph in graphs]),
            np.concatenate([graph.sources for graph in graphs]),
            np.concatenate(labels),
            np.concatenate([graph.scores for graph in graphs]),
            np.concatenate(lm_scores) if lm_scores else None,
            np.concatenate(times) if times else None,
        )


class Paths(NamedTuple):
    """Path `i` takes `arcs[starts[i] : starts[i + 1]]`. `counts` says how many each graph has."""

    arcs: Ints
    starts: Ints
    counts: Ints


def as_hypotheses(
    arcs: Arcs, paths: Paths, first_pass: FirstPassModel | None
) -> list[list[Hypothesis]]:
    """Return each graph's paths as hypotheses."""
    taken, starts, counts = paths
    spoken = np.flatnonzero(arcs.labels[taken])
    words = np.array(arcs.words, object)[arcs.labels[taken[spoken]]].tolist()
    spans = list(starmap(slice, pairwise(spoken.searchsorted(starts).tolist())))
    texts = [" ".join(words[span]) for span in spans]
    scores = np.add.reduceat(arcs.scores[taken], starts[:-1])
    further: dict[str, Floats] = {}
    if arcs.lm_scores is not None:
        further[FIRST_PASS_LM] = np.add.reduceat(arcs.lm_scores[taken], starts[:-1])
    if first_pass:
        change = LN_10 * first_pass.model.score_batch(texts, threads=1)
        if first_pass.is_removed:
            further[OLD_LM], change = change, -change
        scores, further[FIRST_PASS_LM] = scores + change, further.get(FIRST_PASS_LM, 0) + change
    hypotheses = list(map(Hypothesis, texts, scores.tolist()))
    for name, values in further.items():
        for hypothesis, value in zip(hypotheses, values.tolist(), strict=True):
            hypothesis.scores = hypothesis.scores or {}
            hypothesis.scores[name] = value
    if arcs.times is not None:
        timed_words = _timed_words(arcs, arcs.times, taken, spoken)
        for hypothesis, span in zip(hypotheses, spans, strict=True):
            hypothesis.timed_words = timed_words[span]
    return [hypotheses[start:stop] for start, stop in pairwise(starts_of(counts).tolist())]


def _timed_words(arcs: Arcs, times: Floats, taken: Ints, spoken: Ints) -> list[TimedWord]:
    """Return the words of `taken[spoken]`. Each lasts until the next arc that has a time."""
    timed = np.flatnonzero(~np.isnan(times[taken]))  # A path's last arc has a time, and no word.
    following = taken[timed[timed.searchsorted(spoken, "right")]]
    # A lattice's paths have most of their words in common, so each word is made only once.
    pairs, uses = np.unique(taken[spoken] * len(times) + following, return_inverse=True)
    own, following = np.divmod(pairs, len(times))
    words = map(arcs.words.__getitem__, arcs.labels[own].tolist())
    made = map(TimedWord, words, times[own].tolist(), times[following].tolist())
    timed_words: list[TimedWord] = np.fromiter(made, object, len(pairs))[uses].tolist()
    return timed_words
