"""Spend the neural model only where it can change the pick.

Cheap columns screen each list. The model compares their leader with its close rivals, and reads
each pair only until a few words past their last difference. Columns are relative to the leader.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arpa_io.text.normalizing import SPACED_WORD
from rerank.scorers.base import UNREAD, Column, Columns, Job, Scorer, Stage, Weights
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
    """The neural columns for the hypotheses in doubt. The others keep their places.

    Weights that were tuned beside the model mislead without it. So the screening adds its own
    corrections to them, and an unread hypothesis keeps its correction in the column `screening`.
    """

    stage = Stage.SHORTLIST
    columns = (
        *NeuralScorer.columns,
        Column(UNREAD, 0.0, prior=None, implied=True),
        Column("screening", 1.0, prior=None, implied=True),
    )
    needs_earlier_lists = True

    def __init__(self, neural: NeuralScorer, margin: float, settings: Settings) -> None:
        self._neural, self._margin, self._settings = neural, margin, settings

    def is_needed(self, weights: Weights) -> bool:
        return self._neural.is_needed(weights)

    def __call__(self, batch: Job) -> Columns:
        corrections = np.zeros(len(batch.hypotheses))
        for name, weight in (self._settings.screening or {}).items():
            corrections += weight * np.nan_to_num(batch.columns.get(name, 0.0), neginf=0)
        screened = batch.first_totals + self._settings.posterior_scale * corrections
        unread = np.ones(len(screened))
        comparisons: list[dict[int, Comparison]] = []
        for span, listed in zip(batch.spans(), sentences(batch), strict=True):
            if not listed:
                continue
            leader = int(screened[span].argmax())
            corrections[span] -= corrections[span][leader]
            read = self._shortlist(listed, screened[span].tolist(), leader)
            unread[span] = [sentence not in read for sentence in listed]
            places = enumerate(listed, span.start)
            rivals = [(at, s) for at, s in places if s in read and s != listed[leader]]
            comparisons.append({at: compared(rival, listed[leader]) for at, rival in rivals})
        marks = {UNREAD: unread, "screening": np.where(unread, corrections, 0.0)}
        return self._leads(comparisons, len(screened)) | marks

    def _shortlist(self, listed: list[Sentence], totals: list[float], leader: int) -> set[Sentence]:
        """Return the leader and its close rivals, or nothing if the leader is in no doubt."""
        gaps = [(totals[leader] - total, s) for s, total in zip(listed, totals, strict=True)]
        if any(gap <= self._margin * _CLOSE_SHARE and s != listed[leader] for gap, s in gaps):
            return {sentence for gap, sentence in gaps if gap <= self._margin}
        return set()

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
