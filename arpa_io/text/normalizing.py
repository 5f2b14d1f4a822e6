"""Text normalisation, shared by training, hypothesis matching and error counting.

Each function takes any number of lines at once and keeps them apart, since one call on a
joined block is many times faster than a call per line. Results may hold runs of spaces.
"""

import re
import string
import sys
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:  # Commands import this file for their --help, which must start fast.
    import numpy as np
    from numpy.typing import NDArray

Case: TypeAlias = Literal["lower", "upper"]

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
"""The Chinese characters, as the inside of a regular expression's character class."""
SPACED_WORD = re.compile(rf" ?(?:[{HAN}]|[^ {HAN}]+)")
"""A word or a Chinese character, with any space before it, so that joining keeps the spacing."""
KANA = "\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"
"""The Japanese syllables, in the same form."""
UNSPACED = (
    f"{HAN}{KANA}\u3005\u3006"  # The last two are the ideographs 々 and 〆.
    "\u0e01-\u0e3a\u0e40-\u0eff"  # Thai and Lao.
    "\u0f00-\u109f\ua9e0-\ua9ff\uaa60-\uaadf"  # Tibetan, Myanmar and Tai Viet.
    "\u1780-\u17ff\u1950-\u19ff\u1a20-\u1aaf"  # Khmer and the other Tai scripts.
    "\u1b00-\u1b7f\ua980-\ua9df\ua000-\ua48f"  # Balinese, Javanese and Yi.
)
"""The characters of the scripts that put no spaces between words, in the same form."""

_WORD_JOINERS = "'-._/"  # Part of a word when inside it: WE'RE, well-known, 3.5.
_DIGIT_JOINERS = ",:"  # Part of a number when inside it: 1,000 and 12:30.
JOINERS = _WORD_JOINERS + _DIGIT_JOINERS
"""The marks that stay or go according to their neighbours."""

_SPOKEN_MARKS = "%&#@"
_SPELLING_MARKS = "\u200c\u200d\u0f0b"  # The zero-width joiners, and Tibetan's syllable dot.
_APOSTROPHES = "’‘ʼ"
_FRACTION_SLASH = "\u2044"
# NFKC takes these Thai and Lao letters apart, but people and models write them whole.
_WHOLE_LETTERS = {unicodedata.normalize("NFKC", letter): letter for letter in "ำຳໜໝ"}
_TURKISH_LETTERS = "İığĞ"
_SILENT_SYMBOLS = "<>|~="
_PLAIN_BYTES = f"{string.ascii_letters}{string.digits} \n".encode()
_WORD_EDGE = rf"\s{re.escape(JOINERS)}"
_TAGS = {
    "<": r"<[^<>\s]{1,40}>",
    "[": r"\[[^\[\]\n]{1,40}\]",
    "{": r"\{[^{}\s]{1,40}\}",
    "+": r"\+\+\w{1,40}\+\+",
}
TAG_OPENERS = "".join(_TAGS)
"""The marks that can start a tag, such as `<NOISE>` or `[contact]`."""

_PLACEHOLDER = "＄"  # Stands in for a tag that stays. No text has it once NFKC has been applied.


def join_lines(texts: Sequence[str]) -> str:
    """Join texts into a block with one line each, every line ending in LF."""
    if "\n" in "".join(texts):
        texts = [text.replace("\n", " ") for text in texts]
    return "\n".join([*texts, ""])


def normalize(
    text: str,
    *,
    case: Case | None = "lower",
    keep_marks: bool = False,
    known_tag: Callable[[str], str | None] | None = None,
) -> str:
    """Fold full-width forms and case, and drop noise tags and the punctuation around words.

    Marks inside words and numbers stay, as does an apostrophe that is spelling ('EM, BOYS').
    `<unk>` stands for a word, so it stays too, and so does any tag that `known_tag` returns a
    spelling for. With `case=None`, letters keep their case.
    """
    if not text.isascii():
        text = _in_standard_forms(text)
    if keep_marks:
        return fold_case(text, case) if case else text
    # Most text needs few of the passes below, and this finds which at the speed of a copy.
    present = set(
        text.encode("ascii", "ignore").translate(None, _PLAIN_BYTES).decode()
    ) | _beyond_ascii_and_han(text)
    kept: list[str] = []
    if not present.isdisjoint(TAG_OPENERS):
        text, kept = _without_tags(text, known_tag)
    text = _drop_marks(fold_case(text, case) if case else text, present)
    if not kept:
        return text
    return "".join(map(str.__add__, text.split(_PLACEHOLDER), [*kept, ""]))


def fold_case(text: str, case: Case) -> str:
    """Put text in one case. In a word that is plainly Turkish, I goes with ı, and İ with i."""
    if any(letter in text for letter in _TURKISH_LETTERS):
        old, new = "Iı" if case == "lower" else "iİ"
        turkish_word = _pattern(rf"\b(?=\w*[{_TURKISH_LETTERS}])\w+")
        text = turkish_word.sub(lambda word: word[0].replace(old, new), text)
    # Python lowers İ to an i with a second dot above it.
    return text.lower().replace("i\u0307", "i") if case == "lower" else text.upper()


