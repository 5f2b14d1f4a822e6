"""The back-off rule, for one word after a state and for many tokens at once, on any storage.

A state is the longest end of the history that can affect a later score, as in KenLM. It is one
integer: that n-gram's place times MAX_ORDER, plus its order. Two paths of a search that reach the
same state will score alike from there on, so they can be merged.

The rule is compiled separately for each storage, when a model in it is first used. Callers see only
the copy for hash tables, which hands any other model on to the kernels that its handle names.
"""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from arpa_io.kernels import lookup
from arpa_io.kernels.intrinsics import array_at, call_at, choose, stack_ints
from arpa_io.kernels.jit import address_of, belonging_to, inlined_routine, kernel, routine
from arpa_io.support.arrays import (
    BOS,
    EOS,
    LINE_END,
    MISSING,
    ORDER,
    OWN_ADVANCE,
    OWN_SCORE_IDS,
    PLACE_BITS,
    UNIGRAM_LOG_PROBS,
    UNK,
    Bytes,
    Floats32,
    Ints,
)
from arpa_io.support.limits import MAX_ORDER

NO_CONTEXT = 0
SCRATCH_ROWS = 5
SCORED_WORDS, _TOKENS, _KEYS, _PLACES, _SPARE = range(SCRATCH_ROWS)  # Those of `score_ids`.

_ADVANCED = np.float32(0), 0, 0  # An example of what `advance` returns.
_ADVANCE_TYPES = "Tuple((float32, int64, int64))(int64[::1], int64, int64)"
_SCORE_IDS_TYPES = "none(int64[::1], int64[::1], boolean, float32[::1], uint8[::1], int64[:, ::1])"


@inlined_routine
def start_state(handle: Ints) -> int:
    """Return the state at the start of a sentence."""
    return BOS * MAX_ORDER + 1 if handle[ORDER] > 1 else NO_CONTEXT


