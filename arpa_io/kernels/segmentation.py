"""The Viterbi search for the likeliest way to join characters into words.

The lattice search in `rerank` finds the same words, but it is a layer above this one, and it takes
one graph at a time. On short lines it needs twice as long, or six times with building the graphs.
"""

from typing import Any

import numpy as np

from arpa_io.kernels.backoff import NO_CONTEXT, advance, start_state
from arpa_io.kernels.jit import allocating_kernel, inlined_routine, routine
from arpa_io.kernels.words import LINE_FEED, SPACE, look_up, split
from arpa_io.support.arrays import EOS, LINE_END, MISSING, PADDING, UNK, Bytes, Floats, Ints

LONGEST_WORD = 10  # In characters.
LONGEST_ALPHABETIC_WORD = 24  # Thai and its neighbours spell words with letters.
# What a path pays for an unknown character, whether the model's <unk> is cheap, dear or absent.
UNKNOWN_LOG_PROB = -8.0

_FIRST_WIDE_BYTE = 0xE0  # UTF-8 starts each character of an unspaced script with this or more.
_FIRST_CJK_BYTE = 0xE3  # The same for kana and Chinese characters.
_STATES = 16  # Kept at each position. Real models have about three, so the search is exact.
# The rows of the candidate words, after the three that `look_up` uses as scratch.
_STARTS, _STOPS, _IDS, _ROWS = range(3, 7)
# The rows of the search. A node is the best path to one state after p tokens, and those nodes
# start at p * _STATES. The last two rows have an entry for each p, not for each node.
_STATE, _PREVIOUS, _NODES, _CANDIDATES = range(4)


@allocating_kernel
def segment_lines(handle: Ints, text: Bytes, out: Bytes) -> int:
    """Write each line's likeliest words to `out`, each before a space. Returns the bytes written.

    `text` is padded lines that end in LF, and is overwritten. `out` must be twice as long.
    """
    spans = np.empty((2, len(text) + PADDING), np.int64)
    in_arpa: Any = np.bool_(False)  # A literal would have `split` compiled a second time.
    count = split(text, in_arpa, spans[0], spans[1])
    _close_gaps(text, spans[0, :count], spans[1, :count])
    first = 0
    written: Any = np.int64(0)
    for last in range(count):
        if text[spans[0, last]] != LINE_FEED:
            continue
        starts, stops = spans[0, first : last + 1], spans[1, first : last + 1]
        search = np.empty((4, (len(starts) + 1) * _STATES), np.int64)
        candidates = np.empty((_ROWS, len(starts) * LONGEST_ALPHABETIC_WORD), np.int64)
        _list_candidates(handle, text, starts, stops, candidates, search[_CANDIDATES])
        _search(handle, candidates[_IDS], len(starts), search, np.empty(search.shape[1]))
        written = _write_best_path(text, starts, stops, search, out, written)
        first = last + 1
    return int(written)


@routine
def _close_gaps(text: Bytes, starts: Ints, stops: Ints) -> None:
    """Move the tokens together, so that any run of them can be looked up as one word."""
    size = 0
    for token in range(len(starts)):
        start, starts[token] = starts[token], size
        for at in range(start, stops[token]):
            text[size] = text[at]
            size += 1
        stops[token] = size


@routine
def _list_candidates(
    handle: Ints, text: Bytes, starts: Ints, stops: Ints, candidates: Ints, counts: Ints
) -> None:
    """Look up the runs of tokens that may be words. `counts` gets how many end at each token.

    They are listed by their last token, and then from the shortest up.
    """
    size = run = 0
    for token in range(len(starts)):
        first_byte = text[starts[token]]
        is_character = first_byte >= _FIRST_WIDE_BYTE and stops[token] - starts[token] <= 4
        run = run + 1 if is_character else 0
        longest = LONGEST_ALPHABETIC_WORD if first_byte < _FIRST_CJK_BYTE else LONGEST_WORD
        counts[token] = max(min(run, longest), 1)
        for back in range(counts[token]):
            candidates[_STARTS, size], candidates[_STOPS, size] = starts[token - back], stops[token]
            size += 1
    look_up(
        handle, text, candidates[_STARTS, :size], candidates[_STOPS], candidates[_IDS], candidates
    )


@routine
def _search(handle: Ints, words: Ints, size: int, search: Ints, totals: Floats) -> None:
    """Find the best path to each node of a line of `size` tokens, the last of them its end."""
    states, previous, nodes = search[_STATE], search[_PREVIOUS], search[_NODES]
    states[0], totals[0], nodes[0] = start_state(handle), 0, 1
    candidate = 0
    for position in range(1, size + 1):
        nodes[position] = 0
        for back in range(search[_CANDIDATES, position - 1]):
            word = words[candidate]
            candidate += 1
            if word == MISSING and back:
                continue
            word = EOS if word == LINE_END else max(word, UNK)
            origin = position - 1 - back
            for before in range(origin * _STATES, origin * _STATES + nodes[origin]):
                log_prob, state, _ = advance(handle, states[before], word)
                total = totals[before] + (log_prob if word != UNK else UNKNOWN_LOG_PROB)
                state = state if position < size else NO_CONTEXT
                rival = _rival(search, totals, position, state)
                if total > totals[rival] or totals[rival] == -np.inf:
                    states[rival], previous[rival], totals[rival] = state, before, total


@inlined_routine
def _rival(search: Ints, totals: Floats, position: int, state: int) -> int:
    """Return the node that a path must beat: the one in its state, a new one, or else the worst."""
    worst = first = position * _STATES
    stop: int = first + search[_NODES, position]
    for node in range(first, stop):
        if search[_STATE, node] == state:
            return node
        worst = node if totals[node] < totals[worst] else worst
    if stop == first + _STATES:
        return worst
    search[_NODES, position] += 1
    totals[stop] = -np.inf
    return stop


@routine
def _write_best_path(
    text: Bytes, starts: Ints, stops: Ints, search: Ints, out: Bytes, written: int
) -> int:
    """Write a line from `out[written]` on, and return where it ends."""
    ends_word = search[_NODES]  # The search is over, so the row is free.
    for token in range(len(starts)):
        ends_word[token] = False
    node = search[_PREVIOUS, len(starts) * _STATES]
    while node:
        ends_word[node // _STATES - 1] = True
        node = search[_PREVIOUS, node]
    for token in range(len(starts)):
        for at in range(starts[token], stops[token]):
            out[written] = text[at]
            written += 1
        out[written] = SPACE
        written += ends_word[token]
    return written
