"""Errors on listed words and on the others, and how many of the listed phrases were found."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import chain

from more_itertools import chunked
from rapidfuzz.distance import Levenshtein

from rerank.evaluation.distances import text_batches
from rerank.evaluation.metric import Metric
from rerank.evaluation.tokens import tokenize

_Phrase = tuple[str, ...]


@dataclass(frozen=True)
class ListedErrors:
    """A token is listed if it lies in a listed phrase: of the reference or, if inserted, of ours.

    `said` counts the phrases in the references, `written` those in the hypotheses, and `found`
    those that an utterance has in both.
    """

    listed_errors: int = 0
    listed_length: int = 0
    other_errors: int = 0
    other_length: int = 0
    said: int = 0
    written: int = 0
    found: int = 0

    @property
    def listed_error_rate(self) -> float:
        """The error rate on listed words, which Le et al. (2021) call B-WER."""
        return self.listed_errors / max(self.listed_length, 1)

    @property
    def other_error_rate(self) -> float:
        """The error rate on all other words, or U-WER."""
        return self.other_errors / max(self.other_length, 1)

    @property
    def recall(self) -> float:
        """The share of the phrases said that were written."""
        return self.found / self.said if self.said else 1.0

    @property
    def precision(self) -> float:
        """The share of the phrases written that were said."""
        return self.found / self.written if self.written else 1.0

    @property
    def rates(self) -> dict[str, float]:
        """The four rates by name."""
        names = "listed_error_rate", "other_error_rate", "recall", "precision"
        return {name: getattr(self, name) for name in names}

    def as_dict(self) -> dict[str, float]:
        """Return the counts and rates, ready for JSON."""
        return asdict(self) | self.rates


def count_listed(
    pairs: Iterable[tuple[str, str]],
    phrases: Iterable[str],
    own: Iterable[Iterable[str]],
    metric: Metric,
) -> ListedErrors:
    """Count over pairs of a reference and a hypothesis. `own` has each pair's further phrases."""
    usual, counts = _Phrases(phrases, metric), Counter[str]()
    texts = chain.from_iterable(tokenize(batch, metric) for batch in text_batches(pairs))
    for (reference, hypothesis), further in zip(chunked(texts, 2), own, strict=True):
        lists = [usual, _Phrases(further, metric)]
        said, in_said = _occurrences(reference, lists)
        written, in_written = _occurrences(hypothesis, lists)
        counts["said"] += len(said)
        counts["written"] += len(written)
        if said and written:
            counts["found"] += (Counter(said) & Counter(written)).total()
        counts["listed_length"] += len(in_said)
        counts["other_length"] += len(reference) - len(in_said)
        for edit in Levenshtein.editops(reference, hypothesis):
            is_inserted = edit.tag == "insert"
            is_listed = edit.dest_pos in in_written if is_inserted else edit.src_pos in in_said
            counts["listed_errors" if is_listed else "other_errors"] += 1
    return ListedErrors(**counts)


class _Phrases:
    def __init__(self, phrases: Iterable[str], metric: Metric) -> None:
        groups = [[phrase.rpartition("=>")[2]] for phrase in phrases]
        self.tokens = set(map(tuple, filter(None, tokenize(groups, metric)))) if groups else set()
        self.first_tokens = {phrase[0] for phrase in self.tokens}
        self.sizes = set(map(len, self.tokens))


def _occurrences(tokens: list[str], lists: Sequence[_Phrases]) -> tuple[list[_Phrase], set[int]]:
    """Return the listed phrases in a text, and the places of the tokens that they cover."""
    spans = {
        (start, start + size)
        for phrases in lists
        if not phrases.first_tokens.isdisjoint(tokens)
        for start, token in enumerate(tokens)
        if token in phrases.first_tokens
        for size in phrases.sizes
        if start + size <= len(tokens) and tuple(tokens[start : start + size]) in phrases.tokens
    }
    covered = {place for start, stop in spans for place in range(start, stop)}
    return [tuple(tokens[start:stop]) for start, stop in spans], covered
