"""Data frames, with a row for each hypothesis, or a row for each utterance and lists in its cells.

Their columns go through the reader of tables, so that both have the same headings and rules.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, Literal, TypeAlias

import numpy as np

from arpa_io.errors import InputError, excerpt
from arpa_io.support.arrays import Ints
from rerank.formats import datasets, jsonl, table
from rerank.formats.batches import checked_batches
from rerank.formats.delimited import Cells, Header
from rerank.formats.frame_columns import (
    Column,
    Columns,
    columns_of,
    first_value,
    holds_strings,
    index_of,
    plain,
    texts_of,
    values_of,
)
from rerank.formats.headings import (
    LIST_ROLES,
    PATH_HEADINGS,
    TEXT,
    assign_roles,
    check_choice,
    check_references,
    heading_of,
    reference_roles,
    text_roles,
)
from rerank.formats.json_values import convert
from rerank.formats.rows import missing_id
from rerank.formats.source import Block, Item, Options, Source, stem_of
from rerank.lists.batch import Batch
from rerank.lists.batching import BATCH_HYPOTHESES
from rerank.lists.hypotheses import Hypotheses
from rerank.lists.nbest import Hypothesis, NBest, TimedWord
from rerank.lists.runs import Runs, starts_of
from rerank.lists.texts import Texts

Unnamed: TypeAlias = Literal["refused", "one list", "a list each"]
"""What rows of single hypotheses are, if they have no ids."""

_PLURALS = {"hypotheses": "text", "hyps": "text", "texts": "text", "scores": "score"}
_FRAME = "frame"  # What messages call a table that is in no file.
_NO_ID = "\0"  # Keeps a row's number from being taken for an id that the user gave.
_ROW = "\0"  # The column by which a hypothesis is traced to its row, once the rows are sorted.


def batches_of(frame: Any, unnamed: Unnamed = "refused") -> Iterator[Batch]:
    """Yield a frame's lists, checked as those of a file are. Errors count its rows from 1."""
    columns, index = columns_of(frame), None

    def read(source: Source) -> Iterator[Item]:
        return lists_in(columns, source, unnamed, _NO_ID)

    for batch in checked_batches([(Source(_FRAME, Options()), read)], None):
        for nbest in batch.utterances:
            if nbest.id.startswith(_NO_ID):
                index = index or index_of(frame)
                nbest.id = index[int(nbest.id[1:]) - 1] if index and unnamed != "one list" else ""
        yield batch


def lists_in(
    columns: Columns, source: Source, unnamed: Unnamed = "refused", prefix: str = ""
) -> Iterator[Item]:
    """Read columns in either layout. A row with no id gets `prefix` and its number."""
    if len(sizes := set(map(len, columns.values()))) > 1:
        raise InputError("the columns differ in length", "Give each a cell for every row")
    if not any(sizes):
        return
    rows = range(1, sizes.pop() + 1)
    columns = _flattened(columns)
    nested = {name for name, column in columns.items() if isinstance(first_value(column), list)}
    if _are_records(columns, nested):
        yield from _records(columns, prefix)
        return
    headings = [_PLURALS.get(name.lower(), name) if name in nested else name for name in columns]
    header = _header(headings, source)
    if "text" not in header.names:
        problem = f"none of the columns {', '.join(map(excerpt, columns))} holds the text"
        raise InputError(problem, "Name the column of hypotheses text")
    named = dict(zip(header.names, columns.values(), strict=True))
    nested = {new for new, old in zip(header.names, columns, strict=True) if old in nested}
    if "text" in nested and any(isinstance(h, list | dict) for h in first_value(named["text"])):
        entries = {"hypotheses" if name == "text" else name: c for name, c in named.items()}
        yield from _records(entries, prefix)
        return
    if "score" in named and not holds_strings(named["score"]):
        source.options = replace(source.options, decimal="point")  # As `texts_of` writes them.
    if "id" not in named:
        is_one = "text" not in nested and unnamed == "one list"
        if "text" not in nested and not is_one and (unnamed == "refused" or "rank" in named):
            problem = "no column says which utterance each hypothesis is of"
            raise InputError(problem, "Name that column id, or give each row a list of texts")
        named["id"] = [f"{prefix}{1 if is_one else row}" for row in rows]
    if "text" in nested:
        yield from _in_blocks(_from_lists(named, nested, header, source), rows)
    else:
        yield from _from_rows(named, nested, header, source)


