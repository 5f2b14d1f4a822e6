"""A run of hypotheses, stored as columns."""

from collections.abc import Iterator, Sequence
from itertools import chain
from math import isnan
from typing import overload

import numpy as np

from arpa_io.support.arrays import Flags, Floats, Ints
from arpa_io.text.normalizing import join_lines
from rerank.lists.nbest import Hypothesis
from rerank.lists.texts import Texts


class Hypotheses(Sequence[Hypothesis]):
    """Texts and scores. A score is NaN where the decoder gave none.

    Hypotheses that come as objects are kept, since they may have further fields. For those that
    come as a buffer of texts, an object is made only when someone asks for one.
    """

    __slots__ = ("_stored", "scores")

    def __init__(self, stored: Texts | list[Hypothesis], scores: Floats) -> None:
        self._stored, self.scores = stored, scores

    @classmethod
    def of(cls, objects: list[Hypothesis]) -> "Hypotheses":
        """Wrap a list of hypotheses."""
        return cls(objects, np.fromiter([h.score for h in objects], np.float64, len(objects)))

    @classmethod
    def concatenate(cls, parts: Sequence["Hypotheses"]) -> "Hypotheses":
        """Join one or more runs."""
        scores = np.concatenate([part.scores for part in parts])
        buffers = [part._stored for part in parts if isinstance(part._stored, Texts)]
        is_packed = len(buffers) == len(parts)
        return cls(Texts.concatenate(buffers) if is_packed else list(chain(*parts)), scores)

    def take(self, which: Ints | slice) -> "Hypotheses":
        """Select some of the hypotheses."""
        stored = self._stored
        if isinstance(stored, Texts):
            return Hypotheses(stored.take(which), self.scores[which])
        taken = stored[which] if isinstance(which, slice) else [stored[i] for i in which.tolist()]
        return Hypotheses(taken, self.scores[which])

    def texts(self) -> list[str]:
        """Return each text as a string."""
        stored = self._stored
        return stored.strings() if isinstance(stored, Texts) else [h.text for h in stored]

    def lines(self) -> bytes:
        """Return the texts as UTF-8, each on a line of its own."""
        stored = self._stored
        return stored.lines() if isinstance(stored, Texts) else join_lines(self.texts()).encode()

    def unscored(self) -> Flags:
        """Tell which hypotheses have no score. A score that was given as NaN is bad, not absent."""
        flags: Flags = np.isnan(self.scores)
        if isinstance(self._stored, list) and flags.any():
            return np.array([hypothesis.score is None for hypothesis in self._stored])
        return flags

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Hypothesis]:
        if isinstance(self._stored, list):
            return iter(self._stored)
        scores = [None if isnan(score) else score for score in self.scores.tolist()]
        return map(Hypothesis, self.texts(), scores)

    @overload
    def __getitem__(self, index: int) -> Hypothesis: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hypothesis]: ...
    def __getitem__(self, index: int | slice) -> Hypothesis | list[Hypothesis]:
        if isinstance(self._stored, list):
            return self._stored[index]
        if isinstance(index, slice):
            return list(self.take(index))
        return next(iter(self.take(np.array([index]))))
