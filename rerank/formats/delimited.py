"""Tables with a header, as scripts and spreadsheets write them, read a column at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from arpa_io.errors import InputError, excerpt, notify, place
from arpa_io.support.arrays import Ints
from arpa_io.support.limits import MAX_LINE_BYTES, MAX_TITLE_LINES
from rerank.formats.columns import split_columns
from rerank.formats.headings import Roles, assign_roles, heading_of
from rerank.formats.rows import missing_id
from rerank.formats.source import Source
from rerank.lists.texts import Texts

_Columns = tuple[Ints, list[Texts]]  # Each row's line, and the cells by column.

_MAX_HEADER_END = 20_000
_TOTAL = re.compile(
    r"(?i)\s*(?:(?:grand |sub)?totals?|sum|average|mean|[合总小]计|平均)\s*[:：]?\s*"
)
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


class Header(NamedTuple):
    names: list[str]  # A column that fills a role is named after it.
    written: list[str]
    delimiter: str
    skipped_lines: int
    main_role: str  # The one that every table of this kind has beside its ids.

    def heading(self, role: str) -> str | None:
        """Return the heading of the column that fills a role."""
        return heading_of(self.written[self.names.index(role)]) if role in self.names else None


class Cells(NamedTuple):
    """Some rows of a table: the line of each, and their cells by column."""

    lines: Ints
    columns: dict[str, Texts]


def find_header(
    source: Source, roles: Roles, main_role: str, chosen: Mapping[str, str] | None = None
) -> Header | None:
    """Find the line, below any title, that names a column of ids and one for `main_role`."""
    top = source.head[:_MAX_HEADER_END].split("\n", MAX_TITLE_LINES)[:-1]
    for number, line in enumerate(top):
        for delimiter in filter(line.__contains__, "\t,;|"):
            written = [cell.strip(' "\ufeff') for cell in line.split(delimiter)]
            names = assign_roles(written, roles, chosen)
            if "id" in names and main_role in names:
                return Header(names, written, delimiter, number, main_role)
    return None


def read_rows(source: Source, header: Header, *roles: str) -> Iterator[tuple[str, ...]]:
    """Yield each row's id and its cells for `roles`, which are empty where there is no column."""
    for lines, columns in read_cells(source, header):
        blank = [""] * len(lines)
        cells = [columns[role].strings() if role in columns else blank for role in ("id", *roles)]
        for source.line, row in zip(lines.tolist(), zip(*cells, strict=True), strict=True):
            if not row[0].strip():
                raise missing_id(source.line)
            yield tuple(map(str.strip, row))


def read_cells(source: Source, header: Header) -> Iterator[Cells]:
    """Yield the rows below the header, a block at a time. Columns with no name are left out."""
    blocks = source.blocks()
    line, block = next(blocks)
    line += header.skipped_lines
    for name in filter(None, header.names):
        if header.names.count(name) > 1:
            raise InputError(f"two columns are named {excerpt(name)}", "Rename one", line=line)
    body = block.split("\n", header.skipped_lines + 1)[-1]
    blocks = chain([(line + 1, body)], blocks)
    for first, block in blocks if header.delimiter == "\t" else _with_closed_quotes(blocks):
        lines, columns = _split_even(block, first, header) or _split_any(block, first, header)
        if len(lines):
            lines, columns = _without_totals(source, header, lines, columns)
        if len(lines):
            named = zip(header.names, columns, strict=True)
            yield Cells(lines, {name: column for name, column in named if name})


def _without_totals(source: Source, header: Header, lines: Ints, columns: list[Texts]) -> _Columns:
    """Leave out rows that a spreadsheet added, which have no text and a label such as Total."""
    main, ids = (columns[header.names.index(role)] for role in (header.main_role, "id"))
    is_kept = (main.stops > main.starts) & (ids.stops > ids.starts)
    if is_kept.all():
        return lines, columns
    bare = np.flatnonzero(~is_kept)
    labels = zip(ids.take(bare).strings(), columns[0].take(bare).strings(), strict=True)
    is_kept[bare] = [not _TOTAL.fullmatch(id or first) for id, first in labels]
    for line in lines[~is_kept][:1].tolist():
        notify(f"{place(source.path, line)}a row of totals is not an utterance, and is left out.")
    kept = np.flatnonzero(is_kept)
    return lines[kept], [column.take(kept) for column in columns]


