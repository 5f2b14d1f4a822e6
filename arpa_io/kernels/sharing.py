"""Neighbours in an N-best list mostly begin and end alike, and what they share is scored once.

A mispredicted branch costs as much as scoring a token, so this works on many bytes or tokens at a
time. Text must have MARGIN blanks before it, and every array room for PADDING more items.
"""

from typing import Any

import numpy as np

from arpa_io.kernels.intrinsics import (
    COPIED_ITEMS,
    copy_items,
    count_bits,
    differing_bits,
    equal_bits,
    leading_zeros,
    lowest_bit,
)
from arpa_io.kernels.jit import inlined_routine, routine
from arpa_io.kernels.words import LINE_FEED, separators
from arpa_io.support.arrays import PADDING, Bytes, Ints

MARGIN = 64


@inlined_routine
def _line_stop(text: Bytes, start: int) -> int:
    while not equal_bits(text, start, LINE_FEED):
        start += 64
    stop: int = start + lowest_bit(equal_bits(text, start, LINE_FEED)) + 1
    return stop


@inlined_routine
def _same_after(text: Bytes, left: int, right: int, limit: int) -> int:
    """Count the bytes that are the same from two positions on."""
    size = 0
    while size + 64 < limit and not differing_bits(text, left + size, right + size):
        size += 64
    size += lowest_bit(differing_bits(text, left + size, right + size))
    return min(size, limit)


@inlined_routine
def _same_before(text: Bytes, left: int, right: int, limit: int) -> int:
    """Count the bytes that are the same before two positions."""
    size = 64
    while size < limit and not differing_bits(text, left - size, right - size):
        size += 64
    size += leading_zeros(differing_bits(text, left - size, right - size)) - 64
    return min(size, limit)


@inlined_routine
def _index_tokens(text: Bytes, index: Ints) -> None:
    """For each 64 bytes, note a bit for each token's start, and the number of tokens before."""
    count = after_word = 0
    for block in range((len(text) - PADDING) // 64 + 2):
        lines, blanks = separators(text, block * 64, False)
        start_bits = ~blanks & ~(~blanks << 1 | after_word) | lines
        index[2 * block], index[2 * block + 1] = start_bits, count
        count, after_word = count + count_bits(start_bits), ~blanks >> 63 & 1


@inlined_routine
def _tokens_before(index: Ints, position: int) -> int:
    """Count the tokens that start before a byte."""
    block = position >> 6 << 1
    earlier_bits = index[np.uint64(block)] & ((1 << (position & 63)) - 1)
    count: int = index[np.uint64(block + 1)] + count_bits(earlier_bits)
    return count


@inlined_routine
def _copy(target: Any, to: int, source: Any, start: int, count: int) -> None:
    """Copy `count` items, and overwrite a few more after them."""
    for offset in range(0, max(count, 1), COPIED_ITEMS):
        copy_items(target, to + offset, source, start + offset)


@routine
def drop_shared_tokens(
    text: Bytes, count: int, order: int, tokens: Ints, kept_tokens: Ints, sources: Any
) -> int:
    """Copy the tokens that need scoring, and return their number. Lines end in LF.

    `tokens` and `kept_tokens` start with a row of starts and a row of stops, and the latter has a
    third for scratch. A token needs no scoring if it and its context are in the beginning or the
    ending that its line shares with an earlier line, its base. `sources[i]` is set to the index of
    the kept token that scores as token i does.
    """
    starts, stops, index = tokens[0], tokens[1], kept_tokens[2]
    _index_tokens(text, index)
    kept = passed = first = base_first = base_end = 0  # These count tokens.
    start = base_start = base_stop = MARGIN  # These count bytes.
    while first < count:
        stop = _line_stop(text, start)
        end = _tokens_before(index, stop)
        limit = min(base_stop - base_start, stop - start)
        head_size = _same_after(text, base_start, start, limit)
        tail_size = _same_before(text, base_stop, stop, limit)
        # The tokens from `new` up to `tail` differ from the base's, or have a context that does.
        new = _tokens_before(index, start + head_size)
        new = max(new - (stops[np.uint64(max(new - 1, 0))] >= start + head_size), first)
        tail = min(max(_tokens_before(index, stop - tail_size + 1), new) + order - 1, end)
        # They need their context too, which may begin with the line feed before.
        needed = max(new - order + 1, first - 1, passed)
        _copy(kept_tokens[0], kept, starts, needed, tail - needed)
        _copy(kept_tokens[1], kept, stops, needed, tail - needed)
        _copy(sources, first, sources, base_first, new - first)
        for chunk in range(new, tail, COPIED_ITEMS):
            for k in range(COPIED_ITEMS):
                sources[np.uint64(chunk + k)] = kept - needed + chunk + k
        _copy(sources, tail, sources, base_end - (end - tail), end - tail)
        # A list's first hypothesis is most like the others, and is unlike the list before.
        if 4 * (head_size + tail_size) < stop - start:
            base_first, base_end, base_start, base_stop = first, end, start, stop
        kept, passed, first, start = kept + tail - needed, tail, end, stop
    return kept
