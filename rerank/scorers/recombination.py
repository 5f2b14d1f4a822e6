"""Mix a list's hypotheses into sentences that the decoder never proposed.

A long utterance has several doubtful places, and a short list rarely holds the right choice at
all of them. Each hypothesis is a set of edits to the best one. Least squares shares out its scores
among its edits, and the most promising new sets of edits join the list, to be scored in full.
"""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from arpa_io.support.arrays import Floats
from arpa_io.text.normalizing import SPACED_WORD
from rerank.lists.batch import Batch
from rerank.lists.nbest import Hypothesis
from rerank.scorers.base import (
    SECONDARY,
    Column,
    Columns,
    Job,
    Prior,
    Scorer,
    Stage,
    Weights,
    kernels,
)
from rerank.scorers.restraint import RESTRAINT
from rerank.scorers.settings import Settings

_SOURCES = 30  # The best hypotheses of a list give the edits.
_BEAM = 40
_ADDED = 5  # At most, for each list.
_MARGIN = 1.5  # How far below the best a new hypothesis may be expected, in ln posterior.


class _Edit(NamedTuple):
    start: int
    stop: int
    tokens: tuple[str, ...]


class Recombiner(Scorer):
    """Adds mixes of each list's hypotheses, and marks them in the column `recombined`."""

    stage = Stage.EXPAND
    columns = (Column("recombined"),)

    def __init__(self, settings: Settings) -> None:
        self._is_on = self.holds_gil = settings.recombine
        self._is_restrained = RESTRAINT in settings.weights

    def is_needed(self, weights: Weights) -> bool:
        return self._is_on or super().is_needed(weights)

    def priors(self, batch: Batch) -> dict[str, Prior | None]:
        return {"recombined": SECONDARY if self._is_on else None}

    def __call__(self, batch: Job) -> Columns:
        return {"recombined": batch.added.astype(np.float64)}

    def expand(self, batch: Job) -> Batch | None:
        if not self._is_on:
            return None
        totals = batch.first_totals
        if self._is_restrained:
            # A hypothesis that is too far behind to win gives no edits. Its gap would be shared
            # among them, so that one alone could overturn a lead that the restraint protects.
            scores, leaders = batch.columns["acoustic"], np.full(len(batch), -np.inf)
            np.maximum.at(leaders, batch.owners, scores)
            is_close = scores > leaders[batch.owners] - kernels("lists").SURE_LEAD
            totals = np.where(is_close, totals, -np.inf)
        return batch.extended(
            [_new_hypotheses(batch.hypotheses[s], totals[s]) for s in batch.spans()]
        )


def _new_hypotheses(hypotheses: list[Hypothesis], totals: Floats) -> list[Hypothesis]:
    # A repeated text counts once, at its best.
    places: dict[str, int] = {}
    for place in np.argsort(-totals, kind="stable").tolist():
        if totals[place] > -np.inf:
            places.setdefault(" ".join(hypotheses[place].text.split()), place)
    if len(places) < 3:
        return []
    base, *others = (SPACED_WORD.findall(f" {text}") for text in list(places)[:_SOURCES])
    used = list(places.values())[:_SOURCES]
    edit_sets = [_edits(base, other) for other in others]
    edits = sorted(set().union(*edit_sets))
    names = sorted(set.intersection(*(set(hypotheses[at].scores or ()) for at in used)))
    values = np.array([[totals[at], *_scores(hypotheses[at], names)] for at in used])
    values[~np.isfinite(values)] = 0  # A column with no weight may hold -inf.
    uses = np.array([[edit in own for edit in edits] for own in edit_sets], np.float64)
    effects = np.linalg.lstsq(uses, values[1:] - values[0])[0]

    added: dict[str, Hypothesis] = {}
    for chosen in _best_sets(edits, effects[:, 0].tolist()):
        text = _apply(base, [edits[index] for index in chosen])
        if text not in places and text not in added:
            _, score, *further = (values[0] + effects[chosen].sum(axis=0)).tolist()
            score = None if hypotheses[0].score is None else score
            added[text] = Hypothesis(text, score, dict(zip(names, further, strict=True)) or None)
        if len(added) == _ADDED:
            break
    return list(added.values())


def _scores(hypothesis: Hypothesis, names: list[str]) -> list[float]:
    further = hypothesis.scores or {}
    return [hypothesis.score or 0.0, *(further[name] for name in names)]


def _edits(base: list[str], other: list[str]) -> set[_Edit]:
    """Return what lies between the stretches that two texts share."""
    from rapidfuzz.distance import Levenshtein

    edits, start, other_start = set(), 0, 0
    for stop, other_stop, size in Levenshtein.editops(base, other).as_matching_blocks():
        if stop > start or other_stop > other_start:
            edits.add(_Edit(start, stop, tuple(other[other_start:other_stop])))
        start, other_start = stop + size, other_stop + size
    return edits


def _best_sets(edits: list[_Edit], gains: list[float]) -> Iterator[list[int]]:
    """Search sorted edits for the sets that gain most, in which no two touch."""
    # An entry is a set's gain, rounded and exact, its last edit's stop, and a linked list of edits.
    # Rounding orders equal gains alike, whatever the scale of the scores.
    beam: list[tuple[int, float, int, Any]] = [(0, 0.0, -1, None)]
    for index, ((start, stop, _), gain) in enumerate(zip(edits, gains, strict=True)):
        beam += [
            (round((total + gain) * 1e6), total + gain, stop, (index, link))
            for _, total, last_stop, link in beam
            if last_stop < start
        ]
        beam.sort(key=itemgetter(0), reverse=True)
        del beam[_BEAM:]
    for _, total, _, link in beam:
        if total >= -_MARGIN:
            chosen = []
            while link:
                index, link = link
                chosen.append(index)
            yield chosen[::-1]


def _apply(base: list[str], edits: list[_Edit]) -> str:
    tokens, at = [], 0
    for edit in edits:
        tokens += [*base[at : edit.start], *edit.tokens]
        at = edit.stop
    return "".join([*tokens, *base[at:]]).strip()
