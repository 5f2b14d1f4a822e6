"""The Viterbi search for the likeliest way to join characters into words.

The lattice search in `rerank` finds the same words, but it is a layer above this one, and it takes
one graph at a time. On short lines it needs twice as long, or six times with building the graphs.
"""

import numpy as np

from arpa_io.kernels.backoff import NO_CONTEXT, advance, start_state
from arpa_io.kernels.jit import allocating_kernel
from arpa_io.support.arrays import EOS, LINE_END, MISSING, UNK, Flags, Ints

_STATES = 16  # Kept at each position. Real models have about three, so the search is exact.


@allocating_kernel
def best_paths(handle: Ints, words: Ints, unknown_log_prob: float, ends_word: Flags) -> None:
    """Mark the tokens at which a word of their line's best path ends.

    `words[i, k]` is the id of the word that spans tokens `i - k` to `i`, or MISSING.
    """
    line = 0
    while line < len(words):
        size = 1
        while words[line + size - 1, 0] != LINE_END:
            size += 1
        # A node is the best path to one state after p tokens. Those nodes start at p * _STATES.
        nodes = (size + 1) * _STATES
        states, previous = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
        totals, counts = np.zeros(nodes, np.float64), np.zeros(size + 1, np.int64)
        states[0], counts[0] = start_state(handle), 1
        for position in range(1, size + 1):
            for back in range(min(words.shape[1], position)):
                word = words[line + position - 1, back]
                if word == MISSING and back:
                    continue
                word = EOS if word == LINE_END else max(word, UNK)
                origin = position - 1 - back
                for before in range(origin * _STATES, origin * _STATES + counts[origin]):
                    log_prob, state, _ = advance(handle, states[before], word)
                    total = totals[before] + (log_prob if word != UNK else unknown_log_prob)
                    state = state if position < size else NO_CONTEXT
                    # Compete with the path in the same state, or if all are taken, the worst.
                    rival = first = position * _STATES
                    for node in range(first, first + counts[position]):
                        if states[node] == state:
                            rival = node
                            break
                        rival = node if totals[node] < totals[rival] else rival
                    else:
                        if counts[position] < _STATES:
                            rival = first + counts[position]
                            totals[rival] = -np.inf
                            counts[position] += 1
                    if total > totals[rival] or totals[rival] == -np.inf:
                        states[rival], previous[rival], totals[rival] = state, before, total
        node = previous[size * _STATES]
        while node:
            ends_word[line + node // _STATES - 1] = True
            node = previous[node]
        line += size
