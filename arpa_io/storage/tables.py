"""The n-grams of one order: hashed for look-up in a Table, or sorted for array work in a Level.

In both, an n-gram's key packs two numbers: where its context is in the order below, and the id
of its last word. Keys are therefore exact, and the same size at every order. Unigrams need no
keys, since a word's id is its place. The top order has no back-offs.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arpa_io.errors import InputError
from arpa_io.support.arrays import BUCKET, EMPTY, LOW_HALF, Floats32, Ints, handle_of
from arpa_io.support.limits import MAX_NGRAMS_PER_ORDER

NO_KEYS: Ints = np.empty(0, np.int64)
NO_VALUES: Floats32 = np.empty(0, np.float32)

_LOAD = 0.75
_CHUNK = 1 << 15  # Rows at a time, so that temporary arrays stay in the cache.


def pack(contexts: Ints, words: Ints) -> Ints:
    """Return the keys of n-grams."""
    return contexts << 32 | words


def context_of(keys: Ints) -> Ints:
    """Return where each n-gram's context is in the order below."""
    return keys >> 32


def word_of(keys: Ints) -> Ints:
    """Return each n-gram's last word."""
    return keys & LOW_HALF


def chunks(count: int) -> Iterator[slice]:
    """Cut `range(count)` into pieces that suit the cache."""
    return (slice(start, min(start + _CHUNK, count)) for start in range(0, count, _CHUNK))


class Level(NamedTuple):
    """N-grams sorted by key, and so by their words' ids. A context is an index in a Level."""

    keys: Ints
    log_probs: Floats32
    backoffs: Floats32


class Table(NamedTuple):
    """N-grams in a hash table, whose unused slots hold EMPTY. A context is a slot in a Table."""

    keys: Ints
    log_probs: Floats32
    backoffs: Floats32

    @staticmethod
    def slots_for(count: int) -> int:
        """Return the length of a table for up to `count` keys."""
        return (math.ceil(count / _LOAD / BUCKET) + 1) * BUCKET

    @classmethod
    def with_room(cls, count: int, *, log_probs: bool = True, backoffs: bool = True) -> "Table":
        """Make an empty table for up to `count` keys."""
        if count > MAX_NGRAMS_PER_ORDER:
            problem = f"one order has more than {MAX_NGRAMS_PER_ORDER:,} n-grams"
            raise InputError(problem, "Prune the model")
        slots = cls.slots_for(count)
        keys = np.full(slots + BUCKET, EMPTY, np.int64)
        keys = keys[-keys.ctypes.data % 64 // 8 :][:slots]  # One bucket, one cache line.
        return cls(
            keys, np.zeros(slots * log_probs, np.float32), np.zeros(slots * backoffs, np.float32)
        )

    @property
    def size(self) -> int:
        """The number of n-grams."""
        if not len(self.keys):
            return len(self.log_probs)
        return sum(int(np.count_nonzero(self.keys[c] != EMPTY)) for c in chunks(len(self.keys)))

    @property
    def room(self) -> int:
        """The number of n-grams that the table was made for, rounded up."""
        return int((len(self.keys) - BUCKET) * _LOAD)

    def find(self, keys: Ints) -> Ints:
        """Return each key's slot, or MISSING."""
        from arpa_io.kernels.hashing import find

        slots = np.empty(len(keys), np.int64)
        find(handle_of(self), keys, slots, np.empty(len(keys), np.int64))
        return slots

    def insert(
        self, keys: Ints, log_probs: Floats32 = NO_VALUES, backoffs: Floats32 = NO_VALUES
    ) -> Ints:
        """Add n-grams, and return each one's slot.

        A key that was already present keeps its values, and its slot comes back as `~slot`.
        """
        from arpa_io.kernels.hashing import insert

        for column, values in ((self.log_probs, log_probs), (self.backoffs, backoffs)):
            if len(column) and len(values) != len(keys):
                raise ValueError(f"{len(keys)} keys came with {len(values)} values")
        slots = np.empty(len(keys), np.int64)
        if not insert(handle_of(self), keys, log_probs, backoffs, slots):
            raise InputError("too many n-grams have the same hash", "Reorder the unigrams")
        return slots

    def rebuilt(self, room: int, moved_contexts: Ints | None = None) -> tuple["Table", Ints]:
        """Copy into a table for `room` n-grams. Also returns where each context has moved to."""
        table = Table.with_room(room, backoffs=len(self.backoffs) > 0)
        moved = np.empty(len(self.backoffs), np.int64)
        for chunk in chunks(len(self.keys)):
            slots = np.flatnonzero(self.keys[chunk] != EMPTY) + chunk.start
            keys, log_probs, backoffs = _rows(self, slots)
            placed = table.insert(_moved(keys, moved_contexts), log_probs, backoffs)
            if len(moved):
                moved[slots] = placed
        return table, moved


def to_tables(levels: Iterable[Level]) -> list[Table]:
    """Hash a model's levels, from the unigrams up. Only the last may lack back-offs."""
    levels = iter(levels)
    tables = [Table(*next(levels))]
    slots: Ints | None = None
    for keys, log_probs, backoffs in levels:
        is_top = len(backoffs) < len(keys)
        table = Table.with_room(len(keys), backoffs=not is_top)
        context_slots, slots = slots, np.empty(0 if is_top else len(keys), np.int64)
        for chunk in chunks(len(keys)):
            placed = table.insert(
                _moved(keys[chunk], context_slots), log_probs[chunk], backoffs[chunk]
            )
            if not is_top:
                slots[chunk] = placed
        tables.append(table)
    tables[-1] = tables[-1]._replace(backoffs=NO_VALUES)
    return tables


def to_levels(tables: Sequence[Table]) -> Iterator[Level]:
    """Sort a model's tables, from the unigrams up, one at a time."""
    yield Level(*tables[0])
    index_of_slot = slot_of_index = None
    for table in tables[1:]:
        keys = table.keys[table.keys != EMPTY]
        for chunk in chunks(len(keys)):
            keys[chunk] = _moved(keys[chunk], index_of_slot)
        # Sorting the keys alone and finding them again is far quicker than an argsort.
        keys.sort()
        slots = np.empty(len(keys), np.int64)
        for chunk in chunks(len(keys)):
            slots[chunk] = table.find(_moved(keys[chunk], slot_of_index))
        backoffs = table.backoffs[slots] if len(table.backoffs) else NO_VALUES
        yield Level(keys, table.log_probs[slots], backoffs)
        if table is not tables[-1]:
            slot_of_index, index_of_slot = slots, np.empty(len(table.keys), np.int64)
            index_of_slot[slots] = np.arange(len(slots))


def spell_out(keys: Sequence[Ints], places: Ints) -> Ints:
    """Return the word ids of n-grams, a row each, given the keys of every order up to theirs."""
    rows = np.empty((len(places), len(keys)), np.int64)
    for column in range(len(keys) - 1, 0, -1):
        chosen = keys[column][places]
        rows[:, column], places = word_of(chosen), context_of(chosen)
    rows[:, 0] = places
    return rows


def _moved(keys: Ints, moved_contexts: Ints | None) -> Ints:
    if moved_contexts is None:
        return keys
    return pack(moved_contexts[context_of(keys)], word_of(keys))


def _rows(table: Table, slots: Ints) -> tuple[Ints, Floats32, Floats32]:
    backoffs = table.backoffs[slots] if len(table.backoffs) else NO_VALUES
    return table.keys[slots], table.log_probs[slots], backoffs
