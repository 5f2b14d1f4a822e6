"""Recognise Kaldi's lattices, and the binary files that people bring in place of lists."""

import re

from arpa_io.errors import InputError
from arpa_io.support.files import FilePath

KALDI_TEXT_LATTICE = (
    r"(?:\S++ *\n(?:\d++(?:[ \t]\S++)?\n)?\n++)*+"
    r"\S++ *\n(?:\d++[ \t]++){2}(?:\d++(?:[ \t]++\d++)?\n|(?:\S++[ \t]++){1,2}[-+e\d.]++,)"
)
"""How an archive of lattices opens in text form: any that have no arcs, a key, and then an arc."""


def is_kaldi_lattice(start: bytes) -> bool:
    """Tell whether a file starts with a key and OpenFst's magic number."""
    return re.match(rb"\S++ \xd6\xfd\xb2\x7e", start) is not None


def refuse_binary(start: bytes, path: FilePath) -> None:
    """Raise if a file that did not read as text starts as one of a kind that we know."""
    if re.match(rb"\S++ \0B", start):
        remedy = "Give the lattices themselves, or have Kaldi write this with ark,t:"
        raise InputError("this is a binary Kaldi archive, but not of lattices", remedy, path)
    if re.match(rb"(?s)PK\x03\x04.{26,300}?/data\.pkl", start):
        remedy = "Save CTC output with numpy.savez, each matrix under its id"
        raise InputError("this is a file of PyTorch's, which could run code", remedy, path)
    if start.startswith(b"PK\3\4"):
        raise InputError("this is a spreadsheet or a zip file", "Save it as CSV, or unzip it", path)
