"""Run the scorers that the weights call for, stage by stage, on one batch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import structs

from arpa_io.errors import notify
from rerank.lists.batch import Batch
from rerank.lists.nbest import NBest
from rerank.ranking.weighing import Scores, weigh
from rerank.scorers.base import Columns, Job, Scorer, Stage
from rerank.scorers.defaults import for_acoustic_scores, is_acoustic_only
from rerank.scorers.hot_words import HotWords
from rerank.scorers.model_files import in_files
from rerank.scorers.registry import Setup, scorers_of
from rerank.search.guide import Guide
from rerank.search.registry import searched


class _Plan(NamedTuple):
    """The scorers that have to run. An expander also gives columns, so it is in `first` too."""

    first: list[Scorer]
    on_shortlist: list[Scorer]
    expanders: list[Scorer]
    in_context: list[Scorer]
    last: list[Scorer]
    implied_weights: dict[str, float]


class Pipeline:
    """Lists are scored alone, expanded, and then scored in their recording's context."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    # Scorers are made on first use. After unpickling, that is where an error reaches the caller.
    @cached_property
    def scorers(self) -> list[Scorer]:
        """Every scorer, whether or not the weights call for it."""
        return scorers_of(self.setup)

    @cached_property
    def _plan(self) -> _Plan:
        needed = [s for s in self.scorers if s.is_needed(self.setup.settings.weights)]
        return _Plan(
            [scorer for scorer in needed if scorer.stage in (Stage.LIST, Stage.EXPAND)],
            [scorer for scorer in needed if scorer.stage is Stage.SHORTLIST],
            [scorer for scorer in needed if scorer.stage is Stage.EXPAND],
            [scorer for scorer in needed if scorer.stage is Stage.CONTEXT],
            [scorer for scorer in needed if scorer.stage is Stage.LAST],
            {c.name: c.weight or 0.0 for s in needed for c in s.columns if c.implied},
        )

    @property
    def needs_earlier_lists(self) -> bool:
        """Whether a list's ranking depends on the lists before it."""
        return any(scorer.needs_earlier_lists for scorer in self.scorers)

    @property
    def holds_gil(self) -> bool:
        """Whether most of the work is in Python, where threads would only wait for each other."""
        return self.setup.settings.mbr or any(scorer.holds_gil for scorer in self._plan.first)

    def __call__(
        self,
        batch: Batch,
        hot_words: HotWords | None = None,
        memory: dict[str, dict[object, Any]] | None = None,
    ) -> Scores:
        """Score a batch of one kind of list, as `by_kind` and `runs_of_one_kind` give them.

        `hot_words` replace the usual ones, and `memory` is a live stream's.
        """
        lists = batch.utterances
        if lists and lists[0].extra and (suited := self.suited_to(lists[0])) is not self:
            return suited(batch, hot_words, memory)
        plan, settings = self._plan, self.setup.settings
        expanded = None
        if batch.needs_search:
            batch = expanded = Batch(self.search(batch.lists, hot_words), batch.history)
        job = Job(batch, self.setup.hot_words if hot_words is None else hot_words, memory, {})
        columns = self._score_alone(job)
        for expander in plan.expanders:
            if not expander.can_expand(job):
                continue
            self._weigh_so_far(job, columns)
            if (longer := expander.expand(job)) is not None:
                expanded, job = longer, Job(longer, job.hot_words, memory, job.notes)
                if (sources := expander.sources(job)) is None:
                    columns = self._score_alone(job)
                else:
                    columns = {name: kept[sources] for name, kept in columns.items()}
                    columns |= expander(job)
        if plan.in_context:
            self._weigh_so_far(job, columns)
            columns |= _run(plan.in_context, job)
        job.columns = columns
        for scorer in plan.last:
            columns |= scorer(job)
        weights = self._weights(columns)
        return weigh(job, columns, weights, settings.posterior_scale, settings.mbr, expanded)

    def search(self, inputs: Sequence[NBest], hot_words: HotWords | None = None) -> list[NBest]:
        """Turn each lattice or CTC matrix among the inputs into a list of its best sentences."""
        lists: list[NBest] = []
        for _, alike in groupby(inputs, lambda nbest: (type(nbest), nbest.hot_words)):
            group = list(alike)
            lists += searched(group, self.guide(group[0], hot_words))
        return lists

    def guide(self, utterance: NBest, hot_words: HotWords | None = None) -> Guide:
        """Return what steers the search of an utterance, its own hot words included."""
        suited = self.suited_to(utterance)
        guide = suited._usual_guide if hot_words is None else suited._guide(hot_words)
        if not utterance.hot_words:
            return guide
        own = suited._guide(HotWords(utterance.hot_words))
        own.phrase_bonuses = guide.phrase_bonuses | own.phrase_bonuses
        return own

    def suited_to(self, utterance: NBest) -> "Pipeline":
        """Return the pipeline for a list. CTC output has default weights of its own."""
        return (self._for_acoustic_scores or self) if is_acoustic_only(utterance) else self

    def by_kind(self, lists: Sequence[NBest]) -> list[list[int]]:
        """Group the indices of lists by the pipeline that suits them. A batch shares weights."""
        if not any(map(is_acoustic_only, lists)):
            return [list(range(len(lists)))]
        groups: dict[Pipeline, list[int]] = {}
        for index, nbest in enumerate(lists):
            groups.setdefault(self.suited_to(nbest), []).append(index)
        return list(groups.values())

    def runs_of_one_kind(self, batch: Batch) -> list[Batch]:
        """Cut a batch wherever the next list is suited to another pipeline."""
        kinds = self.by_kind(batch.utterances)
        if len(kinds) == 1:
            return [batch]
        runs = groupby(range(len(batch)), set(kinds[0]).__contains__)
        return [batch.take(list(run)) for _, run in runs]

    @cached_property
    def _for_acoustic_scores(self) -> "Pipeline | None":
        usual = self.setup.settings
        weights = for_acoustic_scores(usual.weights, self.setup.models, usual.unchosen)
        settings = structs.replace(usual, weights=weights, decoder_scores="trusted")
        return None if settings == usual else Pipeline(self.setup._replace(settings=settings))

    @cached_property
    def _usual_guide(self) -> Guide:
        return self._guide(self.setup.hot_words)

    def _guide(self, hot_words: HotWords | None) -> Guide:
        guide = Guide()
        for scorer in self.scorers:
            scorer.steer(guide, self.setup.settings.weights, hot_words)
        return guide

    def adapted(self, sample: Batch) -> "Pipeline":
        """Return the pipeline for a whole run, given a sample of its lists."""
        own = [i for i, nbest in enumerate(sample.utterances) if self.suited_to(nbest) is self]
        sample = sample if len(own) == len(sample) else sample.take(own)
        changes = {k: v for scorer in self._plan.first for k, v in scorer.adapted(sample).items()}
        if not changes:
            return self
        return Pipeline(
            self.setup._replace(settings=structs.replace(self.setup.settings, **changes))
        )

    def give_notices(self, sample: Batch) -> None:
        """Tell the user what the scorers find wrong with a run's first lists."""
        job = Job(sample, None, None, {})
        for scorer in self._plan.first:
            for notice in scorer.notices(job):
                notify(notice)

    @contextmanager
    def for_workers(self) -> Iterator["Pipeline"]:
        """Give a copy that pickles small: a model from memory is in a temporary file meanwhile."""
        with in_files(self.setup.models) as models:
            yield Pipeline(self.setup._replace(models=models))

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (self.setup,)

    def _score_alone(self, job: Job) -> Columns:
        columns = _run(self._plan.first, job)
        if self._plan.on_shortlist:
            job.columns = columns
            self._weigh_so_far(job, columns | _run(self._plan.last, job))
            columns |= _run(self._plan.on_shortlist, job)
        return columns

    def _weights(self, columns: Columns) -> dict[str, float]:
        weights = self.setup.settings.weights
        for name, weight in self._plan.implied_weights.items():
            if name in columns:
                weights = {name: weight} | weights
        return weights

    def _weigh_so_far(self, job: Job, columns: Columns) -> None:
        weights = {name: w for name, w in self._weights(columns).items() if name in columns}
        job.columns = columns
        job.first_totals = self.setup.settings.posterior_scale * weigh(job, columns, weights).totals


def _run(scorers: list[Scorer], job: Job) -> Columns:
    columns: Columns = {}
    for scorer in scorers:
        columns |= scorer(job)
    return columns
