"""Gather rows, one for each hypothesis, into batches of lists."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, repeat
from operator import eq
from typing import NamedTuple, TypeVar

import numpy as np

from arpa_io.errors import InputError, excerpt
from arpa_io.support.arrays import Ints
from arpa_io.support.limits import MAX_HYPOTHESES_PER_LIST
from rerank.formats.numbers import seconds_of
from rerank.formats.source import PAUSE, Block, Item
from rerank.lists.batch import Batch
from rerank.lists.hypotheses import Hypotheses
from rerank.lists.nbest import Hypothesis, NBest
from rerank.lists.texts import Texts

T = TypeVar("T")

TIMES = ("start", "end")  # The fields of a list that go in its `extra`.

_COUNTING = [str(rank) for rank in range(1002)]
_PADDED_COUNTING = Texts.of(_COUNTING).padded()


class Rows(NamedTuple):
    """Some rows, by column.

    `cells` has their "id", any "rank", and any fields of the whole list, such as its "reference".
    """

    lines: Ints
    hypotheses: Hypotheses
    cells: Mapping[str, Texts]

    @classmethod
    def of(
        cls, lines: Sequence[int], hypotheses: list[Hypothesis], cells: Mapping[str, Texts]
    ) -> "Rows":
        """Make rows of hypotheses that are objects already."""
        return cls(np.fromiter(lines, np.int64, len(lines)), Hypotheses.of(hypotheses), cells)

    def take(self, which: Ints | slice) -> "Rows":
        cells = {name: column.take(which) for name, column in self.cells.items()}
        return Rows(self.lines[which], self.hypotheses.take(which), cells)

    @classmethod
    def concatenate(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(
            np.concatenate([part.lines for part in parts]),
            Hypotheses.concatenate([part.hypotheses for part in parts]),
            {name: Texts.concatenate([p.cells[name] for p in parts]) for name in parts[0].cells},
        )


def gather(blocks: Iterable[Rows]) -> Iterator[Item]:
    """Make a list of each run of rows with one id, in order of rank where there are ranks."""
    held: list[Rows] = []  # The rows of the latest list, which may go on in the next block.
    held_id = ""
    for rows in filter(lambda rows: len(rows.lines), blocks):
        ids, starts = runs_of_ids(rows.cells["id"])
        if held and ids[0] == held_id:
            held.append(rows.take(slice(starts[1])))
            ids, starts = ids[1:], starts[1:]
        if ids:
            whole = _lists(
                rows.take(slice(starts[0], starts[-2])), ids[:-1], starts[:-1] - starts[0]
            )
            yield _joined(_one_list(held, held_id), whole) if held else whole
            held, held_id = [rows.take(slice(starts[-2], None))], ids[-1]
        elif sum(len(part.lines) for part in held) > MAX_HYPOTHESES_PER_LIST:
            yield _one_list(held, held_id)  # To be refused now, before more is read.
        yield PAUSE
    if held:
        yield _one_list(held, held_id)


def runs_of_ids(column: Texts) -> tuple[list[str], Ints]:
    """Return the id of each run of equal ids, and where the runs start and the last one ends."""
    padded = column.padded()
    starts = np.flatnonzero(np.append(True, padded[1:] != padded[:-1]))
    # Ids that differ only in the white space around them are the same.
    ids = [id.decode().strip() for id in padded[starts].tolist()]
    if any(map(eq, ids, ids[1:])):
        kept = [0, *(i for i in range(1, len(ids)) if ids[i] != ids[i - 1])]
        ids, starts = [ids[i] for i in kept], starts[kept]
    return ids, np.append(starts, len(column))


def by_row(columns: Mapping[str, Sequence[T]]) -> Iterator[dict[str, T] | None]:
    """Turn named columns into a dictionary for each row, or with no columns, into None."""
    if not columns:
        return repeat(None)
    rows: list[dict[str, T]] = [{} for _ in next(iter(columns.values()))]
    for name, column in columns.items():
        for row, value in zip(rows, column, strict=True):
            row[name] = value
    return iter(rows)


def by_rank(nbest: NBest, ranks: list[str]) -> NBest:
    """Put a list's hypotheses in the order of their ranks."""
    nbest.hypotheses = [nbest.hypotheses[place] for place in _rank_order(nbest.id, ranks)]
    return nbest


def missing_id(line: int | None) -> InputError:
    return InputError("the row has no id", "Give each row its id", line=line)


def _one_list(parts: Sequence[Rows], id: str) -> Block:
    rows = Rows.concatenate(parts)
    return _lists(rows, [id], np.array([0, len(rows.lines)]))


def _joined(first: Block, second: Block) -> Block:
    return Block(Batch.concatenate([first.batch, second.batch]), [*first.lines, *second.lines])


def _lists(rows: Rows, ids: list[str], starts: Ints) -> Block:
    lines: list[int] = rows.lines[starts[:-1]].tolist()
    if not all(ids):
        raise missing_id(lines[ids.index("")])
    batch = Batch.of_columns(list(map(NBest, ids, repeat([]))), rows.hypotheses, starts)
    for name in (name for name in rows.cells if name not in ("id", "rank")):
        for utterance, value in zip(
            batch.utterances, _firsts(rows.cells[name], starts), strict=True
        ):
            if name not in TIMES:
                setattr(utterance, name, value if name == "reference" else value.strip() or None)
            elif value:
                time = value if (seconds := seconds_of(value)) is None else seconds
                utterance.extra = (utterance.extra or {}) | {name: time}
    if "rank" in rows.cells and not _counts_up(rows.cells["rank"], batch.places):
        ranks = rows.cells["rank"].strings()
        order = [
            start + place
            for id, line, (start, stop) in zip(ids, lines, pairwise(starts.tolist()), strict=True)
            for place in _rank_order(id, ranks[start:stop], line)
        ]
        batch.hypotheses = rows.hypotheses.take(np.array(order, np.int64))
    return Block(batch, lines)


def _firsts(column: Texts, starts: Ints) -> list[str]:
    """Return each list's first cell that is not empty, or else an empty one."""
    filled = np.append(np.flatnonzero(column.stops > column.starts), len(column))
    return column.take(
        np.minimum(filled[filled.searchsorted(starts[:-1])], starts[1:] - 1)
    ).strings()


def _counts_up(ranks: Texts, places: Ints) -> bool:
    """Tell at once whether all the lists are in order, as they nearly always are."""
    written = ranks.padded()
    if written.itemsize > _PADDED_COUNTING.itemsize or places.max(initial=0) + 1 >= len(_COUNTING):
        return False
    counting = _PADDED_COUNTING.astype(written.dtype)
    return any(counting[places + first].tobytes() == written.tobytes() for first in (1, 0))


def _rank_order(id: str, ranks: list[str], line: int | None = None) -> Sequence[int]:
    if ranks == _COUNTING[1 : len(ranks) + 1] or ranks == _COUNTING[: len(ranks)]:
        return range(len(ranks))
    places: dict[int, int] = {}
    for place, cell in enumerate(ranks):
        whole = cell.strip().removesuffix(".0").removesuffix(",0")
        if not (whole.isdecimal() and len(whole) < 20):
            problem = f"{excerpt(id)} has the rank {excerpt(cell)}"
            raise InputError(problem, "Number the hypotheses of each list 1, 2, 3", line=line)
        if places.setdefault(int(whole), place) != place:
            problem = f"{excerpt(id)} has rank {whole} twice"
            raise InputError(problem, "Give each list an id of its own", line=line)
    return [places[rank] for rank in sorted(places)]
