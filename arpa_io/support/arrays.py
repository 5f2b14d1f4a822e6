"""Array types, and the constants that Python code and kernels agree on."""

import ctypes
import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.int64]
UInts32: TypeAlias = NDArray[np.uint32]
Floats: TypeAlias = NDArray[np.float64]
Floats32: TypeAlias = NDArray[np.float32]

# The ids of <unk>, <s> and </s> in every vocabulary.
UNK, BOS, EOS = 0, 1, 2
# What a look-up gives for something that is absent, and for the end of a line of text.
MISSING, LINE_END = -1, -2
# The kinds of scored token.
KNOWN, UNKNOWN, END = range(3)

LOG_ZERO = -99.0  # The logarithm of zero, as ARPA files write it.
# A word's score stands for zero if it is below this, since back-offs and rescaling move LOG_ZERO.
LEAST_LOG_PROB = -90.0

LOW_HALF = 0xFFFFFFFF  # A mask for the second of two numbers that share 64 bits, as in a key.
EMPTY = -1  # The key in an unused slot.
BUCKET = 8  # Slots compared at once: one cache line of keys.
PADDING = 128  # Kernels read text 64 bytes at a time, so it is followed by this many blanks.

# A handle's entries: a vocabulary's arrays, and then those of the model's storage.
WORD_KEYS, WORD_IDS, WORD_TEXT, WORD_OFFSETS, WORD_SEED, FIRST_TABLE = range(6)
UNIGRAM_LOG_PROBS = FIRST_TABLE + 1  # Every storage has them here, by word id.
# A model's handle ends with the addresses of its storage's own kernels, or zeros, and its order.
OWN_SCORE_IDS, OWN_ADVANCE, ORDER = -3, -2, -1
PLACE_BITS = (1 << 31) - 1


def handle_of(arrays: Iterable[NDArray[Any]]) -> Ints:
    """Return a handle: the addresses and lengths of contiguous arrays, which must be kept alive.

    A model of any order and storage thus reaches a kernel as one argument of one type, so the
    kernel compiles once and is cheap to call. Inside it, `array_at` gives the arrays back.
    """
    return np.array([(array.ctypes.data, len(array)) for array in arrays], np.int64).ravel()


def padded(text: bytes) -> Bytes:
    """Return text as an array that kernels may read past the end of."""
    # Joining copies the text only once, into a buffer that can be written to.
    return np.frombuffer(bytearray(b" " * PADDING).join([text, b""]), np.uint8)


def release_freed_memory() -> None:
    """Give the system back the memory of freed arrays, which glibc would keep for reuse."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def keep_freed_memory() -> None:
    """Make glibc reuse freed arrays, which saves a page fault for every 4 KB of every batch.

    It keeps up to twice the size of the largest block that has been freed, so this frees one.
    """
    np.empty(30 << 20, np.uint8)
