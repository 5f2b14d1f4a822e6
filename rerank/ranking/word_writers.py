"""Write the winners' words as sclite's CTM, as subtitles, or as JSON for whole recordings.

A list's times count from its recording's start. The exception is a list that only `positions`
places in a recording: its times count from its own start, as those of a Kaldi lattice do.
"""

import html
import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec import structs

from arpa_io.errors import InputError, excerpt
from rerank.ranking.results import Ranking
from rerank.ranking.words.cues import Cue, CueWord, cues_of
from rerank.ranking.words.word import Word
from rerank.ranking.writers import (
    Positions,
    joined_text,
    json_line,
    segments_by_recording,
    utterance_of,
)

_WORD_JOINER = "\u2060"  # It is invisible.


def format_words(rankings: Iterable[Ranking], to: str, positions: Positions = None) -> str:
    """Return "ctm" lines, a whole "srt" or "vtt" file, or a "jsonl" line for each recording."""
    if to == "ctm":
        return "".join([line for ranking in rankings for line in _ctm_lines(ranking, positions)])
    if to == "jsonl":
        return "".join(_json_lines(rankings, positions))
    cues = cues_of(_words_of_one_recording(rankings, positions))
    if to == "vtt":
        return "".join(["WEBVTT\n\n", *map(_vtt_block, cues)])
    return "".join(f"{number}\n{_srt_block(cue)}" for number, cue in enumerate(cues, 1))


def _ctm_lines(ranking: Ranking, positions: Positions) -> list[str]:
    name, offset = _clock_of(ranking, positions)
    if name.split() != [name] or name.startswith(";;"):
        problem = f"the name {excerpt(name)} is empty, has white space or starts with ;;"
        raise InputError(problem, "Use --to jsonl --words, or another name")
    return [
        f"{name} 1 {start + offset:.3f} {end - start:.3f} {word.text} {word.confidence:.4f}\n"
        for word, start, end in _timed(ranking)
    ]


def _json_lines(rankings: Iterable[Ranking], positions: Positions) -> Iterator[str]:
    for name, segments in segments_by_recording(rankings, positions).items():
        words = []
        for segment in segments:
            _, offset = _clock_of(segment, positions)
            words += [_later(word, offset) for word in segment.best.words]
        yield json_line({"id": name, "text": joined_text(segments), "words": words})


def _later(word: Word, seconds: float) -> Word:
    if word.start is None or word.end is None:
        return word
    start, end = round(word.start + seconds, 3), round(word.end + seconds, 3)
    return structs.replace(word, start=start, end=end)


def _words_of_one_recording(rankings: Iterable[Ranking], positions: Positions) -> Iterator[CueWord]:
    names, segments = set(), []
    for ranking in rankings:
        name, offset = _clock_of(ranking, positions)
        names.add(name)
        if len(names) > 1:
            problem = f"subtitles are for one recording, and {excerpt(name)} is a second"
            raise InputError(problem, "Give one recording at a time, or use --to ctm")
        if words := list(_cue_words(ranking, offset)):
            segments.append(words)
    return chain.from_iterable(sorted(segments, key=lambda words: words[0].start))


def _cue_words(ranking: Ranking, offset: float) -> Iterator[CueWord]:
    stop = 0
    for word, start, end in _timed(ranking):
        at = ranking.text.index(word.text, stop)
        yield CueWord(word.text, start + offset, end + offset, at > stop or at == 0)
        stop = at + len(word.text)


def _srt_block(cue: Cue) -> str:
    # SubRip has no escapes, so a joiner breaks up what players would take for markup or timing.
    text = re.sub(r"[<{\\]|--(?=>)|&(?=\S)", rf"\g<0>{_WORD_JOINER}", "\n".join(cue.lines))
    return f"{_timestamp(cue.start, ',')} --> {_timestamp(cue.end, ',')}\n{text}\n\n"


def _vtt_block(cue: Cue) -> str:
    text = html.escape("\n".join(cue.lines), quote=False)
    return f"{_timestamp(cue.start, '.')} --> {_timestamp(cue.end, '.')}\n{text}\n\n"


def _timestamp(seconds: float, decimal_mark: str) -> str:
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{decimal_mark}{thousandths:03}"


def _clock_of(ranking: Ranking, positions: Positions) -> tuple[str, float]:
    """Return the name under which a list's words are timed, and what to add to their times."""
    if positions and (position := positions.get(ranking.id)):
        return (ranking.id, 0) if position.start is None else (position.recording, position.start)
    return utterance_of(ranking).recording or ranking.id, 0


def _timed(ranking: Ranking) -> Iterator[tuple[Word, float, float]]:
    for word in ranking.best.words:
        if word.start is None or word.end is None:
            problem = f"the list {excerpt(ranking.id)} has no word times"
            remedy = "Have the decoder give them, or use --to jsonl --words for the confidences"
            raise InputError(problem, remedy)
        if not 0 <= word.start <= word.end < math.inf:
            problem = f"in the list {excerpt(ranking.id)}, {excerpt(word.text)} lasts from "
            raise InputError(f"{problem}{word.start} to {word.end} seconds", "Mend its times")
        yield word, word.start, word.end
