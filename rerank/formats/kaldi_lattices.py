"""Kaldi's archives of lattices: binary or text, compact or not."""

import re
import struct
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

import numpy as np

from arpa_io.errors import InputError, excerpt
from arpa_io.support.arrays import Floats, Ints
from arpa_io.support.limits import MAX_LATTICE_BYTES
from rerank.formats.binary import is_kaldi_lattice
from rerank.formats.lattices import as_lattice, old_model
from rerank.formats.source import Item, Options, Source
from rerank.formats.symbols import symbols_of, unknown_symbol
from rerank.lists.lattice import WordGraph, check_arc_count

_FRAME_SECONDS = 0.01
# After the key comes OpenFst's header: a magic number, the kinds of FST and of arc, and numbers.
_HEADER = re.compile(
    rb"\s*+(\S++) \xd6\xfd\xb2\x7e\x06\0\0\0vector"
    rb"(?:\x08\0\0\0lattice4|\x10\0\0\0(compact)lattice44)\x02\0\0\0\0\0\0\0.{8}(.{16}).{8}",
    re.DOTALL,
)
_LONGEST_HEADER = 4096
_SMALLEST_ARC = 16  # In bytes.
_PADDING = b" " * 8
_CHECK_THE_FILE = "Write it again with Kaldi's lattice-copy"


class _Arcs(NamedTuple):
    """One lattice as Kaldi has it. Each final weight is an arc to the state `end`."""

    sources: Ints
    targets: Ints
    words: Ints | list[str]
    frames: Ints
    costs: Floats  # The graph's and the acoustic one, in a row for each arc.
    start: int
    end: int
    is_compact: bool


def read(source: Source) -> Iterator[Item]:
    options = source.options
    symbols = symbols_of(options)
    old, is_binary = old_model(options), is_kaldi_lattice(source.opening)
    for key, arcs in _binary_lattices(source) if is_binary else _text_lattices(source):
        try:
            lattice = as_lattice(key, _graph(arcs, symbols, options), options, old)
        except InputError as error:
            raise InputError(f"in {excerpt(key)}, {error.problem}", error.remedy) from None
        yield lattice


def _graph(arcs: _Arcs, symbols: dict[str, str] | None, options: Options) -> WordGraph:
    distinct, labels = np.unique(arcs.words, return_inverse=True)
    words = list(map(str, distinct.tolist()))
    if symbols is not None:
        try:
            words = [symbols[number] for number in words]
        except KeyError as error:
            raise unknown_symbol(error.args[0]) from None
    elif all(map(str.isdecimal, words)) and words not in ([], ["0"]):
        raise InputError("the words are numbers", "Give the graph's words.txt with --symbols")
    else:
        words = ["" if word == "0" else word for word in words]
    with np.errstate(all="ignore"):  # Whatever is no number is refused with the graph.
        lm_scores, acoustic_scores = -arcs.costs.T.astype(np.float64)
        scores = lm_scores + options.acoustic_scale * acoustic_scores
    graph = WordGraph.of(
        words,
        labels,
        arcs.sources,
        arcs.targets,
        scores,
        start=arcs.start,
        end=arcs.end,
        lm_scores=lm_scores,
        frames=arcs.frames if arcs.frames.any() else None,
        frame_seconds=options.frame_seconds or _FRAME_SECONDS,
    )
    # In a lattice that is not compact, a word's arc has only the first of its frames.
    return graph if arcs.is_compact else graph.with_words_running_on()


