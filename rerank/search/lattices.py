"""Search lattices for their best distinct sentences."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby, pairwise
from weakref import WeakKeyDictionary

import numpy as np

from arpa_io.errors import InputError
from arpa_io.support.arrays import Floats, Ints, handle_of
from arpa_io.text.normalizing import join_lines
from rerank.formats.scores import FIRST_PASS_LM
from rerank.kernels import lattices as kernels
from rerank.kernels.floors import LN_10
from rerank.lists.lattice import FirstPassModel, Lattice, WordGraph
from rerank.lists.nbest import Hypothesis, NBest, TimedWord
from rerank.search.guide import Guide
from rerank.search.phrases import Phrases, as_words
from rerank.search.tries import code_points
from rerank.search.word_tokens import Spelling, plain_lengths

OLD_LM = "old_lm"
"""The name, in `Hypothesis.scores`, of the score that was taken out of the decoder's."""

MOST_LINKS = 1 << 22  # This bounds a search's time and memory. It is exact up to half as many.
_DRAFT_LINKS = 1 << 17  # On dense lattices, this takes a third of the time, and rarely misses.
_LEAST_LINKS_PER_ARC = 4
_STEPS_PER_SENTENCE, _GROWTH = 256, 8  # The room with which a walk starts, and how it grows.
_TIE_BREAKER = 1e-6  # Where the decoder's score has no weight, it still orders equal paths.

_PHRASES: WeakKeyDictionary[Guide, Phrases] = WeakKeyDictionary()


def search(lattices: Sequence[Lattice], guide: Guide) -> list[NBest]:
    """Return each lattice's best sentences under the guide, in the decoder's order.

    The decoder's own best path is always among them, and comes first.
    """
    groups = groupby(lattices, lambda lattice: lattice.first_pass)
    return [nbest for _, group in groups for nbest in _search_alike(list(group), guide)]


