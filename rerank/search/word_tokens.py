"""Spell the words of lattices in each model's own tokens, as the search kernel takes them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arpa_io.model import Model
from arpa_io.storage.vocabulary import Tokens
from arpa_io.support.arrays import LINE_END, UNK, Floats, Ints
from arpa_io.text.normalizing import has_unspaced, join_lines, normalize, space_unspaced
from rerank.kernels.lattices import BOUNDARY
from rerank.matching.matcher import Matcher


class Spelling(NamedTuple):
    """Word `i` has the rows of `tokens` from `starts[i]` up to `starts[i + 1]`."""

    model: Model
    starts: Ints
    tokens: Ints  # Each row is an id, and a number of characters or BOUNDARY.

    @classmethod
    def verbatim(cls, model: Model, lines: bytes) -> "Spelling":
        """Look up the tokens of UTF-8 that has a line for each word."""
        tokens = Tokens.split(lines)
        ids = model.vocabulary.look_up(tokens)
        characters = np.concatenate([[0], np.cumsum(tokens.text & 0xC0 != 0x80)])
        rows = np.stack([ids.clip(UNK), characters[tokens.stops] - characters[tokens.starts]], 1)
        ends = np.flatnonzero(ids == LINE_END)
        return cls(model, np.concatenate([[0], ends - np.arange(len(ends))]), rows[ids != LINE_END])

    @classmethod
    def matched(cls, matcher: Matcher, words: Sequence[str]) -> "Spelling":
        """Bring each word into the model's case and units, as if it were a whole hypothesis."""
        model, boundary = matcher.model, matcher.style.boundary
        _, starts, tokens = spelling = cls.verbatim(model, matcher(words).encoded)
        if not boundary or boundary == " " or matcher.verbatim:
            return spelling
        is_spaced = (np.diff(starts) > 0) & ~np.array(list(map(has_unspaced, words)))
        row = model.vocabulary.ids([boundary])[0], BOUNDARY
        tokens = np.insert(tokens, starts[:-1][is_spaced], row, axis=0)
        return cls(model, starts + np.concatenate([[0], is_spaced.cumsum()]), tokens)

    def lengths(self) -> Floats:
        """Return a row for each word: its number of tokens, and of characters."""
        characters = np.concatenate([[0], np.abs(self.tokens[:, 1]).cumsum()])
        return np.diff([self.starts, characters[self.starts]]).T.astype(np.float64)


def plain_lengths(words: Sequence[str]) -> Floats:
    """Like `Spelling.lengths`, for where there is no model."""
    lines = space_unspaced(normalize(join_lines(words), case="lower")).split("\n")[:-1]
    return np.array([(len(each), len("".join(each))) for each in map(str.split, lines)], np.float64)
