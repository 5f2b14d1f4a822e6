"""Count n-grams and merge the counts. training/counts.py explains the keys."""

import numpy as np

from arpa_io.kernels.hashing import home_bucket, next_bucket
from arpa_io.kernels.intrinsics import choose, prefetch
from arpa_io.kernels.jit import inlined_routine, kernel
from arpa_io.support.arrays import BOS, BUCKET, EOS, LINE_END, LOW_HALF, Bytes, Ints, UInts32

_EXHAUSTED = 2**63 - 1  # Greater than any key.
_AHEAD = 32  # How far ahead a loop fetches what it will need at random.


@kernel
def mark_sentences(ids: Ints, text: UInts32, size: int) -> int:
    """Append lines to `text[:size]`, which ends in EOS, and return the new size.

    Each line that is not blank gets BOS and EOS. `text` needs room for two items for each id.
    """
    for word in ids:
        if text[np.uint64(size - 1)] == EOS:
            if word == LINE_END:
                continue
            text[np.uint64(size)] = BOS
            size += 1
        text[np.uint64(size)] = choose(word == LINE_END, EOS, word)
        size += 1
    return size


@kernel
def prepend_words(text: UInts32, occurrences: Ints, stops: Ints, grouped: Ints) -> None:
    """Group occurrences by the word before them, keeping their order, and move them onto it.

    An occurrence packs an n-gram's index and its position in the text. `stops` comes in as where
    each word's group starts in `grouped`.
    """
    for i in range(len(occurrences)):
        prefetch(text, occurrences[np.uint64(min(i + _AHEAD, len(occurrences) - 1))] & LOW_HALF)
        moved = occurrences[i] - 1
        word = text[np.uint64(moved & LOW_HALF)]
        grouped[np.uint64(stops[word])] = moved
        stops[word] += 1


@kernel
def number_ngrams(
    grouped: Ints, starts: Ints, stops: Ints, occurrences: Ints, keys: Ints, counts: UInts32
) -> tuple[int, int]:
    """List the n-grams that `prepend_words` sorted, and their occurrences. Returns both numbers."""
    index, size, previous, count = -1, 0, -1, 0
    for word in range(len(starts)):
        if word == EOS:  # No n-gram runs on into the next sentence.
            continue
        for occurrence in grouped[starts[word] : stops[word]]:
            key = word << 32 | occurrence >> 32
            index += key != previous
            count = choose(key != previous, 0, count) + 1
            keys[np.uint64(index)], counts[np.uint64(index)] = key, count
            occurrences[np.uint64(size)] = index << 32 | occurrence & LOW_HALF
            size, previous = size + 1, key
    return index + 1, size


@kernel
def move_keys(keys: Ints, moved_words: UInts32, suffixes: UInts32) -> None:
    """Renumber each key's word and replace its suffix, in place."""
    for i in range(len(keys)):
        keys[i] = np.int64(moved_words[np.uint64(keys[i] >> 32)]) << 32 | suffixes[i]


@inlined_routine
def _replay(tree: Ints, leaves: int, side: int, key: int) -> tuple[int, int]:
    """Enter a side's next key in the tournament tree. Returns the lowest key in it, and its side.

    Row 0 has the lowest key below each node, and row 1 the side that it came from.
    """
    node = leaves + side
    while node > 1:
        tree[0, np.uint64(node)], tree[1, np.uint64(node)] = key, side
        rival = np.uint64(node ^ 1)
        side = choose(tree[0, rival] < key, tree[1, rival], side)
        key, node = min(tree[0, rival], key), node >> 1
    return key, side


@kernel
def merge_sorted(
    keys: Ints, counts: UInts32, bounds: Ints, tree: Ints, merged: Ints, places: UInts32
) -> int:
    """Merge the sorted sides `keys[bounds[i] : bounds[i + 1]]`, and return the number of keys.

    `merged` gets the distinct keys in one row and their total counts in another, and `places` each
    key's index there. `tree` is scratch: three rows of four items for each side.
    """
    leaves = 1
    while leaves < len(bounds) - 1:
        leaves *= 2
    cursors = tree[2]
    for node in range(2 * leaves):
        tree[0, node] = _EXHAUSTED
    key, side = _EXHAUSTED, 0
    for first in range(len(bounds) - 1):
        cursors[first] = bounds[first]
        if bounds[first] < bounds[first + 1]:
            key, side = _replay(tree, leaves, first, keys[bounds[first]])
    index, previous, count = -1, -1, 0
    for _ in range(len(keys)):
        at = cursors[np.uint64(side)]
        index += key != previous
        count = choose(key != previous, 0, count) + counts[np.uint64(at)]
        merged[0, np.uint64(index)], merged[1, np.uint64(index)] = key, count
        places[np.uint64(at)], cursors[np.uint64(side)], previous = index, at + 1, key
        prefetch(keys, at + _AHEAD)
        prefetch(counts, at + _AHEAD)
        prefetch(places, at + _AHEAD)
        following = keys[np.uint64(at + 1)] if at + 1 < bounds[np.uint64(side + 1)] else _EXHAUSTED
        key, side = _replay(tree, leaves, side, following)
    return index + 1


@kernel
def find_contexts(counted: Ints, keys: Ints, done: int, below: Ints, start: int) -> tuple[int, int]:
    """Turn the Level keys of counted n-grams' suffixes into their own, from `keys[done]` on.

    `below` has the counted keys one order down, from index `start`. Stops at the first n-gram whose
    context lies beyond them, and returns its index and where in the order below to go on.
    """
    context = 0
    for i in range(done, len(counted)):
        at = np.uint64(i)
        # A context is the first word and then the suffix's context. They come in ascending order.
        wanted = counted[at] & ~LOW_HALF | keys[at] >> 32
        if wanted > below[len(below) - 1]:
            return i, start + len(below)
        context += below[np.uint64(context)] < wanted
        while below[np.uint64(context)] < wanted:
            context += 1
        keys[at] = start + context << 32 | keys[at] & LOW_HALF
    return len(counted), start + context


@kernel
def assign_slots(keys: Ints, filled: Bytes, slots: UInts32) -> None:
    """Set `slots` to where `hashing.insert` would put distinct keys, given each bucket's fill."""
    size = len(filled) * BUCKET
    for i in range(len(keys)):
        later_key = keys[np.uint64(min(i + _AHEAD, len(keys) - 1))]
        prefetch(filled, home_bucket(later_key, size) // BUCKET)
        bucket = home_bucket(keys[i], size)
        while filled[np.uint64(bucket // BUCKET)] == BUCKET:
            bucket = next_bucket(bucket, size)
        slots[i] = bucket + filled[np.uint64(bucket // BUCKET)]
        filled[np.uint64(bucket // BUCKET)] += 1


@kernel
def tally(values: UInts32, totals: UInts32) -> None:
    """Like `np.bincount` with no copy and no GIL. Values past the end go to the last total."""
    for i in range(len(values)):
        prefetch(totals, np.int64(values[np.uint64(min(i + _AHEAD, len(values) - 1))]))
        totals[np.uint64(min(int(values[i]), len(totals) - 1))] += 1
