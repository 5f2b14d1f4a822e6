"""What every scorer declares, and what it is given to work on."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

from arpa_io.support.arrays import Floats, Ints
from rerank.lists.batch import Batch
from rerank.search.guide import Guide

Columns: TypeAlias = dict[str, Floats]
Weights: TypeAlias = Mapping[str, float]

UNREAD = "unread"
"""The column that marks the hypotheses left off a shortlist. Tuning learns nothing from those."""


class Stage(Enum):
    """When a scorer runs. The middle stages see the totals of those before them."""

    LIST = auto()  # It scores each list alone.
    SHORTLIST = auto()  # It is costly, so it scores only the hypotheses that are still in doubt.
    EXPAND = auto()  # It adds hypotheses to the lists, which are then scored again.
    CONTEXT = auto()  # It sees a recording's lists together.
    LAST = auto()  # It sees all the other columns.


class Prior(NamedTuple):
    """How tuning treats a column.

    A main column's weight is nearly free to move, while the others must earn theirs. The search
    begins at `start`, in standard deviations. A column that starts above 0 is the weights' unit.
    """

    is_main: bool = False
    start: float = 0.0


MAIN, SECONDARY = Prior(is_main=True), Prior()


class Column(NamedTuple):
    """A column that a scorer can give.

    With no default `weight`, it is computed only once it is given one. With no `prior`, it is not
    tuned. One that is `implied` counts whenever the scorer gives it, even if no weight names it.
    """

    name: str
    weight: float | None = None
    prior: Prior | None = SECONDARY
    implied: bool = False


class Job(Batch):
    """A batch while one reranker scores it. What the scorers work out is dropped afterwards."""

    first_totals: Floats
    """For the later stages: the totals so far, scaled so that their softmax is the posterior."""

    columns: Columns
    """For the later stages: what the scorers have given so far."""

    def __init__(
        self,
        batch: Batch,
        hot_words: Any,
        memory: dict[str, dict[object, Any]] | None,
        notes: dict[object, Any],
    ) -> None:
        self.__dict__.update(batch.__dict__)
        self.lines = batch.hypotheses.lines()  # The texts as UTF-8, one a line.
        self.hot_words = hot_words  # The phrases for this request, if any.
        self.memory = memory  # In a live stream, what scorers have kept about each recording.
        self.notes = notes  # What scorers keep from before an expansion until after it.
        self.matched: dict[str, Any] = {}  # The texts as each n-gram model reads them.


class Scorer(ABC):
    """Evidence that needs whole lists or their metadata. For texts alone, a function will do.

    Only `__call__` is required. The rest tells the pipeline and the tuner about a built-in scorer.
    """

    stage = Stage.LIST
    columns: Sequence[Column] = ()
    needs_earlier_lists = False  # Whether its scores depend on the lists that came before.
    holds_gil = False  # Whether it spends its time in Python, where threads would only slow it.

    @abstractmethod
    def __call__(self, batch: Job) -> Columns:
        """Return one value for each hypothesis in each column, as natural logs where they fit."""

    def is_needed(self, weights: Weights) -> bool:
        """Tell whether the scorer has to run under these weights."""
        return any(column.implied or column.name in weights for column in self.columns)

    def default_weights(self, given: Weights) -> dict[str, float]:
        """Return the columns' default weights, which may depend on those that the user gave."""
        return {c.name: c.weight for c in self.columns if c.weight is not None and not c.implied}

    def priors(self, batch: Batch) -> dict[str, Prior | None]:
        """Return how to tune each column on these lists. None leaves a column out."""
        return {column.name: column.prior for column in self.columns}

    def tuning_basis(self, columns: Columns) -> dict[str, Weights]:
        """Return, for each column whose weight should carry others along, the weights it brings."""
        return {}

    def tuning_limits(self) -> list[Weights]:
        """Return sums of weights, as a factor for each, that tuning must keep at or below 0."""
        return []

    def adapted(self, sample: Batch) -> dict[str, Any]:
        """Return the settings to change for a whole run, given a sample of many of its lists."""
        return {}

    def steer(self, guide: Guide, weights: Weights, hot_words: Any) -> None:
        """Tell a search about whatever part of this evidence it can count word by word."""
        return

    def notices(self, sample: Job) -> Iterable[str]:
        """Look at a run's first lists, and say what the user should know about them."""
        return ()

    def can_expand(self, batch: Job) -> bool:
        """At the EXPAND stage, tell whether this batch is worth the totals that `expand` needs."""
        return True

    def expand(self, batch: Job) -> Batch | None:
        """At the EXPAND stage, return the batch `extended` by new hypotheses, or None for none."""
        return None

    def sources(self, expanded: Job) -> Ints | None:
        """Return the earlier hypothesis whose columns each one keeps, or None to score all anew."""
        return None


@cache
def kernels(module: str) -> Any:
    """Load kernels on first use. An import in each call would slow the ranking of one list."""
    return import_module(f"rerank.kernels.{module}")
