"""The search for a word graph's best distinct sentences under n-gram models.

`expand` splits each node into *states*, one for each history that the models tell apart, and gives
each state the total of its best path. A *link* is an arc between two states. `best_paths` then
walks the links backwards, by A* with those totals as an exact heuristic.
"""

from typing import TypeAlias

import numpy as np

from arpa_io.kernels.backoff import start_state
from arpa_io.kernels.hashing import MULTIPLIER
from arpa_io.kernels.intrinsics import array_at, folded_product
from arpa_io.kernels.jit import inlined_routine, routine
from arpa_io.support.arrays import EOS, MISSING, Floats, Ints
from rerank.kernels.features import weighted_word
from rerank.kernels.phrases import first_node, spell_label

# The columns of `links`. NEXT chains the links into one state, and SORTED is for `_best_first`.
FROM, ARC, NEXT, SORTED = range(4)
# The columns of `states`. Each model's own state follows them.
FIRST_LINK, PHRASE, MODELS = range(3)
# The columns of `tokens`. A BOUNDARY stands between words, so the first word goes without it.
ID, CHARACTERS = range(2)
BOUNDARY = -1  # In place of a number of characters.
# The columns of `steps`.
_LINK, _PARENT, _WORDS = range(3)

_NARROWING, _MOST_NARROWINGS = 0.7, 100

Steering: TypeAlias = tuple[Ints, Ints, Floats, Ints, Ints]
Work: TypeAlias = tuple[Ints, Floats, Ints, Floats, Ints]


@inlined_routine
def _hash(so_far: int, value: int) -> int:
    mixed: int = folded_product(folded_product(so_far + 1, MULTIPLIER) ^ value, MULTIPLIER)
    return mixed


@routine
def expand(
    starts: Ints, sources: Ints, labels: Ints, scores: Floats, steering: Steering, work: Work
) -> int:
    """Fill in the states and links of a sorted graph, and return the final state.

    A label spells the `tokens` from `spans[label, model, 0]` up to `spans[label, model, 1]`.
    `phrases` is the hot words' handle, which is empty if there are none.

    Nothing is pruned until half of `links` is spent. The arcs that remain then share the rest
    evenly, and each node keeps only its best states. `links` must have two rows for each arc,
    `states` one more row than that, and `scratch` six entries for each link.
    """
    phrases, handles, weights, spans, tokens = steering
    states, totals, links, link_totals, scratch = work
    nodes, models = len(starts) - 1, len(weights)
    firsts, leaving = scratch[: nodes + 1], scratch[nodes + 1 : 2 * nodes + 1]
    table = scratch[2 * nodes + 1 :]
    leaving[:] = 0
    for source in sources:
        leaving[source] += 1
    states[0, FIRST_LINK], states[0, PHRASE], totals[0] = MISSING, 0, 0.0
    if len(phrases):
        states[0, PHRASE] = first_node(phrases)
    for model in range(models):
        states[0, MODELS + model] = start_state(array_at(handles, model, np.int64))
    firsts[0], firsts[1] = 0, 1
    link, promised, arcs_left = 0, leaving[0], len(sources) - leaving[0]
    for node in range(1, nodes):
        is_last, new, arriving = node == nodes - 1, firsts[node], 0
        for arc in range(starts[node], starts[node + 1]):
            arriving += firsts[sources[arc] + 1] - firsts[sources[arc]]
        mask = 1
        while mask < arriving + arriving // 2:
            mask = 2 * mask + 1
        table[: mask + 1] = MISSING
        for arc in range(starts[node], starts[node + 1]):
            label, spelled_from, bonus, phrase = labels[arc], MISSING, 0.0, 0
            for old in range(firsts[sources[arc]], firsts[sources[arc] + 1]):
                if len(phrases) and states[old, PHRASE] != spelled_from:
                    spelled_from = states[old, PHRASE]
                    bonus, phrase = spell_label(phrases, spelled_from, label)
                # The arriving state is written to the next free row, and stays only if it is new.
                total = totals[old] + scores[arc] + bonus
                key = states[new, PHRASE] = 0 if is_last else phrase
                for model in range(models):
                    handle, state = array_at(handles, model, np.int64), states[old, MODELS + model]
                    for token in range(spans[label, model, 0], spans[label, model, 1]):
                        word, characters = tokens[token, ID], tokens[token, CHARACTERS]
                        if characters != BOUNDARY or state != start_state(handle):
                            part, state = weighted_word(
                                handle, weights[model], state, word, characters
                            )
                            total += part
                    if is_last:
                        total += weighted_word(handle, weights[model], state, EOS, 0)[0]
                        state = 0
                    states[new, MODELS + model], key = state, _hash(key, state)
                slot = _hash(key, key) & mask
                while table[slot] != MISSING and not _are_alike(states, table[slot], new):
                    slot = (slot + 1) & mask
                if table[slot] == MISSING:
                    table[slot], states[new, FIRST_LINK], totals[new] = new, MISSING, total
                    new += 1
                merged = table[slot]
                links[link, FROM], links[link, ARC], links[link, SORTED] = old, arc, False
                links[link, NEXT], states[merged, FIRST_LINK] = states[merged, FIRST_LINK], link
                link_totals[link], totals[merged] = total, max(totals[merged], total)
                link += 1
        if not is_last and promised + (new - firsts[node]) * leaving[node] > len(links) // 2:
            new = _keep_best(
                states, totals, firsts[node], new, (len(links) - promised) // arcs_left
            )
        firsts[node + 1] = new
        promised += (new - firsts[node]) * leaving[node]
        arcs_left -= leaving[node]
    final: int = firsts[nodes - 1]
    return final


