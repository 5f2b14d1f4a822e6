"""Kaldi's words.txt, which gives each word a number."""

from arpa_io.errors import InputError, excerpt
from arpa_io.support.files import FilePath
from rerank.formats.keyed import read_pairs
from rerank.formats.shared_files import read_once
from rerank.formats.source import Options, Source


def symbols_of(options: Options) -> dict[str, str] | None:
    """Return the word for each number, if a table was given."""
    return read_once(read_symbols, options.symbols, options.encoding) if options.symbols else None


def read_symbols(path: FilePath, encoding: str = "utf-8") -> dict[str, str]:
    words: dict[str, str] = {}
    with Source(path, Options(encoding=encoding)) as source:
        for lines, keys, numbers in read_pairs(source):
            if not all(is_number := list(map(str.isdecimal, numbers))):
                source.line = lines[is_number.index(False)]
                raise InputError("the line is not a word and its id", "Give Kaldi's words.txt")
            words.update(zip(numbers, keys, strict=True))
    words["0"] = ""  # Epsilon.
    return words


def unknown_symbol(number: str, line: int | None = None) -> InputError:
    """Return the error for a number that the table lacks."""
    remedy = "Give the graph's own words.txt, or no --symbols if the words are spelled out"
    return InputError(f"the symbol table has no id {excerpt(number)}", remedy, line=line)
