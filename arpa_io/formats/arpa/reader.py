"""Load an ARPA file, a section at a time, straight into hash tables."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain

import numpy as np

from arpa_io.errors import InputError, notify, place
from arpa_io.formats.arpa.entries import Ngrams, checked_spellings, parse, resolve
from arpa_io.formats.arpa.layout import Block, Layout
from arpa_io.formats.arpa.repairs import Fault, OnRepair, Repair
from arpa_io.storage.builder import Builder
from arpa_io.storage.tables import NO_KEYS, NO_VALUES, Table
from arpa_io.storage.vocabulary import Vocabulary
from arpa_io.support.arrays import (
    BOS,
    EOS,
    LOG_ZERO,
    MISSING,
    UNK,
    Ints,
    release_freed_memory,
)
from arpa_io.support.files import FilePath, read_blocks
from arpa_io.support.limits import MAX_ARPA_LINE_BYTES
from arpa_io.support.parallel import ordered_map

ABSENT_UNK_LOG_PROB = -100.0  # As in KenLM.
_BLOCK_BYTES = 3 << 17
_WORTH_THREADS = 1 << 18  # For fewer n-grams than this, threads add much memory and little speed.
# A header may lie, so a table is made for at most this many times the n-grams read so far.
_MAX_GROWTH = 32


def read_arpa(
    path: FilePath, *, encoding: str, threads: int | None, on_repair: OnRepair | None
) -> Builder:
    """Read and mend a model. Each repair goes to `on_repair`."""
    blocks = read_blocks(path, encoding=encoding, size=_BLOCK_BYTES, max_line=MAX_ARPA_LINE_BYTES)
    try:
        with closing(blocks):
            builder = _Reader(path, blocks, threads, on_repair).read()
    except InputError as error:
        raise error.at(path) from None
    release_freed_memory()
    return builder


class _Reader:
    def __init__(
        self,
        path: FilePath,
        blocks: Iterator[bytes],
        threads: int | None,
        on_repair: OnRepair | None,
    ) -> None:
        self._path, self._threads, self._on_repair = path, threads, on_repair
        self._layout = Layout(blocks, on_repair or (lambda _: None))

    def read(self) -> Builder:
        header = self._layout.header()
        sizes = []
        for order, (_, claimed) in enumerate(header, 1):
            blocks, is_top = self._layout.section(order, claimed), order == len(header)
            if order == 1:
                builder, size = self._read_unigrams(blocks, is_top)
            else:
                size = self._read_ngrams(builder, blocks, claimed, is_top)
            sizes.append(size)
        self._layout.end()
        for (line, claimed), size in zip(header, sizes, strict=True):
            if size != claimed and self._on_repair:
                self._on_repair(Repair(line, Fault.WRONG_COUNT))
            elif size != claimed:  # The one fault that may mean that entries were lost.
                where = place(self._path, line)
                notify(f"{where}the header counts {claimed} n-grams, but {size} follow")
        return builder

    def _read_unigrams(self, blocks: Iterable[Block], is_top: bool) -> tuple[Builder, int]:
        parsed = [
            (entries, checked_spellings(entries.words, entries.lines))
            for entries in map(partial(parse, order=1, is_top=is_top), blocks)
        ]
        vocabulary = Vocabulary.of(chain.from_iterable(words for _, words in parsed))
        log_probs, backoffs = np.zeros((2, len(vocabulary)), np.float32)
        listed = np.zeros(len(vocabulary), np.bool_)
        for entries, _ in parsed:
            self._report(entries.faults)
            ids = vocabulary.look_up(entries.words)
            is_first = np.zeros(len(ids), np.bool_)
            is_first[np.unique(ids, return_index=True)[1]] = True
            is_first &= ~listed[ids]
            self._report({Fault.DUPLICATE: entries.lines[~is_first]})
            used = is_first | (ids == UNK)  # For <unk>, KenLM takes the last entry.
            log_probs[ids[used]] = entries.log_probs[used]
            backoffs[ids[used]] = entries.backoffs[used]
            listed[ids] = True
        if not listed.any():
            raise InputError(
                "the model has no unigrams", "Give a whole ARPA file", line=self._layout.line
            )
        for word, fault in ((UNK, Fault.NO_UNK), (BOS, Fault.NO_BOS), (EOS, Fault.NO_EOS)):
            if not listed[word]:
                defaults = {UNK: ABSENT_UNK_LOG_PROB, BOS: LOG_ZERO, EOS: log_probs[UNK]}
                log_probs[word] = defaults[word]
                self._report({fault: np.array([self._layout.line])})
        table = Table(NO_KEYS, log_probs, NO_VALUES if is_top else backoffs)
        return Builder(vocabulary, [table]), sum(len(words) for _, words in parsed)

    def _read_ngrams(
        self, builder: Builder, blocks: Iterable[Block], claimed: int, is_top: bool
    ) -> int:
        """Add the next order's table to `builder`, and return the number of entries read."""
        order = len(builder.tables) + 1
        read = partial(resolve, order=order, handle=builder.handle, is_top=is_top)
        table = Table.with_room(0, backoffs=not is_top)
        size = room = 0
        waiting: list[Ngrams] = []
        new_words: list[list[bytes]] = []
        threads = 1 if self._threads is None and claimed < _WORTH_THREADS else self._threads
        for block in ordered_map(read, blocks, threads=threads):
            self._report(block.faults)
            size += len(block.ready.lines) + (len(block.waiting.lines) if block.waiting else 0)
            if size > room:
                room = _room_for(size, claimed)
                table, _ = table.rebuilt(room)
            lines, _, log_probs, backoffs = block.ready
            slots = table.insert(block.keys, log_probs, backoffs)
            if self._on_repair:
                self._report({Fault.DUPLICATE: lines[slots < 0]})
            if block.waiting:
                waiting.append(block.waiting)
                new_words.append(block.new_words)
        builder.tables.append(table if size == room else table.rebuilt(size)[0])
        del table  # Adding the waiting n-grams may replace it, which should free its memory.
        if waiting:
            self._add_waiting(builder, waiting, new_words)
        return size

    def _add_waiting(
        self, builder: Builder, waiting: list[Ngrams], new_words: list[list[bytes]]
    ) -> None:
        """Add the words, prefixes and suffixes that some n-grams lack, and then those n-grams."""
        if any(new_words):
            builder.add_words(list(chain.from_iterable(new_words)))
            for (_, rows, *_), words in zip(waiting, new_words, strict=True):
                rows[rows == MISSING] = builder.vocabulary.ids([word.decode() for word in words])
        builder.fill_under([ngrams.rows for ngrams in waiting])
        for lines, rows, log_probs, backoffs in waiting:
            self._report({Fault.DUPLICATE: lines[builder.insert(rows, log_probs, backoffs) < 0]})

    def _report(self, faults: dict[Fault, Ints]) -> None:
        if self._on_repair:
            for fault, lines in faults.items():
                for line in lines.tolist():
                    self._on_repair(Repair(line, fault))


def _room_for(size: int, claimed: int) -> int:
    """Return how many n-grams to make a table for, once `size` of those claimed have been read."""
    if size > claimed:
        return 2 * size
    while claimed > _MAX_GROWTH * size:
        claimed = -(-claimed // _MAX_GROWTH)
    return claimed
