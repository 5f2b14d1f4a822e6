"""Sequences of numbers that never fall, in Elias-Fano blocks of 64. See docs/architecture.md.

A block keeps each number's distance from its first. The low bits are stored plainly, and the high
bits in unary, in 128 bits. Each block has as many low bits as it needs, so it adapts to the data.
Numbers come back modulo 2**32, which is enough to tell the distance between near ones.
"""

import numpy as np

from arpa_io.kernels.intrinsics import EACH_BYTE, choose, count_bits, leading_zeros, lowest_bit
from arpa_io.kernels.jit import inlined_routine, kernel
from arpa_io.kernels.packed import bits_at, eight_at, prefetch_byte
from arpa_io.support.arrays import LOW_HALF, MISSING, Ints

BLOCK = 64
_UNARY_WORDS = 2
# The position of set bit k in byte b is at 8 * b + k.
_IS_CLEAR = ~np.arange(256)[:, None] >> np.arange(8) & 1
_SET_BITS = np.argsort(_IS_CLEAR, kind="stable").astype(np.uint8).ravel()


@inlined_routine
def _select(first: int, second: int, rank: int) -> int:
    """Return the position, in two 64-bit words, of the set bit that has `rank` others before it."""
    in_first = count_bits(first)
    is_later = rank >= in_first
    bits, rank = choose(is_later, second, first), choose(is_later, rank - in_first, rank)
    counts = bits - (bits >> 1 & 0x55 * EACH_BYTE)
    counts = (counts & 0x33 * EACH_BYTE) + (counts >> 2 & 0x33 * EACH_BYTE)
    totals = (counts + (counts >> 4) & 0x0F * EACH_BYTE) * EACH_BYTE  # Up to each byte.
    shift = 8 * count_bits((rank + 128) * EACH_BYTE - totals >> 7 & EACH_BYTE) & 63
    rank -= totals << 8 >> shift & 0xFF
    in_byte = _SET_BITS[np.uint64(8 * (bits >> shift & 0xFF) + (rank & 7))]
    position: int = 64 * is_later + shift + in_byte
    return position


@inlined_routine
def _next_set(first: int, second: int, start: int) -> int:
    """Return the position, in two 64-bit words, of the first set bit from `start` on."""
    mask = -1 << (start & 63)
    first, second = choose(start < 64, first & mask, 0), choose(start < 64, second, second & mask)
    position: int = choose(first != 0, lowest_bit(first), 64 + lowest_bit(second))
    return position


@inlined_routine
def _open_block(handle: Ints, start: int, block: int) -> tuple[int, int, int]:
    """Return a block's first number, the byte where its bits start, and its number of low bits."""
    header, following = eight_at(handle, start + 8 * block), eight_at(handle, start + 8 * block + 8)
    width = (following >> 32) - (header >> 32) - _UNARY_WORDS & 31
    return header & LOW_HALF, start + 8 * (header >> 32), width


@inlined_routine
def _low_bits(handle: Ints, at: int, width: int, index: int) -> int:
    return bits_at(handle, 8 * at + 64 * _UNARY_WORDS + index * width, width)


@inlined_routine
def prefetch_header(handle: Ints, start: int, index: int) -> None:
    """Start to fetch what tells where a number's block is."""
    prefetch_byte(handle, start + 8 * (index >> 6))


@inlined_routine
def prefetch_block(handle: Ints, start: int, index: int) -> None:
    """Start to fetch a number's block."""
    _, at, width = _open_block(handle, start, index >> 6)
    prefetch_byte(handle, at)
    prefetch_byte(handle, at + 8 * (_UNARY_WORDS + width) - 1)


@inlined_routine
def number_at(handle: Ints, start: int, index: int) -> int:
    """Return a number of the sequence that starts at a byte of the file."""
    base, at, width = _open_block(handle, start, index >> 6)
    index &= BLOCK - 1
    high = _select(eight_at(handle, at), eight_at(handle, at + 8), index) - index
    return base + (high << width | _low_bits(handle, at, width, index)) & LOW_HALF


