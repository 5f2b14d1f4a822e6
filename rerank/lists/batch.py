"""Many N-best lists as columns, which is how they travel from readers to writers."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from msgspec import structs

from arpa_io.support.arrays import Flags, Ints
from rerank.lists.hypotheses import Hypotheses
from rerank.lists.nbest import Hypothesis, NBest, SearchSpace
from rerank.lists.runs import Runs, starts_of

HISTORY_LISTS = 3  # How many of a recording's earlier lists a stream keeps for scorers.


class Batch(Runs):
    """Whole lists. List `i` has the `hypotheses` from `starts[i]` up to `starts[i + 1]`.

    `utterances` has each list's id, recording and other fields; ignore its hypotheses.
    `lists` and `texts` give the same data as objects, which are made on first use.
    In a live stream, `history` holds each recording's latest earlier lists.
    `proposed` counts each list's hypotheses that came from the decoder; those that we added follow.
    """

    history: Mapping[str, Sequence[NBest]] = {}
    proposed: Ints | None = None

    def __init__(
        self,
        lists: Sequence[NBest],
        history: Mapping[str, Sequence[NBest]] | None = None,
        proposed: Ints | None = None,
    ) -> None:
        hypotheses: list[Hypothesis] = []
        starts = [0]
        for nbest in lists:
            hypotheses += nbest.hypotheses
            starts.append(len(hypotheses))
        self.lists = self.utterances = lists
        self.hypotheses, self.starts = Hypotheses.of(hypotheses), np.array(starts)
        self.history, self.proposed = history or {}, proposed

    @staticmethod
    def of_columns(utterances: Sequence[NBest], hypotheses: Hypotheses, starts: Ints) -> "Batch":
        """Make a batch with no object for each hypothesis."""
        batch = Batch.__new__(Batch)
        batch.utterances, batch.hypotheses, batch.starts = utterances, hypotheses, starts
        return batch

    @staticmethod
    def concatenate(batches: Sequence["Batch"]) -> "Batch":
        """Join one or more batches. `history` and `proposed` are not kept."""
        return Batch.of_columns(
            list(chain.from_iterable(batch.utterances for batch in batches)),
            Hypotheses.concatenate([batch.hypotheses for batch in batches]),
            starts_of(np.concatenate([batch.sizes for batch in batches])),
        )

    def take(self, indices: Sequence[int]) -> "Batch":
        """Select some of the lists. `history` and `proposed` are not kept."""
        which = np.array(indices, np.int64)
        taken = Runs(starts_of(self.sizes[which]))
        hypotheses = self.hypotheses.take(self.starts[which][taken.owners] + taken.places)
        return Batch.of_columns([self.utterances[i] for i in indices], hypotheses, taken.starts)

    def __len__(self) -> int:
        return len(self.utterances)

    @property
    def needs_search(self) -> bool:
        """Whether any utterance is a lattice or the like, whose hypotheses have yet to be found."""
        for utterance in self.utterances:  # noqa: SIM110  (A generator would slow a single call.)
            if isinstance(utterance, SearchSpace):
                return True
        return False

    @cached_property
    def lists(self) -> Sequence[NBest]:
        """Each list as an object."""
        hypotheses = list(self.hypotheses)
        pairs = zip(self.utterances, self.spans(), strict=True)
        return [structs.replace(nbest, hypotheses=hypotheses[span]) for nbest, span in pairs]

    @cached_property
    def texts(self) -> list[str]:
        """Each hypothesis's text."""
        return self.hypotheses.texts()

    @cached_property
    def added(self) -> Flags:
        """Whether each hypothesis is one that the decoder never proposed."""
        return self.places >= (self.sizes if self.proposed is None else self.proposed)[self.owners]

    def as_proposed(self, index: int) -> NBest:
        """Return a list without the hypotheses that we added."""
        nbest = self.lists[index]
        if self.proposed is None:
            return nbest
        return structs.replace(nbest, hypotheses=nbest.hypotheses[: self.proposed[index]])

    def extended(self, additions: Sequence[list[Hypothesis]]) -> "Batch":
        """Return a batch in which each list is followed by its additions."""
        pairs = zip(self.lists, additions, strict=True)
        lists = [structs.replace(n, hypotheses=n.hypotheses + new) for n, new in pairs]
        return Batch(lists, self.history, self.sizes if self.proposed is None else self.proposed)

    def spans(self) -> Iterator[slice]:
        """Yield where each list's hypotheses are."""
        return (slice(start, stop) for start, stop in pairwise(self.starts.tolist()))

    def __getstate__(self) -> dict[str, Any]:
        stored = "utterances", "hypotheses", "starts", "history", "proposed"
        return {name: getattr(self, name) for name in stored}
