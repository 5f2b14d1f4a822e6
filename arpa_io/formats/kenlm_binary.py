"""The files of KenLM's `build_binary`, format version 5, used in place.

A file has a header, a table of word hashes, the n-grams, and then the words. We look words up in a
Vocabulary of our own, and so pass over the word hashes.
"""

import struct
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from arpa_io.errors import InputError
from arpa_io.storage.mapping import Mapping
from arpa_io.storage.packed import PackedStorage, parents_of
from arpa_io.storage.tables import (
    NO_KEYS,
    Level,
    Table,
    chunks,
    context_of,
    pack,
    to_levels,
    to_tables,
    word_of,
)
from arpa_io.storage.vocabulary import SPECIAL_WORDS, Vocabulary
from arpa_io.support.arrays import PLACE_BITS, Ints
from arpa_io.support.limits import MAX_NGRAMS_PER_ORDER, MAX_ORDER
from arpa_io.support.packing import KEYS, POINTERS, SAMPLED, SIGN, Column, Layout

_TITLE = b"mmap lm http://kheafield.com/code format version 5\n"
# Known numbers follow the title, to show that the file comes from a machine like this one.
_SIGNATURE = struct.pack("<56s3f3IQ", _TITLE, 0, 1, -0.5, 1, 2**32 - 1, 0, 1)
_SETTINGS = struct.Struct("<B3xfI?3xI")
_PROBING, _WITH_REST_COSTS, _TRIE, _QUANTIZED, _COMPRESSED, _BOTH = range(6)
_REBUILD = "Use the ARPA file that it was built from, or build it again"


class _Header(NamedTuple):
    kind: int
    counts: tuple[int, ...]
    slots_per_ngram: float
    size: int


def open_kenlm(mapping: Mapping) -> "KenlmStorage":
    """Open a KenLM binary of any kind."""
    try:
        header = _read_header(mapping)
        return (KenlmProbing if header.kind < _TRIE else KenlmTrie)(mapping, header)
    except struct.error:
        raise mapping.damaged("it is cut short") from None


def _read_header(mapping: Mapping) -> _Header:
    content, at = mapping.content, len(_SIGNATURE)
    order, slots_per_ngram, kind, has_words, version = _SETTINGS.unpack_from(content, at)
    if content[:at] != _SIGNATURE or kind > _BOTH or version != (kind >= _TRIE):
        problem = "this KenLM binary is unfinished, or of another version or kind of machine"
        raise InputError(problem, _REBUILD, mapping.path)
    if not has_words:
        problem = "this KenLM binary does not hold its words"
        raise InputError(problem, f"{_REBUILD} without -v", mapping.path)
    counts = struct.unpack_from(f"<{order}Q", content, at + _SETTINGS.size)
    if not 2 <= order <= MAX_ORDER or (kind < _TRIE and not 1 <= slots_per_ngram < 1e9):
        raise mapping.damaged("the numbers in its header make no sense")
    if max(counts) > MAX_NGRAMS_PER_ORDER:
        raise _too_large(mapping)
    return _Header(kind, counts, slots_per_ngram, _aligned(at + _SETTINGS.size + 8 * order))


