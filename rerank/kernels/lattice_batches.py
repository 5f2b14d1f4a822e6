"""Search many word graphs in one call. Short calls would spend their time waiting for the GIL."""

import numpy as np

from arpa_io.kernels.intrinsics import leading_zeros
from arpa_io.kernels.jit import allocating_kernel
from arpa_io.support.arrays import Floats, Ints
from rerank.kernels.lattices import Steering, Work, best_paths, expand

_STEPS_PER_SENTENCE, _GROWTH = 256, 8  # The room with which a walk starts, and how it grows.


@allocating_kernel
def search_graphs(
    requests: Ints,
    starts: Ints,
    sources: Ints,
    labels: Ints,
    scores: Floats,
    steering: Steering,
    whole_work: Work,
    arcs: Ints,
    bounds: Ints,
    found: Ints,
) -> None:
    """Find the best sentences of graphs whose arrays lie end to end, and set how many each has.

    A row of `requests` is a graph's number of nodes, how many sentences to find, and its room for
    links and for steps. Path `i` is `arcs[bounds[i] : bounds[i + 1]]`, counted over all graphs.
    `arcs` and `bounds` must have room for all that is requested. `whole_work` must be large enough
    for `expand` on every graph.
    """
    states, totals, links, link_totals, scratch = whole_work
    first_node = first_arc = path = bounds[0] = 0
    for graph in range(len(requests)):
        nodes, count, room = requests[graph, 0], requests[graph, 1], requests[graph, 2]
        own_starts = starts[first_node : first_node + nodes + 1]
        own = slice(first_arc, first_arc + own_starts[-1])
        found[graph] = 0
        if own_starts[-1]:
            work = states, totals, links[:room], link_totals, scratch
            final = expand(own_starts, sources[own], labels[own], scores[own], steering, work)
            steps, is_full, ends = count * _STEPS_PER_SENTENCE, True, bounds[path + 1 :][:count]
            while is_full:
                steps = min(steps, room)
                seen = np.zeros(1 << 65 - leading_zeros(steps - 1), np.int64)
                walk = np.empty((steps, 4), np.int64), np.empty((steps, 2)), seen
                out = arcs[bounds[path] :]
                found[graph], is_full = best_paths(final, labels[own], work, walk, out, ends)
                steps, is_full = steps * _GROWTH, is_full and steps < room
            for i in range(found[graph]):
                ends[i] += bounds[path]
            for at in range(bounds[path], bounds[path + found[graph]]):
                arcs[at] += first_arc
        first_node, first_arc, path = first_node + nodes + 1, own.stop, path + found[graph]
