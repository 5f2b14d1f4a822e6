"""Files of `key value` lines, as Kaldi and ESPnet write them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from arpa_io.errors import InputError, excerpt
from rerank.formats.source import Source

T = TypeVar("T")

Entries: TypeAlias = Iterator[tuple[str, T]]

COMMENTS = (";;", "# ")


class Pairs(NamedTuple):
    lines: Sequence[int]
    keys: list[str]
    values: list[str]


def read_pairs(source: Source) -> Iterator[Pairs]:
    """Yield the lines a block at a time. A key that stands alone has an empty value."""
    for first, block in source.small_blocks():
        yield _pairs(first, block)


def _pairs(first: int, block: str) -> Pairs:
    texts = block.replace("\ufeff", "").split("\n")[:-1]
    keys, values = [], []
    for text in texts:
        if fields := text.split(None, 1):
            keys.append(fields[0])
            values.append(fields[1].rstrip() if len(fields) == 2 else "")
    if len(keys) == len(texts):
        return Pairs(range(first, first + len(keys)), keys, values)
    return Pairs([line for line, text in enumerate(texts, first) if text.strip()], keys, values)


def read_entries(source: Source) -> Entries[str]:
    """Yield each id and its value, from a file that a person may have written."""
    lines = first_lines(source)
    if any(line.lstrip().startswith(('{"', '{ "')) for line in lines):
        raise InputError("this holds JSON, but does not start with it", "Remove the other lines")
    first_words = [line.split()[0] for line in lines]
    if first_words and all("," in word or ";" in word for word in first_words):
        remedy = "Start it with a row of headings, such as id,text or id,recording"
        raise InputError("this looks like a table, but it has no header that we know", remedy)
    for pairs in read_pairs(source):
        for source.line, id, value in zip(*pairs, strict=True):
            if id not in ("#", ";;"):
                yield id, value


def first_lines(source: Source) -> list[str]:
    """Return enough lines to tell a layout by, without blank ones and comments."""
    lines = source.head.split("\n", 200)[:200]
    return [line for line in lines if line.strip() and not line.startswith(COMMENTS)]


def collect(sources: Sequence[Source], read: Callable[[Source], Entries[T]]) -> dict[str, T]:
    """Gather the entries of several files by id. One with no id gets its position, from 1."""
    values: dict[str, T] = {}
    for source in sources:
        with source:
            for id, value in read(source):
                id = id.strip() or str(len(values) + 1)
                if id in values:
                    raise repeated_id(id)
                values[id] = value
    return values


def repeated_id(id: str, line: int | None = None, *, among: str = "") -> InputError:
    problem = f"the id {excerpt(id)} comes twice{among}"
    return InputError(problem, "Keep one, or rename one", line=line)
