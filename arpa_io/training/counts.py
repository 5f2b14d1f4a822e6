"""Count the n-grams of a chunk of text.

Words are numbered in the order of their spelling. A counted n-gram's key packs its first word and
the index of the rest, its suffix, in the order below. Sorted keys are thus in alphabetical order
in every chunk, so merging takes one pass and the result cannot depend on where the text was cut.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arpa_io.storage.tables import chunks, pack
from arpa_io.storage.vocabulary import Vocabulary, intern
from arpa_io.support.arrays import EOS, MISSING, PADDING, UNK, UInts32
from arpa_io.training.workspace import Column

NEVER = 2**62  # The first position of a word that the text lacks.


class Counted(NamedTuple):
    """The n-grams of one order."""

    keys: Column
    counts: Column  # Of the same type in all orders: 32 bits if that is enough, or else 64.


@dataclass
class Counts:
    """How often each n-gram of a text occurs, with `<s>` and `</s>` around each sentence."""

    words: Column  # As UTF-8, each followed by LF.
    orders: list[Counted]
    first_seen: Column  # Each word's first position in the text.

    @property
    def size(self) -> int:
        """The number of distinct n-grams."""
        return sum(len(counted.keys) for counted in self.orders)

    @property
    def tokens(self) -> int:
        """The length of the text."""
        return int(self.orders[0].counts[:].sum())

    def spellings(self) -> list[bytes]:
        """Return the words, in the order of their ids."""
        return self.words[:].tobytes().split(b"\n")[:-1]


def count_chunk(blocks: Sequence[bytes], order: int, listed: Vocabulary | None = None) -> Counts:
    """Count the n-grams in UTF-8 blocks of lines that end in LF. Blank lines are skipped.

    If words are `listed`, in sorted order, then all others count as `<unk>`.
    """
    from arpa_io.kernels import counting

    vocabulary, text = _number_words(blocks, listed)
    word_counts = np.zeros(len(vocabulary), np.uint32)
    counting.tally(text[1:], word_counts)
    starts = word_counts.cumsum(dtype=np.int64) - word_counts
    # Grouping one order's sorted occurrences by the preceding word sorts those of the next order.
    grouped, occurrences = np.empty(len(text), np.int64), np.arange(2, len(text) + 1)
    counting.prepend_words(text, occurrences, starts.copy(), grouped)
    first_seen = np.where(word_counts, grouped[starts], NEVER)
    for chunk in chunks(len(occurrences)):
        occurrences[chunk] = pack(text[grouped[chunk]].astype(np.int64), grouped[chunk])
    orders = [unigrams(word_counts)]
    keys, counts = np.empty(len(text), np.int64), np.empty(len(text), np.uint32)
    for _ in range(1, order):
        stops = starts.copy()
        counting.prepend_words(text, occurrences, stops, grouped)
        distinct, size = counting.number_ngrams(grouped, starts, stops, occurrences, keys, counts)
        orders.append(Counted(keys[:distinct].copy(), counts[:distinct].copy()))
        occurrences = occurrences[:size]
    return Counts(vocabulary.arrays.text[:-PADDING], orders, first_seen)


def unigrams(counts: NDArray[np.integer]) -> Counted:
    """Make the first order. Its type of count suits all, as no longer n-gram is more frequent."""
    dtype = np.uint32 if counts.max() <= np.iinfo(np.uint32).max else np.int64
    return Counted(pack(np.arange(len(counts)), np.zeros(1, np.int64)), counts.astype(dtype))


def _number_words(blocks: Sequence[bytes], listed: Vocabulary | None) -> tuple[Vocabulary, UInts32]:
    """Return the blocks' vocabulary, and their text as ids after one `</s>`."""
    from arpa_io.kernels.counting import mark_sentences

    if listed is None:
        vocabulary, ids = intern(*blocks)
    else:
        vocabulary, ids = listed, listed.ids_of_texts(blocks)
        ids[ids == MISSING] = UNK
    text = np.empty(2 * len(ids) + 1, np.uint32)
    text[0] = EOS
    return vocabulary, text[: mark_sentences(ids, text, 1)]
