"""Group timed words into the cues of subtitles."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from more_itertools import split_when
from msgspec import Struct

from arpa_io.text.normalizing import has_han

_LINE_WIDTH = 42  # In Latin letters. A cue has one line or two.
_WIDE = 2.6  # A Chinese character counts as this many letters, so a line holds 16.
_PAUSE, _SHORTEST, _LONGEST = 0.8, 1.0, 7.0  # In seconds.
_SENTENCE_END, _CLAUSE_END = r"[.?!。？！…]\W*$", r"[,;:，、；：—]\W*$"


class CueWord(Struct, gc=False):
    """A timed word, and whether the decoder wrote a space before it."""

    text: str
    start: float
    end: float
    is_spaced: bool


class Cue(NamedTuple):
    """What is on the screen from `start` to `end`, in seconds."""

    start: float
    end: float
    lines: list[str]


class _Piece(Struct, gc=False):
    """A word with any space before it, measured once."""

    text: str
    start: float
    end: float
    width: float
    break_before: float  # How natural a cut before it would be.


_Pieces = Sequence[_Piece]


def cues_of(words: Iterable[CueWord]) -> list[Cue]:
    """Cut one recording's words at every pause, and further until each cue is easy to read."""
    runs = split_when(words, lambda left, right: right.start - left.end >= _PAUSE)
    parts = [part for run in runs for part in _divided(list(_measured(run)), _fits_cue)]
    cues, latest = [], 0.0
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        start = max(part[0].start, latest)
        end = max(part[-1].end, start + _SHORTEST)
        # A short cue lingers until the next is due. Players skip one that has no duration.
        latest = max(min(end, following[0].start) if following else end, start + 0.001)
        lines = ["".join([p.text for p in line]).lstrip() for line in _divided(part, _fits_line)]
        cues.append(Cue(start, latest, lines))
    return cues


def _measured(words: list[CueWord]) -> Iterator[_Piece]:
    """Keep the decoder's own spaces, except between Chinese characters."""
    for left, word in pairwise([words[0], *words]):
        is_spaced = word.is_spaced and not (has_han(left.text) and has_han(word.text))
        text = " " * is_spaced + word.text
        yield _Piece(text, word.start, word.end, _width(text), _strength_of_break(left, word))


def _divided(pieces: _Pieces, fits: Callable[[_Pieces], bool]) -> list[_Pieces]:
    """Cut at the most natural place near the middle, again and again, until each part fits."""
    if len(pieces) == 1 or fits(pieces):
        return [pieces]
    cut = _best_cut(pieces)
    return _divided(pieces[:cut], fits) + _divided(pieces[cut:], fits)


def _fits_line(pieces: _Pieces) -> bool:
    return sum([piece.width for piece in pieces]) - pieces[0].text.startswith(" ") <= _LINE_WIDTH


def _fits_cue(pieces: _Pieces) -> bool:
    if pieces[-1].end - pieces[0].start > _LONGEST or len(pieces) > 2 * _LINE_WIDTH:
        return False
    if _fits_line(pieces):
        return True
    cut = _best_cut(pieces)
    return all(len(line) == 1 or _fits_line(line) for line in (pieces[:cut], pieces[cut:]))


def _best_cut(pieces: _Pieces) -> int:
    """Return how many pieces go before the cut."""
    widths = list(accumulate([piece.width for piece in pieces]))
    scores = []
    for piece, width in zip(pieces[1:], widths, strict=False):
        imbalance = abs(2 * width / widths[-1] - 1)
        scores.append(piece.break_before - 3 * imbalance**2 - 9 * (imbalance > 0.8))
    return scores.index(max(scores)) + 1


def _strength_of_break(left: CueWord, right: CueWord) -> float:
    """Return how natural it is to cut between two words, which no long pause parts."""
    strength = 0.3 * right.is_spaced
    if not left.text[-1].isalnum():
        if re.search(_SENTENCE_END, left.text):
            strength = 1.5
        elif re.search(_CLAUSE_END, left.text):
            strength = 0.7
    return strength + 2 * max(right.start - left.end, 0) / _PAUSE


@lru_cache(maxsize=4096)
def _width(text: str) -> float:
    if text.isascii():
        return len(text)
    shown = (character for character in text if unicodedata.category(character) != "Mn")
    return sum(_WIDE if unicodedata.east_asian_width(c) in "WF" else 1 for c in shown)
