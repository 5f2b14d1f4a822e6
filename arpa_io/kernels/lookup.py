"""How kernels read n-grams from hash tables, the default storage.

An n-gram's *place* is a number below 2**31 that identifies it within its order: a unigram's word
id, or a longer n-gram's slot in a hash table. Every n-gram's prefix and suffix is listed too.

Another storage has its own version of these routines, and gives them to `backoff.own_kernels`. All
scoring and every search then works on it. Its `find` may put a note above a place's PLACE_BITS,
which comes back to `ngram_key` as part of the suffix.
"""

import numpy as np

from arpa_io.kernels.hashing import prefetch_bucket, probe, probe_one
from arpa_io.kernels.intrinsics import array_at, choose, prefetch
from arpa_io.kernels.jit import inlined_routine, kernel
from arpa_io.support.arrays import FIRST_TABLE, LOW_HALF, ORDER, UNIGRAM_LOG_PROBS, Bytes, Ints

_KEYS, _LOG_PROBS, _BACKOFFS = range(FIRST_TABLE - 3, FIRST_TABLE)  # Add 3 times the order.


@inlined_routine
def ngram_key(handle: Ints, prefix: int, last_word: int, suffix: int, first_word: int) -> int:
    """Return what to search for, given an n-gram in both the ways that storages index one.

    `prefix` and `suffix` are the places of the n-gram without its last and its first word. Either
    may be a meaningless number, so nothing must be read from memory here.
    """
    return prefix << 32 | last_word


@inlined_routine
def find(handle: Ints, order: int, key: int) -> int:
    """Return an n-gram's place, or MISSING."""
    return probe_one(array_at(handle, _KEYS + 3 * order, np.int64), key)


@inlined_routine
def find_all(handle: Ints, order: int, keys: Ints, places: Ints, scratch: Ints) -> None:
    """Like `find` for many keys, whose cache misses can then overlap."""
    probe(array_at(handle, _KEYS + 3 * order, np.int64), keys, places, scratch)


@inlined_routine
def log_prob_at(handle: Ints, order: int, place: int) -> float:
    """Return a listed n-gram's log probability."""
    log_prob: float = array_at(handle, _LOG_PROBS + 3 * order, np.float32)[np.uint64(place)]
    return log_prob


@inlined_routine
def backoff_at(handle: Ints, order: int, place: int) -> float:
    """Return the back-off weight of a listed n-gram below the top order."""
    backoff: float = array_at(handle, _BACKOFFS + 3 * order, np.float32)[np.uint64(place)]
    return backoff


@inlined_routine
def prefetch_values(handle: Ints, order: int, place: int) -> None:
    """Start to fetch an n-gram's two values into the cache. Any place is harmless."""
    prefetch(array_at(handle, _LOG_PROBS + 3 * order, np.float32), place)
    backoffs = array_at(handle, _BACKOFFS + 3 * order, np.float32)
    prefetch(backoffs, choose(len(backoffs) > 0, place, 0))


@inlined_routine
def prefetch_ngram(handle: Ints, order: int, prefix: int, last_word: int) -> None:
    """Start to fetch what `find` will read for an n-gram. A storage may do nothing here."""
    bucket = prefetch_bucket(
        array_at(handle, _KEYS + 3 * order, np.int64), prefix << 32 | last_word
    )
    prefetch_values(handle, order, bucket)


@inlined_routine
def is_context(handle: Ints, order: int, place: int) -> bool:
    """Tell whether an n-gram below the top order can affect the next word's score.

    It can if it starts a longer n-gram or has a back-off weight. Without the bits that
    `mark_contexts` sets, every n-gram is taken to.
    """
    bits = array_at(handle, FIRST_TABLE + 3 * handle[ORDER] + order - 1, np.uint8)
    if not len(bits) or bits[np.uint64(place >> 3)] >> (place & 7) & 1:
        return True
    return backoff_at(handle, order, place) != 0


@inlined_routine
def unpack_context(handle: Ints, order: int, place: int, words: Ints, suffixes: Ints) -> bool:
    """Set `words[n]` and `suffixes[n]` to the first word and place of an n-gram's last n words.

    Returns False if there is no such n-gram, as in a damaged file or another model's state.
    """
    vocabulary_size = len(array_at(handle, UNIGRAM_LOG_PROBS, np.float32))
    suffixes[order] = place
    for n in range(1, order):
        keys = array_at(handle, _KEYS + 3 * (order + 1 - n), np.int64)
        if not 0 <= place < len(keys) or keys[place] & LOW_HALF >= vocabulary_size:
            return False
        place, words[n] = keys[place] >> 32, keys[place] & LOW_HALF
    words[order] = place
    if not 0 <= place < vocabulary_size:
        return False
    for n in range(1, order):
        place = words[n]
        for length in range(2, n + 1):
            place = find(handle, length, place << 32 | words[n + 1 - length])
            if place < 0:
                return False
        suffixes[n] = place
    return True


@kernel
def mark_contexts(handle: Ints, order: int, bits: Bytes) -> None:
    """Set a bit for each place in the order below that starts one of this order's n-grams."""
    keys = array_at(handle, _KEYS + 3 * order, np.int64)
    spare = np.uint64(len(bits) - 1)  # Unused slots and damaged keys mark this last byte.
    for key in keys:
        bits[min(np.uint64(key >> 35), spare)] |= 1 << (key >> 32 & 7)
