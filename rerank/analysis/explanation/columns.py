"""Line texts up word by word, each against the first."""

import re
from collections.abc import Sequence
from typing import TypeAlias, TypeVar

from rapidfuzz.distance import Levenshtein

from arpa_io.text.normalizing import HAN

T = TypeVar("T")

Cell: TypeAlias = tuple[str, bool]
"""A word with the space after it, or "" for a gap, and whether it differs from the first text's."""


def line_up(rows: Sequence[Sequence[T]], keys: Sequence[Sequence[str]]) -> list[list[T | None]]:
    """Pad rows with None, so that items that match the first row's by their keys share a column."""
    # Each of the first row's items ends a block of `room` columns, and what another row inserts
    # before it starts that block. The columns that no row uses are dropped at the end.
    room = max(map(len, keys)) + 1
    placed = []
    for row, own in zip(rows, keys, strict=True):
        columns: list[int] = []
        for tag, start, stop, own_start, own_stop in Levenshtein.opcodes(keys[0], own).as_list():
            if tag == "insert":
                columns += range(start * room, start * room + own_stop - own_start)
            elif tag != "delete":
                columns += range(start * room + room - 1, stop * room, room)
        placed.append(dict(zip(columns, row, strict=True)))
    used = sorted(set[int]().union(*placed))
    return [list(map(items.get, used)) for items in placed]


def differences(texts: Sequence[str]) -> list[list[Cell]]:
    """Line up words and Chinese characters. The first text is marked where any other differs."""
    rows = [re.findall(rf"(?:[{HAN}]|[^\s{HAN}]+) ?", " ".join(text.split())) for text in texts]
    lined = line_up(rows, [list(map(str.strip, row)) for row in rows])
    keys = [[word.strip() if word else "" for word in row] for row in lined]
    marks = [[len(set(column)) > 1 for column in zip(*keys, strict=True)]]
    marks += [list(map(str.__ne__, keys[0], row)) for row in keys[1:]]
    return [
        [(word or "", mark) for word, mark in zip(row, its, strict=True)]
        for row, its in zip(lined, marks, strict=True)
    ]
