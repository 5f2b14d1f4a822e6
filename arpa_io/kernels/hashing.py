"""A set of 64-bit keys, probed a bucket at a time. Words and n-grams both live in these.

A bucket fills from the left, and keys that find it full go to the next. A table's length
must be a positive multiple of BUCKET; its content may be anything.
"""

import numpy as np

from arpa_io.kernels.intrinsics import (
    array_at,
    choose,
    equal_bits,
    folded_product,
    lowest_bit,
    prefetch,
)
from arpa_io.kernels.jit import inlined_routine, kernel, routine
from arpa_io.support.arrays import (
    BUCKET,
    EMPTY,
    FIRST_TABLE,
    LOW_HALF,
    MISSING,
    PLACE_BITS,
    Floats32,
    Ints,
)

MULTIPLIER = 0x2545F4914F6CDD1D
_GROUP = 512  # Look-ups that are fetched from memory together.
_AHEAD = 24  # How far ahead insertion fetches.
_MAX_PROBES = 128  # Never reached by chance; it keeps a damaged table from hanging a query.


@routine
def home_bucket(key: int, slots: int) -> int:
    """Return the first slot of the bucket where the search for a key starts."""
    spread: int = folded_product(key, MULTIPLIER) & LOW_HALF
    return (spread * (slots >> 3) >> 32) * BUCKET


@inlined_routine
def next_bucket(bucket: int, slots: int) -> int:
    """Return the first slot of the bucket to try after a full one."""
    following: int = choose(bucket + BUCKET < slots, bucket + BUCKET, 0)
    return following


@inlined_routine
def _search_bucket(table: Ints, bucket: int, key: int) -> tuple[int, bool]:
    """Return a key's slot in one bucket, or MISSING, and whether it may be in the next."""
    matches = equal_bits(table, bucket, key)
    is_full = table[np.uint64(bucket + BUCKET - 1)] != EMPTY
    return choose(matches != 0, bucket + lowest_bit(matches), MISSING), (matches == 0) & is_full


@inlined_routine
def prefetch_bucket(table: Ints, key: int) -> int:
    """Start to fetch the bucket where the search for a key starts, and return its first slot."""
    bucket = home_bucket(key, len(table))
    prefetch(table, bucket)
    return bucket


@inlined_routine
def probe_one(table: Ints, key: int) -> int:
    """Return a key's slot, or MISSING."""
    bucket, slot = home_bucket(key, len(table)), MISSING
    for _ in range(_MAX_PROBES):
        slot, goes_on = _search_bucket(table, bucket, key)
        if not goes_on:
            break
        bucket = next_bucket(bucket, len(table))
    return slot


@routine
def probe(table: Ints, keys: Ints, slots: Ints, pending: Ints) -> None:
    """Set `slots` to each key's slot, or MISSING. `pending` is scratch, as long as `keys`.

    Keys that must try the next bucket wait for the next round, so that no branch depends on
    what memory holds and many cache misses overlap.
    """
    for start in range(0, len(keys), _GROUP):
        group_keys, group_slots = keys[start : start + _GROUP], slots[start:]
        for j in range(len(group_keys)):
            group_slots[j] = prefetch_bucket(table, group_keys[j])
        count = 0  # Of pending keys, each noted as its bucket and its index in one number.
        for j in range(len(group_keys)):
            bucket = group_slots[j]
            group_slots[j], goes_on = _search_bucket(table, bucket, group_keys[j])
            pending[np.uint64(count)] = bucket * _GROUP + j
            count += goes_on
        for _ in range(_MAX_PROBES - 1):
            if count == 0:
                break
            for j in range(count):
                bucket = next_bucket(pending[j] // _GROUP, len(table))
                pending[j] = bucket * _GROUP + pending[j] % _GROUP
                prefetch(table, bucket)
            left = 0
            for j in range(count):
                entry = pending[j]
                at = np.uint64(entry % _GROUP)
                group_slots[at], goes_on = _search_bucket(table, entry // _GROUP, group_keys[at])
                pending[np.uint64(left)] = entry
                left += goes_on
            count = left


@kernel
def follow(handle: Ints, rows: Ints, first: int, stop: int, slots: Ints, work: Ints) -> None:
    """Set `slots` to the slot of each n-gram `rows[i, first:stop]`, or MISSING.

    `work` is scratch, with two rows as long as `rows`.
    """
    keys = work[0]
    for i in range(len(rows)):
        slots[i] = rows[i, first]
    for column in range(first + 1, stop):
        for i in range(len(rows)):
            # Once a word or a prefix is missing, this is a key that no table holds.
            keys[i] = slots[i] << 32 | (rows[i, column] & PLACE_BITS)
        table = array_at(handle, FIRST_TABLE + 3 * (column - first), np.int64)
        probe(table, keys, slots, work[1])


@kernel
def find(handle: Ints, keys: Ints, slots: Ints, pending: Ints) -> None:
    """Run `probe` on the table that is first in `handle`."""
    probe(array_at(handle, 0, np.int64), keys, slots, pending)


@kernel
def insert(handle: Ints, keys: Ints, log_probs: Floats32, backoffs: Floats32, slots: Ints) -> bool:
    """Add keys to a table, with their values where it has room for those.

    Sets `slots` to each key's slot. A key that was already present keeps its values, and its slot
    comes back as `~slot`. Returns whether every key found a place.
    """
    table = array_at(handle, 0, np.int64)
    table_log_probs = array_at(handle, 1, np.float32)
    table_backoffs = array_at(handle, 2, np.float32)
    for i in range(len(keys)):
        ahead = home_bucket(keys[min(i + _AHEAD, len(keys) - 1)], len(table))
        prefetch(table, ahead)
        if len(table_log_probs):
            prefetch(table_log_probs, ahead)
        if len(table_backoffs):
            prefetch(table_backoffs, ahead)
        key = keys[i]
        slot = bucket = home_bucket(key, len(table))
        for _ in range(_MAX_PROBES):
            usable = equal_bits(table, bucket, key) | equal_bits(table, bucket, EMPTY)
            if usable:
                slot = bucket + lowest_bit(usable)
                break
            bucket = next_bucket(bucket, len(table))
        else:
            return False
        if table[slot] == key:
            slots[i] = ~slot
            continue
        table[slot], slots[i] = key, slot
        if len(table_log_probs):
            table_log_probs[slot] = log_probs[i]
        if len(table_backoffs):
            table_backoffs[slot] = backoffs[i]
    return True
