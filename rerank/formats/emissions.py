"""A CTC model's output in NumPy's files, and the files that list its labels."""

import io
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import msgspec
import numpy as np

from arpa_io.errors import InputError, excerpt
from arpa_io.support.files import FilePath, read_text
from arpa_io.support.limits import MAX_CTC_VALUES
from rerank.formats.source import Source
from rerank.lists.emissions import CTCOptions, Emissions
from rerank.lists.labels import Labels

_NUMBERED = re.compile(r"(.*)[ \t](\d{1,9})")  # The name may be a space.
_DAMAGED = BadZipFile, zlib.error, EOFError, ValueError, TokenError, RuntimeError


def read(source: Source) -> Iterator[Emissions]:
    """Read a .npz file, in which each matrix is named by its id, or a .npy file of one matrix."""
    given = source.options
    if given.labels is None:
        problem = "this is a NumPy file, whose columns need the names of their labels"
        raise InputError(problem, "Give the CTC model's vocab.json or tokens.txt with --labels")
    chosen: dict[str, Any] = {
        name: value
        for name in ("beam", "nbest", "frame_seconds")
        if (value := getattr(given, name)) is not None
    }
    options = CTCOptions(read_labels(given.labels, given.blank), **chosen)
    if not source.opening.startswith(b"PK"):
        with _reading(source.name):
            matrix = _read_matrix(io.BytesIO(b"".join(source.chunks)))
            emissions = Emissions.of(matrix, options, id=source.name)
        yield emissions
        return
    with _reading(source.name):
        is_plain = source.is_file and source.suffix == Path(source.path).suffix[1:].lower()
        archive = ZipFile(source.path if is_plain else io.BytesIO(b"".join(source.chunks)))
    with archive:
        for member in archive.infolist():
            id = member.filename.removesuffix(".npy")
            with _reading(id), archive.open(member) as file:
                emissions = Emissions.of(_read_matrix(file), options, id=id)
            yield emissions


def read_labels(path: FilePath, blank: int | str | None = None) -> Labels:
    """Read Hugging Face's vocab.json, a JSON list, a tokens.txt with numbers, or a label a line."""
    text = "".join(block for _, block in read_text(path))
    try:
        names = _parsed(text)
        if isinstance(blank, str) and re.fullmatch(r"-?\d{1,9}", blank):  # As an option gives it.
            blank = int(blank)
        return Labels.of(names, blank)
    except InputError as error:
        raise error.at(path) from None


def _parsed(text: str) -> Any:
    if re.match(r'\s*[{[]\s*"', text):
        try:
            return msgspec.json.decode(text, type=dict[str, int] | list[str])
        except msgspec.DecodeError as error:
            remedy = "Give an object from labels to their columns, or a list of the labels"
            raise InputError(f"cannot read these labels ({error})", remedy) from None
    lines = text.rstrip("\n").split("\n") if text.strip() else []
    numbered = [_NUMBERED.fullmatch(line.rstrip()) for line in lines if line.strip()]
    if not numbered or not all(numbered):
        # SentencePiece writes a score after each piece.
        return [line.partition("\t")[0].strip() or line[:1] for line in lines]
    return {match[1].strip() or " ": int(match[2]) for match in numbered if match}


def _read_matrix(file: IO[bytes]) -> np.ndarray:
    """Read an array, having checked that the size in its header is worth allocating."""
    formats = np.lib.format
    is_old = formats.read_magic(file) == (1, 0)
    shape, _, kind = (formats.read_array_header_1_0 if is_old else formats.read_array_header_2_0)(
        file
    )
    if kind.kind not in "fiu":
        raise InputError(f"the matrix holds {kind.name} values", "Save logits, as numbers")
    if math.prod(shape) > MAX_CTC_VALUES:
        problem = f"the matrix is over the limit of {MAX_CTC_VALUES:,} values"
        raise InputError(problem, "Cut it into shorter utterances")
    file.seek(0)
    return formats.read_array(file, allow_pickle=False)


@contextmanager
def _reading(id: str) -> Iterator[None]:
    """Name the utterance in any error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"in {excerpt(id)}, {error.problem}", error.remedy) from None
    except _DAMAGED:
        remedy = "Save the matrices with numpy.savez, each under its id, or one with numpy.save"
        raise InputError(f"{excerpt(id)} is damaged, or is no NumPy array", remedy) from None
