"""Add sentences in which a hot word replaces words that sound like it.

Neither the decoder nor a model that lacks a name can score such a sentence fairly. So it keeps the
columns of the hypothesis that it came from, and gains the log odds that the replacement is right.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from arpa_io.support.arrays import Ints
from rerank.lists.batch import Batch
from rerank.lists.nbest import Hypothesis
from rerank.scorers.base import MAIN, Column, Columns, Job, Prior, Scorer, Stage
from rerank.scorers.hot_words import HotWords, can_be_tuned, own_hot_words
from rerank.scorers.ngram import NgramScorer
from rerank.scorers.settings import Settings

if TYPE_CHECKING:
    from rerank.scorers.sounds.proposals import Proposal

REPLACED, ODDS = "replaced", "replaced.odds"


class Proposer(Scorer):
    """Adds changed sentences. Its two columns count the changes, and sum their log odds."""

    stage = Stage.EXPAND

    @abstractmethod
    def proposals(self, batch: Job) -> "list[list[Proposal]]":
        """Return each list's new sentences."""

    def expand(self, batch: Job) -> Batch | None:
        if not any(proposed := self.proposals(batch)):
            return None
        rows: list[tuple[int, int, float]] = []
        additions: list[list[Hypothesis]] = []
        for span, own in zip(batch.spans(), proposed, strict=True):
            rows += [(at, 0, 0.0) for at in range(span.start, span.stop)]
            rows += [(new.source, len(new.replacements), new.odds) for new in own]
            additions.append([_as_hypothesis(new, batch.hypotheses[new.source]) for new in own])
        batch.notes[type(self)] = np.array(rows).T
        return batch.extended(additions)

    def sources(self, expanded: Job) -> Ints:
        sources: Ints = expanded.notes[type(self)][0].astype(np.int64)
        return sources

    def __call__(self, batch: Job) -> Columns:
        _, *values = batch.notes.get(type(self), np.zeros((3, len(batch.hypotheses))))
        return {column.name: own for column, own in zip(self.columns, values, strict=True)}


class Replacer(Proposer):
    """The columns `replaced` and `replaced.odds`, which count whenever a phrase is put in."""

    columns = Column(REPLACED, 0.0, implied=True), Column(ODDS, 1.0, implied=True)

    def __init__(
        self, settings: Settings, models: Sequence[NgramScorer], usual: HotWords | None
    ) -> None:
        self._models, self._usual = models, usual
        self._weighted = [name for name in (REPLACED, ODDS) if name in settings.weights]
        self.holds_gil = bool(usual) and not _is_exact(usual)

    def priors(self, batch: Batch) -> dict[str, Prior | None]:
        is_tuned = not _is_exact(self._usual) and can_be_tuned(batch, self._usual)
        return dict.fromkeys((REPLACED, ODDS), MAIN if is_tuned else None)

    def __call__(self, batch: Job) -> Columns:
        if Replacer in batch.notes:
            return super().__call__(batch)
        return {name: np.zeros(len(batch.hypotheses)) for name in self._weighted}

    def can_expand(self, batch: Job) -> bool:
        return bool(batch.hot_words or own_hot_words(batch)) and not _is_exact(batch.hot_words)

    def proposals(self, batch: Job) -> "list[list[Proposal]]":
        from rerank.scorers.sounds.proposals import proposals

        usual = [batch.hot_words.sounds] if batch.hot_words else []
        indexes = [usual] * len(batch)
        for number, phrases in own_hot_words(batch).items():
            indexes[number] = [phrases.sounds, *usual]
        return proposals(batch, indexes, self._models)


def _as_hypothesis(new: "Proposal", source: Hypothesis) -> Hypothesis:
    return Hypothesis(new.text, source.score, source.scores, {"replacements": new.replacements})


def _is_exact(hot_words: HotWords | None) -> bool:
    return hot_words is not None and hot_words.exact
