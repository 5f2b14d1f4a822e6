"""Compact `.ngram` files: a sorted, bit-packed trie. kernels/compact.py explains how it is read."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from arpa_io.errors import InputError
from arpa_io.formats.binary import is_binary_name
from arpa_io.formats.container import BIGRAMS, COMPACT, NgramFile, write_arrays
from arpa_io.formats.quantizing import distinct_bits, quantized
from arpa_io.storage.backoffs import suffix_links
from arpa_io.storage.packed import PackedStorage, parents_of
from arpa_io.storage.tables import NO_KEYS, NO_VALUES, Level, chunks, context_of, pack, word_of
from arpa_io.storage.vocabulary import SPECIAL_WORDS, Vocabulary
from arpa_io.support.arrays import FIRST_TABLE, LOW_HALF, Floats32, Ints
from arpa_io.support.files import FilePath
from arpa_io.support.limits import MAX_COMPACT_WORDS, MAX_NGRAMS_PER_ORDER
from arpa_io.support.packing import BITS, Column, Layout


class _Arrays(NamedTuple):
    """What the file has for each order from 2 up."""

    pointers: Ints  # Where each n-gram's children start, and the last end. Empty at the top order.
    log_probs: Floats32  # The distinct values, or none if the records hold the values themselves.
    backoffs: Floats32
    records: Ints  # For each n-gram, a field for its log probability and one for its back-off.
    ranks: Ints


class CompactStorage(PackedStorage):
    """A trie that stays in its `.ngram` file."""

    routines = "compact"

    def __init__(self, source: NgramFile) -> None:
        super().__init__(source.mapping)
        self._source, self.counts = source, tuple(source.header.counts)
        self.vocabulary = source.vocabulary
        _, self.unigram_log_probs, self.unigram_backoffs = source.arrays[FIRST_TABLE:BIGRAMS]
        self.layouts = [Layout(self.counts[0], pointers=Column(8 * source.starts[FIRST_TABLE]))]
        self.layouts += map(self._lay_out, range(2, len(self.counts) + 1))

    def _lay_out(self, order: int) -> Layout:
        first = BIGRAMS + len(_Arrays._fields) * (order - 2)
        entries, count = slice(first, first + len(_Arrays._fields)), self.counts[order - 1]
        arrays = _Arrays(*self._source.arrays[entries])
        pointers, *tables, records, ranks = (8 * at for at in self._source.starts[entries])
        widths = _width(arrays.log_probs), _width(arrays.backoffs) * (order < len(self.counts))
        stride = sum(widths)
        self._source.require_fit(
            count <= min(MAX_NGRAMS_PER_ORDER, 64 * len(arrays.ranks))
            and len(arrays.records) == _record_words(count, stride)
        )
        log_probs = Column(records, stride, widths[0], tables[0] * (len(arrays.log_probs) > 0))
        backoffs = Column(
            records + widths[0], stride, widths[1], tables[1] * (len(arrays.backoffs) > 0)
        )
        return Layout(count, log_probs, backoffs, Column(ranks), Column(pointers))

    def _sequence(self, column: Column, count: int) -> Ints:
        from arpa_io.kernels.elias_fano import decode

        decode(self.handle, column.start // 8, numbers := np.empty(count + 1, np.int64))
        return numbers

    def _keys(self) -> Iterator[Ints]:
        self._source.verify_checksums()
        suffixes_below = pointers_below = words = NO_KEYS
        for order, (below, layout) in enumerate(pairwise(self.layouts), 2):
            pointers = self._sequence(below.pointers, below.places)
            if (prefixes := parents_of(pointers, layout.places)) is None:
                raise self._mapping.damaged("its n-grams point outside the model")
            numbers = self._sequence(layout.keys, layout.places)
            suffixes = numbers[1:] - numbers[pointers[prefixes]] & LOW_HALF
            if order > 2:
                suffixes += pointers_below[suffixes_below[prefixes]]
            if (suffixes >= below.places).any():
                raise self._mapping.damaged("its n-grams point outside the model")
            words = words[suffixes] if order > 2 else suffixes
            if (np.diff(keys := pack(prefixes, words)) <= 0).any():
                raise self._mapping.damaged("its n-grams are out of order")
            suffixes_below, pointers_below = suffixes, pointers
            yield keys

    def levels(self) -> Iterator[Level]:
        """Yield each order's n-grams, which are sorted in the file."""
        self._source.verify_checksums()
        return self._stored_levels()

    def __reduce__(self) -> tuple[Any, ...]:
        return CompactStorage, (self._source,)


def check_compact_output(path: FilePath, bits: int | None) -> None:
    """Raise InputError unless a compact file can be written with this name and precision."""
    if not is_binary_name(path):
        problem = "only a .ngram file can be compact or quantised"
        raise InputError(problem, "End the name in .ngram", path)
    if bits is not None and bits not in BITS:
        remedy = f"Give {BITS[0]} to {BITS[-1]}; 8 is usual"
        raise InputError(f"values cannot be quantised to {bits} bits", remedy)


