"""Saved transcripts of Amazon Transcribe jobs that asked for alternatives."""

from collections.abc import Iterator

from msgspec import Struct

from arpa_io.errors import InputError, excerpt
from rerank.formats.segments import Segment, bare_key, read_segments, timed_words
from rerank.formats.source import Item, Source
from rerank.lists.nbest import Hypothesis, TimedWord


class _Timed(Struct, rename=bare_key, kw_only=True, gc=False):
    start_time: float | None = None
    end_time: float | None = None

    def covers(self, time: float) -> bool:
        start, end = self.start_time, self.end_time
        return start is not None and end is not None and start <= time <= end


class _Token(_Timed):
    content: str
    type: str = "pronunciation"


class _Alternative(Struct, gc=False):
    transcript: str
    items: tuple[_Token, ...] = ()


class _Segment(_Timed):
    alternatives: list[_Alternative]


class _Results(Struct):
    transcripts: tuple[_Alternative, ...] = ()
    segments: list[_Segment] | None = None


class _Job(Struct):
    results: _Results | None = None
    status: str = "COMPLETED"


def read(source: Source) -> Iterator[Item]:
    return read_segments(source, _Job, _segments)


def _segments(job: _Job, name: str) -> Iterator[Segment]:
    if job.status != "COMPLETED":
        raise InputError(f"the job's status is {excerpt(job.status)}", "Give a completed job")
    if job.results is None:
        raise InputError("the reply holds no transcript", "Give the file at TranscriptFileUri")
    segments = job.results.segments or []
    if not segments:
        if {whole.transcript for whole in job.results.transcripts} != {""}:
            problem = "the transcript has no alternatives"
            raise InputError(problem, "Run the job with ShowAlternatives")
        yield Segment(name, [])
    for index, segment in enumerate(segments):
        nearby = segments[max(0, index - 2) : index + 3]
        hypotheses = [_hypothesis(a, segment, nearby) for a in segment.alternatives]
        yield Segment(name, hypotheses, segment.start_time, segment.end_time)


def _hypothesis(alternative: _Alternative, segment: _Segment, nearby: list[_Segment]) -> Hypothesis:
    """Leave out the words that run into another segment, which has them too."""
    text, tokens = alternative.transcript, alternative.items
    words = [(t.content, t.start_time, t.end_time) for t in tokens if t.type != "punctuation"]
    if not (timed := timed_words(words)):
        return Hypothesis(text)
    first, stop = 0, len(timed)
    while first < stop and _is_elsewhere(timed[first], segment, nearby):
        first += 1
    while first < stop and _is_elsewhere(timed[stop - 1], segment, nearby):
        stop -= 1
    if stop - first < len(timed):
        text, timed = _excerpt(text, [word.text for word in timed], first, stop), timed[first:stop]
    return Hypothesis(text, timed_words=timed or None)


def _is_elsewhere(word: TimedWord, segment: _Segment, nearby: list[_Segment]) -> bool:
    middle = (word.start + word.end) / 2
    return not segment.covers(middle) and any(other.covers(middle) for other in nearby)


def _excerpt(text: str, words: list[str], first: int, stop: int) -> str:
    """Cut `words[first:stop]` out of the text, with their punctuation and spacing."""
    starts, position = [], 0
    for word in words:
        if (position := text.find(word, position)) < 0:
            return " ".join(words[first:stop])
        starts.append(position)
        position += len(word)
    starts.append(len(text))
    return text[starts[first] : starts[stop]].strip()
