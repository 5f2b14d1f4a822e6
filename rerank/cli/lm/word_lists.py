"""Lists of words as people keep them: plain, from a spreadsheet, or as a lexicon."""

import re
from itertools import chain, islice

from arpa_io.errors import InputError, excerpt
from arpa_io.support.files import read_lines
from arpa_io.support.limits import MAX_LEXICON_FIELDS

_SAMPLE = 100  # Lines that show a file's separator.
_NO_WORD = re.compile(r"<eps>|#\d+|;;;.*")  # Kaldi's own symbols, and CMU's comments.
_ENDS_IN_NUMBER = re.compile(r"[\s,;]-?\d[\d.e-]*\s*$")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")  # CMU numbers a word's pronunciations: A(2).


def read_words(path: str, encoding: str, *, is_lexicon: bool) -> list[str]:
    """Read one word a line. In a lexicon, a pronunciation or a number may follow it."""
    lines = read_lines(path, encoding=encoding)
    first = list(islice(lines, _SAMPLE))
    separator = _separator([line for _, line in first])
    most = MAX_LEXICON_FIELDS if is_lexicon and len(first) > 1 else 1
    words = []
    for number, line in chain(first[_header_size(first) :], lines):
        fields = list(filter(None, separator.split(line, most + 1)))
        if len(fields) > most:
            problem = f"{excerpt(line)} is more than one word"
            raise InputError(problem, "List one word a line", path, number)
        if fields and not _NO_WORD.fullmatch(fields[0]):
            is_quoted = re.match(r'\s*"[^"]+"', line)
            words.append(_VARIANT.sub("", fields[0].strip('"') if is_quoted else fields[0]))
    if not words:
        raise InputError("there are no words", "List one word a line", path)
    return words


def _header_size(lines: list[tuple[int, str]]) -> int:
    """Count the lines above a table of counts, such as `word,count` and any title over that."""
    counted = [bool(_ENDS_IN_NUMBER.search(line)) for _, line in lines]
    if 2 * sum(counted) <= len(counted):
        return 0
    size = counted.index(True)
    return size if size and re.search(r"\w\"?[\s,;]\"?\w", lines[size - 1][1]) else 0


def _separator(lines: list[str]) -> re.Pattern[str]:
    """Return the pattern between a line's fields.

    A comma or semicolon between two words always separates them. One at a word's end does so only
    if most lines have it, as in a table. Otherwise it is part of the word.
    """
    lines = [line for line in lines if any(map(str.isalpha, line))]
    marks = "".join(
        mark
        for mark in ",;"
        if 2 * sum(bool(re.match(rf"\S*[^\s\d,;]{mark}", line)) for line in lines) > len(lines)
    )
    return re.compile(rf'[ \t{marks}]+|(?<=[^\s\d,;])[,;]+(?=["\w])')
