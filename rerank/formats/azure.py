"""Saved replies of Azure Speech: its detailed format, and the files of batch transcription."""

from collections.abc import Iterator
from datetime import timedelta

from msgspec import Struct

from arpa_io.errors import InputError, excerpt
from rerank.formats.json_values import convert
from rerank.formats.segments import (
    Segment,
    add_confidences,
    bare_key,
    channel_name,
    read_segments,
    timed_words,
)
from rerank.formats.source import Item, Source
from rerank.lists.nbest import Hypothesis

_TICKS_PER_SECOND = 10_000_000
_SILENCES = ("NoMatch", "InitialSilenceTimeout", "BabbleTimeout")
# The JavaScript client writes a status as its number.
_NUMBERED = dict(enumerate(["Success", *_SILENCES, "Error", "EndOfDictation"]))


class _Timed(Struct, rename=bare_key, kw_only=True, gc=False):
    offset: float | str | None = None
    duration: float | str | None = None

    def span(self) -> tuple[float | None, float | None]:
        """Return the start and end in seconds."""
        if self.offset is None:
            return None, None
        start = _ticks(self.offset)
        end = None if self.duration is None else (start + _ticks(self.duration)) / _TICKS_PER_SECOND
        return start / _TICKS_PER_SECOND, end


class _Word(_Timed):
    word: str


class _Alternative(Struct, gc=False):
    lexical: str  # The words as spoken, which is how a language model knows them.
    confidence: float | None = None
    display: str | None = None
    words: list[_Word] | None = None


class _Reply(_Timed):
    """One phrase, or a batch file with all the phrases of a recording."""

    recognition_status: str | int | None = None
    n_best: list[_Alternative] | None = None
    channel: int | None = None
    recognized_phrases: "list[_Reply] | None" = None


def read(source: Source) -> Iterator[Item]:
    return read_segments(source, _Reply, _segments)


def _segments(reply: _Reply, name: str) -> Iterator[Segment]:
    if reply.recognized_phrases == []:
        yield Segment(name, [])
        return
    for phrase in reply.recognized_phrases or [reply]:
        status = phrase.recognition_status
        status = _NUMBERED.get(status, status) if isinstance(status, int) else status
        if status == "EndOfDictation":
            continue
        if status not in (None, "Success", *_SILENCES):
            problem = f"the request failed with the status {excerpt(str(status))}"
            raise InputError(problem, "Send it again")
        best = phrase.n_best or []
        if not best and status not in _SILENCES:
            remedy = "Ask Azure for format=detailed, or give a batch job's result file"
            raise InputError("the reply has no NBest field", remedy)
        hypotheses = list(map(_hypothesis, best))
        add_confidences(hypotheses, [alternative.confidence for alternative in best])
        yield Segment(channel_name(name, (phrase.channel or 0) + 1), hypotheses, *phrase.span())


def _hypothesis(alternative: _Alternative) -> Hypothesis:
    words, display = alternative.words, alternative.display
    return Hypothesis(
        alternative.lexical.strip(),
        extra={"display": display} if display else None,
        timed_words=timed_words([(w.word, *w.span()) for w in words]) if words else None,
    )


def _ticks(time: float | str) -> float:
    """Read a number of ticks, or a duration such as PT1.5S."""
    if not isinstance(time, str):
        return time
    if time.startswith("P"):
        return round(convert(time, timedelta).total_seconds() * _TICKS_PER_SECOND)
    return convert(time, float)
