"""Join the characters of unspaced scripts into the words that a model itself finds likeliest."""

import re
from typing import TYPE_CHECKING

import numpy as np

from arpa_io.storage.vocabulary import Tokens
from arpa_io.support.arrays import MISSING, padded

if TYPE_CHECKING:
    from arpa_io.model import Model

LONGEST_WORD = 10  # In characters.
LONGEST_ALPHABETIC_WORD = 24  # Thai and its neighbours spell words with letters.
# What a path pays for an unknown character, whether the model's <unk> is cheap, dear or absent.
UNKNOWN_LOG_PROB = -8.0

_PIECE = 1 << 13  # Characters of whole lines at a time. Each needs hundreds of bytes meanwhile.
_FIRST_WIDE_BYTE = 0xE0  # UTF-8 starts each character of an unspaced script with this or more.
_FIRST_CJK_BYTE = 0xE3  # The same for kana and Chinese characters.


def segment(model: "Model", lines: str) -> str:
    """Take lines in which each such character is a token, and return their best paths."""
    if lines.isascii() or len(lines) <= _PIECE:
        return _segment_piece(model, lines)
    pieces = re.findall(rf"(?s).{{,{_PIECE}}}[^\n]*\n", lines)
    return "".join(_segment_piece(model, piece) for piece in pieces)


def _segment_piece(model: "Model", lines: str) -> str:
    from arpa_io.kernels.segmentation import best_paths

    if lines.isascii():
        return lines
    spaced = lines.encode()
    tokens = Tokens.split(spaced)
    sizes = tokens.stops - tokens.starts
    glued = spaced.translate(None, b" \t\r\v\f")
    text, stops = padded(glued), sizes.cumsum()
    starts = stops - sizes
    # A word may end at a token and start up to `reach` tokens before it.
    places = np.arange(len(sizes))
    is_character = (text[starts] >= _FIRST_WIDE_BYTE) & (sizes <= 4)
    reach = np.maximum(places - np.maximum.accumulate(np.where(is_character, 0, places + 1)), 0)
    is_alphabetic = text[starts] < _FIRST_CJK_BYTE
    longest = np.where(is_alphabetic & is_character, LONGEST_ALPHABETIC_WORD, LONGEST_WORD)
    width = longest.max()
    last, back = np.nonzero(np.arange(width) <= np.minimum(reach, longest - 1)[:, None])
    words = np.full((len(sizes), width), MISSING)
    words[last, back] = model.vocabulary.look_up(Tokens(text, starts[last - back], stops[last]))
    ends_word = np.zeros(len(sizes), np.bool_)
    best_paths(model.handle, words, UNKNOWN_LOG_PROB, ends_word)
    return np.insert(text[: len(glued)], stops[ends_word], ord(" ")).tobytes().decode()
