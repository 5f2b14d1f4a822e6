"""Turn paragraphs into sentences as they are spoken, which is how hypotheses are matched."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby

from arpa_io.errors import InputError, notify, place
from arpa_io.support.files import FilePath
from arpa_io.text.normalizing import HAN, KANA, UNSPACED, join_lines, normalize

_WIDEST_WRAPPING = 120  # Characters. Longer lines are whole paragraphs.
_FEW_WORDS = 3  # So many may be just a name, such as a product's.
_FULL_LINE = 0.7  # Of the width. A shorter line was ended on purpose, as a title is.
_QUOTATION_MARKS = '["“”„«»「」『』]'
_END_WITHIN_LINE = rf"[a-z]{{3}}[.!?][\"”]? +[\"“]?[A-Z]|[。！？]”? *[{HAN}]"
_END_OF_WRAPPED_SENTENCE = r"(?m)^[ \t]*[a-z].*[.!?][\"”]?[ \t\r]*\n\s*[\"“]?[A-Z]"
_SAMPLE = 20_000  # Characters that show whether a text is prose.


@dataclass(frozen=True, kw_only=True)
class Prose:
    """A function from a block of paragraphs to its sentences, one a line, in their own case."""

    language: str | None = None  # By default, each paragraph's main script decides.
    tags: Mapping[str, str] = field(default_factory=dict)  # As in `Spelling`.

    def __post_init__(self) -> None:
        from arpa_io.text.number_words import spell_whole

        try:
            spell_whole(1, self.language or "en")
        except ValueError:
            problem = f"numbers cannot be spelled in the language {self.language!r}"
            raise InputError(problem, "Give a code such as de or fr") from None

    def __call__(self, block: str) -> str:
        from arpa_io.text.numbers import spell_numbers

        # The splitter would keep a quotation whole, however many sentences it has.
        block = re.sub(_QUOTATION_MARKS, " ", _unwrapped(block))
        # It would also end a sentence within a full-width number, such as １．５.
        block = re.sub(r"[．.](?<=\d.)\d", lambda point: f".{int(point[0][1])}", block)
        paragraphs, usual = filter(str.strip, block.split("\n")), _language_of(block, "en")
        spoken = []
        for language, group in groupby(
            paragraphs, lambda text: self.language or _language_of(text, usual)
        ):
            lines = join_lines([line for text in group for line in _sentences(text, language)])
            lines = normalize(lines, case=None, known_tag=lambda tag: self.tags.get(tag.lower()))
            spoken.append(spell_numbers(lines, language))
        return join_lines(list(filter(str.strip, "".join(spoken).split("\n"))))


def report_prose(block: str, path: FilePath | None) -> None:
    """Name the option, if many of a block's lines plainly hold several sentences."""
    sample = block[:_SAMPLE]
    if sample.isascii() and sample.islower():  # Most training text; this spares it the search.
        return
    if len(re.findall(_END_WITHIN_LINE, sample)) > max(2, sample.count("\n") / 5):
        notify(
            f"{place(path)}this looks like prose, but each line is taken as one sentence. To split "
            "the sentences and spell them as they are spoken, use --prose (prose=True in Python)."
        )


def _language_of(text: str, usual: str) -> str:
    """Judge by the main script. A few foreign words, or a row of figures, change nothing."""
    if usual == "en" and text.isascii():  # Most text; this spares it the counting.
        return usual
    han, kana = (sum(map(len, re.findall(f"[{script}]+", text))) for script in (HAN, KANA))
    words = len(re.findall("[A-Za-z]{2,}", text))
    if han + kana > words:
        return "ja" if kana > han / 10 else "zh"
    return "en" if words > 2 * (han + kana) + _FEW_WORDS else usual


def _sentences(paragraph: str, language: str) -> Iterator[str]:
    from sentencex import segment

    sentence = ""
    for part in segment(language, paragraph):
        # Where sentences start with capitals, a small letter shows an abbreviation: "5 mg. daily".
        if part.lstrip()[:1].islower() and sentence.lstrip()[:1].isupper():
            sentence += part
        else:
            yield sentence
            sentence = part
    yield sentence


def _unwrapped(block: str) -> str:
    """Join the lines of paragraphs that were wrapped to a width."""
    lines = [line.rstrip() for line in block.split("\n")]
    lengths = sorted(map(len, filter(None, lines))) or [0]
    width = lengths[len(lengths) * 9 // 10]
    if width > _WIDEST_WRAPPING:
        return block
    # Text with a sentence a line is not wrapped, however even its lines are.
    signs = re.findall(_END_WITHIN_LINE, block) + re.findall(_END_OF_WRAPPED_SENTENCE, block)
    if len(signs) < len(lengths) / 20:
        return block
    marked = "".join(line + ("\0" if len(line) >= _FULL_LINE * width else "\n") for line in lines)
    return re.sub(f"(?<=[{UNSPACED}])\0[ \t]*(?=[{UNSPACED}])", "", marked).replace("\0", " ")
