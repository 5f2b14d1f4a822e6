"""Work out what each of the report's plots shows. Results are named as in the page's template."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rerank.analysis.calibration import Calibration
from rerank.analysis.features import Features
from rerank.analysis.report import plots
from rerank.analysis.report.tallies import unanswered_errors
from rerank.evaluation.results import Evaluation
from rerank.lists.nbest import NBest
from rerank.ranking.results import Ranking
from rerank.reranker import Reranker
from rerank.scorers.defaults import as_formula


def of_weights(
    reranker: Reranker, lists: list[NBest], features: Features, before: Evaluation
) -> dict[str, Any]:
    """Plot the errors over the LM weight, and over that and the word bonus."""
    models = [*([model.name for model in reranker.models] or ["neural.evidence"]), "neural"]
    now = features.lm_weight(models) if features.lm_weight(models) > 0 else None
    if now is None:
        if not reranker.models:
            return {"curve": None, "map": None}
        # The weights leave out the models' plain scores, so show what those would have done.
        said = [utterance.reference for utterance in before.utterances[: len(lists)]]
        features = Features(_plain(reranker).rank_all(lists), said, before.metric)
    sweep = features.sweep(models)
    metric, scale = before.metric.name, 100 / max(before.reference_length, 1)
    unanswered, first_pass = unanswered_errors(before, len(lists)), 100 * before.error_rate
    rates = (sweep.curve + unanswered) * scale
    curve = plots.lm_weight_curve(
        sweep.lm_weights, rates, first_pass=first_pass, now=now, metric=metric
    )
    weight_map = None
    if sweep.grid.size:
        changes = (sweep.grid + unanswered - before.errors) * scale
        point = None if now is None else (now, features.weights["words"])
        weight_map = plots.weight_map(
            sweep.lm_weights[-1], sweep.bonuses, changes, now=point, metric=metric
        )
    lowest = sweep.lm_weights[rates.argmin()], rates.min()
    return {"curve": curve, "map": weight_map, "lowest": lowest, "lm_weight": now}


def _plain(reranker: Reranker) -> Reranker:
    """Weigh the same models by the usual formula: score, LM weight and word bonus."""
    weights = as_formula({"acoustic": 1.0, "words": 0.0}, reranker.models)
    return reranker.with_settings(
        weights=weights, rank_as_score=True, context=None, recombine=False, mbr=False
    )


def of_lists(
    rankings: Sequence[Ranking], changes: Sequence[int], after: Evaluation
) -> dict[str, Any]:
    """Plot what deeper lists allow, and from which ranks the winners came."""
    oracle = np.array(after.oracle_errors or [after.errors]) * 100 / max(after.reference_length, 1)
    winners = (ranking.best for ranking in rankings)
    ranks = [0 if w.recombined or w.replacements else max(w.rank, 1) for w in winners]
    reranked, metric = 100 * after.error_rate, after.metric.name
    return {
        "depths": plots.oracle_by_depth(oracle, reranked=reranked, metric=metric),
        "ranks": plots.winning_ranks(ranks, changes) if set(ranks) != {1} else "",
        "kept": ranks.count(1),
    }


def of_confidences(words: Calibration) -> dict[str, Any]:
    """Plot how often words are right, if some are and some are not."""
    return {"words": words, "calibration": words.is_mixed and plots.calibration(*words.bins())}
