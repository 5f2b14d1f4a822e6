"""Saved replies of Google Speech-to-Text, v1 and v2, and of NVIDIA Riva, which has their layout.

Their JSON leaves out whatever is empty, zero or false. So a missing transcript is silence, but
only in an object whose other fields are all theirs.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeAlias

from msgspec import Struct

from arpa_io.errors import InputError, excerpt
from rerank.formats.json_values import convert
from rerank.formats.segments import (
    Segment,
    add_confidences,
    bare_key,
    channel_name,
    not_a_time,
    read_segments,
    timed_words,
)
from rerank.formats.source import Item, Source, stem_of
from rerank.lists.nbest import Hypothesis

_Fields: TypeAlias = dict[str, Any]
_Time: TypeAlias = str | float | dict[str, float] | None

_WRAPPERS = ("response", "inlineresult", "transcript")  # Of long-running and batch requests.
_OF_SILENT_REPLIES = {
    *("@type", "results", "metadata", "requestid", "totalbilledtime", "totalbilledduration"),
    *("speechadaptationinfo", "usinglegacymodels", "outputconfig", "id"),
    *("speecheventtype", "speecheventtime", "speecheventoffset"),
}
_OF_SILENT_RESULTS = {
    *("resultendtime", "resultendoffset", "languagecode", "channeltag", "isfinal", "stability"),
    "audioprocessed",
}
_OF_SILENT_ALTERNATIVES = {"confidence", "words"}


class _Word(Struct, rename=bare_key, gc=False):
    word: str = ""
    start_time: _Time = None
    end_time: _Time = None
    start_offset: _Time = None
    end_offset: _Time = None


class _Alternative(Struct, gc=False):
    transcript: str = ""
    confidence: float = 0.0  # Which means that there is none.
    words: tuple[_Word, ...] = ()


class _Result(Struct, rename=bare_key):
    alternatives: tuple[_Alternative, ...] = ()
    channel_tag: int = 0
    is_final: bool | None = None
    stability: float = 0.0
    result_end_time: _Time = None
    result_end_offset: _Time = None
    audio_processed: float | None = None  # Only Riva has this.


class _Results(Struct):
    results: list[_Fields]


def read(source: Source) -> Iterator[Item]:
    return read_segments(source, _Fields, _Replies(source).segments)


class _Replies:
    """The replies of one file."""

    def __init__(self, source: Source) -> None:
        self._is_stream = re.search(r'(?i)"is_?final"\s*:', source.head) is not None
        self._uris: dict[str, str] = {}

    def segments(self, reply: _Fields, name: str) -> Iterator[Segment]:
        while True:
            if error := reply.get("error"):
                problem = f"the request for {excerpt(name)} failed: {excerpt(str(error))}"
                raise InputError(problem, "Send it again")
            wrapper = next((key for key in _WRAPPERS if isinstance(reply.get(key), dict)), None)
            if not wrapper:
                break
            reply = reply[wrapper]
        results = reply.get("results")
        if results and isinstance(results, dict):
            yield from self._files(convert(results, dict[str, _Fields]))
        elif results:
            yield from self._results(convert(reply, _Results).results, name)
        elif not reply.keys() <= _OF_SILENT_REPLIES:
            raise _no_transcript(reply)
        elif "speecheventtype" not in reply and not self._is_stream:
            yield Segment(name, [])

    def _files(self, files: dict[str, _Fields]) -> Iterator[Segment]:
        """Name each recording of a batch by its file, or where names clash, by its whole URI."""
        stems = Counter(map(stem_of, files))
        for uri, reply in files.items():
            name = stem_of(uri)
            if stems[name] > 1 or self._uris.setdefault(name, uri) != uri:
                name = "_".join(uri.split())
            yield from self.segments(reply, name)

    def _results(self, results: list[_Fields], name: str) -> Iterator[Segment]:
        for fields in results:
            result = convert(fields, _Result)
            # IBM Watson's replies look like Google's, but for this field.
            if "final" in fields:
                raise _no_transcript(fields)
            if "alternatives" not in fields and not fields.keys() <= _OF_SILENT_RESULTS:
                raise _no_transcript(fields)
            for entry in fields.get("alternatives", ()):
                if "transcript" not in entry and not entry.keys() <= _OF_SILENT_ALTERNATIVES:
                    raise _no_transcript(entry)
            may_be_interim = self._is_stream or result.stability or result.is_final is not None
            if result.is_final or not may_be_interim:
                end = _seconds(result.result_end_time or result.result_end_offset)
                yield Segment(channel_name(name, result.channel_tag), _hypotheses(result), end=end)


def _hypotheses(result: _Result) -> list[Hypothesis]:
    is_riva = result.audio_processed is not None
    hypotheses = [_hypothesis(alternative, is_riva) for alternative in result.alternatives]
    confidences = [alternative.confidence or None for alternative in result.alternatives]
    add_confidences(hypotheses, confidences)
    if is_riva and all(confidences) and not any(h.scores for h in hypotheses):
        for hypothesis, confidence in zip(hypotheses, confidences, strict=True):
            hypothesis.score = confidence  # Not being between 0 and 1, it is a log score.
    return hypotheses


def _hypothesis(alternative: _Alternative, is_riva: bool) -> Hypothesis:
    text = alternative.transcript.strip()
    # With speaker labels, a last result that has no text repeats all the recording's words.
    if not (text and alternative.words):
        return Hypothesis(text)
    words = [
        (
            word.word,
            _seconds(word.start_time or word.start_offset, is_riva) or 0.0,
            _seconds(word.end_time or word.end_offset, is_riva),
        )
        for word in alternative.words
    ]
    return Hypothesis(text, timed_words=timed_words(words))


def _seconds(time: _Time, is_riva: bool = False) -> float | None:
    """Read "1.5s", the Node client's seconds and nanos, or Riva's milliseconds."""
    if isinstance(time, str):
        try:
            return float(time.removesuffix("s"))
        except ValueError:
            raise not_a_time(time) from None
    if isinstance(time, dict):
        return (time.get("seconds", 0) * 1e9 + time.get("nanos", 0)) / 1e9
    return time / 1000 if time and is_riva else None


def _no_transcript(fields: _Fields) -> InputError:
    if stored := fields.get("cloudstorageresult") or fields.get("uri"):
        uri = stored.get("uri") if isinstance(stored, dict) else stored
        problem = f"the reply holds no transcript, which went to {excerpt(str(uri))}"
        return InputError(problem, "Download that file, and give it instead")
    if "name" in fields and not fields.get("done"):
        problem = "the reply holds no transcript, since the operation has not finished"
        return InputError(problem, "Fetch it again when it is done")
    return InputError(
        f"this is not a transcript of Google's or Riva's: it has {excerpt(', '.join(fields))}",
        "Name another --format, or write the lists as our JSON Lines",
    )
