"""What Vosk and the cloud services share: a recording comes as segments with no ids."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, filterfalse
from math import inf, isfinite
from typing import NamedTuple, TypeVar

from msgspec import Struct

from arpa_io.errors import InputError, excerpt, notify, place
from rerank.formats.json_values import read_records
from rerank.formats.source import Item, Source
from rerank.lists.nbest import Hypothesis, NBest, TimedWord

T = TypeVar("T")

_KEY_TO_RESPELL = re.compile(r'("[a-z]*+[A-Z_]\w*+")(?=\s*+:)')


class Segment(NamedTuple):
    """A stretch of a recording. It has no hypotheses only if its producer reported silence."""

    recording: str
    hypotheses: list[Hypothesis]
    start: float | None = None
    end: float | None = None

    def times(self) -> dict[str, float]:
        """Return the start and end in seconds: those given, or else those of the words."""
        start, end = self.start, self.end
        if timed := [h.timed_words for h in self.hypotheses if h.timed_words]:
            start = min([word.start for word in chain(*timed)]) if start is None else start
            end = max([word.end for word in chain(*timed)]) if end is None else end
        times = {}
        for name, time in ("start", start), ("end", end):
            if time is not None:
                _check_times([time])
                times[name] = time
        return times


class _Recording(Struct):
    """How far a recording has got. Replies to separate requests each count time from 0."""

    segments: int = 0
    latest_start: float = -inf  # Of the last segment in any earlier reply.
    has_restarted: bool = False


def read_segments(
    source: Source, kind: type[T], segments_of: Callable[[T, str], Iterable[Segment]]
) -> Iterator[Item]:
    """Decode each reply as a `kind` with `bare_key` fields. The recording has the file's name."""
    recordings: defaultdict[str, _Recording] = defaultdict(_Recording)

    def build(reply: T) -> Iterator[NBest]:
        # All of a reply is checked before any of it is passed on.
        segments = [(segment, segment.times()) for segment in segments_of(reply, source.name)]
        starts = {}
        for (name, hypotheses, _, _), times in segments:
            recording = recordings[name]
            recording.segments += 1
            if "start" in times and hypotheses and not recording.has_restarted:
                starts[name] = times["start"]
                if times["start"] <= recording.latest_start:
                    recording.has_restarted = True
                    where = place(source.path, source.line)
                    notify(f"{where}time starts again, so this and later replies get no times.")
            if recording.has_restarted:
                times = {}
                for hypothesis in hypotheses:
                    hypothesis.timed_words = None
            id = segment_id(name, recording.segments)
            yield NBest(id, hypotheses, recording=name, extra=times or None)
        for name, start in starts.items():
            recordings[name].latest_start = start

    has_failed = False
    for item in read_records(source, kind, build, _with_bare_keys):
        has_failed |= isinstance(item, InputError)
        yield item
    if not recordings and not has_failed:
        yield InputError("there is no final result", "Save the recogniser's replies to the end")


@lru_cache(maxsize=256)
def bare_key(name: str) -> str:
    """Spell `isFinal`, `IsFinal` and `is_final` alike, since each client library has its way."""
    return name.replace("_", "").lower()


def _with_bare_keys(record: str) -> str:
    parts = _KEY_TO_RESPELL.split(record)  # Every second part is a key.
    parts[1::2] = map(bare_key, parts[1::2])
    return "".join(parts)


def segment_id(recording: str, number: int) -> str:
    """Name a recording's segments, counted from 1: talk, talk-0002, talk-0003."""
    return f"{recording}-{number:04}" if number > 1 else recording


def channel_name(recording: str, channel: int) -> str:
    """Name each channel after the first, counted from 1, as a recording of its own."""
    return f"{recording}-channel{channel}" if channel > 1 else recording


def timed_words(words: Sequence[tuple[str, float | None, float | None]]) -> list[TimedWord] | None:
    """Take each word with its start and end in seconds. Gives None unless all have both."""
    if not words:
        return None
    texts, starts, ends = zip(*words, strict=True)
    if None in (times := starts + ends):
        return None
    _check_times(times)
    return list(map(TimedWord, texts, starts, ends))


def _check_times(times: Iterable[float]) -> None:
    for time in filterfalse(isfinite, times):
        raise not_a_time(time)


def not_a_time(time: object) -> InputError:
    return InputError(f"{excerpt(str(time))} is not a time", "Give a number")


def add_confidences(hypotheses: list[Hypothesis], confidences: Sequence[float | None]) -> None:
    """Keep the confidences among the further scores, if each hypothesis has one."""
    valid = [value for value in confidences if value is not None and 0 <= value <= 1]
    if len(valid) == len(hypotheses):
        for hypothesis, confidence in zip(hypotheses, valid, strict=True):
            hypothesis.scores = {"confidence": confidence}
