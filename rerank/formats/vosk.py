"""Vosk's results, one JSON object for each segment."""

from collections.abc import Iterator

from msgspec import Struct

from arpa_io.errors import InputError
from rerank.formats.segments import Segment, read_segments, timed_words
from rerank.formats.source import Item, Source
from rerank.lists.nbest import Hypothesis


class _Word(Struct, gc=False):
    word: str
    start: float
    end: float


class _Alternative(Struct, gc=False):
    text: str
    confidence: float  # In spite of its name, a natural-log total.
    result: tuple[_Word, ...] = ()


class Result(Struct):
    alternatives: list[_Alternative] | None = None
    text: str | None = None
    result: tuple[_Word, ...] = ()
    partial: str | None = None


def read(source: Source) -> Iterator[Item]:
    return read_segments(source, Result, segments_of)


def segments_of(result: Result, name: str) -> Iterator[Segment]:
    if result.alternatives is not None:
        best = result.alternatives
        yield Segment(name, [_hypothesis(a.text, a.confidence, a.result) for a in best])
    elif result.text is not None:
        yield Segment(name, [_hypothesis(result.text, None, result.result)])
    elif result.partial is None:
        raise InputError("this is not a result from Vosk", "Name another --format")


def _hypothesis(text: str, score: float | None, words: tuple[_Word, ...]) -> Hypothesis:
    timed = timed_words([(w.word, w.start, w.end) for w in words]) if words else None
    return Hypothesis(text.strip(), score, timed_words=timed)