def _with_closed_quotes(blocks: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Join the blocks between which a quoted cell runs on."""
    held: list[str] = []
    start = quotes = 0
    for first, block in blocks:
        start = start if held else first
        held.append(block)
        quotes += block.count('"') if '"' in block else 0
        if quotes % 2 == 0:
            yield start, "".join(held)
            held = []
    if held:
        yield start, "".join(held)


def _split_even(block: str, first: int, header: Header) -> _Columns | None:
    """Split a whole block at once, if each of its lines is a full row."""
    delimiter, width = header.delimiter, len(header.names)
    if '"' not in block:
        columns = split_columns(block, delimiter, width)
    elif delimiter == "\t":
        columns = split_columns(block, delimiter, width)
        columns = columns and list(map(_without_quotes, columns))
    else:
        columns = _split_quoted(block, delimiter, width)
    if not columns:
        return None
    ids = columns[header.names.index("id")]
    if (ids.starts == ids.stops).any():  # Perhaps an empty row.
        return None
    return np.arange(first, first + len(ids)), columns


def _without_quotes(column: Texts) -> Texts:
    opens_with_quote = np.frombuffer(column.buffer, np.uint8)[column.starts] == ord('"')
    return Texts.of(list(map(_unquoted, column.strings()))) if opens_with_quote.any() else column


def _split_quoted(block: str, delimiter: str, width: int) -> list[Texts] | None:
    lines = block.split("\n")[:-1]
    cells: list[str] = []
    try:
        for row in _csv_reader(lines, delimiter):
            if len(row) != width:
                return None
            cells += row
    except csv.Error:
        return None
    if len(cells) != width * len(lines):  # Some cell runs over several lines.
        return None
    texts = Texts.of(cells)
    return [texts.take(np.arange(index, len(cells), width)) for index in range(width)]


def _split_any(block: str, first: int, header: Header) -> _Columns:
    # Scripts do not quote in a TSV, so a cell may open with a quotation mark. Spreadsheets do.
    if header.delimiter == "\t":
        try:
            return _as_columns(_plain_rows(block, first), header)
        except InputError as error:
            with suppress(InputError):
                return _as_columns(_quoted_rows(block, first, "\t"), header)
            raise error
    return _as_columns(_quoted_rows(block, first, header.delimiter), header)


def _as_columns(numbered_rows: Iterable[tuple[int, list[str]]], header: Header) -> _Columns:
    width = len(header.names)
    last_named = max(index for index, name in enumerate(header.names) if name)
    lines, rows = [], []
    for line, row in numbered_rows:
        if not "".join(row).strip():
            continue
        if len(row) != width:
            # Editors strip the separator before an empty last cell, and spreadsheets add some.
            if len(row) < last_named or any(row[width:]):
                problem = f"the row has {len(row)} cells and the header has {width}"
                remedy = "Give each row every cell, and quote a cell that holds the separator"
                raise InputError(problem, remedy, line=line)
            row = (row + [""] * width)[:width]
        lines.append(line)
        rows.append(row)
    return np.array(lines, np.int64), list(map(Texts.of, zip(*rows, strict=True)))


def _plain_rows(block: str, first: int) -> Iterator[tuple[int, list[str]]]:
    for line, text in enumerate(block.split("\n"), first):
        yield line, list(map(_unquoted, text.split("\t"))) if '"' in text else text.split("\t")


def _quoted_rows(block: str, first: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = _csv_reader(io.StringIO(block), delimiter)
    line = first
    try:
        for row in reader:
            yield line, row
            line = first + reader.line_num
    except csv.Error as error:
        remedy = "Close the quotation, and double each quotation mark inside it"
        raise InputError(f"the row's quoting is broken ({error})", remedy, line=line) from None


def _csv_reader(lines: Iterable[str], delimiter: str) -> Any:
    csv.field_size_limit(MAX_LINE_BYTES)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell[:1] == '"' and _QUOTED.fullmatch(cell) else cell
