"""Keep the default weights from overruling a decoder that is sure.

Nobody has checked the models against this speech, and what they lack, such as a name or a number,
looks to them like an error. So they may settle close calls only.
"""

from collections.abc import Sequence

import numpy as np

from arpa_io.errors import InputError
from arpa_io.support.arrays import Floats, Ints
from rerank.scorers.base import Column, Columns, Job, Scorer, Stage, Weights, kernels
from rerank.scorers.context import ContextScorer
from rerank.scorers.ngram import EVIDENCE, NgramScorer
from rerank.scorers.settings import Settings

RESTRAINT = "restraint"

_CONTEXT = [column.name for column in ContextScorer.columns]
_NO_BONUSES = np.empty(0)


class Restraint(Scorer):
    """The column `restraint`, which takes back whatever the evidence gains beyond its limit."""

    stage = Stage.LAST
    columns = (Column(RESTRAINT, prior=None),)

    def __init__(self, settings: Settings, models: Sequence[NgramScorer]) -> None:
        self._models, self._restrained = models, restrained(settings.weights)
        if RESTRAINT in settings.weights and not models:
            raise InputError("restraint has a weight, but there is no model", "Give --lm")

    def default_weights(self, given: Weights) -> dict[str, float]:
        has_evidence = any(model.name + EVIDENCE in given for model in self._models)
        return {RESTRAINT: 1.0} if has_evidence else {}

    def __call__(self, batch: Job) -> Columns:
        # Only here is it certain, since the scorer is first made before the defaults are filled in.
        if "acoustic" not in batch.columns:
            problem = "restraint has a weight, but acoustic has none"
            raise InputError(problem, "Give both, or leave it out")
        return {RESTRAINT: restraint(batch.columns, self._restrained, batch.starts)}


def restrained(weights: Weights) -> list[tuple[str, float]]:
    """Return the columns whose sum is limited, each with its weight."""
    return [(name, w) for name, w in weights.items() if name.endswith(EVIDENCE) or name in _CONTEXT]


def restraint(columns: Columns, weights: Sequence[tuple[str, float]], starts: Ints) -> Floats:
    """Return the column, given the others and the `restrained` weights."""
    scores, evidence = columns["acoustic"], None
    for name, weight in weights:
        if name in columns:  # A weight with no column is refused when the totals are made.
            part = weight * columns[name]
            evidence = part if evidence is None else evidence + part
    changes = np.zeros(len(scores))
    if evidence is not None:
        words, bonuses = columns["words"], columns.get("hot_words", _NO_BONUSES)
        kernels("lists").restrain(scores, evidence, words, bonuses, starts, changes)
    return changes
