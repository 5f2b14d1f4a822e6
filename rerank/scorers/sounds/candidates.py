"""Find the spans of a text that may be listed phrases, and measure them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from arpa_io.text.normalizing import HAN, has_han, has_kana, join_lines
from rerank.scorers.sounds.language import Hearing
from rerank.scorers.sounds.words import LETTERS, Words

Entry: TypeAlias = tuple[str, str, float]
"""A form in which a phrase is heard, the phrase, and its weight."""

_SHORT_LIST = 100  # In a shorter list, each phrase is taken to be no likelier than in this.
_ADDRESS = re.compile(r"(?<![!-~])[!-~]*?(?:\w@\w|://|www\.)[!-~]*", re.ASCII)
_PADDING = re.compile(rf"(?<=[{HAN}])\s+(?=[{HAN}])")  # As in a roster, or a contact's full name.

_phrase_words = lru_cache(1 << 14)(Words.of)


@dataclass(slots=True)
class Candidate:
    """A phrase that may have been said where a text has its words from `first` up to `stop`."""

    words: Words
    first: int
    stop: int
    phrase: str
    weight: float
    is_foretold: bool  # Whether the list itself says that the phrase is heard like this.
    language: str
    features: list[float]
    odds: float = 0.0

    @property
    def place(self) -> tuple[int, int]:
        """Where the span starts and stops in the text."""
        return self.words.place(self.first, self.stop)

    @property
    def written(self) -> str:
        """The phrase as the list has it, but in a text's one case, and unspaced where that is."""
        text, phrase = self.words.text, self.phrase
        if not phrase.isascii() and not _PADDING.search(text):
            phrase = _PADDING.sub("", phrase)
        if text.isupper() or text.islower():
            return phrase.upper() if text.isupper() else phrase.lower()
        return phrase

    @property
    def is_in_address(self) -> bool:
        """Whether the span touches an e-mail or web address, which must keep its spelling."""
        start, stop = self.place
        addresses = (found.span() for found in _ADDRESS.finditer(self.words.text))
        return any(first < stop and start < end for first, end in addresses)

    def overlaps(self, other: "Candidate") -> bool:
        """Tell whether two spans of one text share a word."""
        return self.first < other.stop and other.first < self.stop


class SoundIndex:
    """Phrases, found by how they are heard."""

    def __init__(self, entries: list[Entry]) -> None:
        self.size, self._parts = len(entries), []
        groups: dict[bool, list[Entry]] = {False: entries}
        if has_han("".join([entry[0] for entry in entries])):
            groups = {False: [], True: []}
            for entry in entries:
                groups[_is_mandarin(entry[0])].append(entry)
        for is_mandarin, group in groups.items():
            if group:
                language, forms = _language(is_mandarin), [entry[0] for entry in group]
                letters = join_lines(forms).translate(LETTERS).split("\n")[:-1]
                longest = max(map(_most_words, forms))
                self._parts.append((language, group, language.index(letters), longest))

    def near(self, words: Words, crowding: float) -> Iterator[tuple[Hearing, int, int, Entry]]:
        """Yield each span that is near an entry."""
        for language, entries, indexes, longest in self._parts:
            if language.name != "mandarin" or _is_mandarin(words.text):
                hearing = language(words, crowding)
                found = {(a, b, at % len(entries)) for a, b, at in hearing.near(indexes, longest)}
                for first, stop, at in sorted(found):
                    yield hearing, first, stop, entries[at]


def candidates(text: str, indexes: Sequence[SoundIndex]) -> list[Candidate]:
    """Return the replacements to consider. What is a listed phrase already is left alone."""
    words, found, spelled = Words.of(text), [], []
    if not words.spans:
        return []
    crowding = math.log10(max(sum(index.size for index in indexes) / _SHORT_LIST, 1))
    for index in indexes:
        for hearing, first, stop, (form, phrase, weight) in index.near(words, crowding):
            listed, heard = _phrase_words(form), words.letters[first:stop]
            if weight <= 0 or not listed.spans or _digits(heard) != _digits(listed.letters):
                continue
            is_spelled = hearing.spells(first, stop, listed)
            if is_spelled and form == phrase:
                spelled.append((first, stop))
                continue
            is_foretold = is_spelled and heard == listed.letters
            features = [] if is_foretold else hearing.compare(first, stop, listed)
            if features is not None:
                found.append(
                    Candidate(
                        words, first, stop, phrase, weight, is_foretold, hearing.name, features
                    )
                )
    return [c for c in found if c.is_foretold or not any(_breaks(c, *s) for s in spelled)]


def _breaks(candidate: Candidate, first: int, stop: int) -> bool:
    """Tell whether a replacement would undo a listed phrase, other than by a longer one."""
    if candidate.stop <= first or stop <= candidate.first:
        return False
    spelled = "".join(candidate.words.letters[first:stop])
    is_inside = candidate.first <= first and stop <= candidate.stop
    is_longer = candidate.stop - candidate.first > stop - first
    return not (is_inside and is_longer and spelled in candidate.phrase.translate(LETTERS))


def _digits(letters: list[str]) -> str:
    joined = "".join(letters)
    return "" if joined.isalpha() else re.sub(r"\D", "", joined)


def _most_words(phrase: str) -> int:
    if phrase.isascii():
        return 1 + phrase.count(" ") + phrase.count("-")
    return len(phrase) if max(phrase) > "\u0dff" else len(phrase.split())


def _is_mandarin(text: str) -> bool:
    return has_han(text) and not has_kana(text)


def _language(is_mandarin: bool) -> type[Hearing]:
    """Import a language when it is needed, since its library is slow to load."""
    if is_mandarin:
        from rerank.scorers.sounds.mandarin import Mandarin

        return Mandarin
    from rerank.scorers.sounds.english import English

    return English
