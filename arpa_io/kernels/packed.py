"""Read n-grams' values from the bit fields of a mapped file, as support/packing.py describes it.

No read leaves the file, whatever position it is given, so damage cannot crash a kernel. As in
KenLM, a back-off of -0.0 marks an n-gram that cannot affect the next word's score.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from arpa_io.kernels.intrinsics import array_at, choose, load_eight, prefetch, store_eight
from arpa_io.kernels.jit import belonging_to, inlined_routine, kernel, routine
from arpa_io.support.arrays import BOS, LOW_HALF, PLACE_BITS, Bytes, Ints
from arpa_io.support.packing import (
    BACKOFFS,
    CONTENT,
    LAYOUT,
    LOG_PROBS,
    NOTES,
    PER_ORDER,
    PLACES,
    SAMPLED,
    SIGN,
    SIGN_BIT,
    START,
    STRIDE,
    TABLE,
    UNIGRAM_BACKOFFS,
    WIDTH,
)


@inlined_routine
def eight_at(handle: Ints, byte: int) -> int:
    """Return eight bytes of the file as one number."""
    content = array_at(handle, CONTENT, np.uint8)
    last = len(content) - 8
    eight: int = load_eight(content, choose(np.uint64(byte) < np.uint64(last), byte, last))
    return eight


@inlined_routine
def bits_at(handle: Ints, bit: int, width: int) -> int:
    """Return up to 57 bits of the file."""
    return eight_at(handle, bit >> 3) >> (bit & 7) & (1 << width) - 1


@inlined_routine
def prefetch_byte(handle: Ints, byte: int) -> None:
    """Start to fetch a byte of the file into the cache."""
    prefetch(array_at(handle, CONTENT, np.uint8), byte)


@inlined_routine
def layout_of(handle: Ints, order: int, number: int) -> int:
    """Return one of the numbers of an order's Layout."""
    value: int = array_at(handle, LAYOUT + PER_ORDER * order, np.int64)[np.uint64(number)]
    return value


@inlined_routine
def bit_of(handle: Ints, order: int, column: int, place: int) -> int:
    """Return where an n-gram's field starts."""
    stride = layout_of(handle, order, column + STRIDE)
    return layout_of(handle, order, column + START) + (place & PLACE_BITS) * stride


@inlined_routine
def field_at(handle: Ints, order: int, column: int, place: int) -> int:
    """Return an n-gram's field. For a value, that is the bits of its float32."""
    width, table = (
        layout_of(handle, order, column + WIDTH),
        layout_of(handle, order, column + TABLE),
    )
    field = bits_at(handle, bit_of(handle, order, column, place), width)
    if table:
        return eight_at(handle, (table >> 3) + 4 * field) & LOW_HALF
    return field | layout_of(handle, order, column + SIGN_BIT)


@inlined_routine
def log_prob_at(handle: Ints, order: int, place: int) -> Any:
    """Return the log probability of a listed n-gram of two words or more."""
    return np.uint32(field_at(handle, order, LOG_PROBS, place)).view(np.float32)


@inlined_routine
def backoff_at(handle: Ints, order: int, place: int) -> Any:
    """Return the back-off weight of a listed n-gram below the top order."""
    if order == 1:
        return array_at(handle, UNIGRAM_BACKOFFS, np.float32)[np.uint64(place)]
    return np.uint32(field_at(handle, order, BACKOFFS, place)).view(np.float32)


@inlined_routine
def prefetch_values(handle: Ints, order: int, place: int) -> None:
    """Start to fetch an n-gram's values, which are next to each other, into the cache."""
    prefetch_byte(handle, bit_of(handle, order, LOG_PROBS, max(place, 0)) >> 3)


@inlined_routine
def is_context(handle: Ints, order: int, place: int) -> bool:
    """Tell whether an n-gram below the top order can affect the next word's score."""
    bits = np.float32(backoff_at(handle, order, place)).view(np.uint32)
    return bool(bits != SIGN) or (order == 1 and place == BOS)


def parent_finder(first_child: Callable[[Ints, int, int], int]) -> Callable[[Ints, int, int], int]:
    """Make a trie's routine that gives the place of an n-gram's parent, in the order below."""

    @routine
    @belonging_to(first_child.__module__)
    def search(handle: Ints, order: int, place: int, low: int, high: int) -> int:
        while low < high:
            middle = (low + high + 1) >> 1
            if first_child(handle, order - 1, middle) <= place:
                low = middle
            else:
                high = middle - 1
        return low

    @routine
    @belonging_to(first_child.__module__)
    def parent_of(handle: Ints, order: int, place: int) -> int:
        # The notes hold one more than the parent of evenly spaced places, once that was needed.
        notes, sample = array_at(handle, NOTES + PER_ORDER * order, np.int64), place >> SAMPLED
        for at in range(sample, sample + 2):
            if not notes[at]:
                last = layout_of(handle, order - 1, PLACES) - 1
                notes[at] = search(handle, order, at << SAMPLED, 0, last) + 1
        return search(handle, order, place, notes[sample] - 1, notes[sample + 1] - 1)

    return parent_of


@kernel
def read_column(handle: Ints, order: int, column: int, fields: Ints) -> None:
    """Set `fields` to one field of each n-gram."""
    for place in range(len(fields)):
        fields[place] = field_at(handle, order, column, place)


@kernel
def write_fields(target: Bytes, start: int, stride: int, fields: Ints) -> None:
    """Put numbers of up to 57 bits into zeroed bytes, from bit `start` on. Leave 8 bytes spare."""
    for i in range(len(fields)):
        bit = start + i * stride
        store_eight(target, bit >> 3, load_eight(target, bit >> 3) | fields[i] << (bit & 7))
