"""Our own format: a JSON object for each list, in which unknown fields pass through."""

import re
from collections.abc import Iterator
from contextlib import suppress
from math import inf
from operator import itemgetter
from typing import Any

import msgspec

from arpa_io.errors import InputError, excerpt
from arpa_io.support.files import BAD_BYTE, count_lines
from arpa_io.support.limits import MAX_JSON_DEPTH
from rerank.formats.json_values import decode, depth_error, layout_error, records
from rerank.formats.scores import parse_score
from rerank.formats.source import Block, Item, RecordError, Source
from rerank.lists.batch import Batch
from rerank.lists.nbest import Hypothesis, NBest, TimedWord

DETAILS = ("reference", "recording", "audio", "hot_words")
_LEADING_ID = re.compile(r'\{[^{\[]*?"id"\s*:\s*(?:"(?:[^"\\]|\\.)*+"|-?\d+(?=\s*,))')


class _Plain(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The usual record, which has no unknown field and is decoded in one step."""

    hypotheses: list[Hypothesis]
    id: str = ""
    reference: str | None = None
    recording: str | None = None
    audio: str | None = None
    hot_words: list[str] | dict[str, float] | None = None

    def as_nbest(self) -> NBest:
        details = self.reference, self.recording, self.audio, None, self.hot_words
        return NBest(self.id, self.hypotheses, *details)


_PLAIN = msgspec.json.Decoder(_Plain)


class _Record(msgspec.Struct):
    """The known fields of a list, with each type that they may come in."""

    hypotheses: list[dict[str, Any] | str]
    id: str | int | None = None
    reference: str | None = None
    recording: str | int | None = None
    audio: str | None = None
    hot_words: list[str] | dict[str, float] | None = None


class _Named(msgspec.Struct):
    id: str | int | None = None


def read(source: Source) -> Iterator[Item]:
    for text in records(source, _plain_block):
        try:
            yield parse(text, source.line) if isinstance(text, str) else text
        except InputError as error:
            yield RecordError.of(error, _id_of(str(text)))


def parse(text: str, line: int | None = None) -> NBest:
    """Read one record, which starts on `line`."""
    try:
        return _PLAIN.decode(text).as_nbest()
    except (msgspec.DecodeError, RecursionError):
        return _in_decoders_order(_any(text, line))


def picked_text(nbest: NBest) -> str | None:
    """Return the winner, if this list was read from the output of `rerank pick`."""
    text = (nbest.extra or {}).get("text")
    return text if isinstance(text, str) and _is_reranked(nbest) else None


def as_record(nbest: NBest) -> dict[str, Any]:
    """Return a list as our format's object, ready to be encoded as JSON."""
    record: dict[str, Any] = {"id": nbest.id, "hypotheses": list(map(as_entry, nbest.hypotheses))}
    record |= {name: value for name in DETAILS if (value := getattr(nbest, name)) is not None}
    return record | nbest.extra if nbest.extra else record


def json_number(score: float) -> float | str:
    """Spell minus infinity, for which JSON has no number, as "-inf"."""
    return "-inf" if score == -inf else score


def as_entry(hypothesis: Hypothesis) -> dict[str, Any]:
    entry: dict[str, Any] = {"text": hypothesis.text}
    if hypothesis.score is not None:
        entry["score"] = json_number(hypothesis.score)
    if hypothesis.scores:
        entry["scores"] = {name: json_number(score) for name, score in hypothesis.scores.items()}
    if hypothesis.timed_words:
        entry["timed_words"] = hypothesis.timed_words
    return entry | hypothesis.extra if hypothesis.extra else entry


def _id_of(record: str) -> str | None:
    """Find the id of a record that is bad. If it is not even JSON, the id must come early."""
    record = record.replace(BAD_BYTE, "\ufffd")
    leading = _LEADING_ID.match(record)
    for text in [record, leading[0] + "}"] if leading else [record]:
        with suppress(InputError):
            id = decode(text, msgspec.json.Decoder(_Named)).id
            return None if id is None else str(id)
    return None


def _plain_block(first: int, block: str) -> Block | None:
    """Read a block in one step, if each of its lines is a usual record."""
    text = block.encode()
    try:
        plain = _PLAIN.decode_lines(text)
    except (msgspec.DecodeError, RecursionError):
        return None
    if len(plain) != count_lines(text):
        return None
    return Block(Batch(list(map(_Plain.as_nbest, plain))), range(first, first + len(plain)))


def _any(text: str, line: int | None) -> NBest:
    fields: Any = decode(text, line=line)
    try:
        record = msgspec.convert(fields, _Record)
    except msgspec.ValidationError as error:
        raise layout_error(error) from None
    if text.count("[") + text.count("{") - len(record.hypotheses) > MAX_JSON_DEPTH - 1:
        _check_depth(fields)
    return NBest(
        "" if record.id is None else str(record.id),
        list(map(_hypothesis, record.hypotheses)),
        record.reference,
        None if record.recording is None else str(record.recording),
        record.audio,
        {key: value for key, value in fields.items() if key not in _Record.__struct_fields__}
        or None,
        record.hot_words,
    )


def _is_reranked(nbest: NBest) -> bool:
    return all(h.extra and "total" in h.extra for h in nbest.hypotheses)


def _in_decoders_order(nbest: NBest) -> NBest:
    """Order the hypotheses by their `rank`, if each has one, and leave out any that we added."""
    ranks = [(hypothesis.extra or {}).get("rank") for hypothesis in nbest.hypotheses]
    if all(type(rank) is int for rank in ranks):
        ranked = sorted(zip(ranks, nbest.hypotheses, strict=True), key=itemgetter(0))
        nbest.hypotheses = [h for _, h in ranked if not _was_added(h.extra or {})]
    return nbest


def _was_added(fields: dict[str, Any]) -> bool:
    return bool(fields.get("recombined") or ("total" in fields and fields.get("replacements")))


def _hypothesis(fields: dict[str, Any] | str) -> Hypothesis:
    if isinstance(fields, str):
        return Hypothesis(fields)
    text = fields.pop("text", None)
    score = fields.pop("score", None)
    scores = fields.pop("scores", None)
    try:
        timed_words = msgspec.convert(fields.pop("timed_words", None), list[TimedWord] | None)
    except msgspec.ValidationError as error:
        raise layout_error(error) from None
    if not isinstance(text, str):
        raise InputError('a hypothesis has no "text" string', 'Give each one, "" if it is empty')
    if scores is not None and not isinstance(scores, dict):
        raise InputError('"scores" is not an object', 'Write it as {"name": -1.5}')
    return Hypothesis(
        text,
        score if score is None or type(score) is float else _score(score),
        {name: _score(value) for name, value in scores.items()} if scores else None,
        fields or None,
        timed_words,
    )


def _score(value: object) -> float:
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return parse_score(value)
    raise InputError(f"{excerpt(msgspec.json.encode(value))} is not a score", "Give a number")


def _check_depth(value: object) -> None:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in children for item in items if isinstance(item, dict | list)]  # type: ignore[attr-defined]
        if not level:
            return
    raise depth_error()
