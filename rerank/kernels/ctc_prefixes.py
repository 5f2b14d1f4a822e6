"""What a CTC search keeps: its prefixes, and the history of how each came about.

A prefix's weight is the probability of its alignments, times the exponential of what the guides
give it. Weights are plain numbers, rescaled in each frame so that the best is 1, so that adding
them takes no logarithm.
"""

from typing import Any

import numpy as np

from arpa_io.kernels.hashing import MULTIPLIER
from arpa_io.kernels.intrinsics import folded_product
from arpa_io.kernels.jit import inlined_routine
from arpa_io.support.arrays import MISSING, Ints


def record_type(floats: str, ints: str, small_ints: str = "") -> np.dtype[Any]:
    """Return a structured type with fields of these names."""
    kinds = (floats, np.float64), (ints, np.int64), (small_ints, np.int32)
    return np.dtype([(name, kind) for names, kind in kinds for name in names.split()], align=True)


# `blank` and `nonblank` weigh the alignments that end in a blank, and in the last `label`, which
# lasts from frame `start` to `end`. `guided` is all that the guides have given, `ahead` the part
# of it that is only an estimate, and `factor` what the last label multiplied the weight by.
# `name` and `parent` are hashes of the labels, with and without the last. `children` has a bit for
# each of this frame's labels by which the beam has extended the prefix already. `before` is the
# step before the last label, and `step` that label's own, once it has been written.
PREFIX = record_type(
    "blank nonblank guided ahead factor", "name parent children", "label start end before step"
)
# A step in the history is a label with its frames. One with no label is a fork, where the `detour`
# may replace what came `before`, for a change in the total and in the acoustic score.
STEP = record_type("total acoustic", "", "label start end before detour")
# `scale` is the logarithm of what a weight of 1 stands for. Prefixes fall out below `floor`, and
# new ones must reach `entry_floor`. The latest frame `is_sure` if only one label was in play.
SEARCH = record_type(
    "scale floor entry_floor label_margin",
    "beam most_labels models blank space frame prefixes steps is_sure",
)


@inlined_routine
def mixed(hashed: int, value: int) -> int:
    """Add a value to a hash."""
    result: int = folded_product(hashed + value + 1, MULTIPLIER)
    return result


@inlined_routine
def clear_table(table: Ints, count: int) -> int:
    """Empty enough of a hash table for so many keys, and return the mask for its slots."""
    size = 8
    while size < 3 * count:
        size *= 2
    for slot in range(size):
        table[slot] = MISSING
    return size - 1


@inlined_routine
def slot_of(table: Ints, mask: int, keys: Ints, key: int) -> int:
    """Return the slot that holds a key's index in `keys`, or else the empty one where it would."""
    slot = key & mask
    while table[slot] != MISSING and keys[table[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@inlined_routine
def write_step(search: Any, history: Any, prefix: Any) -> int:
    """Return the step of a prefix's last label, having added it to the history if it is new."""
    if prefix.step == MISSING:
        step = history[search.steps]
        step.label, step.before = prefix.label, prefix.before
        step.start, step.end = prefix.start, prefix.end
        prefix.step, search.steps = search.steps, search.steps + 1
    return int(prefix.step)