def _binary_lattices(source: Source) -> Iterator[tuple[str, _Arcs]]:
    from rerank.kernels.graphs import CUT_OFF, read_kaldi_arcs

    data, at, key, has_more = _PADDING, 0, "", True
    rows = np.empty((0, 5), np.int64)
    while True:
        if header := _HEADER.match(data, at, len(data) - len(_PADDING)):
            key = header[1].decode(errors="backslashreplace")
            start, states = struct.unpack("<qq", header[3])
            if not -1 <= start < max(states, 0) or states < 0:
                raise InputError(f"the lattice {excerpt(key)} is damaged", _CHECK_THE_FILE)
            array, is_compact = np.frombuffer(data, np.uint8), bool(header[2])
            count, end = read_kaldi_arcs(array, header.end(), states, is_compact, rows)
            if count >= 0:
                sources, targets, words, frames, bits = rows[:count].T.copy()
                costs = bits.view("<f4").reshape(-1, 2)
                start = start if start >= 0 else states + 1  # Kaldi's empty lattice has no start.
                yield key, _Arcs(sources, targets, words, frames, costs, start, states, is_compact)
                at = end
                continue
            if count != CUT_OFF:
                raise InputError(f"the lattice {excerpt(key)} is damaged", _CHECK_THE_FILE)
        rest = data[at : -len(_PADDING)]
        if not header and len(rest) > _LONGEST_HEADER:
            raise _unreadable(key)
        if not has_more:
            if header:
                raise InputError(f"the archive is cut off in {excerpt(key)}", "Copy it again")
            if rest.strip():
                raise _unreadable(key)
            return
        data, at = _topped_up(rest, source.chunks), 0
        has_more = len(data) > len(rest) + len(_PADDING)
        if len(rows) <= len(data) // _SMALLEST_ARC:
            rows = np.empty((2 * len(data) // _SMALLEST_ARC + 1, 5), np.int64)


def _topped_up(rest: bytes, chunks: Iterator[bytes]) -> bytes:
    """Read until the data has doubled, so that a long lattice is tried only a few times."""
    if len(rest) > MAX_LATTICE_BYTES:
        problem = f"a lattice is over the limit of {MAX_LATTICE_BYTES >> 20:,} MiB"
        raise InputError(problem, "Prune it with lattice-prune")
    parts, size = [rest], 0
    for chunk in chunks:
        parts.append(chunk)
        if (size := size + len(chunk)) >= len(rest):
            break
    return b"".join([*parts, _PADDING])


def _unreadable(key: str) -> InputError:
    where = f"after {excerpt(key)}" if key else "at its start"
    problem = f"the archive is cut off or damaged {where}, or holds another kind of FST"
    return InputError(problem, _CHECK_THE_FILE)


def _text_lattices(source: Source) -> Iterator[tuple[str, _Arcs]]:
    key, first, rows = None, 0, list[tuple[int, list[str]]]()
    for start, block in source.blocks():
        for line, text in enumerate(block.split("\n")[:-1], start):
            fields = text.split()
            if key is None and fields:
                if len(fields) > 1:
                    problem = f"{excerpt(text)} is not the key of a lattice"
                    raise InputError(problem, _CHECK_THE_FILE, line=line)
                key, first, rows = fields[0], line, []
            elif fields:
                rows.append((line, fields))
            elif key is not None:
                source.line = first
                yield key, _parse(rows)
                key = None
        check_arc_count(len(rows))
    if key is not None:
        problem = f"the archive is cut off in {excerpt(key)}"
        raise InputError(problem, "Copy it again. Each lattice ends with an empty line", line=first)


def _parse(rows: list[tuple[int, list[str]]]) -> _Arcs:
    # Before its weight, an arc has three fields in a compact lattice, and four in any other.
    is_compact = not any(len(f) > 4 or (len(f) == 4 and "," not in f[3]) for _, f in rows)
    states = {"": 0}  # The state in which all paths end.
    numbers, words, costs = [], [], []
    for line, fields in rows:
        size = 1 if len(fields) < 3 else 3 if is_compact else 4  # A final state has one field.
        try:
            (weight,) = fields[size:] or ["0,0"]
            graph_cost, acoustic_cost, *ids = weight.split(",", 2)
            costs.append((float(graph_cost), float(acoustic_cost)))
            ends = (fields[0], fields[1] if size > 1 else "")
            words.append(fields[size - 1] if size > 1 else "0")
            if not "".join(ends).isdecimal() or not all(cost > -inf for cost in costs[-1]):
                raise ValueError
        except (ValueError, IndexError):
            problem = f"{excerpt(' '.join(fields))} is neither an arc nor a final state"
            raise InputError(problem, _CHECK_THE_FILE, line=line) from None
        # Each transition id is a frame. A compact lattice lists them in the weight.
        frames = ids[0].count("_") + 1 if any(ids) else size == 4 and fields[2] != "0"
        numbers.append([*(states.setdefault(state, len(states)) for state in ends), frames])
    sources, targets, lengths = np.array(numbers, np.int64).reshape(-1, 3).T.copy()
    return _Arcs(sources, targets, words, lengths, np.reshape(costs, (-1, 2)), 1, 0, is_compact)
