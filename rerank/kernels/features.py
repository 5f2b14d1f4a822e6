"""Sums over each hypothesis's tokens, and the weighted total."""

import math

import numpy as np

from arpa_io.kernels.backoff import advance
from arpa_io.kernels.intrinsics import array_at
from arpa_io.kernels.jit import inlined_routine, kernel, routine
from arpa_io.kernels.words import SPACE
from arpa_io.support.arrays import (
    END,
    UNIGRAM_LOG_PROBS,
    UNK,
    UNKNOWN,
    Bytes,
    Floats,
    Floats32,
    Ints,
)
from rerank.kernels.floors import LN_10, RAREST_UNIGRAM, ZERO_BELOW, ZERO_LOG_PROB

# A context that changes a word's ln P only a little is mostly noise, so that part counts less.
_NOISE, _NOISE_DISCOUNT = 1.5, 2 / 3
_UNKNOWN_COST, _UNKNOWN_LENGTH = 5.0, 10.0


@inlined_routine
def _token_terms(log_prob: float, alone: float, is_unknown: bool) -> tuple[float, float, float]:
    """Return a token's log10 probability, the same with no context, and its evidence."""
    log_prob = log_prob if log_prob > ZERO_BELOW else ZERO_LOG_PROB
    if is_unknown:
        return log_prob, RAREST_UNIGRAM, 0.0
    ratio = (log_prob - (alone if alone > ZERO_BELOW else ZERO_LOG_PROB)) * LN_10
    evidence = ratio - _NOISE_DISCOUNT * min(max(ratio, -_NOISE), _NOISE)
    return log_prob, max(alone, RAREST_UNIGRAM), evidence


@inlined_routine
def _unknown_evidence(characters: int) -> float:
    return -_UNKNOWN_COST * math.log1p(characters / _UNKNOWN_LENGTH) if characters else 0.0


@routine
def weighted_word(
    handle: Ints, weights: Floats, state: int, word: int, characters: int
) -> tuple[float, int]:
    """Return what a word adds to the total under one model, and the model's state after it.

    `weights` are those of the first five rows of `sum_tokens`. An unknown word has the id UNK, and
    only then does its number of `characters` matter. EOS ends the sentence.

    A search's state does not hold the unknown text so far, since paths that differ in it could not
    be merged. So each unknown word's evidence is that of a sentence's first, where `sum_tokens`
    charges less for later ones. That only orders the search, whose finds are then scored in full.
    The default weights, which are what uses evidence, settle only close calls, and for those
    `search/lattices.py` adds the decoder's own runners-up.
    """
    log_prob, state, _ = advance(handle, state, word)
    alone = array_at(handle, UNIGRAM_LOG_PROBS, np.float32)[np.uint64(word)]
    log_prob, alone, evidence = _token_terms(log_prob, alone, word == UNK)
    total = (weights[0] * log_prob + weights[1] * alone) * LN_10 + weights[4] * evidence
    if word == UNK:
        total += weights[2] + weights[3] * characters + weights[4] * _unknown_evidence(characters)
    return total, state


@kernel
def sum_tokens(
    log_probs: Floats32,
    unigram_log_probs: Floats32,
    kinds: Bytes,
    unknown_text: bytes,
    sums: Floats,
) -> None:
    """Fill each line's column: ln P, unigram ln P, unknown words, their length, evidence, words.

    The evidence is how much likelier the known tokens are in their context than alone, so it
    charges nothing for length or rarity. Unknown text costs less the more of it there is, since
    the likelier cause is then the model's ignorance.
    """
    line = first = unknown = characters = at = 0
    total = unigram_total = evidence = 0.0
    for i in range(len(kinds)):
        terms = _token_terms(log_probs[i], unigram_log_probs[i], kinds[i] == UNKNOWN)
        total, unigram_total = total + terms[0], unigram_total + terms[1]
        evidence += terms[2]
        if kinds[i] == UNKNOWN:
            while unknown_text[at] != SPACE:
                characters += unknown_text[at] & 0xC0 != 0x80  # Such bytes continue a character.
                at += 1
            unknown, at = unknown + 1, at + 1
        elif kinds[i] == END:
            evidence += _unknown_evidence(characters)
            sums[0, line], sums[1, line] = total * LN_10, unigram_total * LN_10
            sums[2, line], sums[3, line] = unknown, characters
            sums[4, line], sums[5, line] = evidence, i - first
            line, first, unknown, characters = line + 1, i + 1, 0, 0
            total = unigram_total = evidence = 0.0


@kernel
def weigh(matrix: Floats, weights: Floats, starts: Ints, totals: Floats, winners: Ints) -> int:
    """Set each hypothesis's total, and each list's first best hypothesis, or -1 if it has none.

    `matrix` has a row for each weight. Any -inf in it rules a hypothesis out. Returns the flat
    position of a NaN or +inf, or -1.
    """
    for i in range(len(totals)):
        total = 0.0
        for column in range(len(weights)):
            value = matrix[column, i]
            if not value < np.inf:
                return column * len(totals) + i
            total += weights[column] * value if value > -np.inf else value
        totals[i] = total if total == total else -np.inf
    for k in range(len(winners)):
        winners[k] = starts[k] if starts[k] < starts[k + 1] else -1
        for i in range(starts[k] + 1, starts[k + 1]):
            if totals[i] > totals[winners[k]]:
                winners[k] = i
    return -1
