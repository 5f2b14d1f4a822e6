"""Add up the counts of a text's chunks, an order at a time and many chunks at once."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arpa_io.errors import InputError
from arpa_io.storage.vocabulary import Tokens, Vocabulary
from arpa_io.support.arrays import PADDING, Ints, UInts32
from arpa_io.support.limits import MAX_NGRAMS_PER_ORDER
from arpa_io.support.parallel import ordered_map
from arpa_io.training.counts import NEVER, Counted, Counts, unigrams
from arpa_io.training.shuffling import gather
from arpa_io.training.workspace import Column, Workspace, shortened

FAN_IN = 32  # The most parts that are merged at once.
_BYTES_PER_KEY = 64  # While it is being merged.
_MOST_PIECES = 16  # In one round. More would only take memory.


class _Round(NamedTuple):
    """The parts' n-grams within one range of keys."""

    spans: list[slice]
    keys: list[Ints]


def merge_all(space: Workspace, groups: Iterable[Iterable[Counts]]) -> Counts | None:
    """Add up the counts of a text's consecutive chunks, which come in groups of up to FAN_IN."""
    stack: list[Counts] = []
    for group in groups:
        stack.append(_merge(space, [_kept(space, part) for part in group]))
        # The first part is copied again only once the others outweigh it, so that is rare. Where
        # a text repeats itself, this also keeps the parts from growing with its length.
        if len(stack) == FAN_IN or sum(part.size for part in stack[1:]) > 3 * stack[0].size:
            stack = [_merge(space, stack)]
    return _merge(space, stack) if stack else None


def _kept(space: Workspace, part: Counts) -> Counts:
    orders = [Counted(*map(space.keep, counted)) for counted in part.orders]
    return Counts(space.keep(part.words), orders, space.keep(part.first_seen))


def _merge(space: Workspace, parts: Sequence[Counts]) -> Counts:
    """Merge parts, and empty them on the way."""
    if len(parts) == 1:
        return parts[0]
    space.tidy()
    merged, moved_words = _merge_words(space, parts)
    moved = list(moved_words)
    while parts[0].orders:
        sides = [part.orders.pop(0) for part in parts]
        for side, words in zip(sides, moved_words, strict=True):
            _renumber(space, side.keys, words[:], moved.pop(0))
        # The order above refers to these n-grams, so it needs to know where each one goes.
        moved = [space.zeros(len(side.keys), np.uint32) for side in sides if parts[0].orders]
        merged.orders.append(_merge_order(space, sides, moved, merged.orders[0].counts.dtype))
    return merged


def _merge_words(space: Workspace, parts: Sequence[Counts]) -> tuple[Counts, list[Column]]:
    """Merge the unigrams. Also returns the new id of each part's words."""
    words: dict[bytes, None] = {}  # Unlike a set, it keeps each part's words sorted.
    for part in parts:
        words |= dict.fromkeys(part.spellings())
        space.hold_words(len(words), len(words) * len(part.words) // len(part.first_seen))
    vocabulary = Vocabulary.of(sorted(words))
    counts, first_seen = np.zeros(len(vocabulary), np.int64), np.full(len(vocabulary), NEVER)
    moved_words, position = [], 0
    for part in parts:
        tokens = Tokens.split(part.words[:].tobytes(), in_arpa=True)
        ids = vocabulary.look_up(tokens)[::2]  # Every second token is a line feed.
        first_seen[ids] = np.minimum(first_seen[ids], part.first_seen[:] + position)
        position += part.tokens
        counts[ids] += part.orders.pop(0).counts[:]
        moved_words.append(space.keep(ids.astype(np.uint32)))
    merged = Counts(vocabulary.arrays.text[:-PADDING], [unigrams(counts)], first_seen)
    return _kept(space, merged), moved_words


def _renumber(space: Workspace, keys: Column, moved_words: UInts32, moved_suffixes: Column) -> None:
    """Give both halves of each key their merged numbers, which leaves the keys in order."""
    from arpa_io.kernels.counting import move_keys

    suffixes = gather(space, moved_suffixes, keys)

    def move(piece: slice) -> None:
        moved = keys[piece]
        move_keys(moved, moved_words, suffixes(piece))
        keys[piece] = moved

    space.run(move, space.pieces(len(keys)))


def _merge_order(
    space: Workspace, sides: Sequence[Counted], moved: Sequence[Column], dtype: np.dtype
) -> Counted:
    """Merge one order, and write each side's new indices into `moved`, if that is not empty."""
    from arpa_io.kernels.counting import merge_sorted

    def merge(batch: _Round) -> tuple[list[slice], list[UInts32], Ints, Ints]:
        keys = np.concatenate(batch.keys)
        counts = [side.counts[span] for side, span in zip(sides, batch.spans, strict=True)]
        bounds = np.cumsum([0, *map(len, batch.keys)])
        merged, places = np.empty((2, len(keys)), np.int64), np.empty(len(keys), np.uint32)
        tree = np.empty((3, 4 * len(sides)), np.int64)
        size = merge_sorted(keys, np.concatenate(counts, dtype=dtype), bounds, tree, merged, places)
        return batch.spans, np.split(places, bounds[1:-1]), merged[0, :size], merged[1, :size]

    space.tidy()
    room, size = sum(len(side.keys) for side in sides), 0
    result = Counted(space.zeros(room, np.int64), space.zeros(room, dtype))
    rounds = _rounds(space, [side.keys for side in sides])
    for spans, places, keys, counts in ordered_map(merge, rounds, threads=space.threads):
        for column, span, indices in zip(moved, spans, places, strict=False):
            column[span] = indices + size
        added = slice(size, size + len(keys))
        result.keys[added], result.counts[added], size = keys, counts, added.stop
        if size > MAX_NGRAMS_PER_ORDER:
            problem = f"one order has more than {MAX_NGRAMS_PER_ORDER:,} n-grams"
            raise InputError(problem, "Use a lower order or less text")
    return Counted(*(shortened(column, size) for column in result))


def _rounds(space: Workspace, columns: Sequence[Column]) -> Iterator[_Round]:
    """Cut sorted columns at the same keys, so that each round can be merged by itself."""
    under_way = 2 * space.threads + 2
    room = min(space.scratch // (_BYTES_PER_KEY * under_way), _MOST_PIECES * space.piece_size)
    total = max(sum(map(len, columns)), 1)
    # A longer column is read further ahead, so that all reach about the same key.
    steps = [room * len(column) // total + 1 for column in columns]
    starts = [0] * len(columns)
    while any(start < len(column) for start, column in zip(starts, columns, strict=True)):
        ahead = [c[at : at + step] for c, at, step in zip(columns, starts, steps, strict=True)]
        last = min(keys[-1] for keys in ahead if len(keys))
        taken = [keys[: keys.searchsorted(last, "right")] for keys in ahead]
        spans = [slice(at, at + len(keys)) for at, keys in zip(starts, taken, strict=True)]
        starts = [span.stop for span in spans]
        yield _Round(spans, taken)
