"""Read digits and the marks between them: whole numbers, decimals, times, fractions and series."""

import re
from collections.abc import Iterable
from itertools import product
from typing import TypeAlias

from arpa_io.text.normalizing import has_han
from arpa_io.text.number_idioms import idioms
from arpa_io.text.number_words import decimal_point, rule_sets, spell_whole

Readings: TypeAlias = dict[str, str]
"""The words for each way of reading, the commonest first."""

_LONGEST_QUANTITY = 15  # In digits. Anything longer is a code, and is read digit by digit.
_DECIMAL_POINT_LANGUAGES = ("en", "zh", "ja", "ko", "th", "hi", "he", "yue")  # Others use a comma.
_GROUPED = r"([1-9]\d{0,2}(?:([.,])\d{3})(?:\2\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:(?!\2)[.,](\d+))?"
_ENGLISH_PARTS = {"2": "half", "4": "quarter"}
_ENGLISH_MINUTES = {15: "quarter|a quarter|fifteen", 30: "half"}


def amounts(digits: str, language: str = "") -> list[tuple[str, str]]:
    """Return the whole part and the decimals, for each way to take the points and commas.

    Only 1.250 and its like have two: a point sets off thousands in German and decimals in English.
    """
    found = []
    if grouped := re.fullmatch(_GROUPED, digits):
        found.append((re.sub("[.,]", "", grouped[1]), grouped[3] or ""))
    if plain := re.fullmatch(r"(\d*)(?:[.,](\d+))?", digits):
        found.append((plain[1], plain[2] or ""))
    if len(found) < 2:
        return found
    if language.partition("_")[0] in _DECIMAL_POINT_LANGUAGES:
        return found[1:] if "." in digits else found[:1]
    return found if "." in digits else found[::-1]


def read_digits(digits: str, language: str) -> Readings:
    """Read digits and the marks between them."""
    spoken: Readings = {}
    for whole, decimals in amounts(digits, language):
        add_readings(
            spoken, _decimal(whole, decimals, language) if decimals else _whole(whole, language)
        )
    if spoken:
        return spoken | {"figures": digits}
    if mixed := re.fullmatch(r"(\d+)[ -](\d/\d)", digits):
        return _mixed_number(mixed[1], mixed[2], language)
    if re.fullmatch(r"[012]?\d:[0-5]\d", digits):
        spoken = _clock(digits, language)
    elif re.fullmatch(r"\d{1,2}/[1-9]\d{0,2}", digits):
        spoken = _fraction(digits, language)
    add_readings(spoken, _series(digits, language))
    return spoken


def _whole(digits: str, language: str) -> Readings:
    """Read a run of digits."""
    spoken: Readings = {}
    if len(digits) <= _LONGEST_QUANTITY:
        spelled = {way: spell_whole(int(digits), language, way) for way in rule_sets(language)}
        spoken = {way: words for way, words in spelled.items() if words}
    spoken["digits"] = _digit_by_digit(digits, language)
    if has_han(spoken["digits"]):  # The library's rule for years loses their zeros.
        spoken["year"] = spoken["digits"]
    elif 3 <= len(digits) <= _LONGEST_QUANTITY:
        pairs = re.findall(r"^\d(?=(?:\d\d)+$)|\d\d", digits)
        spoken["pairs"] = " ".join(_pair(pair, language) for pair in pairs)
    if language == "en":
        spoken |= _english_variants(digits, spoken)
    elif language == "zh":
        spoken |= _chinese_variants(spoken)
    else:  # German and Russian mostly leave out the "one" of a hundred or a thousand.
        for way, words in list(spoken.items()):
            if short := re.match("(?:ein(?=hundert|tausend)|одна (?=тысяч))(.*)", words):
                spoken[f"{way}-short"] = short[1]
    return preferring("digits", spoken) if len(digits) > 1 and digits[0] == "0" else spoken


