"""Names from an address book, as a phone or a spreadsheet exports it."""

import csv
import quopri
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from more_itertools import split_before

from arpa_io.errors import InputError
from arpa_io.support.files import FilePath
from arpa_io.support.limits import MAX_LINE_BYTES
from arpa_io.text.normalizing import has_unspaced
from rerank.formats.headings import Roles, assign_roles

Lines = list[tuple[int, str]]
"""Texts, each after the number of its line."""

NAME_HEADINGS = "姓名", "full_name", "display_name", "name", "联系人", "名称"
WEIGHT_HEADINGS = "weight", "boost", "score", "bonus", "权重"
_ROLES: Roles = {
    "whole": NAME_HEADINGS,
    "family": ("last_name", "family_name", "surname", "姓", "姓氏"),
    "given": ("first_name", "given_name", "名", "名字"),
    "weight": WEIGHT_HEADINGS,
}
_CARD = re.compile(r"(?i)BEGIN:VCARD\s*")
# A value goes on after a line break and a space, or if it is quoted-printable, after an = sign.
_NAME_FIELD = re.compile(r"(?im)^(F?N)(;[^:\n]*)?:((?:=\n|\n[ \t]|.)*)")


def contact_names(head: Lines, lines: Iterable[tuple[int, str]], path: FilePath) -> Lines | None:
    """Return the names in vCards, or in a table with a heading for them.

    If the first lines, `head`, show neither, then return None and leave `lines` unread.
    """
    if head and _CARD.fullmatch(head[0][1]):
        cards = split_before(lines, lambda line: _CARD.fullmatch(line[1]))
        return [(card[0][0], _name_on(card, path)) for card in cards]
    for index, (top, header) in enumerate(head):
        below = "".join(line for _, line in head[index + 1 :])
        for delimiter in (mark for mark in "\t,;" if mark in header and mark in below):
            written = [cell.strip(' "') for cell in header.split(delimiter)]
            roles = assign_roles(written, _ROLES)
            has_number = any(re.fullmatch(r"[-+\d.,]+", cell) for cell in written)
            if ("whole" in roles or "given" in roles) and "weight" not in roles and not has_number:
                body = [(number, line) for number, line in lines if number > top and line != header]
                return list(_column(body, delimiter, roles, path))
    return None


def _column(
    body: Lines, delimiter: str, roles: Sequence[str], path: FilePath
) -> Iterator[tuple[int, str]]:
    csv.field_size_limit(MAX_LINE_BYTES)
    reader = csv.reader((line for _, line in body), delimiter=delimiter, strict=True)
    try:
        for row in reader:
            yield body[reader.line_num - 1][0], _joined(dict(zip(roles, row, strict=False)))
    except csv.Error as error:
        problem, line = f"the row's quoting is broken ({error})", body[reader.line_num - 1][0]
        raise InputError(problem, "Export the table again", path, line) from None


def _name_on(card: Lines, path: FilePath) -> str:
    fields = {}
    for field, parameters, value in _NAME_FIELD.findall("\n".join(line for _, line in card)):
        value = re.sub(r"\n[ \t]", "", value)
        if "QUOTED-PRINTABLE" in parameters.upper():
            charset = re.search(r"(?i)CHARSET=([\w-]+)", parameters)
            try:
                value = quopri.decodestring(value.encode()).decode(
                    charset[1] if charset else "utf8"
                )
            except (LookupError, UnicodeError):
                problem = "the card's name is not text in the character set that it states"
                raise InputError(problem, "Export it as UTF-8", path, card[0][0]) from None
        fields[field.upper()] = value
    names = dict(zip(["family", "given"], fields.get("N", "").split(";"), strict=False))
    return re.sub(r"\\([,;\\])", r"\1", _joined(names | {"whole": fields.get("FN", "")}))


def _joined(names: Mapping[str, str]) -> str:
    """Return a name as it is said. An export may show a Chinese one with its family name last."""
    whole, family, given = (names.get(part, "").strip() for part in ("whole", "family", "given"))
    if whole and whole.split() not in ([given, family], [family, given]):
        return whole
    if has_unspaced(family) and has_unspaced(given):
        return family + given
    return whole or f"{given} {family}".strip()