def labelled(
    frame: Any, role: str, heading: str | None = None, *, by_path: bool = False
) -> tuple[list[str] | None, list[Any]]:
    """Return a frame's ids, and its column of references or recordings.

    `heading` names that column. With `by_path`, the names of audio files can serve as ids.
    """
    columns = _flattened(columns_of(frame))
    roles = reference_roles(heading) if role == "reference" else text_roles(LIST_ROLES[role])
    written = dict(zip(assign_roles(list(columns), roles), columns, strict=True))
    if TEXT not in written:
        problem = f"none of the columns {', '.join(map(excerpt, columns))} holds the {role}s"
        raise InputError(problem, "Correct --ref-column" if heading else f"Name that column {role}")
    if role == "reference":
        check_references(list(columns), heading)
    is_path = heading_of(written.get("id", "")) in PATH_HEADINGS
    values = values_of(columns[written[TEXT]])
    if "id" not in written or (is_path and not by_path):
        return index_of(frame), values
    ids = texts_of(columns[written["id"]]).strings()
    return list(map(stem_of if is_path else str.strip, ids)), values


def _header(headings: list[str], source: Source) -> Header:
    chosen = dict(source.options.columns)
    try:
        check_choice(headings, chosen)
    except InputError as error:
        remedy = "Name the hypotheses text, and any references reference"
        raise InputError(error.problem, remedy if source.path is _FRAME else error.remedy) from None
    names = assign_roles(headings, chosen=chosen)
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two columns could be the {excerpt(repeated[0])}", "Rename one")
    return Header(names, headings, "", 0, "text")


def _flattened(columns: Columns) -> Columns:
    """Undo the nesting of Hugging Face's `Audio`, and of its `Sequence` of fields."""
    flat: Columns = {}
    for name, column in columns.items():
        if not isinstance(first := first_value(column), Mapping):
            flat[name] = column
        elif name.lower() == "audio":
            flat[name] = [cell and cell.get("path") for cell in values_of(column)]
        elif name.lower() == "hypotheses":
            cells = values_of(column)
            flat |= {key: [(cell or {}).get(key) for cell in cells] for key in first}
        else:
            flat[name] = column
    return flat


def _are_records(columns: Columns, nested: set[str]) -> bool:
    """Tell whether the rows are HypR's or HyPoradise's, which have readers of their own."""
    if "scores" in columns or not nested.isdisjoint(["text", "hypotheses"]):
        return False
    return "input" in nested or ("hyps" in nested and "utt_id" in columns)


def _records(columns: Columns, prefix: str) -> Iterator[Item]:
    lists = []
    for row, cells in enumerate(zip(*map(values_of, columns.values()), strict=True), 1):
        record = plain(dict(zip(columns, cells, strict=True)))
        try:
            if "hypotheses" in columns:
                nbest = _from_our_record(record)
            else:
                nbest = datasets.from_record(record)
        except InputError as error:
            raise InputError(error.problem, error.remedy, line=row) from None
        nbest.id = nbest.id or f"{prefix}{row}"
        lists.append(nbest)
    return _in_blocks(Batch(lists), range(1, len(lists) + 1))


def _from_our_record(record: dict[str, Any]) -> NBest:
    record["hypotheses"] = [
        {"text": entry[0], "score": entry[1]}
        if isinstance(entry, list) and len(entry) == 2
        else entry
        for entry in record.get("hypotheses", [])
    ]
    for entry in record["hypotheses"]:
        if isinstance(entry, dict) and "timed_words" in entry:
            entry["timed_words"] = _as_triples(entry["timed_words"])
    return jsonl.parse(json.dumps(record, default=str))


def _as_triples(timed_words: Any) -> Any:
    """Arrow has no list of mixed types, so there a timed word has named fields."""
    if not isinstance(timed_words, list):
        return timed_words
    fields = TimedWord.__struct_fields__
    return [[*map(word.get, fields)] if isinstance(word, dict) else word for word in timed_words]


def _from_rows(
    columns: Columns, nested: set[str], header: Header, source: Source
) -> Iterator[Item]:
    """Read rows that each hold one hypothesis. Any row of a list may have its hot words."""
    if lists := [name for name in nested if table.is_score(name) or name in ("id", "rank")]:
        raise InputError(f"{lists[0]} is a list and text is not", "Give each row a list of texts")
    hot_words: dict[str, Any] = {}
    if "hot_words" in columns and isinstance(first_value(columns["hot_words"]), list | dict):
        ids = map(str.strip, texts_of(columns["id"]).strings())
        for id, phrases in zip(ids, values_of(columns.pop("hot_words")), strict=True):
            hot_words[id] = hot_words.get(id) or plain(phrases)
    cells = {name: texts_of(column) for name, column in columns.items() if name not in nested}
    lines = np.arange(1, len(cells["id"]) + 1)
    if listed := {name: values_of(column) for name, column in columns.items() if name in nested}:
        cells[_ROW] = Texts.of(list(map(str, lines.tolist())))
    for item in table.lists_of(source, header, [Cells(lines, cells)]):
        if isinstance(item, Block):
            for nbest in item.batch.utterances:
                nbest.hot_words = hot_words.get(nbest.id)
            for hypothesis in item.batch.hypotheses if listed else ():
                _add_listed(hypothesis, listed)
            yield from _in_blocks(*item)