def _english_variants(digits: str, spoken: Readings) -> Readings:
    variants = {"digits-oh": spoken["digits"].replace("zero", "oh")}
    variants["digits-double"] = re.sub(r"\b(\w+) \1\b", r"double \1", spoken["digits"])
    variants["digits-triple"] = re.sub(r"\b(\w+) \1 \1\b", r"triple \1", spoken["digits"])
    for way in "cardinal", "cardinal-verbose":
        if rest := re.match("one ((?:hundred|thousand|.*llion).*)", spoken.get(way, "")):
            variants |= {f"{way}-a": f"a {rest[1]}", f"{way}-short": rest[1]}
    if re.fullmatch(r"[1-9][1-9]\d\d", digits):
        hundreds, rest_words = _pair(digits[:2], "en"), spell_whole(int(digits[2:]), "en")
        for way, link in ("hundreds", ""), ("hundreds-verbose", "and "):
            variants[way] = f"{hundreds} hundred {link}{rest_words}".removesuffix(f" {link}zero")
    return variants


def _chinese_variants(spoken: Readings) -> Readings:
    variants = {"digits-yao": spoken["digits"].replace("一", "幺")}
    if cardinal := spoken.get("cardinal"):
        variants["cardinal"] = cardinal = re.sub("^二(?=[千万亿])", "两", cardinal)
        variants["cardinal-er"] = spoken["cardinal"]
        variants["cardinal-short"] = re.sub("(?<=[百千万][^零])[十百千]$", "", cardinal)  # 一百五
    return variants


def _decimal(whole: str, decimals: str, language: str) -> Readings:
    point, one_by_one = _point(language), _digit_by_digit(decimals, language)
    wholes = read_quantity(whole or "0", language)
    endings = [one_by_one, _digit_by_digit(decimals.rstrip("0") or "0", language)]
    if len(decimals) in (2, 3) and decimals[0] != "0":
        endings.append(spell_whole(int(decimals), language))
    phrasings = [f"{{}} {point} {ending}" for ending in endings]
    if not whole.strip("0"):
        phrasings.insert(len(phrasings) if whole else 0, f"{point} {one_by_one}")
    elif language == "en" and decimals == "5":
        phrasings.append("{} and a half")
    elif len(decimals) == 2 and not has_han(point):  # A price or a time: 2.50 is "two fifty".
        phrasings.append(f"{{}} {_pair(decimals, language)}")
    return phrased(wholes, phrasings)


def _clock(digits: str, language: str) -> Readings:
    hour, minutes = digits.split(":")
    hours, past = read_quantity(str(int(hour)), language), int(minutes)
    if not past:
        return phrased(hours | {"figures": hour}, idioms(language).full_hour.split("|"))
    frames = idioms(language).clock.split("|")
    endings = _pair(minutes, language), spell_whole(past, language)
    endings = endings if language in ("en", "zh") else endings[::-1]
    phrasings = [frame.format("{}", ending) for ending, frame in product(endings, frames)]
    if language == "en":
        count = min(past, 60 - past)
        words = _ENGLISH_MINUTES.get(count, spell_whole(count, "en")).split("|")
        relation = "past {}" if past <= 30 else f"to {spell_whole(int(hour) % 12 + 1, 'en')}"
        phrasings += [f"{word} {relation}" for word in words]
    elif language == "zh" and past in (15, 30):
        phrasings.append("{}点半" if past == 30 else "{}点一刻")
    figures = phrased({"figures": hour}, [frame.format("{}", minutes) for frame in frames])
    return phrased(hours, phrasings) | figures


def _fraction(digits: str, language: str) -> Readings:
    numerator, denominator = digits.split("/")
    above, below = (spell_whole(int(part), language) for part in (numerator, denominator))
    if language in ("zh", "ja"):
        return {"fraction": f"{below}分{'之' if language == 'zh' else 'の'}{above}"}
    if language != "en":
        return {}
    ordinal = spell_whole(int(denominator), "en", "ordinal")
    parts = [_ENGLISH_PARTS.get(denominator, ordinal), ordinal]
    if numerator != "1":
        return phrased({"fraction": above}, [f"{{}} {english_plural(part)}" for part in parts])
    phrasings = [f"{{}} {parts[0]}", f"a {parts[0]}", parts[0], f"{{}} {ordinal}"]
    return phrased({"fraction": above}, phrasings)


