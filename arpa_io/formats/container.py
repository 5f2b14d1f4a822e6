"""What both layouts of a `.ngram` file share: a header, and arrays that start with the words.

docs/architecture.md gives the layouts. The hash functions are part of them.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arpa_io.errors import InputError
from arpa_io.storage.mapping import Mapping
from arpa_io.storage.tables import chunks
from arpa_io.storage.vocabulary import SPECIAL_WORDS, Vocabulary, VocabularyArrays
from arpa_io.support.arrays import BUCKET, FIRST_TABLE, PADDING
from arpa_io.support.files import FilePath, write_atomically
from arpa_io.support.limits import MAX_ORDER

MAGIC = b"\x89NGRAM\r\n"
HASHED, COMPACT = 1, 2  # The format's versions.
BIGRAMS = FIRST_TABLE + 3  # The arrays before this one are the words and the unigrams.
MAX_SLOTS = 1 << 31

_START = struct.Struct("<8sII")  # The magic, the version and the order: the same in any version.
_ALIGNMENT = 64
_FIRST_TYPES = list(map(np.dtype, ["<i8", "<i4", "u1", "<i8", "<i8", "<i8", "<f4", "<f4"]))
_TYPES_PER_ORDER = {
    HASHED: list(map(np.dtype, ["<i8", "<f4", "<f4"])),
    COMPACT: list(map(np.dtype, ["<i8", "<f4", "<f4", "<i8", "<i8"])),
}


class Header(NamedTuple):
    """What a file says about its arrays."""

    version: int
    counts: Sequence[int]
    lengths: Sequence[int]  # Of each array, in items.
    checksums: Sequence[int]  # Of the words and unigrams, and of the longer n-grams.

    def pack(self) -> bytes:
        """Return the start of the file, up to the first array."""
        numbers = [*self.counts, *self.lengths, *self.checksums]
        start = _START.pack(MAGIC, self.version, len(self.counts))
        fields = start + struct.pack(f"<{len(numbers)}Q", *numbers)
        fields += zlib.crc32(fields).to_bytes(8, "little")
        return fields.ljust(aligned_size(len(fields)), b"\0")


class NgramFile:
    """An open `.ngram` file, whose header and length are right."""

    def __init__(self, mapping: Mapping) -> None:
        self.mapping, self._verified = mapping, set[int]()
        try:
            self.header, self._types = self._read_header()
        except struct.error:
            raise mapping.damaged("it is cut short") from None
        self.starts = [len(self.header.pack())]  # Of each array, and then the end of the last.
        for kind, length in zip(self._types, self.header.lengths, strict=True):
            self.starts.append(self.starts[-1] + aligned_size(kind.itemsize * length))
        word_slots, id_slots, text, offsets, seeds, _, log_probs, backoffs, *_ = self.header.lengths
        words, order = self.header.counts[0], len(self.header.counts)
        self.require_fit(
            (id_slots, offsets, seeds) == (word_slots, words + 1, 1)
            and (log_probs, backoffs) == (words, words * (order > 1))
            and len(SPECIAL_WORDS) <= words < word_slots <= MAX_SLOTS
            and word_slots % BUCKET == 0
            and text >= 2 * words + PADDING
        )
        if (size := len(mapping.content)) != (expected := self.starts[-1]):
            how = "is cut short" if size < expected else "is too long"
            raise mapping.damaged(f"it {how}, with {size:,} bytes where {expected:,} belong")

    def _read_header(self) -> tuple[Header, list[np.dtype[Any]]]:
        content = self.mapping.content
        _, version, order = _START.unpack_from(content)
        if version not in _TYPES_PER_ORDER:
            problem = f"the file has format version {version}, and this release reads 1 and 2"
            remedy = "Upgrade asr-rerank, or convert the model again"
            raise InputError(problem, remedy, self.mapping.path)
        if not 1 <= order <= MAX_ORDER:
            raise self.mapping.damaged(f"its order is {order}")
        types = _FIRST_TYPES + _TYPES_PER_ORDER[version] * (order - 1)
        numbers = struct.unpack_from(f"<{order + len(types) + 3}Q", content, _START.size)
        header = Header(version, numbers[:order], numbers[order:-3], numbers[-3:-1])
        if len(content) < len(packed := header.pack()):
            raise struct.error
        if content[: len(packed)] != packed:
            raise self.mapping.damaged("its header does not match its checksum")
        return header, types

    def require_fit(self, condition: bool) -> None:
        """Refuse the file unless its lengths keep the kernels within its arrays."""
        if not condition:
            raise self.mapping.damaged("the lengths in its header do not fit together")

    @cached_property
    def arrays(self) -> list[Any]:
        """The arrays, which are read-only and not verified."""
        places = zip(self._types, self.header.lengths, self.starts, strict=False)
        return [np.frombuffer(self.mapping.content, *place) for place in places]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words, verified together with the unigrams."""
        self.verify_checksums(parts=[0])
        vocabulary = Vocabulary(VocabularyArrays(*self.arrays[:FIRST_TABLE]))
        if not _is_spelled_soundly(vocabulary):
            raise self.mapping.damaged("its words are not laid out as they must be")
        return vocabulary

    def verify_checksums(self, parts: Iterable[int] = (0, 1)) -> None:
        """Raise InputError if the arrays are not as they were written.

        Part 0 is the words and unigrams, and part 1 the longer n-grams.
        """
        bounds = self.starts[0], self.starts[BIGRAMS], self.starts[-1]
        for part in set(parts) - self._verified:
            content = memoryview(self.mapping.content)[bounds[part] : bounds[part + 1]]
            if zlib.crc32(content) != self.header.checksums[part]:
                raise self.mapping.damaged("its content does not match its checksum")
            self._verified.add(part)

    def __reduce__(self) -> tuple[Any, ...]:
        return NgramFile, (self.mapping,)


def write_arrays(path: FilePath, version: int, counts: Sequence[int], arrays: list[Any]) -> None:
    """Write a `.ngram` file. Whoever has the old one open keeps the old model."""
    checksums = [_checksum(arrays[:BIGRAMS]), _checksum(arrays[BIGRAMS:])]
    with write_atomically(path) as file:
        file.write(Header(version, counts, list(map(len, arrays)), checksums).pack())
        file.writelines(_aligned(arrays))


def aligned_size(size: int) -> int:
    """Return the bytes that the header or an array takes with its padding."""
    return size + -size % _ALIGNMENT


def _aligned(arrays: Iterable[NDArray[Any]]) -> Iterator[memoryview | bytes]:
    for array in arrays:
        # Only slices are asked for, since training passes arrays that are in temporary files.
        yield from (array[piece].data for piece in chunks(len(array)))
        yield bytes(aligned_size(array.nbytes) - array.nbytes)


def _checksum(arrays: Iterable[NDArray[Any]]) -> int:
    checksum = 0
    for piece in _aligned(arrays):
        checksum = zlib.crc32(piece, checksum)
    return checksum


# Anyone can compute a checksum, so what the ARPA writer's kernel relies on is checked as well.
def _is_spelled_soundly(vocabulary: Vocabulary) -> bool:
    text, offsets = vocabulary.arrays.text[:-PADDING], vocabulary.arrays.offsets
    try:
        str(text.data, "utf-8")
    except UnicodeDecodeError:
        return False
    starts = np.append(0, np.flatnonzero(text == ord("\n")) + 1)
    return np.array_equal(offsets, starts) and bool(np.diff(starts).min() > 1)