class KenlmStorage(PackedStorage):
    """Either kind of file. It has no checksum, so damage to its numbers can go unnoticed."""

    def __init__(self, mapping: Mapping, header: _Header) -> None:
        super().__init__(mapping)
        self.content = mapping.content
        self.layouts, words_start = self._lay_out(header)
        words = self.layouts[0].places
        if words_start >= self.nbytes:
            raise mapping.damaged("it is cut short")
        if not len(SPECIAL_WORDS) <= words <= header.counts[0] + 1:
            raise mapping.damaged("the numbers in its header make no sense")
        self.counts = words, *header.counts[1:]
        self._read_words(words_start, words)
        start, stride = (bits // 8 for bits in self.layouts[0].log_probs[:2])
        values = np.ndarray((words, 2), "<f4", self.content, start, (stride, 4))[self.file_ids]
        if np.isnan(values).any():
            raise mapping.damaged("some of its values are not numbers")
        # A probing file uses the sign as a mark.
        self.unigram_log_probs, self.unigram_backoffs = 0 - abs(values[:, 0]), values[:, 1].copy()

    @abstractmethod
    def _lay_out(self, header: _Header) -> tuple[list[Layout], int]:
        """Return each order's layout, and the byte where the words start."""

    def _read_words(self, start: int, count: int) -> None:
        encoding = self._mapping.encoding
        try:
            *words, rest = self.content[start:].decode(encoding).encode().split(b"\0", count)
        except UnicodeError:
            problem = f"the model's words are not in {encoding}, or the file is damaged"
            remedy = "Give their encoding with --lm-encoding (encoding= in Python)"
            raise InputError(problem, remedy, self._mapping.path) from None
        try:
            if rest or len(words) != count or words[0] != SPECIAL_WORDS[0]:
                raise ValueError
            specials = list(map(words.index, SPECIAL_WORDS))
            self.vocabulary = Vocabulary.of(words)
            if len(self.vocabulary) != count:
                raise ValueError
        except ValueError:
            raise self._mapping.damaged("its words are cut short, or are not distinct") from None
        self.file_ids = np.append(specials, np.delete(np.arange(count), specials)).astype(np.int32)
        self.our_ids = np.argsort(self.file_ids, kind="stable").astype(np.int32)

    def levels(self) -> Iterator[Level]:
        """Yield each order's n-grams, sorted."""
        return to_levels(self.to_tables())

    def to_tables(self) -> Sequence[Table]:
        """Return the n-grams as hash tables."""
        return to_tables(self._stored_levels())

    def __reduce__(self) -> tuple[Any, ...]:
        return open_kenlm, (self._mapping,)


class KenlmProbing(KenlmStorage):
    """Hash tables of the n-grams' hashes."""

    routines = "kenlm_probing"

    def _lay_out(self, header: _Header) -> tuple[list[Layout], int]:
        # KenLM works the sizes out in single precision, so we must too.
        factor = np.float32(header.slots_per_ngram)
        slots = [max(count + 1, int(factor * np.float32(count))) for count in header.counts]
        if max(slots) > PLACE_BITS:
            raise _too_large(self._mapping)
        _, words = struct.unpack_from("<II", self.content, header.size)
        value_bits = 96 if header.kind == _WITH_REST_COSTS else 64
        bit = 8 * (header.size + 8 + 12 * slots[0])
        layouts = [Layout(words, Column(bit, value_bits))]
        bit += (header.counts[0] + 1) * value_bits
        for order, size in enumerate(slots[1:], 2):
            stride = 64 + (value_bits if order < len(slots) else 32)
            log_probs, backoffs = (
                Column(bit + 64, stride, 31, sign=SIGN),
                Column(bit + 96, stride, 32),
            )
            layouts.append(Layout(size, log_probs, backoffs, keys=Column(bit, stride)))
            bit += size * stride
        return layouts, bit // 8

    def _notes(self, places: int) -> int:
        return places

    def _keys(self) -> Iterator[Ints]:
        problem = "a KenLM probing binary holds only hashes, so its n-grams cannot be listed"
        remedy = "Use the ARPA file that it was built from, or a binary from `build_binary trie`"
        raise InputError(problem, remedy, self._mapping.path)

    def verify(self) -> None:
        """Do nothing, since any hash may be right."""


class KenlmTrie(KenlmStorage):
    """Sorted, bit-packed records, in which values may be quantised and pointers compressed."""

    routines = "kenlm_trie"

    def _lay_out(self, header: _Header) -> tuple[list[Layout], int]:
        counts, at = header.counts, header.size + 8 + 8 * header.counts[0]
        values, at = self._value_columns(header, at)
        (known_words,) = struct.unpack_from("<Q", self.content, header.size)
        pointers = Column(8 * at + 64, 128, 40)
        layouts = [Layout(known_words + 1, Column(8 * at, 128), pointers=pointers)]
        at += 16 * (counts[0] + 2)
        self._carries_at: dict[int, tuple[int, int]] = {}  # The first byte and the number of them.
        word_bits = counts[0].bit_length()
        for order, (count, children) in enumerate(pairwise([*counts[1:], 0]), 2):
            pointer_bits = children.bit_length()
            if order < len(counts) and header.kind in (_COMPRESSED, _BOTH):
                _, most = struct.unpack_from("<BB", self.content, at)
                pointer_bits = _inline_bits(count, children, most)
                self._carries_at[order] = _aligned(at) + 16, children >> pointer_bits
                at += 8 * (children >> pointer_bits) + 23
            value_bits = sum(column.width for column in values[order - 2])
            bit, stride = 8 * at + word_bits, word_bits + value_bits + pointer_bits
            log_probs, backoffs = (
                column._replace(start=bit + column.start, stride=stride)
                for column in values[order - 2]
            )
            keys = Column(8 * at, stride, word_bits)
            pointers = Column(bit + value_bits, stride, pointer_bits)
            layouts.append(Layout(count, log_probs, backoffs, keys, pointers))
            at += ((count + 1) * stride + 7) // 8 + 8
        return layouts, at

    def _value_columns(self, header: _Header, at: int) -> tuple[list[tuple[Column, Column]], int]:
        """Place each order's two values relative to each other. Also returns the next byte."""
        middle_orders = len(header.counts) - 2
        if header.kind not in (_QUANTIZED, _BOTH):
            log_probs = Column(width=31, sign=SIGN)
            return [(log_probs, Column(31, width=32))] * middle_orders + [(log_probs, Column())], at
        version, prob_bits, backoff_bits = struct.unpack_from("<3B", self.content, at)
        if version != 2 or max(prob_bits, backoff_bits) > 25:
            raise self._mapping.damaged("its quantisation is of no known kind")
        columns, bit = [], 8 * at + 64
        for _ in range(middle_orders):
            log_probs = Column(backoff_bits, width=prob_bits, table=bit)
            bit += 32 << prob_bits
            columns.append((log_probs, Column(width=backoff_bits, table=bit)))
            bit += 32 << backoff_bits
        columns.append((Column(width=prob_bits, table=bit), Column()))
        return columns, bit // 8 + (4 << prob_bits)

    def _carries(self, order: int) -> tuple[Ints, Ints]:
        if order not in self._carries_at:
            return super()._carries(order)
        start, count = self._carries_at[order]
        carries = np.frombuffer(self.content, "<i8", count, start)
        samples = np.arange((self.counts[order - 1] >> SAMPLED) + 2) << SAMPLED
        return carries, carries.searchsorted(samples, "right")

    def _keys(self) -> Iterator[Ints]:
        keys_below = stored_below = NO_KEYS
        for order in range(2, len(self.counts) + 1):
            stored = self._stored_keys(order)
            keys = np.empty_like(stored)
            for chunk in chunks(len(keys)):
                keys[chunk] = self._our_keys(order, stored[chunk], stored_below, keys_below)
            keys_below, stored_below = keys, stored
            yield keys

    def _stored_keys(self, order: int) -> Ints:
        """Return what the file sorts n-grams by: the suffix's place, packed with the first word."""
        pointers = self._column(order - 1, POINTERS, extra=1)
        high_bits = self._carries(order - 1)[0].searchsorted(np.arange(len(pointers)), "right")
        pointers |= high_bits << self.layouts[order - 2].pointers.width
        suffixes = parents_of(pointers, self.counts[order - 1])
        first_words = self._column(order, KEYS)
        if suffixes is None or (first_words >= self.counts[0]).any():
            raise self._mapping.damaged("its n-grams point outside the model")
        stored = pack(suffixes, first_words)
        if (stored[1:] <= stored[:-1]).any():
            raise self._mapping.damaged("its n-grams are out of order")
        return stored

    def _our_keys(self, order: int, stored: Ints, stored_below: Ints, keys_below: Ints) -> Ints:
        """Turn stored keys into a Level's, given both kinds for the order below."""
        suffixes, first_words = context_of(stored), word_of(stored)
        if order == 2:
            return pack(*(self.our_ids[ids].astype(np.int64) for ids in (first_words, suffixes)))
        # An n-gram's prefix is its first word followed by its suffix's prefix.
        middles = context_of(keys_below[suffixes])
        middles = self.file_ids[middles].astype(np.int64) if order == 3 else middles
        wanted = pack(middles, first_words)
        prefixes = stored_below.searchsorted(wanted)
        if (stored_below.take(prefixes, mode="clip") != wanted).any():
            raise self._mapping.damaged("an n-gram's context is not listed")
        return pack(prefixes, word_of(keys_below[suffixes]))


def _inline_bits(count: int, children: int, most_cut: int) -> int:
    """Return the bits of a pointer that stay in its record, when the file is smallest."""
    full = children.bit_length()
    widths = range(full, max(full - most_cut, 0) - 1, -1)
    return min(widths, key=lambda width: 64 * (children >> width) + (count + 1) * width)


def _aligned(byte: int) -> int:
    return byte + -byte % 8


def _too_large(mapping: Mapping) -> InputError:
    problem = f"one order has room for more than {MAX_NGRAMS_PER_ORDER:,} n-grams"
    return InputError(problem, "Prune the model, or copy the file again", mapping.path)