def _add_listed(hypothesis: Hypothesis, listed: Mapping[str, list[Any]]) -> None:
    """Give a hypothesis its row's cells that hold lists, which the reader of tables cannot take."""
    extra = hypothesis.extra or {}
    row = int(extra.pop(_ROW))
    extra |= plain({name: cells[row - 1] for name, cells in listed.items()})
    if "timed_words" in listed:
        try:
            words = convert(_as_triples(extra.pop("timed_words", [])), list[TimedWord])
        except InputError:
            remedy = "Give each word as its text, start and end"
            raise InputError("the timed_words are not words with times", remedy, line=row) from None
        hypothesis.timed_words = words or None
    hypothesis.extra = extra or None


def _from_lists(columns: Columns, nested: set[str], header: Header, source: Source) -> Batch:
    """Read rows that each hold a whole list, by writing them out as a row for each hypothesis."""
    runs = Runs(starts_of(_sizes(texts := values_of(columns["text"]), "text")))
    owners = Texts.of(list(map(str, range(1, len(texts) + 1)))).take(runs.owners)
    cells, of_lists = {"id": owners, "text": _joined(texts)}, {}
    for name in (name for name in columns if name not in ("id", "text")):
        values = values_of(columns[name])
        if name in nested and (name == "rank" or table.is_score(name)):
            if len(wrong := np.flatnonzero(_sizes(values, name) != runs.sizes)):
                problem = f"the lists of text and of {name} differ in length"
                raise InputError(problem, "Give one for each hypothesis", line=wrong.item(0) + 1)
            cells[name] = _joined(values)
        else:
            of_lists[name] = values
    blocks = [Cells(runs.owners + 1, cells)] if len(runs.owners) else []
    if "score" in of_lists:
        raise InputError("text is a list and score is not", "Give a score for each hypothesis")
    # The reader's notices should name only the columns that it is given.
    names = [name if name in cells else "" for name in header.names]
    items = table.lists_of(source, header._replace(names=names), blocks)
    parts = [item.batch.hypotheses for item in items if isinstance(item, Block)]
    ids = [id.strip() for id in texts_of(columns["id"]).strings()]
    if "" in ids:
        raise missing_id(ids.index("") + 1)
    utterances = [
        _utterance(id, {name: values[row] for name, values in of_lists.items()})
        for row, id in enumerate(ids)
    ]
    hypotheses = Hypotheses.concatenate(parts or [Hypotheses.of([])])
    return Batch.of_columns(utterances, hypotheses, runs.starts)


def _sizes(cells: list[Any], name: str) -> Ints:
    for row, cell in enumerate(cells, 1):
        if not isinstance(cell, list | None):
            raise InputError(f"{name} is not a list here", "Give every row a list", line=row)
    return np.array([len(cell or ()) for cell in cells], np.int64)


def _joined(cells: list[Any]) -> Texts:
    column: Column = list(chain.from_iterable(filter(None, cells)))
    return texts_of(column)


def _utterance(id: str, fields: dict[str, Any]) -> NBest:
    *strings, hot_words = (fields.pop(name, None) for name in jsonl.DETAILS)
    reference, recording, audio = (None if value is None else str(value) for value in strings)
    if not isinstance(hot_words, list | dict | None):
        raise InputError(f"the hot words of {excerpt(id)} are not a list", "Give a list of phrases")
    hot_words = plain(hot_words)  # Arrow gives each row the phrases of all rows, some as None.
    return NBest(id, [], reference, recording or None, audio or None, fields or None, hot_words)


def _in_blocks(batch: Batch, lines: Sequence[int]) -> Iterator[Item]:
    """Cut a frame's lists into batches that fit the processor's cache, and suit threads."""
    filled = (batch.starts[:-1] + np.arange(len(batch))) // BATCH_HYPOTHESES
    for part in np.split(np.arange(len(batch)), np.flatnonzero(np.diff(filled)) + 1):
        if len(part):
            yield Block(batch.take(part.tolist()), lines[part[0] : part[-1] + 1])
