"""Find the numbers in normalised text, and give their readings in a language.

A way of reading has a name: "cardinal", "ordinal", "year", "digits", "pairs", a form of the
language such as "cardinal-feminine", or "figures", which spells all but the digits ("5 percent").
Further phrasings of money, times and the like add a suffix to the name, as in "cardinal+1".
"""

import re
import string
from collections.abc import Callable
from functools import lru_cache
from itertools import islice, product

from arpa_io.text.normalizing import has_unspaced
from arpa_io.text.number_idioms import idioms
from arpa_io.text.number_readings import (
    Readings,
    add_readings,
    amounts,
    as_quantity,
    english_plural,
    phrased,
    preferring,
    read_digits,
    read_quantity,
)
from arpa_io.text.number_words import spell_whole

NUMBER = r"""(?xi)
    (?=[-$£€¥%.'\d])
    (?: (?<!\S) ' (?=\d\d) )?
    (?P<minus> (?<![\w%-]) - )?
    (?P<prefix> [$£€¥] | (?<!\S) % )?
    (?P<digits> \d{1,3} [ -] (?: 1/[2-8] | 2/[35] | 3/[458] | 4/5 | 5/[68] | 7/8 ) (?![-.,:/]?\d)
      | (?: (?<![a-z]) \. )? \d+ (?: [-.,:/] \d+ )* )
    (?P<scale> \ (?a:thousand|[mb]illion|trillion)\b | [万亿]+ )?
    (?: \ ? (?P<suffix> [%$£€¥] ) (?!\d)
      | (?P<ordinal> st|nd|rd|th | e|er|re|ère|ème ) \b
      | (?P<plural> '?s ) \b )?
"""
"""A regular expression for one number, such as 2.5 or 2 1/2, with its sign, currency or ending."""

# 2 is read as 两 before these.
_MEASURE_WORDS = frozenset("个位名次种天年周岁只条件家张本人倍点元块米千万亿")
_POWERS = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "万": 4, "亿": 8}
_CENTS = {"£": ("penny", "pence"), "¥": ("fen", "fen")}


def has_digit(text: str) -> bool:
    """Tell whether the text holds a digit of any script."""
    if text.isascii():
        return any(digit in text for digit in string.digits)
    return re.search(r"\d", text) is not None


def spell_numbers(text: str, language: str, way: str = "") -> str:
    """Write each number in words. One that cannot be read in this `way` gets its commonest reading.

    The text may have any number of lines.
    """

    def spell(number: re.Match[str]) -> str:
        preferred = _way_in_context(number, language)
        if not way and not preferred:
            return _commonest_reading(number[0], language)
        spoken = preferring(preferred, readings(number[0], language))
        return spoken.get(way) or next(iter(spoken.values()))

    return _replace_numbers(text, spell)


def set_numbers_apart(text: str) -> str:
    """Make each number a word of its own, in the digits 0 to 9: "mp3" becomes "mp 3"."""
    return _replace_numbers(text, lambda number: re.sub(r" (?=\W)", "", ascii_digits(number[0])))


def ways_to_read(text: str, language: str) -> list[str]:
    """Name the ways in which some number of the text gets words other than its commonest."""
    ways: dict[str, None] = {}
    for number in re.finditer(NUMBER, text) if has_digit(text) else ():
        spoken = preferring(_way_in_context(number, language), readings(number[0], language))
        # Of the ways that give the same words, only the first is named.
        first_way = {words: way for way, words in reversed(spoken.items()) if "figures" not in way}
        ways |= dict.fromkeys([way for way in spoken if first_way.get(spoken[way]) == way][1:])
    return list(ways)


@lru_cache(maxsize=4096)
def readings(written: str, language: str) -> Readings:
    """Return the ordinary readings of one match of `NUMBER`. Do not change the result."""
    return {way: _tidy(words) for way, words in _read(written, language).items()}


@lru_cache(maxsize=1 << 15)
def _commonest_reading(written: str, language: str) -> str:
    """Return the first of the `readings`. A price has a hundred, which are slow and big to keep."""
    return _tidy(next(iter(_read(written, language, most=1).values())))


