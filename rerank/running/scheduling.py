"""Decide which batches may be scored at the same time, and run them on threads or an executor."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from itertools import chain
from typing import TypeVar

from arpa_io.errors import InputError, notify
from arpa_io.support.parallel import ordered_map
from rerank.formats.batches import OnError
from rerank.formats.source import RecordError
from rerank.lists.batch import Batch
from rerank.lists.batching import by_recording, with_recordings
from rerank.lists.nbest import NBest
from rerank.ranking.pipeline import Pipeline
from rerank.ranking.results import Ranking, Scored
from rerank.ranking.stream import Stream
from rerank.scorers.score_checks import ENOUGH_LISTS

Item = TypeVar("Item")
Result = TypeVar("Result")

_SAMPLE = 100  # The most lists of one batch that the scorers look at before a run.


def rank_batches(
    pipeline: Pipeline,
    batches: Iterable[Batch],
    *,
    recordings: Mapping[str, str] | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    on_error: OnError | None = None,
    begins_run: bool = True,
) -> Iterator[list[Ranking]]:
    """Yield each batch's rankings in order. `Reranker.rank_batches` explains the options.

    Without `begins_run`, someone else gives the notices about a run's first lists.
    """
    if recordings is not None:
        batches = (
            Batch.of_columns(with_recordings(b.utterances, recordings), b.hypotheses, b.starts)
            for b in batches
        )
    # Only the first batch is looked at, so that no answer waits for more.
    first, batches = _first_and_all(batches)
    if first.needs_search:
        # Even where the ranking cannot be spread evenly over the cores, the search can.
        if not on_error and (pipeline.needs_earlier_lists or (pipeline.holds_gil and not executor)):
            workers = executor if _takes_whole_recordings(pipeline) else None
            batches = _searched(pipeline, batches, threads, workers)
        ranked = _ranked(pipeline, batches, threads, executor, on_error)
        # There are no hypotheses to look at until the search has found them.
        yield from _with_notices(pipeline, ranked, _found_sample_of) if begins_run else ranked
    else:
        pipeline = pipeline.adapted(_sample_of(first)) if len(first) else pipeline
        if begins_run:
            batches = _with_notices(pipeline, batches, lambda batch: _sample_of(batch).lists)
        yield from _ranked(pipeline, batches, threads, executor, on_error)


def _first_and_all(batches: Iterable[Batch]) -> tuple[Batch, Iterator[Batch]]:
    batches = iter(batches)
    first = next(batches, None)
    return (Batch([]), batches) if first is None else (first, chain([first], batches))


def _searched(
    pipeline: Pipeline, batches: Iterable[Batch], threads: int | None, executor: Executor | None
) -> Iterator[Batch]:
    with pipeline.for_workers() if executor else nullcontext(pipeline) as task:
        inputs = (batch.lists for batch in batches)
        yield from map(Batch, ordered_map(task.search, inputs, threads=threads, executor=executor))


def _takes_whole_recordings(pipeline: Pipeline) -> bool:
    return pipeline.setup.settings.context == "recording"


def _ranked(
    pipeline: Pipeline,
    batches: Iterable[Batch],
    threads: int | None,
    executor: Executor | None,
    on_error: OnError | None,
) -> Iterator[list[Ranking]]:
    if _takes_whole_recordings(pipeline):
        whole = Batch.concatenate(list(batches) or [Batch([])])
        yield _in_recordings(pipeline, whole, threads, executor)
        return
    batches = chain.from_iterable(map(pipeline.runs_of_one_kind, batches))
    if pipeline.needs_earlier_lists or on_error:
        if executor:
            notify("these lists must be ranked one after another, so no worker is used.")
        rank = Stream(pipeline).rank_lists
        for batch in batches:
            yield from isolating(rank, on_error, batch.lists)
    else:
        yield from _in_parallel(pipeline, batches, threads, executor)


def _in_recordings(
    pipeline: Pipeline, whole: Batch, threads: int | None, executor: Executor | None
) -> list[Ranking]:
    """Rank whole recordings at a time, and return the rankings in the order of the lists."""
    by_index: dict[int, Ranking] = {}
    for members in pipeline.by_kind(whole.utterances):
        groups, places = by_recording(whole if len(members) == len(whole) else whole.take(members))
        rankings = list(chain(*_in_parallel(pipeline, groups, threads, executor)))
        by_index.update(zip(members, map(rankings.__getitem__, places), strict=True))
    return [by_index[index] for index in range(len(whole))]


def isolating(
    function: Callable[[Sequence[Item]], Result], on_error: OnError | None, items: Sequence[Item]
) -> Iterator[Result]:
    """Yield the result for all items. Should that fail, go item by item and pass each error on."""
    try:
        yield function(items)
    except InputError as error:
        if on_error is None:
            raise
        if len(items) == 1:
            on_error(RecordError.of(error, getattr(items[0], "id", None)))
            return
        for item in items:
            yield from isolating(function, on_error, [item])


def _in_parallel(
    pipeline: Pipeline, batches: Iterable[Batch], threads: int | None, executor: Executor | None
) -> Iterator[list[Ranking]]:
    """Rank batches that do not depend on each other. Batches go out, and only numbers come back."""
    if pipeline.holds_gil and not executor:
        threads = threads or 1
    under_way: list[Batch] = []

    def sent() -> Iterator[Batch]:
        for batch in batches:
            under_way.append(batch)
            yield batch

    with pipeline.for_workers() if executor else nullcontext(pipeline) as task:
        for scores in ordered_map(task, sent(), threads=threads, executor=executor):
            yield Scored(under_way.pop(0), scores, pipeline.setup).rankings()


def _with_notices(
    pipeline: Pipeline, batches: Iterable[Item], sample_of: Callable[[Item], Sequence[NBest]]
) -> Iterator[Item]:
    """Pass batches on, and let the scorers look at the first lists once there are enough."""
    sample: list[NBest] = []
    batches = iter(batches)
    for batch in batches:
        sample += sample_of(batch)
        yield batch
        if len(sample) >= ENOUGH_LISTS:
            break
    pipeline.give_notices(Batch(sample))
    yield from batches


def _found_sample_of(rankings: list[Ranking]) -> list[NBest]:
    return [ranking.nbest for ranking in rankings[:_SAMPLE]]


def _sample_of(batch: Batch) -> Batch:
    return batch.take(range(min(len(batch), _SAMPLE)))
