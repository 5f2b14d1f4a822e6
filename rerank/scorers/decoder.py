"""What the decoder said: its score, its order, and any further scores that it gave."""

from collections.abc import Iterator
from math import isnan
from typing import Any

import numpy as np

from arpa_io.errors import InputError, excerpt, notify
from arpa_io.support.arrays import Floats
from rerank.lists.batch import Batch
from rerank.scorers.base import SECONDARY, Column, Columns, Job, Prior, Scorer, Weights, kernels
from rerank.scorers.score_checks import (
    ENOUGH_LISTS,
    ODD_SCORES,
    are_unordered,
    check_scores,
    check_unscored,
)
from rerank.scorers.settings import Settings
from rerank.search.guide import Guide

KEEP_RANK_ONE = {"rank": -1.0}
"""The weights that reproduce the decoder's own order."""

_PREFIX = "decoder."
# In real lists, the score falls by about this much for each unit of ln(rank).
_SCORE_PER_LOG_RANK = -2.5
_RANK_SHARE_IN_MEANS, _BYTES_PER_TOKEN = 0.6, 4


class DecoderScorer(Scorer):
    """The columns `acoustic`, `rank` and `decoder.NAME`."""

    columns = Column("acoustic", 1.0, Prior(is_main=True, start=2.0)), Column("rank")

    def __init__(self, settings: Settings) -> None:
        self._names, self._rank_as_score = settings.weights, settings.rank_as_score
        self._trust, self._is_tuned = settings.decoder_scores, settings.tuned_on is not None
        self._further = [n.removeprefix(_PREFIX) for n in self._names if n.startswith(_PREFIX)]

    def __call__(self, batch: Job) -> Columns:
        columns = {}
        if "acoustic" in self._names:
            scores = batch.hypotheses.scores
            # argmax finds any NaN, and costs a single list less than other reductions do.
            if len(scores) and isnan(scores[scores.argmax()]):
                scores = self._with_stand_ins(batch)
            columns["acoustic"] = (
                scores if self._trust == "trusted" else self._checked(batch, scores)
            )
        if "rank" in self._names:
            columns["rank"] = np.log1p(batch.places)
        for name in self._further:
            further = [(hypothesis.scores or {}).get(name) for hypothesis in batch.hypotheses]
            if None in further:
                raise _lacking(batch, further.index(None), f"score {name!r}")
            columns[_PREFIX + name] = np.array(further, np.float64)
        return columns

    def is_needed(self, weights: Weights) -> bool:
        return bool(self._further) or super().is_needed(weights)

    def priors(self, batch: Batch) -> dict[str, Prior | None]:
        priors = super().priors(batch)
        if batch.hypotheses.unscored().all():
            priors = {"acoustic": None, "rank": Prior(is_main=True, start=-2.0)}
        for name in batch.hypotheses[0].scores or ():
            if all(name in (hypothesis.scores or ()) for hypothesis in batch.hypotheses):
                priors[_PREFIX + name] = SECONDARY
        return priors

    def adapted(self, sample: Batch) -> dict[str, Any]:
        # Odd scores that one short list could have by chance are certain in many lists.
        if self._trust == "checked" and len(sample) >= ENOUGH_LISTS:
            for finding in check_scores(sample, None):
                if finding.code == "wrong-sign" and not (sample.hypotheses.scores > 0).any():
                    raise InputError(
                        "the scores are negative and rise down each list, so they are either "
                        "costs, or log probabilities that are listed worst first",
                        "Negate costs, or list each utterance's best hypothesis first",
                    )
                if finding.code in ODD_SCORES:
                    notify(ODD_SCORES[finding.code])
                    return {"decoder_scores": "estimated"}
            if are_unordered(sample):
                return {"decoder_scores": "trusted"}
        return {}

    def steer(self, guide: Guide, weights: Weights, hot_words: Any) -> None:
        guide.acoustic_weight = weights.get("acoustic", 0.0)
        guide.further_weights = {name: weights[_PREFIX + name] for name in self._further}

    def notices(self, sample: Job) -> Iterator[str]:
        for finding in check_scores(sample, None) if "acoustic" in self._names else ():
            is_tuned_for = finding.code == "not-sums" and self._is_tuned
            # A few lists may simply have been given in no order.
            is_unsure = finding.code == "wrong-sign" and len(sample) < ENOUGH_LISTS
            if is_tuned_for or is_unsure or self._trust == "estimated":
                continue
            is_mended = self._trust == "checked" and finding.code in ODD_SCORES
            yield ODD_SCORES[finding.code] if is_mended else str(finding)

    def _checked(self, batch: Job, scores: Floats) -> Floats:
        """Replace the scores of each list in which they cannot be log probabilities."""
        if self._trust == "estimated":
            return _estimates(batch, scores)
        starts, kinds = batch.starts, np.empty(len(batch), np.int64)
        stops = starts[1:] if batch.proposed is None else starts[:-1] + batch.proposed
        if not (kind := kernels("lists").find_odd_scores(scores, starts, stops, kinds)):
            return scores
        notify(list(ODD_SCORES.values())[kind - 1])
        return np.where((kinds > 0)[batch.owners], _estimates(batch, scores), scores)

    def _with_stand_ins(self, batch: Batch) -> Floats:
        """Return the scores, with the rank standing in for them in lists that have none."""
        unscored = batch.hypotheses.unscored()
        partly = unscored & (np.bincount(batch.owners, ~unscored) > 0)[batch.owners]
        if (refused := partly if partly.any() or self._rank_as_score else unscored).any():
            raise _lacking(batch, int(refused.argmax()), "score")
        for finding in check_unscored(batch):
            notify(str(finding))
        return np.where(unscored, _stand_ins(batch), batch.hypotheses.scores)


def _stand_ins(batch: Batch) -> Floats:
    return _SCORE_PER_LOG_RANK * np.log1p(batch.places)


def _estimates(batch: Job, scores: Floats) -> Floats:
    """Estimate how far each hypothesis trails its list's first, from scores of another kind.

    Negative scores that differ are taken for means for each token. They are all multiplied by the
    first hypothesis's length, since each one's own length would favour short ones. With scores of
    any other kind, only the rank is used.
    """
    firsts, by_rank = batch.starts[batch.owners], _stand_ins(batch)
    given = np.where(np.isfinite(scores) & ~batch.hypotheses.unscored(), scores, 0)
    gaps = np.where(given < 0, given - given[firsts], 0)
    are_means = (given[firsts] < 0) & (np.bincount(batch.owners, gaps != 0) > 0)[batch.owners]
    sizes = np.diff(np.flatnonzero(np.frombuffer(batch.lines, np.uint8) == ord("\n")), prepend=-1)
    sums = np.minimum(gaps, 0) * sizes[firsts] / _BYTES_PER_TOKEN + _RANK_SHARE_IN_MEANS * by_rank
    return np.where(np.isfinite(scores), np.where(are_means, sums, by_rank), scores)


def _lacking(batch: Batch, hypothesis: int, what: str) -> InputError:
    id, text = batch.utterances[batch.owners[hypothesis]].id, batch.hypotheses[hypothesis].text
    return InputError(
        f"the weights use the decoder's {what}, which the list {excerpt(id)} lacks for "
        f"{excerpt(text)}",
        "Give it for every hypothesis, or tune on lists like these",
    )
