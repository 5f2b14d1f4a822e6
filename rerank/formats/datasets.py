"""The JSON layouts of three research data sets: mlm-scoring, HypR and HyPoradise."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import repeat
from typing import Any

from more_itertools import duplicates_everseen
from msgspec import Struct, ValidationError, convert

from arpa_io.errors import InputError, excerpt
from rerank.formats.json_values import layout_error, read_records
from rerank.formats.keyed import repeated_id
from rerank.formats.rows import by_rank, by_row
from rerank.formats.scores import FIRST_PASS_LM, parse_scores
from rerank.formats.source import Item, Source
from rerank.lists.nbest import Hypothesis, NBest


class _Scored(Struct, gc=False):
    text: str
    score: float | None = None


class _HypR(Struct):
    hyps: list[str]
    utt_id: str | int = ""
    ref: str | None = None
    score: list[float] | None = None
    att_score: list[float] | None = None
    ctc_score: list[float] | None = None
    lm_score: list[float] | None = None


class _HyPoradise(Struct):
    input: list[str]
    output: str | None = None
    id: str | int = ""
    score: list[float] | None = None
    am_score: list[float] | None = None


def read_mlm_scoring(source: Source) -> Iterator[Item]:
    layout = dict[str, dict[str, _Scored | str | None]]
    return read_records(source, layout, _mlm_scoring, partial(_with_no_key_twice, source))


def read_hypr(source: Source) -> Iterator[Item]:
    return read_records(source, _HypR, _hypr)


def read_hyporadise(source: Source) -> Iterator[Item]:
    return read_records(source, _HyPoradise, _hyporadise)


def from_record(record: dict[str, object]) -> NBest:
    """Read one row of HypR or HyPoradise, as a data frame holds it."""
    try:
        if "hyps" in record:
            return next(_hypr(convert(record, _HypR)))
        return next(_hyporadise(convert(record, _HyPoradise)))
    except ValidationError as error:
        raise layout_error(error) from None


def _with_no_key_twice(source: Source, record: str) -> str:
    """Refuse an utterance or a hypothesis that comes twice, since decoding keeps only the last."""
    try:
        utterances = json.loads(record, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return record  # Decoding it says what is wrong.
    if (id := _repeated_key(utterances)) is not None:
        raise repeated_id(id, _line_of(id, record, source))
    for id, fields in utterances if isinstance(utterances, tuple) else ():
        if (key := _repeated_key(fields)) is not None:
            problem, line = f"{excerpt(id)} has {excerpt(key)} twice", _line_of(id, record, source)
            raise InputError(problem, "Number its hypotheses hyp_1, hyp_2, hyp_3", line=line)
    return record


def _repeated_key(pairs: Any) -> str | None:
    if not isinstance(pairs, tuple) or len(dict(pairs)) == len(pairs):
        return None
    return next(duplicates_everseen(str(key) for key, _ in pairs))


def _line_of(id: str, record: str, source: Source) -> int:
    """Return the line on which an utterance last starts, or else the first of the record."""
    starts = [found.start() for found in re.finditer(rf'"{re.escape(id)}"\s*:', record)]
    return (source.line or 1) + record.count("\n", 0, max(starts, default=0))


def _mlm_scoring(utterances: dict[str, dict[str, _Scored | str | None]]) -> Iterator[NBest]:
    for id, fields in utterances.items():
        ranks, hypotheses = [], []
        for key, value in fields.items():
            if isinstance(value, _Scored):
                ranks.append(key.removeprefix("hyp_"))
                hypotheses.append(Hypothesis(value.text.strip(), value.score))
            elif key.startswith("hyp_"):
                problem = f"{excerpt(key)} of {excerpt(id)} is not an object"
                raise InputError(problem, "Give it a text and a score")
        reference = fields.get("ref")
        nbest = NBest(id, hypotheses, reference.strip() if isinstance(reference, str) else None)
        yield by_rank(nbest, ranks)


def _hypr(record: _HypR) -> Iterator[NBest]:
    parts = {
        "attention": record.att_score,
        "ctc": record.ctc_score,
        FIRST_PASS_LM: record.lm_score,
    }
    if any(
        column and len(column) != len(record.hyps) for column in [record.score, *parts.values()]
    ):
        raise InputError("hyps and its scores differ in length", "Give each hypothesis its scores")
    scores = by_row({name: parse_scores(column) for name, column in parts.items() if column})
    hypotheses = map(Hypothesis, record.hyps, record.score or repeat(None), scores)
    yield NBest(str(record.utt_id), list(hypotheses), record.ref)


def _hyporadise(record: _HyPoradise) -> Iterator[NBest]:
    texts = ["" if text == "<UNK>" else text for text in record.input]  # Its spelling of nothing.
    scores = record.am_score or record.score
    if scores and len(scores) != len(texts):
        raise InputError("input and its scores differ in length", "Give each hypothesis its score")
    hypotheses = map(Hypothesis, texts, scores or repeat(None))
    yield NBest(str(record.id), list(hypotheses), record.output)
