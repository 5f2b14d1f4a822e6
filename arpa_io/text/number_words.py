"""The words for whole numbers in some ninety languages, from the rules of Unicode's CLDR.

A language is a CLDR code, such as "de". Its rules are loaded when they are first needed.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from arpa_io.text.normalizing import has_han, space_unspaced

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

# These rules are for cheques, lunar dates and digits, not for speech.
_UNSPOKEN_RULES = re.compile("financial|days|latn")
_WAY_NAMES = {"numbering": "cardinal", "numbering-year": "year"}
_AS_NORMALISED = str.maketrans("-’ʼ", " ''", ",\u200b")
_CHINESE_DIGITS = str.maketrans("零〇一幺二两三四五六七八九", "0011223456789")
_CHINESE_UNITS = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}
_COMMONEST = ("en", "zh", "es", "de", "fr", "pt", "ru", "ja")  # These win a tie.


@lru_cache(maxsize=1 << 14)
def spell_whole(number: int, language: str, way: str = "cardinal") -> str:
    """Spell a number in lower-case words, or return "" if the language has no such reading."""
    from unicode_rbnf.engine import RbnfError

    try:
        words = "".join(_rules(language).iter_format_number(number, rule_sets(language)[way]))
    except (RbnfError, KeyError, RecursionError):
        return ""
    if re.search("[0-9]", words):  # Past their largest number, the rules fall back on digits.
        return ""
    words = words.replace("\xad", "").lower().translate(_AS_NORMALISED)
    if language != "zh":
        return words
    # The rules leave out the 零 that marks a gap after 亿, as in 一亿零五万.
    return re.sub("亿(?=[^零千万]+万)", "亿零", words.replace("〇", "零"))


@cache
def rule_sets(language: str) -> dict[str, str]:
    """Map each way to spell a whole number, such as "ordinal-feminine", to CLDR's name for it."""
    found = {"cardinal": "spellout-numbering"}
    # The first ordinal counts as the commonest, and CLDR lists some plurals before the singular.
    for name, rules in sorted(_rules(language).rulesets.items(), key=lambda p: "plural" in p[0]):
        way = name.removeprefix("spellout-")
        if way != name and not rules.is_private and not _UNSPOKEN_RULES.search(way):
            found.setdefault(_WAY_NAMES.get(way, way), name)
    if has_han("".join(_rules(language).iter_format_number(1, found["cardinal"]))):
        del found["ordinal"]  # It only adds 第, which is written before digits too.
    return found


@cache
def decimal_point(language: str) -> str:
    """Return the word between the whole part of a number and its decimals, or "" if unknown."""
    from unicode_rbnf.engine import RbnfSpecialRule, TextRulePart

    for name in rule_sets(language).values():
        rule = _rules(language).rulesets[name].special_rules.get(RbnfSpecialRule.IMPROPER_FRACTION)
        parts = [part.text for part in rule.parts if isinstance(part, TextRulePart)] if rule else []
        if word := "".join(parts).lower().translate(_AS_NORMALISED).strip():
            return word
    return ""


def known_share(language: str, knows: Callable[[str], bool]) -> float:
    """Return the share of the words for 0 to 100 that a vocabulary has, weighted by length.

    Long words count for more, because a short one is often another word in another language.
    """
    words = _words_to_a_hundred(language)
    return sum(len(word) for word in words if knows(word)) / sum(map(len, words))


def languages_known(knows: Callable[[str], bool]) -> list[str]:
    """Return the languages of which a vocabulary has number words, the best covered first.

    `knows` is asked about lower-case words, and about Chinese characters one at a time.
    """
    shares = {language: known_share(language, knows) for language in _languages()}
    return sorted(filter(shares.__getitem__, shares), key=lambda language: -shares[language])


def languages_of(word: str) -> list[str]:
    """Return the languages in which a word starts like a number, as "einundzwanzig" does."""
    stems = _languages_by_stem()
    found = {name for size in range(1, 20) for name in stems.get(word[:size], ())}
    return [language for language in _languages() if language in found] if found else []


@cache
def number_vocabulary(language: str) -> frozenset[str]:
    """Return the whole words that a language's numbers are made of."""
    numbers = [*range(20), *range(20, 100, 10), *range(100, 1001, 100), 10**6, 10**9, 10**12]
    spelled = (spell_whole(n, language, way) for way in rule_sets(language) for n in numbers)
    return frozenset(" ".join(spelled).split())


def chinese_in_digits(text: str, *, keep_scale: bool = False) -> str:
    """Write the Chinese numerals of a line in digits. With `keep_scale`, 万 and 亿 stay."""

    def in_digits(numeral: re.Match[str]) -> str:
        characters = numeral[0].replace(" ", "").translate(_CHINESE_DIGITS)
        if characters.isascii():
            return characters
        total = 0
        for count, unit in re.findall("([0-9]?)([十百千万亿]|$)", characters):
            size = _CHINESE_UNITS.get(unit, 1)
            if size < _CHINESE_UNITS["万"]:
                total += int(count or bool(unit)) * size
            else:
                total += (total % size + int(count or 0)) * size - total % size
        is_standard = spell_whole(total, "zh").translate(_CHINESE_DIGITS) == characters
        return str(total) if is_standard else numeral[0]

    one = f"[零〇一幺二两三四五六七八九十百千{'' if keep_scale else '万亿'}]"
    return re.sub(r"(?<=\d) ?点 ?(?=\d)", ".", re.sub(f"{one}(?: ?{one})*", in_digits, text))


@cache
def _stems(language: str) -> frozenset[str]:
    """Return the words, and parts of words, from which a language builds its numbers."""
    from unicode_rbnf.engine import TextRulePart

    texts = (
        part.text
        for name, rules in _rules(language).rulesets.items()
        if not _UNSPOKEN_RULES.search(name)
        for rule in rules.numeric_rules.values()
        for part in rule.parts
        if isinstance(part, TextRulePart)
    )
    return frozenset(" ".join(texts).replace("\xad", " ").lower().translate(_AS_NORMALISED).split())


@cache
def _languages_by_stem() -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for language in _languages():
        for stem in _stems(language):
            if len(stem) > 1 or not stem.isascii():
                languages.setdefault(stem, []).append(language)
    return languages


@cache
def _words_to_a_hundred(language: str) -> frozenset[str]:
    return frozenset(space_unspaced(" ".join(spell_whole(n, language) for n in range(101))).split())


@cache
def _languages() -> list[str]:
    from unicode_rbnf import RbnfEngine

    return list(dict.fromkeys([*_COMMONEST, *RbnfEngine.get_supported_languages()]))


@cache
def _rules(language: str) -> "RbnfEngine":
    from unicode_rbnf import RbnfEngine

    engine = RbnfEngine.for_language(language)
    iter_words = engine.iter_format_number

    @lru_cache(maxsize=1 << 14)
    def remembered(*arguments: Any, **options: Any) -> tuple[str, ...]:
        return tuple(iter_words(*arguments, **options))

    # The engine calls this method again for each part of a number, and the same parts recur.
    engine.iter_format_number = remembered  # type: ignore[method-assign]
    return engine
