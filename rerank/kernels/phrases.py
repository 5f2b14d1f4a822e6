"""Find hot words in text that a search spells out, with Aho and Corasick's automaton.

The automaton is a trie of characters, in which each phrase begins and ends with a space.
`search/phrases.py` builds the handle that is read here.
"""

import numpy as np

from arpa_io.kernels.hashing import probe_one
from arpa_io.kernels.intrinsics import array_at
from arpa_io.kernels.jit import inlined_routine, kernel, routine
from arpa_io.kernels.words import SPACE
from arpa_io.support.arrays import MISSING, Ints

# A handle has the trie, each label's spelling in characters, and then three values for each node.
TRIE, SPELLING_STARTS, SPELLINGS, FALLBACKS, EARNED, PROMISED = range(6)


@inlined_routine
def child_of(trie: Ints, node: int, character: int) -> int:
    """Return the node that a character leads to in a trie, or MISSING."""
    return MISSING if node == MISSING else probe_one(trie, node << 32 | character)


@routine
def next_node(phrases: Ints, node: int, character: int) -> int:
    """Return the node of the longest end of the text, with one more character, in the trie."""
    trie, fallbacks = array_at(phrases, TRIE, np.int64), array_at(phrases, FALLBACKS, np.int32)
    child = child_of(trie, node, character)
    while child == MISSING and node != len(trie):
        node = fallbacks[node]
        child = child_of(trie, node, character)
    return node if child == MISSING else child


@inlined_routine
def first_node(phrases: Ints) -> int:
    """Return the node at which a sentence starts."""
    return next_node(phrases, len(array_at(phrases, TRIE, np.int64)), SPACE)


@routine
def spell_label(phrases: Ints, node: int, label: int) -> tuple[float, int]:
    """Return the bonuses of the phrases that end within a label, and the node after it."""
    starts, earned = array_at(phrases, SPELLING_STARTS, np.int64), 0.0
    for at in range(starts[label], starts[label + 1]):
        node = next_node(phrases, node, array_at(phrases, SPELLINGS, np.int64)[at])
        earned += array_at(phrases, EARNED, np.float64)[node]
    return earned, node


@kernel
def link_fallbacks(phrases: Ints, nodes: Ints) -> None:
    """Let each node fall back to the longest end of its text that is in the trie too.

    A node also earns and promises what that one does. `nodes` must be distinct, ordered by their
    depth, and at least two characters deep. All fallbacks must start as the root.
    """
    trie, fallbacks = array_at(phrases, TRIE, np.int64), array_at(phrases, FALLBACKS, np.int32)
    earned = array_at(phrases, EARNED, np.float64)
    promised = array_at(phrases, PROMISED, np.float64)
    for node in nodes:
        parent, character = trie[node] >> 32, trie[node] & 0xFFFFFFFF
        fallbacks[node] = shorter = next_node(phrases, fallbacks[parent], character)
        earned[node] += earned[shorter]
        promised[node] = max(promised[node], promised[shorter])
