"""The simpler interpolated methods, all on raw counts."""

from collections.abc import Iterator, Sequence

import numpy as np

from arpa_io.errors import notify
from arpa_io.training.estimation import Shares
from arpa_io.training.ngrams import Statistics

NO_DISCOUNT = np.zeros(1)
HALF_DISCOUNT = np.array([0, 0.5])


def mle(statistics: Statistics) -> Iterator[Shares]:
    """Plain count ratios, which leave nothing for what was not seen."""
    for ngrams in statistics.orders:
        yield Shares(ngrams.counts, NO_DISCOUNT)


def additive(statistics: Statistics, *, delta: float = 1.0) -> Iterator[Shares]:
    """(c + delta) / (C + delta V), which is count ratios interpolated with 1 / V.

    So the lower orders stay uniform, except at a sentence's start, where they hold all the context.
    """
    added = delta * statistics.vocabulary_size
    for ngrams in statistics.orders[:-1]:
        zeros = statistics.space.zeros(len(ngrams.counts), ngrams.counts.dtype)
        yield Shares(statistics.with_openers(ngrams, zeros), NO_DISCOUNT, per_context=added)
    yield Shares(statistics.orders[-1].counts, NO_DISCOUNT, per_context=added)


def witten_bell(statistics: Statistics) -> Iterator[Shares]:
    """Expect new words after a context as often as it has met new ones so far."""
    for ngrams in statistics.orders:
        yield Shares(ngrams.counts, NO_DISCOUNT, per_ngram=1)


def absolute(statistics: Statistics) -> Iterator[Shares]:
    """Take n1 / (n1 + 2 n2) off every count (Ney, Essen and Kneser, 1994)."""
    failed = []
    for order, ngrams in enumerate(statistics.orders, 1):
        _, once, twice, _ = statistics.counts_of_counts(ngrams.counts, 4).tolist()
        if once and twice:
            yield Shares(ngrams.counts, np.array([0, once / (once + 2 * twice)]))
        else:
            if len(ngrams.counts):
                failed.append(order)
            yield Shares(ngrams.counts, HALF_DISCOUNT)
    report_fallback(failed, "0.5 was")


def report_fallback(orders: Sequence[int], substitute: str) -> None:
    """Say which orders' discounts could not be estimated, if any."""
    if orders:
        notify(
            f"discounts for order {', '.join(map(str, orders))} cannot be estimated from this "
            f"text, so {substitute} used. That is normal for a small text or a small vocabulary."
        )
