"""The normalisers of the Whisper paper, for figures to set beside published ones."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

from arpa_io.errors import InputError
from arpa_io.text.normalizing import has_unspaced


def whisper_normalize(texts: Sequence[str]) -> list[str]:
    """Normalise a reference and its hypotheses, as they were written, by the reference's language.

    The English rules turn words into digits, expand contractions and drop hesitations.
    The rules for other scripts only drop case, marks and bracketed words.
    """
    reference = texts[0] if texts else ""
    is_latin = reference.isascii() or _is_mostly_latin(reference)
    if not reference.isascii():
        _refuse_combining_marks(reference)
    normalized = {text: _normalizer(is_latin)(text).strip() for text in set(texts)}
    return [normalized[text] for text in texts]


def _is_mostly_latin(text: str) -> bool:
    scripts = [
        unicodedata.name(letter, "").partition(" ")[0] for letter in text if letter.isalpha()
    ]
    return not has_unspaced(text) and 2 * scripts.count("LATIN") >= len(scripts)


def _refuse_combining_marks(text: str) -> None:
    """Both normalisers delete these marks, so words that differ in a vowel would be equal."""
    for word in unicodedata.normalize("NFKC", text).split():
        for mark in word if any(map(str.isalpha, word)) else ():
            name = unicodedata.name(mark, "")
            if unicodedata.category(mark) in ("Mn", "Mc") and "VARIATION SELECTOR" not in name:
                raise InputError(
                    f"Whisper's normaliser deletes vowel signs and other combining marks, such as "
                    f"the {name.lower()} in the reference's {word[:30]!r}, which hides errors",
                    'Use --normalize standard (normalize="standard" in Python)',
                )


@cache
def _normalizer(english: bool) -> Callable[[str], str]:
    from whisper_normalizer.basic import BasicTextNormalizer
    from whisper_normalizer.english import EnglishTextNormalizer

    normalize: Callable[[str], str] = EnglishTextNormalizer() if english else BasicTextNormalizer()
    return normalize
