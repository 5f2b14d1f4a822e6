"""Checks that compare the hypotheses of each list with each other."""

import math

import numpy as np

from arpa_io.kernels.jit import kernel
from arpa_io.support.arrays import Floats, Ints

SUMS, COSTS, PROBABILITIES, MEANS = range(4)

# Probabilities add up to 1 at most. The slack is for short lists whose scores were made up by hand.
_MOST_MASS = 2.0
_NEGLIGIBLE = -8.0  # A lower score adds too little to that sum to be worth an exponential.
_LONG_LIST = 5

_FREE_GAIN = 1.5  # Evidence up to this counts in full.
SURE_LEAD = 2.0  # No evidence can overturn such a lead in the decoder's score.
_HALFWAY = 2.5  # So much evidence beyond _FREE_GAIN gets half of the way to SURE_LEAD.


@kernel
def _kind_of(scores: Floats) -> int:
    """Tell what one list's scores are, taking them for log probabilities wherever they may be."""
    lowest, highest, mass, count = np.inf, -np.inf, 0.0, 0
    falls = rises = False
    for score in scores:
        if math.isfinite(score):
            falls, rises = falls or score < highest, rises or score > lowest
            lowest, highest, count = min(lowest, score), max(highest, score), count + 1
            mass += math.exp(score) if _NEGLIGIBLE < score <= 1 else 0.0
    if count < 2:
        return SUMS
    if 0 <= lowest < highest and not falls:
        return COSTS
    if lowest >= 0 and 0 < highest <= 1:
        return PROBABILITIES
    is_relative = lowest < highest == 0  # Some decoders subtract the best score from all.
    is_too_likely = mass > _MOST_MASS and highest <= 0 and not is_relative
    if is_too_likely and rises:  # A short list in no order is likelier to be made up.
        return MEANS if count >= _LONG_LIST else SUMS
    return MEANS if is_too_likely or (lowest == highest and count >= _LONG_LIST) else SUMS


@kernel
def find_odd_scores(scores: Floats, starts: Ints, stops: Ints, kinds: Ints) -> int:
    """Set the kind of each list's scores. Returns the first odd kind, or else SUMS."""
    first = SUMS
    for k in range(len(kinds)):
        kinds[k] = _kind_of(scores[starts[k] : stops[k]])
        first = kinds[k] if first == SUMS else first
    return first


@kernel
def restrain(
    scores: Floats,
    evidence: Floats,
    words: Floats,
    bonuses: Floats,
    starts: Ints,
    changes: Floats,
) -> None:
    """Set what must be added to keep each hypothesis's gain on its list's leader within bounds.

    The leader has the highest score, and the gain is the difference in `evidence`. It counts in
    full up to _FREE_GAIN, and from there approaches SURE_LEAD. An empty hypothesis gains nothing.

    The models must not count against a hot word. So the hypotheses whose hot-word `bonuses` exceed
    the leader's are all lifted until one has the list's best gain, and none is left with a loss.
    """
    for k in range(len(starts) - 1):
        leader = starts[k]
        for i in range(starts[k], starts[k + 1]):
            leader = i if scores[i] > scores[leader] else leader
        best = best_favoured = -np.inf
        for i in range(starts[k], starts[k + 1]):
            gain = evidence[i] - evidence[leader]
            excess = max(gain - _FREE_GAIN, 0.0)
            allowed = gain - excess + (SURE_LEAD - _FREE_GAIN) * excess / (excess + _HALFWAY)
            if not words[i]:
                allowed = min(allowed, 0.0)
            changes[i], best = allowed - gain, max(best, allowed)
            if len(bonuses) and bonuses[i] > bonuses[leader]:
                best_favoured = max(best_favoured, allowed)
        for i in range(starts[k], starts[k + 1] if len(bonuses) else 0):
            if bonuses[i] > bonuses[leader]:
                gain = evidence[i] - evidence[leader]
                changes[i] = max(changes[i] + best - best_favoured, -gain)