def _search_alike(lattices: list[Lattice], guide: Guide) -> Iterator[NBest]:
    """Search lattices that have the same first-pass model. Each word is looked up once for all."""
    first_pass = lattices[0].first_pass
    words = list(dict.fromkeys(chain(*(lattice.graph.words for lattice in lattices))))
    numbers = {word: number for number, word in enumerate(words)}
    # The decoder's own choice was made with its model, even if we now take that out.
    is_removed = first_pass is not None and first_pass.is_removed
    decoders = _Search(words, Guide(acoustic_weight=1.0), None if is_removed else first_pass)
    guided, is_cautious = _Search(words, guide, first_pass), _is_cautious(guide)
    for lattice in lattices:
        graph, count = lattice.graph, lattice.nbest
        if not len(graph.labels):
            yield lattice.as_nbest([])
            continue
        labels = np.array([numbers[word] for word in graph.words])[graph.labels]
        # The default weights settle only close calls, so the decoder's runners-up matter.
        paths = decoders.paths(graph, labels, (count + 1) // 2 if is_cautious else 1, MOST_LINKS)
        paths += guided.paths(
            graph, labels, count, _DRAFT_LINKS if lattice.is_draft else MOST_LINKS
        )
        yield lattice.as_nbest(_in_decoders_order(_hypotheses(graph, paths, first_pass), count))


class _Search:
    """A guide, made ready for graphs whose words are all among `words`."""

    def __init__(self, words: list[str], guide: Guide, first_pass: FirstPassModel | None) -> None:
        self._acoustic_weight = guide.acoustic_weight or _TIE_BREAKER
        self._lm_weight = guide.further_weights.get(FIRST_PASS_LM, 0.0)
        models = [(Spelling.matched(matcher, words), weights) for matcher, weights in guide.models]
        self._phrase_arrays = []
        if guide.phrase_bonuses:
            phrases = _PHRASES[guide] = _PHRASES.get(guide) or Phrases(guide.phrase_bonuses)
            self._phrase_arrays = phrases.arrays(*code_points(as_words(words)))
        self._phrases, self._bonuses = handle_of(self._phrase_arrays), np.zeros(len(words))
        if guide.word_bonus or guide.character_bonus:
            lengths = models[0][0].lengths() if models else plain_lengths(words)
            self._bonuses = lengths @ [guide.word_bonus, guide.character_bonus]
        if first_pass:
            weight = self._acoustic_weight + self._lm_weight
            if first_pass.is_removed:
                _check_replacement(guide)
                weight = guide.further_weights.get(OLD_LM, 0.0) - weight
            spelling = Spelling.verbatim(first_pass.model, join_lines(words).encode())
            models.append((spelling, np.array([weight, 0, 0, 0, 0])))
        models = [(spelling, weights) for spelling, weights in models if weights.any()]
        self._handles = handle_of(spelling.model.handle for spelling, _ in models)
        self._weights = np.array([weights for _, weights in models], np.float64).reshape(-1, 5)
        self._spans = np.empty((len(words), len(models), 2), np.int64)
        self._tokens = np.empty((0, 2), np.int64)
        for index, ((_, starts, tokens), _) in enumerate(models):
            self._spans[:, index] = len(self._tokens) + np.stack([starts[:-1], starts[1:]], 1)
            self._tokens = np.concatenate([self._tokens, tokens])
        self._make_room(0)

    def _make_room(self, links: int) -> None:
        """These arrays are large, but the system backs only the part that a search touches."""
        self._states = np.empty((links + 2, kernels.MODELS + len(self._weights)), np.int64)
        self._links, self._scratch = np.empty((links, 4), np.int64), np.empty(6 * links, np.int64)
        self._totals, self._link_totals = np.empty((2, links + 2))

    def paths(self, graph: WordGraph, labels: Ints, count: int, links: int) -> list[Ints]:
        """Return the arcs of the best sentences. `labels` has each arc's place among our words."""
        least = _LEAST_LINKS_PER_ARC * len(labels)
        room = max(links, least)
        # With no models and no hot words, no node is split, and small arrays are quicker to get.
        needed = room if len(self._handles) or len(self._phrases) else least
        if needed != len(self._links):
            self._make_room(needed)
        scores = self._acoustic_weight * graph.scores + self._bonuses[labels]
        if self._lm_weight and graph.lm_scores is not None:
            scores += self._lm_weight * graph.lm_scores
        final = kernels.expand(
            graph.starts,
            graph.sources,
            labels,
            scores,
            self._phrases,
            self._handles,
            self._weights,
            self._spans,
            self._tokens,
            self._states,
            self._totals,
            self._links,
            self._link_totals,
            self._scratch,
        )
        return self._walk_back(final, labels, count, room)

    def _walk_back(self, final: int, labels: Ints, count: int, room: int) -> list[Ints]:
        """List the best paths. A walk that runs out of steps starts again with more."""
        ends, steps = np.empty(count, np.int64), min(count * _STEPS_PER_SENTENCE, room)
        while True:
            arcs = np.empty(steps, np.int64)
            seen = np.zeros(2 << (steps - 1).bit_length(), np.int64)
            found, is_full = kernels.best_paths(
                final,
                labels,
                self._states,
                self._links,
                self._link_totals,
                arcs,
                ends,
                np.empty((steps, 4), np.int64),
                np.empty((steps, 2)),
                seen,
            )
            if not is_full or steps == room:
                return [arcs[start:stop] for start, stop in pairwise([0, *ends[:found].tolist()])]
            steps = min(steps * _GROWTH, room)


def _is_cautious(guide: Guide) -> bool:
    """Tell whether the models count only by their evidence, as under the default weights."""
    has_evidence = any(model.weights[-1] for model in guide.models)
    return has_evidence and not any(model.weights[0] for model in guide.models)


def _check_replacement(guide: Guide) -> None:
    if _is_cautious(guide):
        raise InputError(
            "the old model is taken out, and the default weights are too cautious to replace it",
            "Give the new one a weight, such as --lm-weight 1 (lm_weight=1 in Python)",
        )


def _hypotheses(
    graph: WordGraph, paths: list[Ints], first_pass: FirstPassModel | None
) -> list[Hypothesis]:
    arcs = np.concatenate(paths)
    starts = np.array([0, *map(len, paths)]).cumsum()
    spoken = np.flatnonzero(graph.labels[arcs])
    words = np.array(graph.words, object)[graph.labels[arcs[spoken]]].tolist()
    spans = [slice(*pair) for pair in pairwise(spoken.searchsorted(starts).tolist())]
    texts = [" ".join(words[span]) for span in spans]
    scores = np.add.reduceat(graph.scores[arcs], starts[:-1])
    further: dict[str, Floats] = {}
    if graph.lm_scores is not None:
        further[FIRST_PASS_LM] = np.add.reduceat(graph.lm_scores[arcs], starts[:-1])
    if first_pass:
        change = LN_10 * first_pass.model.score_batch(texts, threads=1)
        if first_pass.is_removed:
            further[OLD_LM], change = change, -change
        scores, further[FIRST_PASS_LM] = scores + change, further.get(FIRST_PASS_LM, 0) + change
    hypotheses = list(map(Hypothesis, texts, scores.tolist()))
    if further:
        rows = zip(*(values.tolist() for values in further.values()), strict=True)
        for hypothesis, row in zip(hypotheses, rows, strict=True):
            hypothesis.scores = dict(zip(further, row, strict=True))
    if graph.times is not None:
        timed_words = _timed_words(graph, graph.times, arcs, spoken)
        for hypothesis, span in zip(hypotheses, spans, strict=True):
            hypothesis.timed_words = timed_words[span]
    return hypotheses


def _timed_words(graph: WordGraph, times: Floats, arcs: Ints, spoken: Ints) -> list[TimedWord]:
    """Return the words of `arcs[spoken]`. Each lasts until the next arc that has a time."""
    timed = np.flatnonzero(~np.isnan(times[arcs]))  # A path's last arc has a time, and no word.
    following = arcs[timed[timed.searchsorted(spoken, "right")]]
    # The paths have most of their words in common, so each word is made only once.
    pairs, uses = np.unique(arcs[spoken] * len(times) + following, return_inverse=True)
    own, following = np.divmod(pairs, len(times))
    words = map(graph.words.__getitem__, graph.labels[own].tolist())
    made = map(TimedWord, words, times[own].tolist(), times[following].tolist())
    timed_words: list[TimedWord] = np.fromiter(made, object, len(pairs))[uses].tolist()
    return timed_words


def _in_decoders_order(hypotheses: list[Hypothesis], count: int) -> list[Hypothesis]:
    """Keep the first `count` texts, and sort those after the decoder's best by its own total."""
    distinct: dict[str, Hypothesis] = {}
    for hypothesis in hypotheses:
        distinct.setdefault(hypothesis.text, hypothesis)
    first, *others = list(distinct.values())[: max(count, 2)]
    others.sort(key=lambda h: -(h.score or 0.0) - (h.scores or {}).get(OLD_LM, 0.0))
    return [first, *others]
