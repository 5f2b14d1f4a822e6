"""Pick from many files at once: a worker reads one, ranks it, and returns the lines to write."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from functools import partial
from itertools import count, islice
from operator import eq
from pathlib import Path
from typing import NamedTuple

from arpa_io.errors import InputError, holding_notices, notify
from arpa_io.support.files import FilePath
from arpa_io.support.parallel import ordered_map
from rerank.formats import Inputs
from rerank.lists.batch import Batch
from rerank.lists.batching import by_size
from rerank.ranking.pipeline import Pipeline
from rerank.ranking.writers import format_rankings
from rerank.running.scheduling import rank_batches


class _File(NamedTuple):
    inputs: Inputs
    size: int  # By this, a worker tells whether the path means the same file there.
    is_first: bool


class _Picked(NamedTuple):
    lines: str
    ids: list[str]
    may_be_numbered: bool  # A list with no id gets its place among all the files' lists.
    notices: list[str]


def pick_by_file(
    pipeline: Pipeline, inputs: Inputs, write: Callable[[str], None], *, to: str, executor: Executor
) -> Iterable[Batch]:
    """Write the picks of the files that workers can finish alone, and return the other lists.

    Those start at the first file that has an error, is out of a worker's reach, or has ids that
    are missing or taken. The caller reads them itself, so results and errors are the local ones.
    """
    paths = inputs.paths
    if pipeline.needs_earlier_lists or len(paths) < 2 or not all(map(_is_on_disk, paths)):
        return inputs.batches()
    files = [_File(part, _size(part), not index) for index, part in enumerate(inputs.parts())]
    seen: set[str] = set()
    with pipeline.for_workers() as light:
        for picked in ordered_map(partial(_pick, light, to), files, executor=executor):
            if not picked or (seen and picked.may_be_numbered) or not seen.isdisjoint(picked.ids):
                return by_size(islice(inputs.lists(), len(seen), None))
            seen.update(picked.ids)
            for notice in picked.notices:
                notify(notice)
            write(picked.lines)
    return ()


def _pick(pipeline: Pipeline, to: str, file: _File) -> _Picked | None:
    lines, ids = [], []
    try:
        if _size(file.inputs) != file.size:
            return None
        with holding_notices() as notices:
            batches = file.inputs.batches()
            for rankings in rank_batches(pipeline, batches, threads=1, begins_run=file.is_first):
                lines.append(format_rankings(rankings, to))
                ids += [ranking.id for ranking in rankings]
    except (InputError, OSError):
        return None
    return _Picked("".join(lines), ids, any(map(eq, ids, map(str, count(1)))), notices)


def _is_on_disk(path: FilePath) -> bool:
    return path != "-" and (Path(path).is_file() or Path(path).is_dir())


def _size(part: Inputs) -> int:
    return Path(part.paths[0]).stat().st_size