def _read(written: str, language: str, most: int | None = None) -> Readings:
    """Read a number, using only the `most` commonest readings of its digits, and phrasings."""
    number = re.fullmatch(NUMBER, written)
    if not number:
        raise ValueError(f"{written!r} is not a number")
    digits, symbol = ascii_digits(number["digits"]), number["prefix"] or number["suffix"]
    spoken = read_digits(digits, language)
    if number["ordinal"]:
        spoken = {way: words for way, words in spoken.items() if "ordinal" in way} or spoken
        if number["ordinal"].lower() in ("re", "ère"):
            spoken = preferring("ordinal-feminine", spoken)
    elif symbol or number["scale"] or number["minus"] or number["plural"]:
        spoken = as_quantity(spoken)
    if re.fullmatch(r"1[1-9]\d\d|20\d\d", digits) and language == "en" and "year" in spoken:
        is_year = not (symbol or number["minus"] or number["scale"])
        spoken = preferring("year", spoken) if is_year else spoken
    spoken = dict(islice(spoken.items(), most))
    if number["plural"]:
        spoken = {way: english_plural(words) for way, words in spoken.items()}
    if number["scale"]:
        spoken = phrased(spoken, ["{}" + number["scale"].lower()])
        for whole, decimals in amounts(digits, language)[:1]:  # 1.5 million is also 1,500,000.
            if (zeros := power_of_ten(number["scale"]) - len(decimals)) >= 0:
                in_full = (whole + decimals + "0" * zeros).lstrip("0") or "0"
                add_readings(spoken, read_quantity(in_full, language))
    if symbol == "%":
        spoken = phrased(spoken, idioms(language).percent.split("|"))
    elif symbol:
        spoken = _money(spoken, "" if number["scale"] else digits, symbol, language, most)
    if number["minus"]:
        minus = spell_whole(-1, language).removesuffix(spell_whole(1, language))
        signs = [sign for sign in (minus, idioms(language).minus) if sign.strip()] or ["-"]
        spoken = phrased(spoken, [f"{sign} {{}}" for sign in signs])
    return spoken


def power_of_ten(scale: str) -> int:
    """Return the number of zeros that a word such as "million" stands for."""
    return sum(_POWERS[word] for word in re.findall("[a-z]+|[万亿]", scale.lower()))


def ascii_digits(text: str) -> str:
    """Write the digits of other scripts as 0 to 9."""
    return text if text.isascii() else re.sub(r"[^\D0-9]", lambda d: str(int(d[0])), text)


def _replace_numbers(text: str, replacement: Callable[[re.Match[str]], str]) -> str:
    """Replace each number, and part it from any letters that touch it, as in mp3."""

    def replace(number: re.Match[str]) -> str:
        new, (start, end) = replacement(number), number.span()
        if has_unspaced(new) and not has_digit(new):
            return new
        before, after = text[max(start - 1, 0) : start].strip(), text[end : end + 1].strip()
        return f"{' ' * bool(before)}{new}{' ' * bool(after)}"

    if not has_digit(text):
        return text
    text = re.sub(r"[-_/](?:(?<=[^\W\d].)(?=\d)|(?<=\d.)(?=[^\W\d]))", " ", text)
    return re.sub(NUMBER, replace, text)


def _way_in_context(number: re.Match[str], language: str) -> str:
    """Return the way of reading that a Chinese number's neighbours call for, or ""."""
    if language != "zh":
        return ""
    text, (start, end) = number.string, number.span()
    before, after = text[max(start - 2, 0) : start].strip(" "), text[end : end + 2].strip(" ")[:1]
    if after == "年" and re.fullmatch(r"1[1-9]\d\d|20\d\d", number[0]):
        return "year"
    if re.fullmatch(r"0?2:[0-5]\d", number[0]):  # Two o'clock is 两点.
        return "cardinal-alternate2"
    counts = number["scale"] or number["prefix"] or after in _MEASURE_WORDS
    if number["digits"] == "2" and counts and not before.endswith("第") and not number["suffix"]:
        return "cardinal-alternate2"
    return ""


def _money(spoken: Readings, digits: str, symbol: str, language: str, most: int | None) -> Readings:
    units = idioms(language).currency(symbol)
    whole, decimals = next(iter(amounts(digits, language)), ("", ""))
    if whole == "1" and len(decimals) in (0, 2):  # The singular is listed second.
        units = units[1:2] + units if language in ("en", "es", "fr", "it", "pt") else units
    found: Readings = {}
    if len(decimals) == 2:
        cents, wholes = decimals.lstrip("0"), read_quantity(whole or "0", language)
        cent = _CENTS.get(symbol, ("cent", "cents"))[cents != "1"]
        frames = idioms(language).with_cents.split("|") if cents else ["{whole} {unit}"]
        if cents and language == "en" and not whole.strip("0"):
            frames = ["{cents} {cent}", *frames]
        cents_words = spell_whole(int(decimals), language)
        if language == "zh" and symbol == "¥":  # .25 is 二角五分, .20 二角, and .05 零五分.
            jiao, fen = (spell_whole(int(digit), "zh") for digit in decimals)
            cents_words = f"{jiao}角{fen}分".replace("零角", "零").removesuffix("零分")
        for words, said in (wholes, cents_words), ({"figures": whole}, cents):
            phrasings = [
                frame.format(whole="{}", unit=unit, cents=said, cent=cent)
                for unit, frame in islice(product(units, frames), most)
            ]
            add_readings(found, phrased(words, phrasings))
    add_readings(found, phrased(spoken, [f"{{}} {unit}" for unit in units]))
    if whole == "1" and not decimals and language == "en":
        add_readings(found, {"cardinal-a": f"a {units[0]}"})
    return found


def _tidy(words: str) -> str:
    words = " ".join(words.split())
    return re.sub(r"(?<!\d) | (?!\d)", "", words) if has_unspaced(words) else words
