"""Choose the few values that stand for all of an order's log probabilities, or its back-offs."""

import numpy as np
from numpy.typing import NDArray

from arpa_io.support.arrays import LEAST_LOG_PROB, LOG_ZERO, Floats32

_QUANTILES = 1 << 16
_ROUNDS = 30


def distinct_bits(values: Floats32) -> NDArray[np.uint32]:
    """Return the distinct values' bits, sorted. `np.unique` hashes them, which is far slower."""
    bits = np.sort(values.view(np.uint32))
    return np.append(bits[:1], bits[1:][bits[1:] != bits[:-1]])


def quantized(values: Floats32, size: int) -> Floats32:
    """Round values to at most `size` distinct ones, with a small squared error.

    Zeros keep their sign. Impossible n-grams stay so, and have no say in the other values.
    """
    if len(distinct_bits(values)) <= size:
        return values
    values = np.where(np.isfinite(values) & (values < LEAST_LOG_PROB), LOG_ZERO, values)
    is_ordinary = (values != 0) & (values > LOG_ZERO)
    size -= len(distinct_bits(values[~is_ordinary]))
    if len(ordinary := values[is_ordinary]):
        centers = _centers(np.sort(ordinary), size)
        values[is_ordinary] = centers[_borders(centers).searchsorted(ordinary)]
    return values


def _centers(ascending: Floats32, size: int) -> Floats32:
    """Run Lloyd's algorithm, from a start that is nearly the best for a smooth distribution.

    That start spreads the centres as the cube root of the values' density (Panter and Dite, 1951).
    """
    quantiles = ascending[np.linspace(0, len(ascending) - 1, _QUANTILES).astype(int)]
    weights = np.append(0, np.diff(quantiles).astype(float) ** (2 / 3)).cumsum()
    centers = np.interp((np.arange(size) + 0.5) / size * weights[-1], weights, quantiles)
    totals = np.append(0, ascending.cumsum(dtype=float))
    for _ in range(_ROUNDS):
        cuts = np.r_[0, ascending.searchsorted(_borders(centers), "right"), len(ascending)]
        np.divide(np.diff(totals[cuts]), np.diff(cuts), out=centers, where=np.diff(cuts) > 0)
    rounded: Floats32 = np.unique(centers.astype(np.float32))
    return rounded


def _borders(centers: Floats32) -> Floats32:
    return ((centers[1:] + centers[:-1]) / 2).astype(np.float32)
