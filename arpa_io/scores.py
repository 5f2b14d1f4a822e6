"""What scoring gives, beyond one number. All values are log10."""

import math
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import NamedTuple

from arpa_io.support.arrays import END, LEAST_LOG_PROB, UNKNOWN, Bytes, Floats32


class WordScore(NamedTuple):
    """One word's log probability, the length of the n-gram that gave it, and if it is unknown."""

    log_prob: float
    ngram_length: int
    is_unknown: bool


class _TokenColumns(NamedTuple):
    log_probs: Floats32
    unigram_log_probs: Floats32  # What each token would score with no context.
    ngram_lengths: Bytes
    kinds: Bytes  # KNOWN, UNKNOWN or END.
    unknown_text: bytes  # The UNKNOWN tokens in UTF-8, each followed by a space.


class TokenScores(_TokenColumns):
    """The scores of many lines, token by token. Each line's last token is its `</s>`."""

    @cached_property
    def unknown_words(self) -> list[str]:
        """The spelling of each UNKNOWN token."""
        return self.unknown_text.decode(errors="replace").split(" ")[:-1]


@dataclass(frozen=True)
class TextScore:
    """Totals over a text. They add up, so that nobody has to average perplexities.

    A token of probability zero counts in the log probabilities as the model writes it, which is
    about -99, and makes a perplexity infinite.
    """

    sentences: int = 0
    words: int = 0
    unknown_words: int = 0
    known_log_prob: float = 0.0  # Of the known words and each sentence's end.
    unknown_log_prob: float = 0.0
    known_zeros: int = 0  # The known words and sentence ends of probability zero.
    unknown_zeros: int = 0

    @classmethod
    def of(cls, tokens: TokenScores) -> "TextScore":
        """Sum up scored tokens."""
        unknown = tokens.kinds == UNKNOWN
        sentences = int((tokens.kinds == END).sum())
        of_known, of_unknown = tokens.log_probs[~unknown], tokens.log_probs[unknown]
        return cls(
            sentences=sentences,
            words=len(unknown) - sentences,
            unknown_words=len(of_unknown),
            known_log_prob=float(of_known.sum(dtype=float)),
            unknown_log_prob=float(of_unknown.sum(dtype=float)),
            known_zeros=int((of_known < LEAST_LOG_PROB).sum()),
            unknown_zeros=int((of_unknown < LEAST_LOG_PROB).sum()),
        )

    def __add__(self, other: "TextScore") -> "TextScore":
        return TextScore(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def log_prob(self) -> float:
        """The log probability of the whole text."""
        return self.known_log_prob + self.unknown_log_prob

    @property
    def perplexity(self) -> float:
        """The perplexity over all words and sentence ends."""
        if self.known_zeros or self.unknown_zeros:
            return math.inf
        return _perplexity(self.log_prob, self.words + self.sentences)

    @property
    def known_perplexity(self) -> float:
        """The perplexity with the unknown words left out."""
        if self.known_zeros:
            return math.inf
        return _perplexity(self.known_log_prob, self.words + self.sentences - self.unknown_words)

    @property
    def unknown_rate(self) -> float:
        """The fraction of the words that are unknown."""
        return self.unknown_words / self.words if self.words else 0.0


def _perplexity(log_prob: float, tokens: int) -> float:
    if not tokens:
        return math.nan
    return math.inf if -log_prob / tokens > 308 else float(10 ** (-log_prob / tokens))
