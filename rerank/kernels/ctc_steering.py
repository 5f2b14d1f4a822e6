"""What the models and hot words add to a CTC prefix when it grows by one label.

A prefix has a cursor in each model's lexicon, and a last one among the hot words. Text that is
finished earns its true score. Text that is not gets an estimate, the look-ahead, which the true
score later replaces. `search/ctc_steering.py` builds the handles that are read here.
"""

from typing import Any

import numpy as np

from arpa_io.kernels.backoff import start_state
from arpa_io.kernels.intrinsics import array_at
from arpa_io.kernels.jit import inlined_routine, routine
from arpa_io.kernels.words import SPACE
from arpa_io.support.arrays import EOS, MISSING, UNK, Ints
from rerank.kernels.features import weighted_word
from rerank.kernels.phrases import (
    EARNED,
    PROMISED,
    SPELLING_STARTS,
    SPELLINGS,
    TRIE,
    child_of,
    first_node,
    next_node,
)

# `node` is in a trie of characters, or MISSING for a word that has left it.
CURSOR = np.dtype([("state", np.int64), ("node", np.int32), ("characters", np.int32)])

# A model's handle begins as the hot words' does, with its TRIE and the labels' spellings, and goes
# on with these. A node's words start at WORD_STARTS[ENTRIES[node]].
UNIGRAM_SUMS, ENTRIES, WORD_STARTS, WORDS, MODEL, WEIGHTS, TERMS = range(3, 10)
# The numbers in TERMS.
WORD_BONUS, CHARACTER_BONUS, UNIGRAM_WEIGHT, UNKNOWN_PRICE, UNKNOWN_CHARACTER_PRICE = range(5)


@routine
def _end_word(lexicon: Ints, cursor: Any) -> float:
    """Score the word that the cursor has spelled, and move it back to the root."""
    model, weights = array_at(lexicon, MODEL, np.int64), array_at(lexicon, WEIGHTS, np.float64)
    terms, starts = array_at(lexicon, TERMS, np.float64), array_at(lexicon, WORD_STARTS, np.int64)
    entry = MISSING if cursor.node == MISSING else array_at(lexicon, ENTRIES, np.int32)[cursor.node]
    first, count = (0, 1) if entry < 0 else (starts[entry], starts[entry + 1] - starts[entry])
    earned: float = terms[WORD_BONUS] * count + terms[CHARACTER_BONUS] * cursor.characters
    for at in range(first, first + count):
        word = UNK if entry < 0 else array_at(lexicon, WORDS, np.int64)[at]
        score, cursor.state = weighted_word(model, weights, cursor.state, word, cursor.characters)
        earned += score
    cursor.node, cursor.characters = len(array_at(lexicon, TRIE, np.int64)), 0
    return earned


@inlined_routine
def _look_ahead(lexicon: Ints, cursor: Any) -> float:
    """Estimate an unfinished word by the known words that it may become, or as an unknown one."""
    if not cursor.characters:
        return 0.0
    terms = array_at(lexicon, TERMS, np.float64)
    best: float = terms[UNKNOWN_PRICE] + terms[UNKNOWN_CHARACTER_PRICE] * cursor.characters
    if cursor.node != MISSING:
        unigram = array_at(lexicon, UNIGRAM_SUMS, np.float32)[cursor.node]
        best = max(best, terms[UNIGRAM_WEIGHT] * unigram)
    bonus: float = terms[WORD_BONUS] + terms[CHARACTER_BONUS] * cursor.characters
    return best + bonus


@inlined_routine
def _spell_word(lexicon: Ints, cursor: Any, character: int) -> float:
    """Take one character. A negative one begins a new word unless it continues a known one."""
    trie, earned = array_at(lexicon, TRIE, np.int64), 0.0
    node = MISSING if character == SPACE else child_of(trie, cursor.node, abs(character))
    if node == MISSING and cursor.characters and (character == SPACE or character < 0):
        earned = _end_word(lexicon, cursor)
        node = child_of(trie, cursor.node, abs(character)) if character < 0 else MISSING
    if character != SPACE:
        cursor.node, cursor.characters = node, cursor.characters + 1
    return earned


@routine
def _spell_phrase(phrases: Ints, cursor: Any, character: int) -> float:
    """Take one character, unless it is a second space. `characters` is 0 after a space."""
    if character == SPACE and not cursor.characters:
        return 0.0
    cursor.node, cursor.characters = next_node(phrases, cursor.node, character), character != SPACE
    earned: float = array_at(phrases, EARNED, np.float64)[cursor.node]
    return earned


@routine
def start_cursors(guides: Ints, models: int, cursors: Any) -> None:
    """Put a prefix's cursors at the start of a sentence."""
    for index in range(len(cursors)):
        guide, cursor = array_at(guides, index, np.int64), cursors[index]
        cursor.state, cursor.node, cursor.characters = 0, len(array_at(guide, TRIE, np.int64)), 0
        if index < models:
            cursor.state = start_state(array_at(guide, MODEL, np.int64))
        else:
            cursor.node = first_node(guide)


@inlined_routine
def spell(guides: Ints, models: int, cursors: Any, label: int) -> tuple[float, float]:
    """Move a prefix's cursors over a label. Return what that earns, and the new look-ahead."""
    earned = ahead = 0.0
    for index in range(len(cursors)):
        guide, cursor = array_at(guides, index, np.int64), cursors[index]
        starts = array_at(guide, SPELLING_STARTS, np.int64)
        for at in range(starts[label], starts[label + 1]):
            character = array_at(guide, SPELLINGS, np.int64)[at]
            if index < models:
                earned += _spell_word(guide, cursor, character)
            else:
                earned += _spell_phrase(guide, cursor, character)
        if index < models:
            ahead += _look_ahead(guide, cursor)
        else:
            ahead += array_at(guide, PROMISED, np.float64)[cursor.node]
    return earned, ahead


@routine
def end_sentence(guides: Ints, models: int, cursors: Any) -> float:
    """Return what a prefix earns by ending here. That uses its cursors up."""
    earned = 0.0
    for index in range(len(cursors)):
        guide, cursor = array_at(guides, index, np.int64), cursors[index]
        if index < models:
            earned += _end_word(guide, cursor) if cursor.characters else 0.0
            model, weights = array_at(guide, MODEL, np.int64), array_at(guide, WEIGHTS, np.float64)
            earned += weighted_word(model, weights, cursor.state, EOS, cursor.characters)[0]
        else:
            earned += _spell_phrase(guide, cursor, SPACE)
    return earned
