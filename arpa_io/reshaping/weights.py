"""Fit the weights of a mixture to held-out text."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from arpa_io.errors import InputError
from arpa_io.model import Model
from arpa_io.sources import ModelSource, as_models
from arpa_io.spelling.corpus import TextFiles, read_corpus
from arpa_io.spelling.style import shared_style
from arpa_io.spelling.training_text import Spelling
from arpa_io.storage.backoffs import probabilities
from arpa_io.support.arrays import END, KNOWN, LEAST_LOG_PROB, UNKNOWN, Flags, Floats

_LEAST_KNOWN = 0.5  # With fewer known words than this, the text is not in the models' language.
_LEAST_WEIGHT = 1e-4  # A useless model still brings its words.
_TOLERANCE = 1e-6
_MAX_ROUNDS = 1000


def fit_weights(models: Sequence[ModelSource], sentences: Iterable[str] | TextFiles) -> list[float]:
    """Return the weights for `mix` that make the sentences likeliest, by expectation-maximisation.

    Use text that no model was trained on, and that is like the text to come. It is spelled
    as the models are, and words that none of them knows or allows are left out.
    """
    likelihoods = _likelihoods(as_models(models), sentences)
    weights = np.full(len(models), 1 / len(models))
    for _ in range(_MAX_ROUNDS):
        gains = likelihoods @ (1 / (weights @ likelihoods)) / likelihoods.shape[1]
        previous, weights = weights, weights * gains
        if abs(weights - previous).max() < _TOLERANCE:
            break
    weights = np.maximum(weights, _LEAST_WEIGHT)
    return list(map(float, weights / weights.sum()))


def _likelihoods(models: Sequence[Model], sentences: Iterable[str] | TextFiles) -> Floats:
    """Return a row per model, of its probability for each token that any model predicts."""
    parts: list[Floats] = []
    is_known: list[Flags] = []
    for lines in _spelled(models, sentences):
        scores = [model.score_tokens(lines) for model in models]
        kinds = np.array([tokens.kinds for tokens in scores])
        log_probs = np.array([tokens.log_probs for tokens in scores])
        part = probabilities(log_probs) * ((kinds != UNKNOWN) & (log_probs >= LEAST_LOG_PROB))
        parts.append(part[:, part.any(axis=0)])
        is_known.append((kinds == KNOWN).any(axis=0)[kinds[0] != END])
    words, known = sum(map(len, is_known)), sum(map(np.count_nonzero, is_known))
    if not words:
        raise InputError("there is no text to fit the weights on", "Give one sentence a line")
    if known < _LEAST_KNOWN * words:
        problem = f"the models know only {known:,} of the {words:,} words to fit the weights on"
        raise InputError(problem, "Give text in the models' language and units")
    if not (likelihoods := np.hstack(parts)).size:
        problem = "every model gives a probability of zero to every word of the text"
        raise InputError(problem, "Give smoothed models, or more text")
    return likelihoods


def _spelled(models: Sequence[Model], sentences: Iterable[str] | TextFiles) -> Iterator[str]:
    in_pieces = shared_style(models).letters == "subword"  # Then the text must be, too.
    spelling = Spelling.of(like=models, tokens="word" if in_pieces else None)
    for block in map(spelling, read_corpus(sentences, splitter=spelling.splitter)):
        yield "".join(f"{line}\n" for line in block.split("\n") if line.strip())
