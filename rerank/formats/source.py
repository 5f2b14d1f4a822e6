"""One input, as a reader sees it."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeAlias

from more_itertools import peekable

from arpa_io.errors import InputError
from arpa_io.support.files import (
    BAD_BYTE,
    FilePath,
    as_text,
    encoding_error,
    read_chunks,
    read_text,
)
from rerank.formats.binary import refuse_binary
from rerank.formats.numbers import Decimal
from rerank.lists.batch import Batch
from rerank.lists.nbest import NBest

_BLOCK_BYTES = 1 << 21  # Enough to hide the fixed cost of each array operation.
_SMALL_BLOCK_CHARACTERS = 1 << 18
_HEAD_CHARACTERS = 4096
# A number or a single letter, as in call.001 or call.A, is part of the name.
_SUFFIX = re.compile(r"(?i)(?<=.)\.(?!\d+\b|\w\b)\w+(?:\.(?:gz|xz|bz2|zst))?$")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a file of lists does not say about itself. docs/formats.md explains each."""

    encoding: str = "utf-8"
    columns: Mapping[str, str] | Sequence[tuple[str, str]] = ()
    decimal: Decimal | None = None
    ac_cost: FilePath | Sequence[FilePath] = ()
    lm_cost: FilePath | Sequence[FilePath] = ()
    symbols: FilePath | None = None
    acoustic_scale: float = 0.1
    old_lm: FilePath | None = None
    labels: FilePath | None = None
    blank: int | str | None = None
    beam: int | None = None
    nbest: int | None = None
    frame_seconds: float | None = None
    manifest: FilePath | None = None
    beam_size: int | None = None
    srilm_lm_weight: float = 8.0


class Source:
    """A file or stream that can be looked at, to recognise it, and then be read once.

    `line` is where the reader has got to. An InputError with no place is reported there.
    `live` says that a bad line will be reported and skipped, so it must not hold up the next.
    """

    def __init__(
        self, path: FilePath, options: Options, *, live: bool = False, option: str = "--encoding"
    ) -> None:
        self.path, self.options, self.live = path, options, live
        self.line: int | None = None
        self._file = read_chunks(path, _BLOCK_BYTES)
        self.chunks = peekable(self._file)  # The bytes, for a format that is not text.
        self._blocks = read_text(
            path, encoding=options.encoding, option=option, chunks=self.chunks, lenient=live
        )
        self._option = option
        self.first_line = 1  # Of the head, once that has been read.

    @cached_property
    def name(self) -> str:
        """The file's name without its suffix, for formats that hold no ids."""
        return "stdin" if self.path == "-" else stem_of(os.fspath(self.path))

    @cached_property
    def suffix(self) -> str:
        """The file's suffix before any of compression, in lower case and with no dot."""
        found = _SUFFIX.search(Path(self.path).name)
        return found[0].split(".")[1].lower() if found else ""

    @cached_property
    def is_file(self) -> bool:
        """Whether this is a regular file, which can be read again and never keeps us waiting."""
        return self.path != "-" and Path(self.path).is_file()

    @cached_property
    def opening(self) -> bytes:
        """The first bytes, by which to tell a format that is not text."""
        return self.chunks.peek(b"")[:_HEAD_CHARACTERS]

    @cached_property
    def head(self) -> str:
        """Enough of the start to tell the format by, from the first line that has text."""
        opening = self.opening  # This must be kept before the text is read past it.
        head = ""
        try:
            for first, block in self._blocks:
                if "\0" in block[: 4 if self.live else 100]:  # As in UTF-16.
                    raise encoding_error(first, self._option)
                if head:
                    head += block
                elif text := block.lstrip():
                    start = block.rfind("\n", 0, len(block) - len(text)) + 1
                    self.first_line, head = first + block.count("\n", 0, start), block[start:]
                if self._is_enough(head):
                    break
        except InputError:
            refuse_binary(opening, self.path)
            raise
        return head

    @property
    def is_parquet(self) -> bool:
        """Whether the input starts with Parquet's mark and then a header, as no text does."""
        return self.opening.startswith(b"PAR1\x15")

    def _is_enough(self, head: str) -> bool:
        if self.live and not self.is_file:  # Even a bad line is answered at once.
            return bool(head.strip("[{ \n"))
        return len(head) > _HEAD_CHARACTERS or re.search(r'"\s*:', head) is not None

    def blocks(self, *, with_bad_bytes: bool = False) -> Iterator[tuple[int, str]]:
        """Yield blocks of whole lines, each after the number of its first line.

        A reader that can skip a line may ask for a live source's bad bytes, as `BAD_BYTE`.
        """
        head = self.head
        for first, block in chain([(self.first_line, head)] if head else [], self._blocks):
            if self.live and not with_bad_bytes and (at := block.find(BAD_BYTE)) >= 0:
                raise encoding_error(first + block.count("\n", 0, at), self._option)
            yield first, block

    def small_blocks(self) -> Iterator[tuple[int, str]]:
        """Like `blocks`, but so small that objects made for each line stay in the CPU's cache."""
        for line, block in self.blocks():
            start = 0
            while stop := block.find("\n", start + _SMALL_BLOCK_CHARACTERS, -1) + 1:
                yield line, block[start:stop]
                line, start = line + block.count("\n", start, stop), stop
            yield line, block[start:]

    def lines(self) -> Iterator[str]:
        """Yield each line that is not blank, without its ending."""
        for first, block in self.small_blocks():
            for self.line, text in enumerate(block.split("\n"), first):
                if text and not text.isspace():
                    yield text

    def beside(self, path: FilePath) -> "Source":
        """Open another file that belongs to this input."""
        return Source(path, self.options)

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error:
            self._file.close()  # Takes any progress bar away before the error is shown.
        if isinstance(error, InputError) and not error.path:
            raise error.at(self.path, self.line) from None


class RecordError(InputError):
    """An error in one record of a stream, with the id by which its sender knows it."""

    id: str | None = None

    @classmethod
    def of(cls, error: InputError, id: str | None) -> "RecordError":
        """Return the same error with an id."""
        named = cls(error.problem, error.remedy, error.path, error.line)
        named.id = id
        return named

    def at(self, path: FilePath, line: int | None = None) -> "RecordError":
        """Return this error with its place filled in, where that was not known."""
        return self.of(super().at(path, line), self.id)


class Signal(Enum):
    PAUSE = "All that has arrived is read, so pass it on before waiting for more."


PAUSE = Signal.PAUSE


class Block(NamedTuple):
    """Many lists that a reader gives at once, and the line on which each starts."""

    batch: Batch
    lines: Sequence[int]


Item: TypeAlias = NBest | Block | InputError | Signal
"""A reader yields lists. It may yield an error for a line that it can skip, and PAUSE."""

Reader: TypeAlias = Callable[[Source], Iterator[Item]]


def as_paths(paths: FilePath | Sequence[FilePath]) -> Sequence[FilePath]:
    """Accept one path or several."""
    return paths if isinstance(paths, Sequence) and not isinstance(paths, str) else [paths]


def stem_of(path: str) -> str:
    """Make an id of a path or URI: its last part, with no suffix and no spaces."""
    name = as_text(path.replace("\\", "/").rpartition("/")[2])
    return "_".join(_SUFFIX.sub("", name).split())
