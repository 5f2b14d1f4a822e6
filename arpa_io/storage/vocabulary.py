"""A model's words, and the way from text to their ids."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from arpa_io.storage.tables import NO_KEYS, Table
from arpa_io.support.arrays import MISSING, PADDING, UNK, Bytes, Ints, handle_of, padded

SPECIAL_WORDS = (b"<unk>", b"<s>", b"</s>")
_REMEMBERED_WORDS = 1 << 18
_UNK_ALIAS = b"<UNK>"  # KenLM reads both spellings as one word.


class Tokens(NamedTuple):
    """The words and line feeds of a text, as spans of its bytes."""

    text: Bytes
    starts: Ints
    stops: Ints

    @classmethod
    def split(cls, text: bytes, *, in_arpa: bool = False) -> "Tokens":
        """Split UTF-8 at ASCII white space. In an ARPA file, VT and FF are part of a word."""
        from arpa_io.kernels.words import split

        array = padded(text)
        size = split(array, in_arpa, NO_KEYS, NO_KEYS)  # Counting first saves much memory.
        starts, stops = np.empty((2, size + PADDING), np.int64)
        split(array, in_arpa, starts, stops)
        return cls(array, starts[:size], stops[:size])

    def select(self, which: NDArray[Any]) -> "Tokens":
        """Keep the tokens that a mask or an array of indices picks."""
        return Tokens(self.text, self.starts[which], self.stops[which])

    def spellings(self) -> list[bytes]:
        """Copy each token out of the text."""
        text = self.text.tobytes()
        return [text[a:b] for a, b in zip(self.starts.tolist(), self.stops.tolist(), strict=True)]

    def hash(self, seed: int) -> Ints:
        """Return each token's key in a vocabulary's table."""
        from arpa_io.kernels.words import word_keys

        keys, scratch = np.empty((2, len(self.starts)), np.int64)
        word_keys(*self, seed, keys, scratch)
        return keys


class VocabularyArrays(NamedTuple):
    """All that a vocabulary stores, in the order of a kernel's handle."""

    keys: Ints  # A hash table of the words' keys.
    ids: NDArray[np.int32]  # The id for each of its slots.
    text: Bytes  # The words in order, each followed by LF, and then padding.
    offsets: Ints  # Where each word starts in the text, and where the last one's LF ends.
    seed: Ints  # The one number with which no two of these words hash alike.


class Vocabulary(Sequence[str]):
    """Words in the order of their ids, starting with `<unk>`, `<s>` and `</s>`."""

    def __init__(self, arrays: VocabularyArrays) -> None:
        self.arrays = arrays
        self._handle = handle_of(arrays)

    @classmethod
    def of(cls, words: Iterable[bytes]) -> "Vocabulary":
        """Number UTF-8 words by first appearance, after the special ones."""
        distinct = dict.fromkeys([*SPECIAL_WORDS, *words, _UNK_ALIAS])
        del distinct[_UNK_ALIAS]
        tokens = Tokens.split(b"\n".join([*distinct, _UNK_ALIAS]), in_arpa=True)
        tokens = tokens.select(np.arange(0, len(tokens.starts), 2))
        if len(tokens.starts) != len(distinct) + 1:
            raise ValueError("a word cannot be empty or hold a space, a tab or a line break")
        for seed in count():
            # Half empty, because every token of every sentence is looked up here.
            table = Table.with_room(len(tokens.starts) * 3 // 2, log_probs=False, backoffs=False)
            slots = table.insert(tokens.hash(seed))
            if slots.min() >= 0:
                break
        ids = np.zeros(len(table.keys), np.int32)
        ids[slots[:-1]], ids[slots[-1]] = np.arange(len(distinct)), UNK
        text = padded(tokens.text[: tokens.starts[-1]].tobytes())
        return cls(VocabularyArrays(table.keys, ids, text, tokens.starts, np.array([seed])))

    def look_up(self, tokens: Tokens) -> Ints:
        """Return each token's id, MISSING or LINE_END."""
        from arpa_io.kernels.words import look_up

        ids = np.empty(len(tokens.starts), np.int64)
        look_up(self._handle, *tokens, ids, np.empty((3, len(ids)), np.int64))
        return ids

    def ids_of_texts(self, texts: Iterable[bytes]) -> Ints:
        """Split UTF-8 texts, and `look_up` all their tokens."""
        return np.concatenate([NO_KEYS, *(self.look_up(Tokens.split(text)) for text in texts)])

    def ids(self, words: Sequence[str]) -> Ints:
        """Return each word's id, or MISSING."""
        encoded = [word.encode(errors="replace") for word in words]
        sizes = np.fromiter(map(len, encoded), np.int64, len(encoded))
        stops = sizes.cumsum()
        ids = self.look_up(Tokens(padded(b"".join(encoded)), stops - sizes, stops))
        return np.maximum(ids, MISSING)

    def words(self, ids: Ints) -> list[str]:
        """Return the words with these ids, without decoding all the others."""
        text, offsets = self.arrays.text.data, self.arrays.offsets
        spans = zip(offsets[ids].tolist(), offsets[ids + 1].tolist(), strict=True)
        return [str(text[start : stop - 1], "utf-8") for start, stop in spans]

    def spellings(self) -> list[bytes]:
        """Return the words as UTF-8."""
        return self.arrays.text[:-PADDING].tobytes().split(b"\n")[:-1]

    def text(self) -> str:
        """Return the words, each followed by a line feed."""
        return self.arrays.text[:-PADDING].tobytes().decode()

    @cached_property
    def _words(self) -> list[str]:
        return self.text().split("\n")[:-1]

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        return self._words[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._words)

    def __len__(self) -> int:
        return len(self.arrays.offsets) - 1

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and bool(self.ids([word])[0] != MISSING)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and np.array_equal(self.arrays.text, other.arrays.text)

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.arrays,)  # The handle's addresses mean nothing elsewhere.

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} words>"


def intern(*texts: bytes) -> tuple[Vocabulary, Ints]:
    """Return the sorted vocabulary of UTF-8 texts, and each token's id in it, or LINE_END."""
    words: set[bytes] = set()
    for seed in count():  # A second round is needed only if two words' hashes collide.
        words |= _distinct_words(texts, seed)
        vocabulary = Vocabulary.of(sorted(words))
        ids = vocabulary.ids_of_texts(texts)
        if not (ids == MISSING).any():
            break
    return vocabulary, ids


def _distinct_words(texts: Sequence[bytes], seed: int) -> set[bytes]:
    words: set[bytes] = set()
    room = 0
    for text in texts:
        tokens = Tokens.split(text)
        # The table only keeps repeated words from reaching Python, so a full one can be dropped.
        if room <= len(tokens.starts):
            room = len(tokens.starts) + min(_REMEMBERED_WORDS, 4 * len(tokens.starts))
            seen = Table.with_room(room, log_probs=False, backoffs=False)
        new = np.flatnonzero(seen.insert(tokens.hash(seed)) >= 0)
        words.update(tokens.select(new).spellings())
        room -= len(new)
    return words - {b"\n"}
