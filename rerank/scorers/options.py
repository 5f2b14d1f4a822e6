"""Turn a reranker's options into weights and a `Setup`."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from msgspec import structs

from arpa_io.errors import InputError, reject_bare_string
from arpa_io.support.files import FilePath
from rerank.scorers.hot_words import HotWords
from rerank.scorers.length import WORDS
from rerank.scorers.model_files import Models, rematched
from rerank.scorers.ngram import NgramScorer
from rerank.scorers.registry import Setup, scorers_of

if TYPE_CHECKING:
    from rerank.scorers.neural.scorer import Dtype, NeuralScorer

_NEURAL_MARGIN = 3.0


def weights_by_name(
    models: Sequence[NgramScorer],
    lm_weight: float | Sequence[float] | None,
    word_bonus: float | None,
    weights: Mapping[str, float] | None,
    neural_lm: FilePath | None,
) -> dict[str, float]:
    """Return the weights that the user gave, by the names of their columns."""
    given = {}
    if lm_weight is not None:
        each = one_each(lm_weight, len(models), "LM weight", share=False)
        given = {model.name: weight for model, weight in zip(models, each, strict=True)}
    given |= {} if word_bonus is None else {WORDS: word_bonus}
    if neural_lm and "neural" in (weights or ()):
        given["neural.evidence"] = 0  # The plain score takes the default's place.
    return {name: float(weight) for name, weight in (given | dict(weights or {})).items()}


def default_weights(setup: Setup) -> dict[str, float]:
    """Return what each scorer would choose for its columns, given the other weights."""
    # A scorer that has just been turned off would refuse the weights that it still has.
    scorers = scorers_of(changed(setup, weights={}))
    each = (scorer.default_weights(setup.settings.weights) for scorer in scorers)
    return {name: weight for weights in each for name, weight in weights.items()}


def changed(setup: Setup, **changes: Any) -> Setup:
    """Change some settings, together with whatever was loaded or passed in for them."""
    if "weights" in changes:
        changes.setdefault("unchosen", ())
    if "hot_words" in changes:
        phrases = changes.pop("hot_words")
        setup = setup._replace(hot_words=None if phrases is None else HotWords.of(phrases))
    if "scorers" in changes:
        reject_bare_string(scorers := changes["scorers"], "scorers")
        changes["scorers"] = tuple(scorers)
        if isinstance(scorers, Mapping):
            setup = setup._replace(externals=dict(scorers))
    if changes.keys() & {"neural_lm", "neural_cache", "neural_dtype"}:
        name = changes.get("neural_lm", setup.settings.neural_lm)
        name = changes["neural_lm"] = name and os.fspath(name)
        if not name:
            changes |= {"neural_margin": None, "screening": None}
        old = (setup.neural.cache, setup.neural.dtype) if setup.neural else (None, None)
        new = changes.pop("neural_cache", old[0]), changes.pop("neural_dtype", old[1])
        if new != old or name != setup.settings.neural_lm:
            setup = setup._replace(neural=neural_scorer(name, *new))
    settings = structs.replace(setup.settings, **changes)
    if settings.verbatim != setup.settings.verbatim:
        models = Models(rematched(model, verbatim=settings.verbatim) for model in setup.models)
        setup = setup._replace(models=models)
    return setup._replace(settings=settings)


def one_each(given: Any, models: int, name: str, *, share: bool = True) -> list[Any]:
    """Return a value for each model. With `share`, one value serves them all."""
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if len(values) == 1 and share:
        return values * models
    if len(values) != models:
        problem = f"there are {models} models and {len(values)} {name}s"
        raise InputError(problem, f"Give one {name} for each model")
    return values


def weighs_neural(given: Mapping[str, float]) -> bool:
    """Tell whether the user has weighted a column of the neural model."""
    return any(name.partition(".")[0] == "neural" for name in given)


def margin_for(margin: float | None, given: Mapping[str, float]) -> float | None:
    """Return the neural margin to go with the weights that a user gave. None is no shortlist.

    Where the model is weighted by hand, the other weights may make no sense without it.
    """
    if margin is None:
        return None if weighs_neural(given) else _NEURAL_MARGIN
    return None if margin == math.inf else float(margin)


def neural_scorer(
    name: FilePath | None, cache: FilePath | None, dtype: "Dtype | None"
) -> "NeuralScorer | None":
    """Load the neural model, if one is named."""
    if not name:
        return None
    from rerank.scorers.neural import NeuralScorer

    return NeuralScorer(name, cache=cache, dtype=dtype)