def write_compact(
    path: FilePath, vocabulary: Vocabulary, levels: Iterable[Level], bits: int | None = None
) -> None:
    """Write a compact file. With `bits`, each value above the unigrams is rounded to so many."""
    check_compact_output(path, bits)
    if len(vocabulary) > MAX_COMPACT_WORDS:
        problem = f"a compact file cannot hold more than {MAX_COMPACT_WORDS:,} words"
        raise InputError(problem, "Prune the vocabulary, or write the usual layout", path)
    vocabulary, levels = _by_frequency(vocabulary, list(levels))
    counts = [len(level.log_probs) for level in levels]
    arrays: list[Any] = [*vocabulary.arrays]
    all_ranks = _ranks(levels)
    for order, (_, log_probs, backoffs) in enumerate(levels, 1):
        pointers, values = NO_KEYS, [log_probs]
        if order < len(levels):
            starts = _pointers(levels[order].keys, len(log_probs))
            # A back-off of -0.0 marks an n-gram that has no effect on the next word.
            zeros = np.where(np.diff(starts) > 0, np.float32(0.0), np.float32(-0.0))
            pointers = _encoded(starts)
            values.append(np.where(backoffs != 0, backoffs, zeros))
        if order == 1:
            arrays += [pointers, log_probs, values[1] if len(levels) > 1 else NO_VALUES]
        else:
            values = [quantized(column, 1 << bits) for column in values] if bits else values
            arrays += _Arrays(pointers, *_packed(values), next(all_ranks))
    write_arrays(path, COMPACT, counts, arrays)


def _by_frequency(vocabulary: Vocabulary, levels: list[Level]) -> tuple[Vocabulary, list[Level]]:
    """Renumber the words so that those that end the most n-grams come first, and have low ranks."""
    uses = np.zeros(len(vocabulary), np.int64)
    for level in levels[1:]:
        uses += np.bincount(word_of(level.keys), minlength=len(uses))
    uses[: len(SPECIAL_WORDS)] = uses.max() + 1
    taken = np.argsort(-uses, kind="stable")
    vocabulary = Vocabulary.of(map(vocabulary.spellings().__getitem__, taken.tolist()))
    new_ids = new_places = _inverse(taken)
    for index, (keys, log_probs, backoffs) in enumerate(levels):
        if index:
            keys = _renumbered(keys, new_places, new_ids)
            taken = keys.argsort()
            keys.sort()
            new_places = _inverse(taken) if index + 1 < len(levels) else NO_KEYS
        backoffs = backoffs[taken] if len(backoffs) else backoffs
        levels[index] = Level(keys, log_probs[taken], backoffs)
    return vocabulary, levels


def _renumbered(keys: Ints, new_contexts: Ints, new_words: Ints) -> Ints:
    new = np.empty_like(keys)
    for chunk in chunks(len(keys)):
        new[chunk] = pack(new_contexts[context_of(keys[chunk])], new_words[word_of(keys[chunk])])
    return new


def _inverse(permutation: Ints) -> Ints:
    inverse = np.empty_like(permutation)
    inverse[permutation] = np.arange(len(permutation))
    return inverse


def _pointers(keys: Ints, parents: int) -> Ints:
    return np.append(0, np.bincount(context_of(keys), minlength=parents).cumsum())


def _ranks(levels: Sequence[Level]) -> Iterator[Ints]:
    """Yield, for each order from 2 up, the encoded ranks of its n-grams' suffixes."""
    for n, links in enumerate(suffix_links(levels, threads=1), 1):
        ranks: Ints = links.astype(np.int64)  # A unigram's rank is its id.
        if n > 1:
            below = levels[n - 1].keys
            first_siblings = _pointers(below, len(levels[n - 2].log_probs))
            for chunk in chunks(len(ranks)):
                ranks[chunk] -= first_siblings[context_of(below[ranks[chunk]])]
        yield _encoded(_counted_on(ranks, levels[n].keys))


def _counted_on(ranks: Ints, keys: Ints) -> Ints:
    """Make ranks a sequence that never falls: each family counts on from the one before."""
    is_later_child = context_of(keys[1:]) == context_of(keys[:-1])
    steps = np.append(0, ranks)
    np.subtract(steps[2:], ranks[:-1], out=steps[2:], where=is_later_child)
    return steps.cumsum(out=steps)


def _encoded(numbers: Ints) -> Ints:
    from arpa_io.kernels.elias_fano import BLOCK, encode

    words = np.zeros(len(numbers) + 2 * BLOCK, np.int64)
    return words[: encode(numbers, words) + 1].copy()  # Bits are read eight bytes at a time.


def _packed(columns: Sequence[Floats32]) -> tuple[Floats32, Floats32, Ints]:
    """Return the tables of log probabilities and of back-offs, and the records."""
    from arpa_io.kernels.packed import write_fields

    tables = [NO_VALUES, NO_VALUES]
    for index, values in enumerate(columns):
        distinct = distinct_bits(values)
        if 32 * len(distinct) < (32 - _width(distinct)) * len(values):  # A table saves space.
            tables[index] = distinct.view(np.float32)
    stride = sum(map(_width, tables[: len(columns)]))
    records = np.zeros(_record_words(len(columns[0]), stride), np.int64)
    for start, values, table in zip([0, _width(tables[0])], columns, tables, strict=False):
        for chunk in chunks(len(values)):
            bits = values[chunk].view(np.uint32)
            fields = table.view(np.uint32).searchsorted(bits) if len(table) else bits
            first_bit = start + chunk.start * stride
            write_fields(records.view(np.uint8), first_bit, stride, fields.astype(np.int64))
    return tables[0], tables[1], records


def _width(table: Any) -> int:
    """Return the bits of a field that is an index into this table, or with none, a float32."""
    return (len(table) - 1).bit_length() if len(table) else 32


def _record_words(count: int, stride: int) -> int:
    return count * stride // 64 + 2  # Fields are read eight bytes at a time.
