"""Counted n-grams, linked to their contexts and suffixes, as the smoothing methods see them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arpa_io.support.arrays import BOS, Ints, UInts32
from arpa_io.support.parallel import ordered_map
from arpa_io.training.counts import Counted, Counts
from arpa_io.training.shuffling import gather
from arpa_io.training.workspace import Column, Workspace


class NGrams(NamedTuple):
    """One order. Below the unigrams lies one empty n-gram, their context and their suffix."""

    keys: Column  # As in a Level.
    suffixes: Column  # Each one's index in the order below, without its first word.
    counts: Column  # 0 for `<s>`, which is never predicted, and for words that the text lacks.
    openers: slice  # Those that start with `<s>`.


class Statistics(NamedTuple):
    """All that a smoothing method may look at."""

    orders: Sequence[NGrams]
    first_seen: Ints
    vocabulary_size: int  # Without `<s>`, and after pruning.
    space: Workspace

    def counts_of_counts(self, counts: Column, size: int) -> UInts32:
        """Return how often each count below `size` occurs. The last takes in all greater ones."""
        from arpa_io.kernels.counting import tally

        totals = np.zeros(size, np.uint32)
        for piece in self.space.read(counts):
            tally(piece, totals)
        return totals

    def with_openers(self, ngrams: NGrams, counts: Column) -> Column:
        """Give the n-grams that start a sentence their true counts in `counts`, and return it."""
        for piece in self.space.pieces(ngrams.openers.stop, ngrams.openers.start):
            counts[piece] = ngrams.counts[piece]
        return counts


def link(space: Workspace, counts: Counts) -> list[NGrams]:
    """Find each n-gram's context and last word. This empties `counts`, to save memory."""
    below, word_counts = counts.orders.pop(0)
    words = np.arange(len(below))
    word_counts = np.where(words == BOS, 0, word_counts[:])
    orders = [NGrams(words, np.zeros(len(words), np.uint32), word_counts, slice(0, 0))]
    while counts.orders:
        counted = counts.orders.pop(0)
        # The top order is nobody's context, so its counted keys can be overwritten.
        keys = space.zeros(len(counted.keys), np.int64) if counts.orders else counted.keys
        orders.append(_link_order(space, counted, below, orders[-1].keys, keys))
        below = counted.keys
    return orders


def _link_order(
    space: Workspace, counted: Counted, counted_below: Column, keys_below: Column, keys: Column
) -> NGrams:
    """Fill in `keys`, given both kinds of key for the order below."""
    from arpa_io.kernels.counting import find_contexts

    suffixes = space.zeros(len(keys), np.uint32)
    suffix_keys = gather(space, keys_below, counted.keys)

    def fetch(piece: slice) -> tuple[slice, Ints, Ints]:
        ngrams = counted.keys[piece]
        suffixes[piece] = ngrams.astype(np.uint32)  # The low half of each key.
        return piece, ngrams, suffix_keys(piece)

    context, openers = 0, np.zeros(2, np.int64)
    for piece, ngrams, found in ordered_map(fetch, space.pieces(len(keys)), threads=space.threads):
        openers += ngrams.searchsorted([BOS << 32, (BOS + 1) << 32])
        done = 0
        while done < len(ngrams):
            below = counted_below[context : context + space.piece_size]
            done, context = find_contexts(ngrams, found, done, below, context)
        keys[piece] = found
    return NGrams(keys, suffixes, counted.counts, slice(*openers.tolist()))
