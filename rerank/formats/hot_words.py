"""A list of hot words: a phrase a line, each with an optional weight; JSON; or contacts."""

import re
from pathlib import Path

import msgspec
from more_itertools import spy

from arpa_io.errors import InputError, excerpt, notify, place
from arpa_io.support.files import FilePath, read_lines
from arpa_io.support.limits import MAX_HOT_WORD_CHARACTERS, MAX_TITLE_LINES
from arpa_io.text.normalizing import HAN
from rerank.formats.contacts import NAME_HEADINGS, WEIGHT_HEADINGS, Lines, contact_names
from rerank.formats.headings import heading_of

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d\d?)?"
# After a digit, a comma or colon may be part of the phrase: 1,000 and 12:30.
_WEIGHTED = rf"""([^\t]*?)(\t+|;|(?<!\d)[,:，：]|[,:] )( *)"?({_NUMBER})"?[\s,;]*"""
_HEADER = rf"(?i)\W*\w[\w ]*\W*[\t;,]\W*(?:{'|'.join(WEIGHT_HEADINGS)})\W*"
_COMMENT = r"^\s*#.*|\s#\s.*"
_JSON = r'\s*(?:\[\s*["{\]]|\{\s*["}])'
_SEPARATOR = r"[;|，、；]|,(?!\d)|(?<!\d),"
_LARGEST_USUAL_WEIGHT, _LARGEST_WEIGHT = 20, 1000
_LIST_MARK = re.compile(r"[-*•] +|\d+(?:[.)] +|[、）] *|[.)](?=[^!-~]))")
# What people add to a name, and nobody says: a remark, a number, an emoji, or the next names.
_NOTE = re.compile(
    r"\S ?[(（].*[)）]$|\d[\d -]{6,}\d$|[☀-➿\U0001f300-\U0001faff]"
    rf"|[{HAN}] ?[-—_/@] ?[{HAN}]|^[Aa]+[{HAN}]{{2}}|(?:[{HAN}]{{2,3}}\s+){{3}}[{HAN}]"
)
_NAME_THE_COLUMNS = "Head the columns, as name and phone, or as phrase and weight"
_USE_A_TAB = "Put a tab before a weight, or else end the line with a tab and 1"


def read_hot_words(path: FilePath, *, encoding: str = "utf-8") -> dict[str, float]:
    """Return each phrase's weight."""
    suffix = Path(path).suffix.lower()
    if suffix in (".xlsx", ".xls"):
        raise InputError("this is a spreadsheet", "Save it as CSV", path)
    lines = read_lines(path, encoding=encoding, option="--hot-words-encoding")
    head, numbered = spy(lines, MAX_TITLE_LINES)
    if re.match(_JSON, "\n".join(line for _, line in head)):
        return _from_json("\n".join(line for _, line in numbered), path)
    if (names := contact_names(head, numbered, path)) is not None:
        found = [(number, _checked(name, path, number), 1.0) for number, name in names if name]
    else:
        found = _from_lines([(at, _checked(line, path, at)) for at, line in numbered], path)
        if suffix == ".csv" and found and heading_of(found[0][1]) in NAME_HEADINGS:
            del found[0]
    if noted := [(number, phrase) for number, phrase, _ in found if _NOTE.search(phrase)]:
        number, phrase = noted[0]
        others = f", as do {len(noted) - 1:,} more" if noted[1:] else ""
        notify(
            f"{place(path, number)}{excerpt(phrase)} seems to hold more than a name{others}. "
            "A hot word counts only where all of it is said, so give each name alone."
        )
    return {phrase: weight for _, phrase, weight in found}


def _from_lines(lines: Lines, path: FilePath) -> list[tuple[int, str, float]]:
    """Return each phrase between its line and its weight."""
    lines = [(n, re.sub(_COMMENT, "", line).strip().rstrip(" ,;，、；")) for n, line in lines]
    headers = {number for number, line in lines if re.fullmatch(_HEADER, line)}
    # Anything above the first header is a title.
    first = min(headers, default=0)
    lines = [(n, line) for n, line in lines if line and n > first and n not in headers]
    if len(lines) > 1 and all(_LIST_MARK.match(line) for _, line in lines):
        lines = [(number, _LIST_MARK.sub("", line, 1)) for number, line in lines]
    matches = [re.fullmatch(_WEIGHTED, line) for _, line in lines]
    are_all_weighted, has_tabs = all(matches), any("\t" in line for _, line in lines)
    all_end_in_numbers = not any(matches) and all(re.search(rf" {_NUMBER}$", s) for _, s in lines)

    phrases = []
    for (number, line), match in zip(lines, matches, strict=True):
        if match:
            phrase, weight = match[1], float(match[4].replace(",", "."))
            if weight > _LARGEST_WEIGHT and not headers:
                problem = f"the number in {excerpt(line)} is too large for a weight"
                raise InputError(problem, _NAME_THE_COLUMNS, path, number)
            is_doubtful = not headers and _may_be_no_weight(match, are_all_weighted)
        elif "\t" in line:
            problem = f"expected a phrase, a tab and a weight, found {excerpt(line)}"
            raise InputError(problem, "Put only a number after the tab", path, number)
        else:
            phrase, weight = line, 1.0
            ends_like_a_weight = not has_tabs and re.search(r" (?:-\d+|-?\d*\.\d+)$", line)
            is_doubtful = all_end_in_numbers or bool(ends_like_a_weight)
        if is_doubtful:
            problem = f"the number that ends {excerpt(line)} may be a weight or part of the phrase"
            raise InputError(problem, _USE_A_TAB, path, number)
        if "\t" not in line and _is_several(phrase, is_only_line=len(lines) == 1):
            problem = f"{excerpt(line)} seems to hold several phrases or columns"
            remedy = (
                "Give one phrase a line, or a table with a column headed name. "
                "If this is one, end it with a tab and 1"
            )
            raise InputError(problem, remedy, path, number)
        phrases.append((number, phrase[1:-1] if re.fullmatch('".*"', phrase) else phrase, weight))
    return phrases


def _may_be_no_weight(match: re.Match[str], are_all_weighted: bool) -> bool:
    """Tell whether a line may be a phrase such as `room, 101`."""
    _, separator, space, number = match.groups()
    if separator[0] in "\t;" or not number.isdigit():
        return False
    is_spaced = " " in separator + space
    return float(number) > _LARGEST_USUAL_WEIGHT or (is_spaced and not are_all_weighted)


def _is_several(phrase: str, *, is_only_line: bool) -> bool:
    """Tell a row of phrases from one with a comma, such as `Smith, John` in a list of names."""
    separators = re.findall(_SEPARATOR, phrase)
    if not separators or re.fullmatch('"[^"]*"', phrase):
        return False
    return is_only_line or separators != [","] or ", " not in phrase


def _from_json(text: str, path: FilePath) -> dict[str, float]:
    try:
        given = msgspec.json.decode(text, type=list[str] | dict[str, float])
    except msgspec.MsgspecError as error:
        remedy = 'Write ["phrase", ...] or {"phrase": weight, ...}, or one phrase a line'
        raise InputError(f"this JSON is not a list of hot words ({error})", remedy, path) from None
    for phrase in given:
        _checked(phrase, path, None)
    return given if isinstance(given, dict) else dict.fromkeys(given, 1.0)


def _checked(phrase: str, path: FilePath, line: int | None) -> str:
    if len(phrase) > MAX_HOT_WORD_CHARACTERS:
        problem = f"a hot word is over the limit of {MAX_HOT_WORD_CHARACTERS:,} characters"
        raise InputError(problem, "Give one a line", path, line)
    return phrase
