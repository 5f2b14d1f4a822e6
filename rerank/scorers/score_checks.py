"""Notice decoder scores that are not what we take them for: natural logs, higher being better."""

import re
from dataclasses import dataclass

import numpy as np

from arpa_io.errors import excerpt
from arpa_io.support.arrays import Flags, Floats, Ints
from rerank.lists.batch import Batch

ENOUGH_LISTS = 20  # A share of fewer lists than this is no evidence.
_MOSTLY = 0.8  # Scores in no order hardly ever rise with the rank in more of the lists than this.
_NAMES_OF_SCORES = "(?i)score|prob|logp|likelihood|cost|conf"

_BY_RANK = "so the decoder's order stands in for them"
_SUMS = "Give the natural-log probability of each whole hypothesis, or use rerank tune"
ODD_SCORES = {
    "wrong-sign": f"The scores seem to be costs, {_BY_RANK}. Negate them. [wrong-sign]",
    "probabilities": f"The scores seem to be probabilities, {_BY_RANK}. {_SUMS}. [probabilities]",
    "not-sums": (
        "The scores are all equal, or seem to be means for each word, so they are estimated with "
        f"the help of the decoder's order. {_SUMS}. [not-sums]"
    ),
}
"""The notices for scores that the default weights replace, in the order of the kernel's kinds."""


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong. Scripts can rely on `code`; docs/tuning.md lists them."""

    code: str
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.cause}. {self.remedy}. [{self.code}]"


def check_scores(batch: Batch, errors: Ints | None) -> list[Finding]:
    """Judge a batch's scores, by each hypothesis's errors where those are known."""
    scores = batch.hypotheses.scores
    given = np.isfinite(scores)
    if not given.any():
        return check_unscored(batch)
    # Errors tell which way is better. With too few of them, the decoder's order has to.
    rises, worse = _rises_with(batch, scores, batch.places.astype(float)), "later hypotheses"
    by_chance = _MOSTLY
    if errors is not None:
        with_errors = _rises_with(batch, scores, errors.astype(float))
        if len(with_errors) >= 5 * ENOUGH_LISTS:
            rises, worse, by_chance = with_errors, "hypotheses with more errors", 0.6
    if len(rises) and rises.mean() > by_chance:
        cause = (
            f"The scores seem to be costs: in {rises.mean():.0%} of the lists, {worse} score higher"
        )
        return [Finding("wrong-sign", cause, "Negate the scores, so that higher is better")]
    if len(rises) and scores[given].min() >= 0 and scores[given].max() <= 1:
        cause = "The scores seem to be probabilities: all lie between 0 and 1"
        remedy = "Give their natural logs, or else any language model drowns them out"
        return [Finding("probabilities", cause, remedy)]
    return [] if are_unordered(batch) else _check_sums(batch.owners[given], scores[given])


def are_unordered(batch: Batch) -> bool:
    """Tell whether many lists are in no order of score, so that their ranks say nothing."""
    rises = _rises_with(batch, batch.hypotheses.scores, batch.places.astype(float))
    return len(rises) >= ENOUGH_LISTS and bool(0.3 < rises.mean() <= _MOSTLY)


def _check_sums(owners: Ints, scores: Floats) -> list[Finding]:
    """Find means for each word, by their probabilities adding up to more than 1 in a list."""
    counts = np.bincount(owners)
    if np.count_nonzero(counts > 1) < ENOUGH_LISTS or scores.max() > 0:
        return []
    if not scores.any():
        return [Finding("not-sums", "The scores are all 0", _SUMS)]
    # Lists that share a best score were made up by hand, or have had it subtracted.
    firsts = scores[np.flatnonzero(np.diff(owners, prepend=-1))]
    share = np.mean(np.bincount(owners, np.exp(scores))[counts > 1] > 1.01)
    if share < 0.5 or len(np.unique(firsts)) < ENOUGH_LISTS / 2:
        return []
    cause = (
        f"The scores seem to be means for each word: in {share:.0%} of the lists, "
        "the probabilities that they stand for add up to more than 1"
    )
    return [Finding("not-sums", cause, _SUMS)]


def check_unscored(batch: Batch) -> list[Finding]:
    """In lists with no scores, look for a number that may be one under another name."""
    first = batch.hypotheses[0] if batch.hypotheses else None
    if first is None or first.score is not None or not first.extra:
        return []
    numbers = {name: value for name, value in first.extra.items() if type(value) in (int, float)}
    names = [name for name in numbers if re.search(_NAMES_OF_SCORES, name)] or [
        name
        for name, value in numbers.items()
        if type(value) is float and name not in ("total", "posterior")
    ]
    if not names:
        return []
    cause = f'The hypotheses have {excerpt(names[0])} but no "score", so their order stands in'
    return [Finding("no-scores", cause, 'If that is a natural-log score, rename it "score"')]


def _rises_with(batch: Batch, scores: Floats, other: Floats) -> Flags:
    """Tell, for each list in which both vary, whether the scores rise with the other value."""
    given = np.isfinite(scores)
    owners = batch.owners[given]
    sizes = np.bincount(owners)[owners]
    x, y = (v[given] - np.bincount(owners, v[given])[owners] / sizes for v in (scores, other))
    covariances = np.bincount(owners, x * y)
    return covariances[np.abs(covariances) > 1e-12] > 0