@inlined_routine
def _are_alike(states: Ints, one: int, other: int) -> bool:
    differences = 0
    for column in range(PHRASE, states.shape[1]):
        differences |= states[one, column] ^ states[other, column]
    return differences == 0


@routine
def _keep_best(states: Ints, totals: Floats, first: int, stop: int, most: int) -> int:
    """Narrow a beam until it holds few enough of one node's states. Return where those end."""
    best = worst = totals[first]
    for state in range(first, stop):
        best, worst = max(best, totals[state]), min(worst, totals[state])
    beam = best - worst
    for _ in range(_MOST_NARROWINGS):
        inside = 0
        for state in range(first, stop):
            inside += best - totals[state] <= beam
        if inside <= most:
            break
        beam *= _NARROWING
    end = first
    for state in range(first, stop):
        if not best - totals[state] > beam and end < first + most:
            for column in range(states.shape[1]):
                states[end, column] = states[state, column]
            totals[end] = totals[state]
            end += 1
    return end


@routine
def best_paths(
    final: int, labels: Ints, work: Work, walk: tuple[Ints, Floats, Ints], arcs: Ints, ends: Ints
) -> tuple[int, bool]:
    """Find the best path of each of the `len(ends)` best sentences, best first.

    Their `arcs` are written one path after another, and `ends` says where each stops. Returns the
    number found, and whether the search ran out of room. `steps` (four columns) and `losses`
    (two) are equally long, and no more arcs than that are written. `seen` is all zeros, and a power
    of two that is twice as long.

    A step takes one link backwards. Its loss is how far the best path through it trails the best
    of all. Two steps that reach one state with the same words have the same future, so the later
    one, which is no better, goes no further. Each step leaves its next best link in a heap.
    """
    states, _, links, link_totals, _ = work
    steps, losses, seen = walk
    heap, priorities, room = steps[:, 3], losses[:, 1], len(steps)
    steps[0, _WORDS], losses[0, 0] = 0, 0.0
    step = found = waiting = written = parent = 0
    link, loss = states[final, FIRST_LINK], 0.0
    _best_first(links, link_totals, link)
    while found < len(ends):
        step += 1
        if step == room:
            return found, True
        state, label = links[link, FROM], labels[links[link, ARC]]
        words = _hash(steps[parent, _WORDS], label) if label else steps[parent, _WORDS]
        steps[step, _LINK], steps[step, _PARENT], steps[step, _WORDS] = link, parent, words
        losses[step, 0] = loss
        rival = links[link, NEXT]
        if rival != MISSING:
            _best_first(links, link_totals, rival)
            _push(heap, priorities, waiting, step, loss + (link_totals[link] - link_totals[rival]))
            waiting += 1
        if _is_new(seen, _hash(words, state) | 1):
            if state:
                link, parent = states[state, FIRST_LINK], step
                _best_first(links, link_totals, link)
                continue
            parent = step
            while parent:
                if written == room:
                    return found, True
                arcs[written] = links[steps[parent, _LINK], ARC]
                written, parent = written + 1, steps[parent, _PARENT]
            ends[found] = written
            found += 1
        if not waiting:
            break
        link, parent = links[steps[heap[0], _LINK], NEXT], steps[heap[0], _PARENT]
        loss, waiting = priorities[0], waiting - 1
        _pop(heap, priorities, waiting)
    return found, False


@routine
def _best_first(links: Ints, totals: Floats, first: int) -> None:
    """Swap the best of a chain of links to its front. So a chain is sorted only as far as used."""
    if links[first, SORTED]:
        return
    best, link = first, links[first, NEXT]
    while link != MISSING:
        if totals[link] >= totals[best]:  # The chain runs from the last arc to the first.
            best = link
        link = links[link, NEXT]
    for column in range(NEXT):
        links[first, column], links[best, column] = links[best, column], links[first, column]
    totals[first], totals[best] = totals[best], totals[first]
    links[first, SORTED] = True


@inlined_routine
def _is_new(seen: Ints, key: int) -> bool:
    slot = (key >> 1) & (len(seen) - 1)
    while seen[slot] and seen[slot] != key:
        slot = (slot + 1) & (len(seen) - 1)
    is_new: bool = seen[slot] == 0
    seen[slot] = key
    return is_new


@inlined_routine
def _push(heap: Ints, priorities: Floats, size: int, item: int, priority: float) -> None:
    at = size
    while at and priorities[(at - 1) // 2] > priority:
        heap[at], priorities[at] = heap[(at - 1) // 2], priorities[(at - 1) // 2]
        at = (at - 1) // 2
    heap[at], priorities[at] = item, priority


@inlined_routine
def _pop(heap: Ints, priorities: Floats, last: int) -> None:
    at = 0
    while 2 * at + 1 < last:
        child = 2 * at + 1
        child += child + 1 < last and priorities[child + 1] < priorities[child]
        if priorities[child] >= priorities[last]:
            break
        heap[at], priorities[at], at = heap[child], priorities[child], child
    heap[at], priorities[at] = heap[last], priorities[last]