@inlined_routine
def pair_at(handle: Ints, start: int, index: int) -> tuple[int, int]:
    """Return a number and the next, for little more than the cost of one."""
    base, at, width = _open_block(handle, start, index >> 6)
    next_base = eight_at(handle, start + 8 * (index >> 6) + 8)
    index &= BLOCK - 1
    first, second = eight_at(handle, at), eight_at(handle, at + 8)
    bit = _select(first, second, index)
    number = base + (bit - index << width | _low_bits(handle, at, width, index))
    high = _next_set(first, second, bit + 1) - index - 1
    following = base + (high << width | _low_bits(handle, at, width, index + 1))
    return number & LOW_HALF, choose(index == BLOCK - 1, next_base, following) & LOW_HALF


@inlined_routine
def spans_blocks(low: int, high: int) -> bool:
    """Tell whether a range of indices is in more than one block."""
    return low >> 6 < (high - 1) >> 6


@inlined_routine
def halved(handle: Ints, start: int, low: int, high: int, number: int) -> tuple[int, int]:
    """Keep the half of a range's blocks that may hold `number`. The range's numbers must rise."""
    middle = ((low >> 6) + ((high - 1) >> 6) + 1) >> 1
    is_reached = number - eight_at(handle, start + 8 * middle) & 1 << 31 == 0
    return choose(is_reached, middle << 6, low), choose(is_reached, high, middle << 6)


@inlined_routine
def index_of(handle: Ints, start: int, low: int, high: int, number: int) -> int:
    """Return a number's index within a range that is in one block, or MISSING."""
    base, at, width = _open_block(handle, start, low >> 6)
    distance, first = number - base & LOW_HALF, low & -BLOCK
    upper, lower = distance >> width, distance & (1 << width) - 1
    if upper >= BLOCK:
        return MISSING
    # Each clear bit ends the run of numbers that share their high bits.
    clear = ~eight_at(handle, at), ~eight_at(handle, at + 8)
    run_start = choose(upper > 0, _select(clear[0], clear[1], upper - 1 & 63) + 1 - upper, 0)
    run_stop = _next_set(clear[0], clear[1], run_start + upper) - upper
    index, stop = max(low - first, run_start), min(high - first, run_stop)
    size = stop - index
    while size > 1:
        half = size >> 1
        index += choose(_low_bits(handle, at, width, index + half) <= lower, half, 0)
        size -= half
    is_found = (size > 0) & (_low_bits(handle, at, width, index) == lower)
    found: int = choose(is_found, first + index, MISSING)
    return found


@kernel
def decode(handle: Ints, start: int, numbers: Ints) -> None:
    """Set `numbers` to a whole sequence."""
    for index in range(len(numbers)):
        numbers[index] = number_at(handle, start, index)


@kernel
def encode(numbers: Ints, words: Ints) -> int:
    """Write a sequence into zeroed words, and return how many it took."""
    blocks = (len(numbers) + BLOCK - 1) // BLOCK
    at = blocks + 1
    for block in range(blocks):
        first, stop = block * BLOCK, min(block * BLOCK + BLOCK, len(numbers))
        width = 64 - leading_zeros(numbers[stop - 1] - numbers[first] >> 6)
        words[block] = at << 32 | numbers[first] & LOW_HALF
        for index in range(stop - first):
            distance = numbers[first + index] - numbers[first]
            bit = (distance >> width) + index
            words[at + (bit >> 6)] |= 1 << (bit & 63)
            bit, lower = 64 * _UNARY_WORDS + index * width, distance & (1 << width) - 1
            words[at + (bit >> 6)] |= lower << (bit & 63)
            words[at + (bit >> 6) + 1] |= lower >> 1 >> 63 - (bit & 63)
        at += _UNARY_WORDS + width
    words[blocks] = at << 32
    return at
