"""Cut a JSON file into its records: one a line, printed over many lines, or in an array."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, TypeVar

import msgspec
from msgspec.json import Decoder

from arpa_io.errors import InputError
from arpa_io.support.files import BAD_BYTE, encoding_error
from arpa_io.support.limits import MAX_JSON_DEPTH
from rerank.formats.source import PAUSE, Block, Item, Signal, Source
from rerank.lists.nbest import NBest

T = TypeVar("T")

_ANY: Decoder[Any] = Decoder()
_RAW = Decoder(msgspec.Raw)
_ARRAY = Decoder(list[msgspec.Raw])
# A closing bracket at the start or end of a line, and then an opening one. Within one value there
# would be a comma between them. No string can hold this, since none has a line break.
_END_OF_VALUE = re.compile(r"[}\]](?:(?<![^\n].)|(?=[ \t]*+\n))(?=\s*+[{\[])")
_STRING_OR_CONSTANT = re.compile(r'("(?:[^"\\]|\\.)*+"?)|-?Infinity|NaN')


def is_json(head: str) -> bool:
    """Tell whether a file opens with a JSON object, or an array of them."""
    return re.match(r'\s*+(?:\[?\s*+\{\s*+(?:["}]|\Z)|\[\s*+(?:\]|\Z))', head) is not None


def read_records(
    source: Source,
    kind: type[T],
    build: Callable[[T], Iterable[NBest]],
    rewrite: Callable[[str], str] = str,
) -> Iterator[Item]:
    """Decode each record as a `kind`, after any `rewrite`, and yield the lists built from it."""
    decoder = Decoder(kind, strict=False)  # Some services write their numbers as strings.
    for text in records(source):
        if not isinstance(text, str):
            yield text
            continue
        try:
            yield from build(decode(rewrite(text), decoder, source.line))
        except InputError as error:
            yield error


def records(
    source: Source, at_once: Callable[[int, str], Block | None] | None = None
) -> Iterator[str | Signal | Block]:
    """Yield the text of each record, with `source.line` at its start.

    Where there is a record a line, `at_once` may read a whole block of them instead.
    """
    texts = _lines(source, at_once) if _has_a_value_a_line(source) else _printed_values(source)
    for text in texts:
        if isinstance(text, str) and text[0] == "[":
            yield from _elements(text, source)
        else:
            yield text


def decode(text: str, decoder: Decoder[T] = _ANY, line: int | None = None) -> T:
    """Decode a value that starts on `line`."""
    try:
        return decoder.decode(text)
    except msgspec.ValidationError as error:
        raise layout_error(error) from None
    except RecursionError:
        raise depth_error() from None
    except msgspec.DecodeError as error:
        if BAD_BYTE in text:
            raise encoding_error(line) from None
        # Python's json module writes -Infinity and NaN bare, which is not JSON.
        quoted = _STRING_OR_CONSTANT.sub(lambda found: found[1] or f'"{found[0]}"', text)
        if quoted != text:
            return decode(quoted, decoder, line)
        problem, _, offset = str(error).removesuffix(")").partition(" (byte ")
        if line:
            line += text.rstrip().encode().count(b"\n", 0, int(offset) if offset else None)
        problem = problem.removeprefix("JSON is malformed: ").replace("Input data was", "it is")
        raise InputError(f"this is not JSON ({problem})", "Correct it", line=line) from None


def convert(value: object, kind: type[T]) -> T:
    """Check part of a decoded record, and return it as a `kind`."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise layout_error(error) from None


def layout_error(error: msgspec.ValidationError) -> InputError:
    return InputError(
        f"the record does not fit the format ({error})", "Correct it, or name another --format"
    )


def depth_error() -> InputError:
    return InputError(f"JSON is nested deeper than the limit of {MAX_JSON_DEPTH}", "Flatten it")


def _has_a_value_a_line(source: Source) -> bool:
    first = source.head.partition("\n")[0]
    if source.live and re.search('"(?:id|hypotheses)"', first):
        return True  # Our own format, whose first line may be the one that is cut short.
    return not _is_cut_short(first)


def _is_cut_short(text: str) -> bool:
    try:
        decode(text, _RAW)
    except InputError as error:
        return "truncated" in error.problem
    return False


def _lines(
    source: Source, at_once: Callable[[int, str], Block | None] | None
) -> Iterator[str | Signal | Block]:
    for line, block in source.blocks(with_bad_bytes=True):
        if at_once and (whole := at_once(line, block)):
            yield whole
            continue
        start = 0
        while (end := block.find("\n", start)) >= 0:  # On long lines, faster than split.
            if text := block[start:end].lstrip("\ufeff \t"):
                source.line = line
                yield text
            start = end + 1
            line += 1
        yield PAUSE


def _printed_values(source: Source) -> Iterator[str | Signal]:
    held: list[str] = []
    for line, block in source.blocks():
        ends = [found.end() for found in _END_OF_VALUE.finditer(block)]
        for start, end in pairwise([0, *ends, len(block)]):
            piece = block[start:end]
            if held:
                held.append(piece)
            elif value := piece.lstrip():
                source.line = line + piece.count("\n", 0, len(piece) - len(value))
                held.append(value)
            line += piece.count("\n")
            if held and (end < len(block) or _is_whole(held)):
                yield "".join(held)
                held = []
        yield PAUSE
    if held:
        yield "".join(held)


def _is_whole(pieces: list[str]) -> bool:
    """Tell whether a value ends here. A long one is tried only at a bracket with no indent."""
    last_line = pieces[-1].rstrip().rpartition("\n")[2]
    may_end = last_line.endswith(("}", "]")) if len(pieces) < 3 else last_line in ("}", "]")
    return may_end and not _is_cut_short("".join(pieces))


def _elements(text: str, source: Source) -> Iterator[str]:
    try:
        elements = decode(text, _ARRAY, source.line)
    except InputError:
        yield text  # The reader meets the same error, and reports it as it does any other.
        return
    line, start = source.line or 1, 0
    for element in elements:
        record = str(element, "utf-8")
        if (found := text.find(record[:40], start, start + 1000)) >= 0:
            source.line = line = line + text.count("\n", start, found)
            line, start = line + record.count("\n"), found + len(record)
        yield record
