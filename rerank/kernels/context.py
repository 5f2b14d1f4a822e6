"""Count the words and word pairs of each list, for recording context.

Words come as 64-bit hashes, and each line's last word is its end mark.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from arpa_io.kernels.hashing import MULTIPLIER
from arpa_io.kernels.intrinsics import folded_product, leading_zeros
from arpa_io.kernels.jit import allocating_kernel, inlined_routine, kernel
from arpa_io.support.arrays import Bytes, Floats, Ints

Ints32: TypeAlias = NDArray[np.int32]

WORD, PAIR, TOTAL = range(3)  # The kinds of entry. The first two also index a token's entries.
_TOTAL_KEY = 0


@inlined_routine
def _slots_for(keys: int) -> int:
    """Return a power of two that is at least twice the number of keys."""
    slots: int = 1 << 65 - leading_zeros(keys)
    return slots


@inlined_routine
def _slot_of(key: int, table: Ints32, mask: int, keys: Ints, first: int) -> int:
    """Find the slot that points at `key` among `keys[first:]`, or else a free slot for it."""
    slot: int = folded_product(key, MULTIPLIER) & mask
    while table[np.uint64(slot)] >= first and keys[np.uint64(table[np.uint64(slot)])] != key:
        slot = (slot + 1) & mask
    return slot


@allocating_kernel
def count_by_list(
    words: Ints,
    line_starts: Ints,
    list_starts: Ints,
    posteriors: Floats,
    entries: tuple[Ints, Bytes, Ints, Floats],
    entry_starts: Ints,
    entries_of_token: Ints32,
) -> int:
    """List each list's distinct words and pairs, and return the number of entries.

    `entries` gets each one's key, kind, first token and expected count; it needs room for two
    entries a word and one a list. `entry_starts` gets where each list's entries begin.
    """
    keys, kinds, tokens, counts = entries
    longest = 0
    for i in range(len(list_starts) - 1):
        longest = max(longest, line_starts[list_starts[i + 1]] - line_starts[list_starts[i]])
    # A slot that points at an earlier list's entry counts as free, so it is never cleared.
    table, size = np.full(_slots_for(2 * longest), -1, np.int32), 0
    for i in range(len(list_starts) - 1):
        entry_starts[i] = first = size
        keys[first], kinds[first], tokens[first], counts[first] = _TOTAL_KEY, TOTAL, 0, 0.0
        size += 1
        mask = _slots_for(2 * (line_starts[list_starts[i + 1]] - line_starts[list_starts[i]])) - 1
        for line in range(list_starts[i], list_starts[i + 1]):
            start, stop, share = line_starts[line], line_starts[line + 1], posteriors[line]
            counts[first] += share * (stop - start)
            before = words[stop - 1]  # The end mark also stands for the start of a line.
            for token in range(start, stop):
                word = words[np.uint64(token)]
                for kind in range(2):
                    key = word + kind * before * MULTIPLIER
                    slot = np.uint64(_slot_of(key, table, mask, keys, first))
                    if table[slot] < first:
                        keys[size], kinds[size], tokens[size], counts[size] = key, kind, token, 0.0
                        table[slot] = size
                        size += 1
                    counts[np.uint64(table[slot])] += share
                    entries_of_token[np.uint64(token), kind] = table[slot]
                before = word
    entry_starts[-1] = size
    return size


@kernel
def sum_by_line(gains: Floats, entries_of_token: Ints32, line_starts: Ints, sums: Floats) -> None:
    """Sum the gains of each line's words into the first row of `sums`, and pairs the second."""
    for line in range(len(line_starts) - 1):
        words = pairs = 0.0
        for token in range(line_starts[line], line_starts[line + 1]):
            words += gains[np.uint64(entries_of_token[np.uint64(token), WORD])]
            pairs += gains[np.uint64(entries_of_token[np.uint64(token), PAIR])]
        sums[WORD, line], sums[PAIR, line] = words, pairs
