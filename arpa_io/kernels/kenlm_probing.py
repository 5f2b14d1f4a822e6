"""The routines of lookup.py, for KenLM's probing hash tables.

A slot holds a 64-bit hash and the values. The hash is made from that of the n-gram's suffix and its
first word, so an n-gram cannot be read back. `find` therefore notes the key of each n-gram that it
finds: every state comes from there, and `unpack_context` follows the notes.
"""

from typing import Any

import numpy as np

from arpa_io.kernels import backoff  # noqa: F401  (Cached kernels must notice a change to it.)
from arpa_io.kernels.intrinsics import array_at, choose
from arpa_io.kernels.jit import inlined_routine, routine
from arpa_io.kernels.packed import bit_of, eight_at, layout_of, prefetch_byte
from arpa_io.support.arrays import LOW_HALF, MISSING, ORDER, Ints
from arpa_io.support.packing import FILE_IDS, KEYS, NOTES, PER_ORDER, PLACES, SIGN

_SUFFIX_FACTOR, _WORD_FACTOR = 8978948897894561157, 17894857484156487943 - (1 << 64)
_GROUP = 128  # Look-ups that are fetched from memory together.


@inlined_routine
def ngram_key(handle: Ints, prefix: int, last_word: int, suffix: int, first_word: int) -> int:
    """Return what to search for. It is negative if either part is MISSING."""
    return suffix << 32 | first_word


@inlined_routine
def _slot_start(handle: Ints, order: int, slot: int) -> int:
    return bit_of(handle, order, KEYS, slot) >> 3


@inlined_routine
def _hash(handle: Ints, order: int, key: int) -> int:
    """Return an n-gram's hash, or 0 if it cannot be listed."""
    if key < 0:
        return 0
    ids = array_at(handle, FILE_IDS, np.int32)
    if order == 2:
        suffix, extends = int(ids[np.uint64(key >> 32)]), True
    else:
        # A log probability is stored without its sign if the n-gram ends a longer one.
        at = _slot_start(handle, order - 1, key >> 32)
        suffix, extends = eight_at(handle, at), eight_at(handle, at + 8) & SIGN == 0
    mixed = suffix * _SUFFIX_FACTOR ^ (ids[np.uint64(key & LOW_HALF)] + 1) * _WORD_FACTOR
    hashed: int = choose(extends, mixed, 0)
    return hashed


@inlined_routine
def _home(handle: Ints, order: int, hashed: int) -> Any:
    return np.int64(np.uint64(hashed) % np.uint64(layout_of(handle, order, PLACES)))


@inlined_routine
def _scan(handle: Ints, order: int, hashed: int, slot: int) -> int:
    """Look for a hash from a slot on, up to the first empty one."""
    slots = layout_of(handle, order, PLACES)
    for _ in range(slots if hashed else 0):
        held = eight_at(handle, _slot_start(handle, order, slot))
        if (held == hashed) | (held == 0):
            place: int = choose(held == hashed, slot, MISSING)
            return place
        slot = slot + 1 if slot + 1 < slots else 0
    return MISSING


@routine
def find(handle: Ints, order: int, key: int) -> int:
    """Return an n-gram's place, or MISSING."""
    hashed = _hash(handle, order, key)
    place = _scan(handle, order, hashed, _home(handle, order, hashed))
    if place != MISSING and order < handle[ORDER]:
        array_at(handle, NOTES + PER_ORDER * order, np.int64)[place] = key + 1
    return place


@routine
def find_all(handle: Ints, order: int, keys: Ints, places: Ints, scratch: Ints) -> None:
    """Like `find` for many keys, whose cache misses can then overlap."""
    for start in range(0, len(keys), _GROUP):
        stop = min(start + _GROUP, len(keys))
        for j in range(start, stop):
            scratch[j] = _hash(handle, order, keys[j])
            places[j] = _home(handle, order, scratch[j])
            at = _slot_start(handle, order, places[j])
            prefetch_byte(handle, at)
            prefetch_byte(handle, at + 64)
        for j in range(start, stop):
            places[j] = _scan(handle, order, scratch[j], places[j])


@inlined_routine
def prefetch_ngram(handle: Ints, order: int, prefix: int, last_word: int) -> None:
    """Do nothing, since the search starts from the suffix."""


@routine
def unpack_context(handle: Ints, order: int, place: int, words: Ints, suffixes: Ints) -> bool:
    """Set `words[n]` and `suffixes[n]` to the first word and place of an n-gram's last n words."""
    for n in range(order, 1, -1):
        notes = array_at(handle, NOTES + PER_ORDER * n, np.int64)
        if not 0 <= place < len(notes) or not notes[place]:
            return False
        key = notes[place] - 1
        suffixes[n], words[n], place = place, key & LOW_HALF, key >> 32
    suffixes[1] = words[1] = place
    return 0 <= place < layout_of(handle, 1, PLACES)
