import re
import subprocess
import sys

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine
from whisper_normalizer.english import EnglishTextNormalizer

from arpa_io.text.normalizing import normalize
from arpa_io.text.number_words import chinese_in_digits, languages_known, languages_of
from arpa_io.text.numbers import NUMBER, readings, spell_numbers, ways_to_read

ENGLISH = {
    "I have 25 cats.": "i have twenty five cats",
    "3.5": "three point five",
    ".05": "point zero five",
    "1,000": "one thousand",
    "1,998": "one thousand nine hundred ninety eight",
    "the 21st": "the twenty first",
    "in 1998": "in nineteen ninety eight",
    "1905": "nineteen oh five",
    "2005": "two thousand five",
    "the 1990s": "the nineteen nineties",
    "25%": "twenty five percent",
    "$5": "five dollars",
    "$1.01": "one dollar one cent",
    "£0.50": "fifty pence",
    "$2.5 million": "two point five million dollars",
    "3 million": "three million",
    "at 9:05": "at nine oh five",
    "12:00": "twelve o'clock",
    "1/2 or 3/4": "one half or three quarters",
    "-5": "minus five",
    "5-10": "five ten",
    "COVID-19": "covid nineteen",
    "an MP3": "an mp three",
    "4x4": "four x four",
    "a 5-star inn": "a five star inn",
    "007": "zero zero seven",
}
CHINESE = {
    "25": "二十五",
    "105": "一百零五",
    "1998年": "一九九八年",
    "2005 年": "二零零五 年",
    "1998个": "一千九百九十八个",
    "增长25%": "增长百分之二十五",
    "3.05": "三点零五",
    "2个": "两个",
    "2 万": "两 万",
    "第2个": "第二个",
    "2月12日": "二月十二日",
    "2,000": "两千",
    "$2万": "两万美元",
    "1/3": "三分之一",
    "8:30": "八点三十分",
    "-5度": "负五度",
    "010": "零一零",
    "2:10": "两点十分",
    "300070000": "三亿零七万",
    "370000000": "三亿七千万",
    "¥8.20": "八元二角",
    "¥8.25": "八元二角五分",
    "¥8.05": "八元零五分",
}


@pytest.mark.parametrize(("written", "spoken"), [*ENGLISH.items(), *CHINESE.items()])
def test_numbers_are_spelled_as_spoken(written, spoken):
    spelled = spell_numbers(normalize(written), "zh" if written in CHINESE else "en")
    assert spelled.split() == spoken.split()


@settings(max_examples=1000)
@given(
    st.lists(st.sampled_from([*"0129,.:/-$%' \nsa年万", "th", "00"])),
    st.sampled_from(["en", "zh", "de", "ja"]),
)
def test_no_digit_is_left_and_lines_stay_apart(pieces, language):
    text = "".join(pieces)
    spelled = spell_numbers(text, language)
    assert not re.search("[0-9]", spelled)
    assert spelled.count("\n") == text.count("\n")


@given(st.integers(2, 10**9))
def test_whispers_normaliser_reads_our_words_back(number):
    spoken = spell_numbers(f"{number:,}", "en")
    assert EnglishTextNormalizer()(spoken) == str(number)


def test_french_ordinals_are_singular_and_have_the_gender_that_is_written():
    assert spell_numbers("1er 1ère 1re 3e", "fr") == "premier première première troisième"


def test_a_scale_is_spelled_in_ascii_letters():
    assert spell_numbers("4 MİLLİON", "en") == "four MİLLİON"


@given(
    st.from_regex(r"-?[$£¥]?[0-9]{1,5}([.,:/-][0-9]{1,3})?( million|%|th|s)?", fullmatch=True),
    st.sampled_from(["en", "zh", "de", "fr"]),
)
def test_with_no_way_named_a_number_gets_its_first_reading(written, language):
    assume(re.fullmatch(NUMBER, written))
    assume(language != "zh" or "2" not in written)  # Its reading depends on what it counts.
    assert spell_numbers(written, language) == next(iter(readings(written, language).values()))


def test_a_huge_number_is_read_digit_by_digit():
    assert spell_numbers("7" * 10_000, "en").split() == ["seven"] * 10_000
    assert spell_numbers("7" * 10_000, "zh") == "七" * 10_000


def test_plain_english_loads_no_library():
    code = """
import sys
from arpa_io.text.chinese_scripts import to_simplified
from arpa_io.text.numbers import spell_numbers
to_simplified(spell_numbers("no digits", "en"))
assert not {"opencc", "unicode_rbnf", "whisper_normalizer"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("language", "way", "spoken"),
    [
        ("en", "cardinal", "one thousand nine hundred five"),
        ("en", "ordinal-verbose", "one thousand nine hundred and fifth"),
        ("en", "digits-oh", "one nine oh five"),
        ("en", "hundreds", "nineteen hundred five"),
        ("en", "cardinal-feminine", "nineteen oh five"),
        ("de", "year", "neunzehnhundertfünf"),
        ("zh", "digits-yao", "幺九零五"),
        ("ja", "year", "一九〇五"),
    ],
)
def test_a_way_of_reading_is_chosen_by_name(language, way, spoken):
    assert spell_numbers("1905", language, way) == spoken


def test_only_ways_that_differ_are_offered():
    assert ways_to_read("no digits", "en") == []
    assert ways_to_read("room 12\nroom 7", "en") == ["ordinal", "digits"]
    assert "cardinal-feminine" in ways_to_read("21 casas", "es")


@pytest.mark.parametrize("language", RbnfEngine.get_supported_languages())
def test_every_language_reads_every_kind_of_number(language):
    for written in ["0", "21", "1998", "9" * 15, "3.5", "-2", "$1.50", "3:15", "1/2", "1-2", "5%"]:
        assert re.search(r"[^\W\d]", next(iter(readings(written, language).values())))


def test_a_vocabulary_shows_its_language():
    assert languages_known({"to", "seven", "twelve", "cat"}.__contains__)[0] == "en"
    assert languages_known({"die", "siebenundvierzig", "zwölf"}.__contains__)[0] == "de"
    assert languages_known(set("一二三十猫").__contains__)[0] == "zh"
    assert languages_known({"cat"}.__contains__) == []
    assert "it" in languages_of("ventotto")


@given(st.integers(0, 10**12) | st.integers(0, 30_000))
def test_chinese_numerals_are_read_back(number):
    assert chinese_in_digits(spell_numbers(f"有{number}只", "zh")) == f"有{number}只"