def space_unspaced(text: str) -> str:
    """Make each character of an unspaced script a token of its own, and leave other words whole."""
    if text.isascii():
        return text
    codes = _code_points(f" {text} ")
    alone = _unspaced_flags().take(codes)
    sizes = 1 + (alone[:-1] | alone[1:])  # 2 for a character that a space is to follow.
    spaced = codes[:-1].repeat(sizes)
    spaced[sizes.cumsum()[sizes == 2] - 1] = ord(" ")
    return _text_of(spaced[1:])


def space_characters(text: str) -> str:
    """Make each character a token of its own."""
    codes = _code_points(text).repeat(2)
    codes[::2] = ord(" ")
    return _text_of(codes)


def has_han(text: str) -> bool:
    """Tell whether the text holds a Chinese character."""
    return not text.isascii() and _pattern(f"[{HAN}]").search(text) is not None


def has_kana(text: str) -> bool:
    """Tell whether the text holds a Japanese syllable, which shows that it is not Chinese."""
    return not text.isascii() and _pattern(f"[{KANA}]").search(text) is not None


def has_unspaced(text: str) -> bool:
    """Tell whether the text holds a character of a script that puts no spaces between words."""
    return not text.isascii() and _pattern(f"[{UNSPACED}]").search(text) is not None


def _in_standard_forms(text: str) -> str:
    """Apply Unicode's NFKC, and write every apostrophe as ASCII does."""
    # NFKC is slow on Chinese unless it has nothing to do, so single characters go first.
    for character in _beyond_ascii_and_han(text):
        if (folded := unicodedata.normalize("NFKC", character)) != character:
            if _FRACTION_SLASH in folded:  # Without a space, 1½ would become eleven halves.
                text = re.sub(rf"(?<=\d){character}", f" {character}", text)
                folded = folded.replace(_FRACTION_SLASH, "/")
            text = text.replace(character, folded)
    text = unicodedata.normalize("NFKC", text)
    for old, new in (_WHOLE_LETTERS | dict.fromkeys(_APOSTROPHES, "'")).items():
        text = text.replace(old, new)
    return text


def _code_points(text: str) -> "NDArray[np.uint32]":
    import numpy as np

    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def _text_of(codes: "NDArray[np.uint32]") -> str:
    return str(codes.data, "utf-32-le", "surrogatepass")


@cache
def _unspaced_flags() -> "NDArray[np.bool_]":
    """Return a flag for each code point."""
    import numpy as np

    flags = np.zeros(sys.maxunicode + 1, np.bool_)
    for first, last in re.findall("(.)(?:-(.))?", UNSPACED):
        flags[ord(first) : ord(last or first) + 1] = True
    return flags


def _beyond_ascii_and_han(text: str) -> set[str]:
    return set() if text.isascii() else set(_pattern("[\0-\x7f\u4e00-\u9fff]+").sub("", text))


def _without_tags(
    text: str, known_tag: Callable[[str], str | None] | None
) -> tuple[str, list[str]]:
    """Drop the noise tags. Also return the tags that are words, which leave a placeholder each."""
    kept = []

    def replacement(tag: re.Match[str]) -> str:
        word = "<unk>" if tag[0][1:-1].lower() == "unk" else known_tag and known_tag(tag[0])
        if not word:
            return " "
        kept.append(word)
        return f" {_PLACEHOLDER} "

    return _pattern("|".join(_TAGS.values())).sub(replacement, text), kept


def _drop_marks(text: str, present: set[str]) -> str:
    edge = _WORD_EDGE if text.isascii() else _WORD_EDGE + UNSPACED
    for mark in filter(_is_silent, present):
        text = text.replace(mark, "" if mark in "\xad\ufeff" else " ")
    for mark in _DIGIT_JOINERS:
        if mark in present:
            text = _pattern(rf"{mark}(?:(?<!\d{mark})|(?!\d))").sub(" ", text)
    for mark in "-._/":
        if mark in present:
            escaped = re.escape(mark)
            # A sign or a decimal point may also open a number: -5 and .5.
            opens_number = rf"(?!(?<!\S{escaped})\d)" if mark in "-." else ""
            loose = rf"{escaped}{opens_number}(?:(?<![^{edge}]{escaped})|(?![^{edge}]|'))"
            text = _pattern(loose).sub(" ", text)
    return _drop_single_quotes(text, edge) if "'" in present else text


def _drop_single_quotes(text: str, edge: str) -> str:
    """Drop apostrophes that stand alone, or that pair up around words as quotation marks."""
    opening = rf"'(?<![^{edge}]')"
    closing = rf"'(?![^{edge}])"
    quoted = rf"(?:[^'\n]|(?<=[^{edge}])'(?=[^{edge}]))*+"
    return _pattern(rf"{opening}(?:(?![^{edge}])|({quoted}){closing})").sub(r" \1 ", text)


@cache
def _is_silent(character: str) -> bool:
    """Tell whether a character is never spoken and never part of a word."""
    if character in JOINERS + _SPOKEN_MARKS + _SPELLING_MARKS:
        return False
    category = unicodedata.category(character)
    return (
        character in _SILENT_SYMBOLS or category[0] in "PZ" or category in ("Cc", "Cf", "Sk", "So")
    )


@cache
def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source)  # On first use: a class of Chinese characters takes milliseconds.
