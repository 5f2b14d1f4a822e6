"""Interpolated modified Kneser-Ney (Chen and Goodman, 1998), as KenLM's lmplz computes it."""

from collections.abc import Iterator

import numpy as np

from arpa_io.storage.tables import NO_KEYS
from arpa_io.support.arrays import EOS, Floats, UInts32
from arpa_io.training.discounting import report_fallback
from arpa_io.training.estimation import Shares
from arpa_io.training.ngrams import Statistics
from arpa_io.training.shuffling import tally

_FALLBACK = np.array([0, 0.5, 1, 1.5])


def kneser_ney(statistics: Statistics) -> Iterator[Shares]:
    """Discount counts by one of three amounts. Lower orders count distinct preceding words."""
    orders, failed = statistics.orders, []
    last = _last_in_lmplz(statistics)
    for index, ngrams in enumerate(orders):
        counts = ngrams.counts
        if ngrams is not orders[-1]:
            counts = tally(statistics.space, orders[index + 1].suffixes, len(counts), counts.dtype)
            counts = statistics.with_openers(ngrams, counts)  # Nothing can precede these.
        counts_of_counts = statistics.counts_of_counts(counts, 6)
        if index < len(last):
            place = np.array([last[index]])
            counts_of_counts[counts[place].clip(max=5)] -= 1
            counts_of_counts[ngrams.counts[place].clip(max=5)] += 1
        discounts = _discounts(counts_of_counts)
        if discounts is None and len(counts):
            failed.append(index + 1)
        yield Shares(counts, _FALLBACK if discounts is None else discounts)
    report_fallback(failed, "0.5, 1 and 1.5 were")


def _discounts(counts_of_counts: UInts32) -> Floats | None:
    t, k = counts_of_counts.astype(float), np.arange(1, 4)
    if not t[k].all():
        return None
    discounts = k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k]
    return np.append(0, discounts) if (discounts > 0).all() else None


def _last_in_lmplz(statistics: Statistics) -> list[int]:
    """Return the index, in each lower order, of the n-gram that lmplz's own sort puts last.

    It estimates discounts with these n-grams' raw counts, which on a small text can move every
    probability by more than 1e-4. We do the same, so that the two tools' models are equal.
    """
    orders, first_seen = statistics.orders, statistics.first_seen
    newness = np.where(orders[0].counts[:] > 0, first_seen, -1)
    newness[: EOS + 1] = -4, -3, -2
    last = [int(newness.argmax())]
    for order, ngrams in enumerate(orders[1:-1], 2):
        pieces = statistics.space.pieces(len(ngrams.suffixes))
        found = (np.flatnonzero(ngrams.suffixes[p] == last[-1]) + p.start for p in pieces)
        longer = first_words = np.concatenate([NO_KEYS, *found])
        if not len(longer):
            break
        for through in orders[order - 1 : 0 : -1]:
            first_words = through.keys[first_words] >> 32
        last.append(int(longer[newness[first_words].argmax()]))
    return last