def _rule(
    index: ModuleType, values: ModuleType
) -> tuple[Callable[[Ints, int, int], tuple[float, int, int]], Callable[..., None]]:
    """Make `advance` and `score_ids` from the routines that find n-grams and read their values."""
    is_default = index is lookup
    owner, compiled = (__name__, routine) if is_default else (index.__name__, kernel)

    @inlined_routine
    @belonging_to(owner)
    def back_off(handle: Ints, order: int, place: int, context: int, shorter: float) -> Any:
        """Return log P(word | context), given `shorter`, its value for one word less of context.

        `context` is a place in the order below. `place` is the whole n-gram's, or MISSING.
        """
        if place != MISSING:
            return values.log_prob_at(handle, order, place)
        return shorter + values.backoff_at(handle, order - 1, context)

    @compiled
    @belonging_to(owner)
    def advance(handle: Ints, state: int, word: int) -> tuple[float, int, int]:
        """Return a word's log10 probability, the state after it, and the length of the n-gram used.

        `handle` is a `Model.handle`, and `word` must be an id in that model's vocabulary.
        """
        if is_default and handle[OWN_ADVANCE]:
            passed = handle, np.int64(state), np.int64(word)
            result: tuple[float, int, int] = call_at(handle[OWN_ADVANCE], _ADVANCED, passed)
            return result
        top, size = handle[ORDER], state % MAX_ORDER
        history, contexts = stack_ints(MAX_ORDER), stack_ints(MAX_ORDER)
        if not (
            0 < size < top
            and index.unpack_context(handle, size, state // MAX_ORDER, history, contexts)
        ):
            size = 0
        for order in range(2, size + 2):  # So that the orders' cache misses overlap.
            index.prefetch_ngram(handle, order, contexts[np.uint64(order - 1)], word)
        log_prob = array_at(handle, UNIGRAM_LOG_PROBS, np.float32)[np.uint64(word)]
        length, place = 1, word
        state = (
            word * MAX_ORDER + 1 if top > 1 and values.is_context(handle, 1, word) else NO_CONTEXT
        )
        for order in range(2, size + 2):
            context, first_word = contexts[np.uint64(order - 1)], history[np.uint64(order - 1)]
            if place != MISSING:  # An n-gram can be listed only if its suffix is.
                place = index.find(
                    handle, order, index.ngram_key(handle, context, word, place, first_word)
                )
            log_prob = back_off(handle, order, place, context, log_prob)
            if place != MISSING:
                length = order
                if order < top and values.is_context(handle, order, place):
                    state = (place & PLACE_BITS) * MAX_ORDER + order
        return log_prob, state, length

    @compiled
    @belonging_to(owner)
    def score_ids(
        handle: Ints, ids: Ints, bos: bool, log_probs: Floats32, lengths: Bytes, scratch: Ints
    ) -> None:
        """Set each token's log probability and matched n-gram length. LINE_END scores as </s>.

        `ids` must be in range and end with LINE_END. The results, and the SCRATCH_ROWS rows of
        `scratch`, must be longer than `ids`. Row SCORED_WORDS is left holding the words' ids.

        It takes an order at a time, for all the tokens whose prefix and suffix the order below
        lists. Their look-ups do not depend on each other, so the cache misses overlap. A token is
        scored as if its next longer n-gram were missing, and scored again if that is found.
        """
        if is_default and handle[OWN_SCORE_IDS]:
            call_at(handle[OWN_SCORE_IDS], None, (handle, ids, bos, log_probs, lengths, scratch))
            return
        words, tokens = scratch[SCORED_WORDS], scratch[_TOKENS]
        keys, places = scratch[_KEYS], scratch[_PLACES]
        unigrams, top = array_at(handle, UNIGRAM_LOG_PROBS, np.float32), handle[ORDER]
        line_start = context = BOS if bos else MISSING
        for i in range(len(ids)):
            words[i] = word = choose(ids[i] == LINE_END, EOS, max(ids[i], UNK))
            log_prob = unigrams[np.uint64(word)]
            if context != MISSING and top > 1:
                log_prob = back_off(handle, 2, MISSING, context, log_prob)
            log_probs[i], lengths[i] = log_prob, 1
            tokens[i], keys[i] = i, index.ngram_key(handle, context, word, word, context)
            context = choose(ids[i] == LINE_END, line_start, word)
        count = len(ids)
        for order in range(2, top + 1):
            index.find_all(handle, order, keys[:count], places, scratch[_SPARE])
            found = 0
            for j in range(count):
                place = places[j]
                values.prefetch_values(handle, order, place)
                tokens[np.uint64(found)], places[np.uint64(found)] = tokens[j], place
                found += place != MISSING
            for j in range(found):
                at = np.uint64(tokens[j])
                log_probs[at], lengths[at] = values.log_prob_at(handle, order, places[j]), order
            # Each n-gram that was found is the next token's context, unless it ends a line.
            tokens[found], count = MISSING, 0
            for j in range(found if order < top else 0):
                token, context = tokens[j], places[j]
                goes_on, at = ids[np.uint64(token)] != LINE_END, np.uint64(token + 1)
                backed_off = back_off(handle, order + 1, MISSING, context, log_probs[at])
                log_probs[at] = choose(goes_on, backed_off, log_probs[at])
                first = np.uint64(max(token + 1 - order, 0))
                first_word = choose(
                    (token + 1 < order) | (ids[first] == LINE_END), BOS, words[first]
                )
                key = index.ngram_key(handle, context, words[at], places[j + 1], first_word)
                has_suffix = tokens[j + 1] == token + 1
                tokens[np.uint64(count)], keys[np.uint64(count)] = token + 1, key
                count += goes_on & has_suffix

    return advance, score_ids


advance, score_ids = _rule(lookup, lookup)


@cache
def own_kernels(index: ModuleType, values: ModuleType) -> tuple[tuple[int, int], object]:
    """Compile or load another storage's kernels, given modules with the routines of lookup.py.

    Returns their addresses, for its handle, and the kernels, which the cache thus keeps alive.
    """
    own_advance, own_score_ids = kernels = _rule(index, values)
    addresses = address_of(own_score_ids, _SCORE_IDS_TYPES), address_of(own_advance, _ADVANCE_TYPES)
    return addresses, kernels
