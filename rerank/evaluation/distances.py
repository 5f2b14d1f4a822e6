"""Edit distances for whole batches of N-best lists: to the reference, and among hypotheses."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, islice

import numpy as np
from more_itertools import constrained_batches
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist

from arpa_io.errors import reject_bare_string
from arpa_io.text.normalizing import join_lines
from rerank.evaluation.metric import DEFAULT_METRIC, Metric
from rerank.evaluation.pairing import Pairing, References, pair_references
from rerank.evaluation.tokens import (
    Groups,
    by_group,
    cleaned,
    encode,
    encode_block,
    has_numbers,
    reworded,
)
from rerank.lists.nbest import NBest
from rerank.lists.runs import Runs, starts_of

# This is enough to hide each call's fixed cost, and few enough to stay in the processor's cache.
_BATCH_CHARACTERS = 1 << 17


@dataclass(frozen=True, eq=False)
class ListErrors:
    """The errors of every hypothesis of many lists, in the order given.

    `errors` has an entry per hypothesis; `sizes` and `reference_lengths` have one per list.
    `missing_length` counts the tokens of references that have no list. A rate over the whole
    set adds it to both the errors and the length, as `error_rate` does.
    """

    metric: Metric
    errors: NDArray[np.int64]
    sizes: NDArray[np.int64]
    reference_lengths: NDArray[np.int64]
    missing_length: int = 0

    def first_pass(self) -> NDArray[np.int64]:
        """Return each list's errors at the decoder's rank 1. An empty list deletes every token."""
        errors = self.reference_lengths.copy()
        errors[self.sizes > 0] = self.errors[self._ranks() == 0]
        return errors

    def oracle(self) -> NDArray[np.int64]:
        """Return each list's fewest errors."""
        errors = self.reference_lengths.copy()
        errors[self.sizes > 0] = np.minimum.reduceat(
            self.errors, np.flatnonzero(self._ranks() == 0)
        )
        return errors

    def oracle_by_depth(self) -> NDArray[np.int64]:
        """Return the whole set's fewest errors with lists cut to 1, 2, 3... hypotheses."""
        ranks = self._ranks()
        # Each list is set below the one before, so that the running minimum starts afresh.
        lowered = self.errors - (ranks == 0).cumsum() * (self.errors.max(initial=0) + 1)
        changes = np.diff(np.minimum.accumulate(lowered), prepend=0)
        by_rank = np.bincount(ranks, changes, minlength=1).astype(np.int64)
        by_rank[0] = self.first_pass().sum() + self.missing_length
        return by_rank.cumsum()

    def error_rate(self, errors_per_list: NDArray[np.int64]) -> float:
        """Return the whole set's rate, as a fraction, given one error count per list."""
        length = int(self.reference_lengths.sum()) + self.missing_length
        return (int(errors_per_list.sum()) + self.missing_length) / max(length, 1)

    def _ranks(self) -> NDArray[np.int64]:
        return Runs(starts_of(self.sizes)).places


def count_list_errors(
    lists: Iterable[NBest], *, references: References | None = None, metric: Metric = DEFAULT_METRIC
) -> ListErrors:
    """Count each hypothesis's errors. References are found as `pair_references` describes."""
    reject_bare_string(lists, "lists")
    lists = list(lists)
    return count_paired_errors(lists, pair_references(lists, references), metric)


def count_paired_errors(lists: Sequence[NBest], pairing: Pairing, metric: Metric) -> ListErrors:
    """Do the work of `count_list_errors`, for a caller that holds the pairing already."""
    paired, missing = pairing
    metric = metric.resolve([*paired, *missing.values()])
    groups = [
        [text, *[h.text for h in n.hypotheses]] for text, n in zip(paired, lists, strict=True)
    ]
    errors = [np.zeros(0, np.int64)]
    lengths: list[int] = []
    for batch in text_batches(groups):
        texts = encode(batch, metric)
        errors.append(_errors_against_firsts(texts, batch))
        lengths += [len(texts[first]) for first in accumulate(map(len, batch[:-1]), initial=0)]
    unanswered = encode([[text] for text in missing.values()], metric)
    return ListErrors(
        metric,
        np.concatenate(errors),
        np.array([len(nbest.hypotheses) for nbest in lists], np.int64),
        np.array(lengths, np.int64),
        sum(map(len, unanswered)),
    )


def pairwise_distances(
    lists: Iterable[Sequence[str]], *, metric: Metric = DEFAULT_METRIC, against: int | None = None
) -> Iterator[NDArray[np.int32]]:
    """Yield a matrix for each list of texts: entry [i, j] is text i's errors against text j.

    Only a list's first `against` texts get a column, which bounds the work on deep lists.
    With no references to go by, the unit "auto" means "mixed", which suits any script.
    """
    for batch in text_batches(lists):
        block = cleaned(batch, metric)
        coded, lines = iter(encode_block(block, metric)), by_group(block, batch)
        any_numbers = has_numbers(block, metric)
        for group in batch:
            rows = list(islice(coded, len(group)))
            if any_numbers and group and has_numbers("".join(texts := next(lines)), metric):
                yield _distances_with_numbers(texts, against, metric)
            else:
                yield cdist(rows, rows[:against], scorer=Levenshtein.distance, dtype=np.int32)


def text_batches(groups: Iterable[Sequence[str]]) -> Iterator[Groups]:
    """Gather whole groups of texts, so that working memory does not grow with the input."""
    return constrained_batches(groups, _BATCH_CHARACTERS, get_len=_characters_in, strict=False)


def _characters_in(group: Sequence[str]) -> int:
    reject_bare_string(group, "each list")
    return sum(map(len, group)) + len(group)


def _errors_against_firsts(texts: list[str], groups: Groups) -> NDArray[np.int64]:
    """Return the distance from each group's first encoded text to each of its others."""
    array = np.array(texts, object)
    sizes = np.fromiter(map(len, groups), np.int64, len(groups))
    firsts = sizes.cumsum() - sizes
    pairs = array[firsts].repeat(sizes - 1).tolist(), np.delete(array, firsts).tolist()
    return cpdist(*pairs, scorer=Levenshtein.distance, dtype=np.int64)


def _distances_with_numbers(
    lines: list[str], against: int | None, metric: Metric
) -> NDArray[np.int32]:
    """Take each column's text as the reference, since it decides how numbers are written."""
    columns = []
    for batch in text_batches([reference, *lines] for reference in lines[:against]):
        block = reworded(join_lines(list(chain.from_iterable(batch))), batch, metric)
        columns.append(_errors_against_firsts(encode_block(block, metric), batch))
    return np.concatenate(columns).reshape(-1, len(lines)).T.astype(np.int32)
