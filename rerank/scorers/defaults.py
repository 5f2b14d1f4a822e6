"""The sets of weights that an untuned reranker can start from.

The default weighs the models' evidence, under restraint. Whoever sets a weight of the usual
formula, acoustic + lm_weight * ln P + word_bonus * words, gets that formula instead. So does CTC
output, with a far greater LM weight, since its scores count no language model yet.
"""

from collections.abc import Container, Sequence

from rerank.lists.nbest import ACOUSTIC_ONLY, NBest
from rerank.scorers.base import Weights
from rerank.scorers.length import WORDS
from rerank.scorers.ngram import EVIDENCE, NgramScorer
from rerank.scorers.restraint import RESTRAINT

_EVIDENCE_WEIGHT, _LM_WEIGHT = 0.5, 0.15  # Each is shared among the models.
_CTC_LM_WEIGHT, _CTC_WORD_BONUS = 0.5, 1.0


def sets_formula(given: Weights, models: Sequence[NgramScorer]) -> bool:
    """Tell whether any of these weights belongs to the usual formula."""
    tuned = [column.name for model in models for column in model.columns if column.prior]
    return not given.keys().isdisjoint(["acoustic", "words", "characters", *tuned])


def evidence_weights(models: Sequence[NgramScorer]) -> dict[str, float]:
    """Return the models' default weights."""
    return {model.name + EVIDENCE: _EVIDENCE_WEIGHT / len(models) for model in models}


def formula_weights(models: Sequence[NgramScorer]) -> dict[str, float]:
    """Return the models' weights in the formula, for where the user gives none."""
    return {model.name: _LM_WEIGHT / len(models) for model in models}


def unchosen_weights(given: Weights, models: Sequence[NgramScorer]) -> tuple[str, ...]:
    """Name the weights that follow from `formula_weights`, since the user did not give them."""
    usual = formula_weights(models)
    each = (model.default_weights(usual) for model in models if model.name not in given)
    return tuple(name for weights in each for name in weights if name not in given)


def as_formula(weights: Weights, models: Sequence[NgramScorer]) -> dict[str, float]:
    """Put the formula's weights in place of the default ones, and keep all others."""
    dropped = {RESTRAINT, *evidence_weights(models)}
    kept = {name: weight for name, weight in weights.items() if name not in dropped}
    for model in models:
        kept |= model.default_weights(formula_weights(models))
    return kept


def is_acoustic_only(nbest: NBest) -> bool:
    """Tell whether a list's scores count no language model, as those of CTC output."""
    return nbest.extra is not None and nbest.extra.get(ACOUSTIC_ONLY) is True


def ctc_weights(models: Sequence[NgramScorer]) -> dict[str, float]:
    """Return the default weights for a decoder that knows no language."""
    weights = {"acoustic": 1.0, WORDS: _CTC_WORD_BONUS}
    for model in models:
        weights |= model.default_weights({model.name: _CTC_LM_WEIGHT / len(models)})
    return weights


def for_acoustic_scores(
    weights: Weights, models: Sequence[NgramScorer], unchosen: Container[str]
) -> dict[str, float]:
    """Put `ctc_weights` in place of the usual defaults, or of the formula's `unchosen` weights."""
    own = ctc_weights(models)
    if RESTRAINT in weights:
        return as_formula(weights, models) | own
    return {**weights} | {name: weight for name, weight in own.items() if name in unchosen}
