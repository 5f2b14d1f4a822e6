"""Ways to cut text into a model's tokens.

A tokenizer maps a block of lines to the same lines with spaces between the tokens. Results may
hold runs of spaces. `<unk>`, `<s>` and `</s>` stay whole.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from arpa_io.errors import InputError, require
from arpa_io.support.files import FilePath
from arpa_io.text.normalizing import HAN, has_unspaced, space_characters, space_unspaced

Tokenizer: TypeAlias = Callable[[str], str]

_NEMO_OFFSET = 100
_SPECIAL = re.compile(r"(<unk>|</?s>)", re.IGNORECASE)
_OTHER_SPACE = re.compile(r"[^\S \n]")


def tokenizer(name_or_path: FilePath) -> Tokenizer:
    """Return `word`, `char`, `mixed`, `jieba`, or the SentencePiece model in a file. All pickle."""
    if name_or_path == "word":
        return str
    if name_or_path == "jieba":
        require("rjieba")
    if name_or_path in _CUTTERS:
        return partial(_around_special_words, _CUTTERS[str(name_or_path)])
    return SentencePiece(_sentencepiece(name_or_path))


@dataclass(frozen=True)
class SentencePiece:
    """Cuts text into subwords. With `as_ids`, each is written as NeMo's n-gram models have it."""

    processor: Any
    as_ids: bool = False

    def __call__(self, text: str) -> str:
        return _around_special_words(self._cut, text)

    def pieces(self) -> list[str]:
        """Return the subwords, in the order of their ids."""
        return [self.processor.id_to_piece(i) for i in range(self.processor.get_piece_size())]

    def _cut(self, text: str) -> str:
        lines = self.processor.encode(text.split("\n"), out_type=str, num_threads=1)
        if self.as_ids:
            lines = [map(self._as_id, line, self.processor.piece_to_id(line)) for line in lines]
        return "\n".join(map(" ".join, lines))

    def _as_id(self, piece: str, number: int) -> str:
        # Digits that have no id stay, so that they can still be found and spelled out.
        if number == self.processor.unk_id() and re.search("[0-9]", piece):
            return piece
        return id_token(number)


def id_token(number: int) -> str:
    """Return the one character that stands for a subword's id in NeMo's n-gram models."""
    return chr(number + _NEMO_OFFSET)


def space_letters(lines: str, boundary: str) -> str:
    """Spell words out, with `boundary` between them. NUL stands in for it, so none may be there."""
    if boundary != " ":
        lines = "\n".join(
            line if has_unspaced(line) else "\0".join(line.split()) for line in lines.split("\n")
        )
    spaced = space_characters(lines).replace("< u n k >", "<unk>").replace("< U N K >", "<unk>")
    return spaced.replace("\0", boundary)


def join_letters(lines: str, boundary: str) -> str:
    """Undo `space_letters` in the lines that are spelled out already."""

    def joined(line: str) -> str:
        tokens = line.split()
        if all(len(token) == 1 or token in (boundary, "<unk>") for token in tokens):
            return "".join(" " if token == boundary else token for token in tokens)
        return line

    return "\n".join(map(joined, lines.split("\n")))


def _around_special_words(cut: Tokenizer, text: str) -> str:
    parts = _SPECIAL.split(_OTHER_SPACE.sub(" ", text))
    parts[::2] = map(cut, parts[::2])
    return " ".join(parts)


def _characters(text: str) -> str:
    return " ".join(text.replace(" ", "")).replace("\n ", "\n")


def _jieba_words(text: str) -> str:
    cut = require("rjieba").cut
    text = "\n".join(map(_with_characters_joined, text.split("\n")))
    # Only the Chinese is handed over, since jieba would break up WE'RE.
    return re.sub(f"[{HAN}]+", lambda run: f" {' '.join(cut(run[0]))} ", text)


def _with_characters_joined(line: str) -> str:
    """Remove the spaces between Chinese characters if all are spaced, since they mark no words."""
    if re.search(f"[{HAN}]{{2}}", line):
        return line
    return re.sub(f"(?<=[{HAN}]) +(?=[{HAN}])", "", line)


def _sentencepiece(path: FilePath) -> Any:
    if not Path(path).is_file():
        remedy = "Choose word, char, mixed or jieba, or give the path of a SentencePiece model"
        raise InputError(f"there is no tokenizer {str(path)!r}", remedy)
    processor = require("sentencepiece").SentencePieceProcessor()
    try:
        processor.load_from_serialized_proto(Path(path).read_bytes())
    except RuntimeError:
        remedy = "Give the .model file that SentencePiece's trainer wrote"
        raise InputError("this is not a SentencePiece model", remedy, path) from None
    return processor


_CUTTERS: dict[str, Tokenizer] = {
    "char": _characters,
    "mixed": space_unspaced,
    "jieba": _jieba_words,
}
