"""Search lattices for their best distinct sentences."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from weakref import WeakKeyDictionary

import numpy as np

from arpa_io.errors import InputError
from arpa_io.support.arrays import Ints, handle_of
from arpa_io.text.normalizing import join_lines
from rerank.formats.scores import FIRST_PASS_LM
from rerank.kernels.lattice_batches import search_graphs
from rerank.kernels.lattices import MODELS, Work
from rerank.lists.lattice import FirstPassModel, Lattice
from rerank.lists.nbest import Hypothesis, NBest
from rerank.search.guide import Guide
from rerank.search.lattice_paths import OLD_LM, Arcs, Paths, as_hypotheses
from rerank.search.phrases import Phrases, as_words
from rerank.search.tries import code_points
from rerank.search.word_tokens import Spelling, plain_lengths

MOST_LINKS = 1 << 22  # Bounds a search's time and memory. Pruning starts at half as many.
_DRAFT_LINKS = 1 << 17  # On dense lattices, this takes a third of the time, and rarely misses.
_LEAST_LINKS_PER_ARC = 4
_TIE_BREAKER = 1e-6  # Where the decoder's score has no weight, it still orders equal paths.

_PHRASES: WeakKeyDictionary[Guide, Phrases] = WeakKeyDictionary()


def search(lattices: Sequence[Lattice], guide: Guide) -> list[NBest]:
    """Return each lattice's best sentences under the guide, in the decoder's order.

    The decoder's own best path is always among them, and comes first.
    """
    groups = groupby(lattices, _kind)
    return [nbest for _, group in groups for nbest in _search_alike(list(group), guide)]


def _kind(lattice: Lattice) -> object:
    graph = lattice.graph
    return lattice.first_pass, lattice.is_draft, graph.lm_scores is None, graph.times is None


def _search_alike(lattices: list[Lattice], guide: Guide) -> Iterator[NBest]:
    """Search lattices of one kind together."""
    arcs, first_pass = Arcs.of([lattice.graph for lattice in lattices]), lattices[0].first_pass
    # The decoder's own choice was made with its model, even if we now take that out.
    is_removed = first_pass is not None and first_pass.is_removed
    decoders = _Search(arcs, Guide(acoustic_weight=1.0), None if is_removed else first_pass)
    guided = _Search(arcs, guide, first_pass)
    counts = np.array([lattice.nbest for lattice in lattices])
    # The default weights settle only close calls, so the decoder's runners-up matter.
    own_counts = (counts + 1) // 2 if _is_cautious(guide) else np.ones_like(counts)
    own = as_hypotheses(arcs, decoders.paths(own_counts, MOST_LINKS), first_pass)
    links = _DRAFT_LINKS if lattices[0].is_draft else MOST_LINKS
    found = as_hypotheses(arcs, guided.paths(counts, links), first_pass)
    for lattice, first, others in zip(lattices, own, found, strict=True):
        yield lattice.as_nbest(_in_decoders_order(first + others, lattice.nbest))


class _Search:
    """A guide, made ready for some graphs."""

    def __init__(self, arcs: Arcs, guide: Guide, first_pass: FirstPassModel | None) -> None:
        words, acoustic_weight = arcs.words, guide.acoustic_weight or _TIE_BREAKER
        lm_weight = guide.further_weights.get(FIRST_PASS_LM, 0.0)
        self._arcs, self._scores = arcs, acoustic_weight * arcs.scores
        if lm_weight and arcs.lm_scores is not None:
            self._scores += lm_weight * arcs.lm_scores
        models = [(Spelling.matched(matcher, words), weights) for matcher, weights in guide.models]
        self._phrase_arrays = []
        if guide.phrase_bonuses:
            phrases = _PHRASES[guide] = _PHRASES.get(guide) or Phrases(guide.phrase_bonuses)
            self._phrase_arrays = phrases.arrays(*code_points(as_words(words)))
        self._phrases = handle_of(self._phrase_arrays)
        if guide.word_bonus or guide.character_bonus:
            lengths = models[0][0].lengths() if models else plain_lengths(words)
            self._scores += (lengths @ [guide.word_bonus, guide.character_bonus])[arcs.labels]
        if first_pass:
            weight = acoustic_weight + lm_weight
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

    def paths(self, counts: Ints, links: int) -> Paths:
        """Find `counts` sentences in each graph, and prune a search that outgrows `links`."""
        arcs = self._arcs
        least = _LEAST_LINKS_PER_ARC * arcs.sizes
        rooms = np.maximum(least, links)
        # With no models and no hot words, no node is split, and small arrays are quicker to get.
        most_links = (rooms if len(self._weights) or len(self._phrases) else least).max()
        taken = np.empty(np.minimum(counts * arcs.nodes, rooms).sum(), np.int64)
        starts, found = np.empty(counts.sum() + 1, np.int64), np.empty_like(counts)
        search_graphs(
            np.stack([arcs.nodes, counts, rooms], 1),
            arcs.starts,
            arcs.sources,
            arcs.labels,
            self._scores,
            (self._phrases, self._handles, self._weights, self._spans, self._tokens),
            _work_arrays(most_links, len(self._weights)),
            taken,
            starts,
            found,
        )
        starts = starts[: found.sum() + 1]
        return Paths(taken[: starts[-1]], starts, found)


def _work_arrays(links: int, models: int) -> Work:
    """These are large, but the system backs only the part that a search touches.

    They are made here because NumPy asks for huge pages, which make a dense search much faster.
    """
    states, totals = np.empty((links + 2, MODELS + models), np.int64), np.empty(links + 2)
    scratch = np.empty(6 * links, np.int64)
    return states, totals, np.empty((links, 4), np.int64), np.empty(links), scratch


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


def _in_decoders_order(hypotheses: list[Hypothesis], count: int) -> list[Hypothesis]:
    """Keep the first `count` texts, and sort those after the decoder's best by its own total."""
    distinct: dict[str, Hypothesis] = {}
    for hypothesis in hypotheses:
        distinct.setdefault(hypothesis.text, hypothesis)
    kept = list(distinct.values())[: max(count, 2)]
    kept[1:] = sorted(kept[1:], key=lambda h: -(h.score or 0.0) - (h.scores or {}).get(OLD_LM, 0.0))
    return kept
