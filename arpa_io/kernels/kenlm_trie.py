"""The routines of lookup.py, for KenLM's tries.

An n-gram's parent is its suffix, and siblings are sorted by their first word. The file numbers the
words in the order of their hashes, so siblings are spread evenly and a search can interpolate.
"""

import numpy as np

from arpa_io.kernels import backoff  # noqa: F401  (Cached kernels must notice a change to it.)
from arpa_io.kernels.intrinsics import array_at, choose, stack_ints
from arpa_io.kernels.jit import inlined_routine, routine
from arpa_io.kernels.kenlm_probing import ngram_key  # noqa: F401
from arpa_io.kernels.packed import (
    bit_of,
    field_at,
    layout_of,
    parent_finder,
    prefetch_byte,
)
from arpa_io.support.arrays import LOW_HALF, MISSING, Ints
from arpa_io.support.packing import (
    CARRIES,
    CARRY_INDEX,
    FILE_IDS,
    KEYS,
    OUR_IDS,
    PER_ORDER,
    PLACES,
    POINTERS,
    SAMPLED,
    WIDTH,
)

_GROUP = 128  # Searches that take their steps together.


@inlined_routine
def _first_child(handle: Ints, order: int, place: int) -> int:
    """Return where an n-gram's children start. A unigram's place is the file's id for it here.

    With array compression, a record has only its pointer's low bits. The carries list the places
    at which the high bits go up by one.
    """
    carries = array_at(handle, CARRIES + PER_ORDER * order, np.int64)
    low = high = 0
    if len(carries):
        index = array_at(handle, CARRY_INDEX + PER_ORDER * order, np.int64)
        low, high = index[np.uint64(place >> SAMPLED)], index[np.uint64((place >> SAMPLED) + 1)]
    while low < high:
        middle = (low + high) >> 1
        is_passed = carries[np.uint64(middle)] <= place
        low, high = choose(is_passed, middle + 1, low), choose(is_passed, high, middle)
    high_bits = low << layout_of(handle, order, POINTERS + WIDTH)
    return high_bits | field_at(handle, order, POINTERS, place)


_parent_of = parent_finder(_first_child)


@inlined_routine
def _parent_and_word(handle: Ints, order: int, key: int) -> tuple[int, int]:
    ids = array_at(handle, FILE_IDS, np.int32)
    parent = ids[np.uint64(key >> 32)] if order == 2 else key >> 32
    return parent, ids[np.uint64(key & LOW_HALF)] + 0  # The sum has 64 bits.


@routine
def _start_search(handle: Ints, order: int, key: int) -> tuple[int, int, int]:
    """Return the word to look for, and the range of places to search."""
    if key < 0:
        return 0, 0, 0
    parent, word = _parent_and_word(handle, order, key)
    low, high = _first_child(handle, order - 1, parent), _first_child(handle, order - 1, parent + 1)
    return word, max(low, 0), min(high, layout_of(handle, order, PLACES))


@inlined_routine
def _guess(word: int, low: int, high: int, least: int, beyond: int) -> int:
    """Return where a word should be, if the places from `low` hold words from `least` evenly."""
    return low + int((word - least) * (high - low) / (beyond - least) * (1 - 1e-12))


@routine
def find(handle: Ints, order: int, key: int) -> int:
    """Return an n-gram's place, or MISSING."""
    word, low, high = _start_search(handle, order, key)
    least, beyond = 0, layout_of(handle, 1, PLACES)
    while low < high:
        place = _guess(word, low, high, least, beyond)
        held = field_at(handle, order, KEYS, place)
        if held == word:
            return place
        if held < word:
            low, least = place + 1, held + 1
        else:
            high, beyond = place, held
    return MISSING


@routine
def find_all(handle: Ints, order: int, keys: Ints, places: Ints, scratch: Ints) -> None:
    """Like `find` for many keys. Each search takes one step in turn, so cache misses overlap."""
    words, lows, highs = stack_ints(_GROUP), stack_ints(_GROUP), stack_ints(_GROUP)
    leasts, beyonds, guesses = stack_ints(_GROUP), stack_ints(_GROUP), stack_ints(_GROUP)
    for start in range(0, len(keys), _GROUP):
        count = 0  # Of the searches that go on. `scratch` lists them.
        for j in range(min(_GROUP, len(keys) - start)):
            words[j], lows[j], highs[j] = _start_search(handle, order, keys[start + j])
            leasts[j], beyonds[j], places[start + j] = 0, layout_of(handle, 1, PLACES), MISSING
            scratch[np.uint64(count)] = j
            count += lows[j] < highs[j]
        while count:
            for k in range(count):
                at = np.uint64(scratch[k])
                guesses[at] = _guess(words[at], lows[at], highs[at], leasts[at], beyonds[at])
                prefetch_byte(handle, bit_of(handle, order, KEYS, guesses[at]) >> 3)
            left = 0
            for k in range(count):
                j, at = scratch[k], np.uint64(scratch[k])
                place, word = guesses[at], words[at]
                held = field_at(handle, order, KEYS, place)
                places[np.uint64(start + j)] = choose(held == word, place, MISSING)
                lows[at] = choose(held <= word, place + 1, lows[at])
                leasts[at] = choose(held < word, held + 1, leasts[at])
                highs[at] = choose(held >= word, place, highs[at])
                beyonds[at] = choose(held > word, held, beyonds[at])
                scratch[np.uint64(left)] = j
                left += lows[at] < highs[at]
            count = left


@inlined_routine
def prefetch_ngram(handle: Ints, order: int, prefix: int, last_word: int) -> None:
    """Do nothing, since the search starts from the suffix."""


@routine
def unpack_context(handle: Ints, order: int, place: int, words: Ints, suffixes: Ints) -> bool:
    """Set `words[n]` and `suffixes[n]` to the first word and place of an n-gram's last n words."""
    if not 0 <= place < layout_of(handle, order, PLACES):
        return False
    our_ids = array_at(handle, OUR_IDS, np.int32)
    for n in range(order, 1, -1):
        word = field_at(handle, n, KEYS, place)
        if word >= len(our_ids) or not layout_of(handle, n - 1, PLACES):
            return False
        suffixes[n], words[n] = place, our_ids[word]
        place = _parent_of(handle, n, place)
    suffixes[1] = words[1] = our_ids[place] if order > 1 else place
    return True
