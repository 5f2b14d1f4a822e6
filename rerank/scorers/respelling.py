"""Add sentences in which a word that the model does not know has a likelier spelling.

As with a hot word that is put in, such a sentence keeps the columns of the hypothesis that it came
from, and gains the log odds that the change removes an error.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from arpa_io.errors import InputError
from rerank.lists.batch import Batch
from rerank.scorers.base import Column, Job, Prior, Weights
from rerank.scorers.ngram import NgramScorer
from rerank.scorers.replacement import Proposer
from rerank.scorers.settings import Settings

if TYPE_CHECKING:
    from rerank.scorers.sounds.proposals import Proposal
    from rerank.scorers.sounds.unknown import UnknownWords

RESPELLED, ODDS = "respelled", "respelled.odds"


class Respeller(Proposer):
    """The columns `respelled` and `respelled.odds`."""

    # Until tuning has checked the model against the speech, even odds are not enough.
    columns = Column(RESPELLED, -1.0), Column(ODDS, 1.0)

    def __init__(self, settings: Settings, models: Sequence[NgramScorer]) -> None:
        self._is_on = self.holds_gil = settings.respell
        self._models, self._context = models, settings.context
        if self._is_on and not models:
            raise InputError("respelling needs a model's words", "Give --lm")

    def default_weights(self, given: Weights) -> dict[str, float]:
        return super().default_weights(given) if self._is_on else {}

    def priors(self, batch: Batch) -> dict[str, Prior | None]:
        return super().priors(batch) if self._is_on else dict.fromkeys((RESPELLED, ODDS))

    def can_expand(self, batch: Job) -> bool:
        return self._is_on

    def proposals(self, batch: Job) -> "list[list[Proposal]]":
        return self._unknown_words.proposals(batch)

    @cached_property
    def _unknown_words(self) -> "UnknownWords":
        from rerank.scorers.sounds.unknown import UnknownWords

        return UnknownWords(self._models, self._context == "recording")
