"""The routines of lookup.py, for the trie of a compact `.ngram` file.

An n-gram's parent is its prefix. Its *rank* is its position among its siblings, or for a unigram
its id. In place of its last word, an n-gram stores its suffix's rank, which is a far smaller number
(Pibiri and Venturini, 2017). So `find` gives the rank too, above the place.

Those numbers are stored as a sequence that starts with 0, in which each family counts on from the
last number of the one before. The n-gram at a place thus has the index after it.
"""

import numpy as np

from arpa_io.kernels import backoff  # noqa: F401  (Cached kernels must notice a change to it.)
from arpa_io.kernels.elias_fano import (
    halved,
    index_of,
    number_at,
    pair_at,
    prefetch_block,
    prefetch_header,
    spans_blocks,
)
from arpa_io.kernels.intrinsics import choose, stack_ints
from arpa_io.kernels.jit import inlined_routine, routine
from arpa_io.kernels.packed import layout_of, parent_finder
from arpa_io.support.arrays import LOW_HALF, MISSING, PLACE_BITS, Ints
from arpa_io.support.packing import KEYS, PLACES, POINTERS, START

_GROUP = 128  # Look-ups that take each step together.


@inlined_routine
def ngram_key(handle: Ints, prefix: int, last_word: int, suffix: int, first_word: int) -> int:
    """Return what to search for. It is negative if the prefix is MISSING."""
    rank: int = choose(suffix > PLACE_BITS, (suffix >> 32) - 1, suffix)
    return prefix << 32 | rank & LOW_HALF


@inlined_routine
def _sequence(handle: Ints, order: int, column: int) -> int:
    return layout_of(handle, order, column + START) >> 3


@inlined_routine
def _first_child(handle: Ints, order: int, place: int) -> int:
    return number_at(handle, _sequence(handle, order, POINTERS), place)


_parent_of = parent_finder(_first_child)


@inlined_routine
def _family(handle: Ints, order: int, key: int) -> tuple[int, int]:
    """Return the range of places that the prefix's children have."""
    first, stop = pair_at(handle, _sequence(handle, order - 1, POINTERS), key >> 32 & PLACE_BITS)
    return first, choose(key < 0, 0, min(stop, layout_of(handle, order, PLACES)))


@inlined_routine
def _found(index: int, first: int) -> int:
    """Return the place, with one more than the rank above it, for an index or MISSING."""
    place: int = choose(index == MISSING, MISSING, (index - first) << 32 | index - 1)
    return place


@routine
def find(handle: Ints, order: int, key: int) -> int:
    """Return an n-gram's place, or MISSING."""
    first, stop = _family(handle, order, key)
    if first >= stop:
        return MISSING
    ranks = _sequence(handle, order, KEYS)
    number = number_at(handle, ranks, first) + (key & LOW_HALF)
    low, high = first + 1, stop + 1
    while spans_blocks(low, high):
        low, high = halved(handle, ranks, low, high, number)
    return _found(index_of(handle, ranks, low, high, number), first)


@routine
def find_all(handle: Ints, order: int, keys: Ints, places: Ints, scratch: Ints) -> None:
    """Like `find` for many keys. Each step fetches what the next needs, so cache misses overlap."""
    pointers, ranks = _sequence(handle, order - 1, POINTERS), _sequence(handle, order, KEYS)
    firsts, lows, highs = stack_ints(_GROUP), stack_ints(_GROUP), stack_ints(_GROUP)
    numbers, wide = stack_ints(_GROUP), stack_ints(_GROUP)
    for start in range(0, len(keys), _GROUP):
        stop = min(start + _GROUP, len(keys))
        for j in range(start, stop):
            prefetch_header(handle, pointers, keys[j] >> 32)
        for j in range(start, stop):
            prefetch_block(handle, pointers, keys[j] >> 32)
        count = 0  # Of the keys whose prefix has children. `scratch` lists them.
        for j in range(start, stop):
            first, high = _family(handle, order, keys[j])
            prefetch_header(handle, ranks, first)
            at = np.uint64(count)
            scratch[at], firsts[at], highs[at], places[j] = j, first, high, MISSING
            count += first < high
        for k in range(count):
            prefetch_block(handle, ranks, firsts[k])
        wide_count = 0  # Of the ranges that still span blocks. `wide` lists them.
        for k in range(count):
            numbers[k] = number_at(handle, ranks, firsts[k]) + (keys[scratch[k]] & LOW_HALF)
            lows[k], highs[k], wide[np.uint64(wide_count)] = firsts[k] + 1, highs[k] + 1, k
            wide_count += spans_blocks(lows[k], highs[k])
        while wide_count:
            left = 0
            for k in range(wide_count):
                wide[np.uint64(left)], at = wide[k], np.uint64(wide[k])
                lows[at], highs[at] = halved(handle, ranks, lows[at], highs[at], numbers[at])
                left += spans_blocks(lows[at], highs[at])
            wide_count = left
        for k in range(count):
            prefetch_block(handle, ranks, lows[k])
        for k in range(count):
            index = index_of(handle, ranks, lows[k], highs[k], numbers[k])
            places[np.uint64(scratch[k])] = _found(index, firsts[k])


@inlined_routine
def prefetch_ngram(handle: Ints, order: int, prefix: int, last_word: int) -> None:
    """Start to fetch what `find` will read first."""
    prefetch_block(handle, _sequence(handle, order - 1, POINTERS), prefix)


@routine
def unpack_context(handle: Ints, order: int, place: int, words: Ints, suffixes: Ints) -> bool:
    """Set `suffixes[n]` to the place of an n-gram's last n words. `words` is only scratch."""
    if not 0 <= place < layout_of(handle, order, PLACES):
        return False
    chain = words  # The places of an n-gram's prefixes, by length.
    chain[order] = suffixes[order] = place
    for n in range(order, 1, -1):
        chain[n - 1] = _parent_of(handle, n, chain[n])
    for length in range(order - 1, 0, -1):  # Each round drops the first word from all of them.
        for n in range(1, length + 1):
            ranks, parent = _sequence(handle, n + 1, KEYS), chain[n]
            before = number_at(handle, ranks, _first_child(handle, n, parent))
            place = number_at(handle, ranks, chain[n + 1] + 1) - before & LOW_HALF
            if n > 1:
                place += _first_child(handle, n - 1, chain[n - 1])
            if place >= layout_of(handle, n, PLACES):
                return False
            chain[n] = place
        suffixes[length] = chain[length]
    return True
