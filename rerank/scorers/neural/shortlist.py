"""Spend the neural model only where it can change the pick.

Cheap columns screen each list. The model compares their leader with its close rivals, and reads
each pair only until a few words past their last difference. Columns are relative to the leader.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arpa_io.support.arrays import Floats
from arpa_io.text.normalizing import SPACED_WORD
from rerank.scorers.base import ESTIMATED, Column, Columns, Job, Scorer, Stage, Weights
from rerank.scorers.neural.scorer import MEASURED, NeuralScorer, as_columns
from rerank.scorers.neural.sentences import Sentence, sentences
from rerank.scorers.neural.trees import shared_length
from rerank.scorers.settings import Settings

# Reading the context and the leader costs the most. So a list is read only if it has a rival within
# this share of the margin, while the rivals beyond that come cheaply.
_CLOSE_SHARE = 2 / 3
_WORDS_AHEAD = 6  # Four cost a hundredth or two of a point in WER, and eight gained nothing.


class Comparison(NamedTuple):
    """A rival and its leader, both cut short at the same word unless they are `whole`."""

    rival: Sentence
    leader: Sentence
    whole: bool


class ShortlistScorer(Scorer):
    """The neural columns for the hypotheses in doubt, and an estimate for all the others."""

    stage = Stage.SHORTLIST
    columns = (*NeuralScorer.columns, Column(ESTIMATED, 0.0, prior=None, implied=True))
    needs_earlier_lists = True

    def __init__(self, neural: NeuralScorer, margin: float, settings: Settings) -> None:
        self._neural, self._margin, self._settings = neural, margin, settings

    def is_needed(self, weights: Weights) -> bool:
        return self._neural.is_needed(weights)

    def default_weights(self, given: Weights) -> dict[str, float]:
        return self._neural.default_weights(given)

    def __call__(self, batch: Job) -> Columns:
        corrections = self._screening_corrections(batch)
        screened = batch.first_totals + corrections
        leaders = np.zeros(len(screened), np.int64)
        estimated = np.zeros(len(screened), bool)
        comparisons: list[dict[int, Comparison]] = []
        for span, listed in zip(batch.spans(), sentences(batch), strict=True):
            if not listed:
                continue
            leader = int(screened[span].argmax())
            read = self._shortlist(listed, screened[span].tolist(), leader)
            leaders[span] = span.start + leader
            estimated[span] = [s not in read and s != listed[leader] for s in listed]
            places = enumerate(listed, span.start)
            comparisons.append({at: compared(s, listed[leader]) for at, s in places if s in read})

        columns = self._leads(comparisons, len(screened))
        # Weights that were tuned beside the model mislead without it. The estimate makes up the
        # difference, so that an unread hypothesis trails its leader by what the screening said.
        if weight := self._settings.weights.get("neural", 0.0) * self._settings.posterior_scale:
            columns["neural"][estimated] = (corrections - corrections[leaders])[estimated] / weight
        return columns | {ESTIMATED: estimated.astype(np.float64)}

    def _screening_corrections(self, batch: Job) -> Floats:
        """Return what the screening weights add to `first_totals`, in place of the usual ones."""
        corrections, settings = np.zeros(len(batch.hypotheses)), self._settings
        for name, weight in (settings.screening or {}).items():
            if name in settings.weights and name in batch.columns:
                usual = settings.weights[name] * settings.posterior_scale
                corrections += (weight - usual) * np.nan_to_num(batch.columns[name], neginf=0)
        return corrections

    def _shortlist(self, listed: list[Sentence], totals: list[float], leader: int) -> set[Sentence]:
        """Return the rivals that the model is to compare with the leader."""
        gaps = [(totals[leader] - total, s) for s, total in zip(listed, totals, strict=True)]
        rivals = [(gap, s) for gap, s in gaps if gap <= self._margin and s != listed[leader]]
        is_in_doubt = any(gap <= self._margin * _CLOSE_SHARE for gap, _ in rivals)
        return {sentence for _, sentence in rivals} if is_in_doubt else set()

    def _leads(self, comparisons: Sequence[dict[int, Comparison]], size: int) -> Columns:
        """Return each compared hypothesis's lead over its leader in each column, or else 0."""
        wanted = [[s for pair in listed.values() for s in pair[:2]] for listed in comparisons]
        scores = self._neural.scores(wanted)
        leads = np.zeros((size, len(MEASURED)))
        for listed in comparisons:
            for at, (rival, leader, whole) in listed.items():
                total, end, *rest = scores[rival] - scores[leader]
                leads[at] = [total, end, *rest] if whole else [total - end, 0.0, *rest]
        return as_columns(leads)


def compared(rival: Sentence, leader: Sentence) -> Comparison:
    """Drop the ending that two sentences share, apart from its first few words."""
    ours, theirs = SPACED_WORD.findall(rival.text), SPACED_WORD.findall(leader.text)
    shared = shared_length(ours[::-1], theirs[::-1])
    # Where a word is repeated, the two may seem to share more than follows their difference.
    shared = min(shared, min(len(ours), len(theirs)) - shared_length(ours, theirs))
    if (dropped := shared - _WORDS_AHEAD) <= 0:
        return Comparison(rival, leader, whole=True)
    rival, leader = (Sentence(rival.context, "".join(words[:-dropped])) for words in (ours, theirs))
    return Comparison(rival, leader, whole=False)