def _mixed_number(whole: str, fraction: str, language: str) -> Readings:
    """Read a whole number and a fraction: 1 1/2 is "one and a half"."""
    parts = read_digits(fraction, language)
    said = list(dict.fromkeys(parts.values()))
    said.sort(key=lambda part: not part.startswith("a "))
    links = {"en": ("and", ""), "zh": ("又", ""), "ja": ("と", "")}.get(language, ("",))
    phrasings = [
        f"{{}} {link} {part}" for link in links for part in said if part != parts["figures"]
    ]
    return phrased(read_quantity(whole, language), phrasings) | {
        "figures": f"{whole} {parts['figures']}"
    }


def _series(digits: str, language: str) -> Readings:
    """Read numbers with marks between them: a range, a date, a telephone number or a version."""
    mark = next((mark for mark in "-/:," if mark in digits), ".")
    words = idioms(language)
    links = {"-": words.dash, "/": words.slash, ":": words.colon, ".": _point(language)}
    parts = [part for part in digits.split(mark) if part]
    choices = [read_digits(part, language) for part in parts]
    usual = [next(iter(choice.values())) for choice in choices]
    series = {"cardinal": usual, "figures": parts}
    # Each part of a short series may be read in its own way: "one eight hundred five five five".
    ways = "digits", "pairs", "cardinal", "ordinal"
    mixes = (
        product(ways, repeat=len(parts)) if len(parts) <= 4 else [[w] * len(parts) for w in ways]
    )
    for mix in mixes:
        said = [choice.get(way, "") for choice, way in zip(choices, mix, strict=True)]
        is_day = all(len(part) <= 2 for part, w in zip(parts, mix, strict=True) if w == "ordinal")
        if all(said) and is_day and said not in series.values():
            name = "/".join(mix if len(set(mix)) > 1 else mix[:1])
            series["cardinal-all" if name == "cardinal" else name] = said
    spoken: Readings = {}
    for link in links.get(mark, "").split("|"):
        add_readings(spoken, {way: f" {link} ".join(said) for way, said in series.items()})
    return spoken


def read_quantity(digits: str, language: str) -> Readings:
    """Read digits that count something, which are neither an ordinal nor a code."""
    return as_quantity(_whole(digits, language))


def as_quantity(spoken: Readings) -> Readings:
    """Leave out ordinals, and digit-by-digit readings unless they are the commonest."""
    is_code = next(iter(spoken)).startswith("digits")
    return {
        way: words
        for way, words in spoken.items()
        if "ordinal" not in way and (is_code or "digits" not in way)
    }


def _point(language: str) -> str:
    return idioms(language).point or decimal_point(language)


def _digit_by_digit(digits: str, language: str) -> str:
    return " ".join(spell_whole(int(digit), language) for digit in digits)


def _pair(digits: str, language: str) -> str:
    if digits[0] != "0":
        return spell_whole(int(digits), language)
    return _digit_by_digit(digits, language).replace("zero", "oh" if language == "en" else "zero")


def english_plural(words: str) -> str:
    """Put the last word in the plural: "twenties", "sixes", "halves"."""
    return re.sub("y$", "ie", re.sub("x$", "xe", re.sub("lf$", "lve", words))) + "s"


def preferring(way: str, spoken: Readings) -> Readings:
    """Make one way the commonest, if the number can be read in it."""
    return {way: spoken[way]} | spoken if way in spoken else spoken


def phrased(spoken: Readings, phrasings: Iterable[str]) -> Readings:
    """Put each reading into each phrasing, in place of its "{}"."""
    found: Readings = {}
    for phrasing in dict.fromkeys(phrasings):
        add_readings(found, {way: phrasing.format(words) for way, words in spoken.items()})
    return found


def add_readings(found: Readings, more: Readings) -> None:
    """Add readings. One whose name is taken gets the next free suffix."""
    for way, words in more.items():
        name, stem, repeats = way, way.partition("+")[0], 0
        while name in found:
            repeats += 1
            name = f"{stem}+{repeats}"
        found[name] = words
