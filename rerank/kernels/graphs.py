"""Read a word graph from Kaldi's binary form, and put its arcs in the order that a search needs."""

from arpa_io.kernels.intrinsics import load_eight
from arpa_io.kernels.jit import inlined_routine, kernel
from arpa_io.support.arrays import Bytes, Flags, Ints

CUT_OFF, DAMAGED, CYCLE = -1, -2, -3
_REACHES_END = -2  # Marks a node that has yet to be numbered. All others start as -1.


@inlined_routine
def _int32(data: Bytes, at: int) -> int:
    number: int = load_eight(data, at) << 32 >> 32
    return number


@kernel
def read_kaldi_arcs(
    data: Bytes, at: int, states: int, is_compact: bool, arcs: Ints
) -> tuple[int, int]:
    """Read an FST's states from `data[at]` on. Return the number of arcs, and where they end.

    Each row of `arcs` gets a source, a target, a word, a number of frames, and the bits of two
    32-bit costs. A state's final weight becomes an arc to one more state, numbered `states`.
    The number is CUT_OFF or DAMAGED if reading fails. `data` must end with 8 bytes of padding,
    and `arcs` must have a row for every 16 of its bytes.
    """
    count, size, fixed = 0, len(data) - 8, 12 if is_compact else 8
    for state in range(states):
        done, total = -1, 0  # The final weight comes before the state's arcs.
        while done < total:
            # A weight comes with a count of arcs, or with two labels and a target.
            length = fixed + (8 if done < 0 else 12)
            if at + length > size:
                return CUT_OFF, at
            weight = at if done < 0 else at + 8
            frames = _int32(data, weight + 8) if is_compact else 0
            if frames < 0:
                return DAMAGED, at
            end = at + length + 4 * frames
            if end > size:
                return CUT_OFF, at
            target, word = states, 0
            if done < 0:
                total = load_eight(data, end - 8)
            else:
                target, word = _int32(data, end - 4), _int32(data, at + 4)
                frames += not is_compact and _int32(data, at) != 0
                if not 0 <= target < states:
                    return DAMAGED, at
            if total < 0:
                return DAMAGED, at
            arcs[count, 0], arcs[count, 1], arcs[count, 2] = state, target, word
            arcs[count, 3], arcs[count, 4] = frames, load_eight(data, weight)
            count, done, at = count + 1, done + 1, end
    return count, at


@kernel
def sort_arcs(
    sources: Ints,
    targets: Ints,
    is_open: Flags,
    start: int,
    end: int,
    kept: Ints,
    new_sources: Ints,
    new_starts: Ints,
    scratch: Ints,
) -> int:
    """Keep the open arcs that lie on a path from `start` to `end`, sorted by their targets.

    Nodes are numbered again so that every arc leads forward. `kept` gets the arcs, `new_sources`
    their sources, and `new_starts` where each node's incoming arcs start. Returns the number of
    nodes, or CYCLE. `scratch` has five rows, which like `new_starts` are longer than the number
    of arcs and than any node's number.
    """
    scratch[:] = -1
    first_in, next_in, unvisited, queue = scratch[0], scratch[1], scratch[2], scratch[3]
    numbers = scratch[4]
    unvisited[:] = 0  # Each node's outgoing arcs that have yet to be followed backwards.
    for arc in range(len(sources) - 1, -1, -1):
        if is_open[arc]:
            next_in[arc], first_in[targets[arc]] = first_in[targets[arc]], arc
            unvisited[sources[arc]] += 1
    # Kahn's algorithm, backwards. It also marks the nodes from which the end is reached.
    size = 0
    for node in range(len(queue)):
        queue[size] = node
        size += unvisited[node] == 0
    numbers[end] = _REACHES_END
    for place in range(len(queue)):
        if place == size:
            return CYCLE
        arc = first_in[queue[place]]
        while arc >= 0:
            source = sources[arc]
            numbers[source] = min(numbers[source], numbers[queue[place]])
            unvisited[source] -= 1
            if unvisited[source] == 0:
                queue[size] = source
                size += 1
            arc = next_in[arc]
    nodes = count = new_starts[0] = 0
    for place in range(len(queue) - 1, -1, -1):
        node = queue[place]
        arc = first_in[node] if numbers[node] == _REACHES_END else -1
        while arc >= 0:
            if numbers[sources[arc]] >= 0:
                kept[count], new_sources[count] = arc, numbers[sources[arc]]
                count += 1
            arc = next_in[arc]
        if count > new_starts[nodes] or (node == start and numbers[node] == _REACHES_END):
            numbers[node] = nodes
            nodes += 1
            new_starts[nodes] = count
    return nodes


@kernel
def add_up_frames(starts: Ints, sources: Ints, frames: Ints, elapsed: Ints) -> None:
    """Count the frames before each node of a sorted graph. All paths to a node have as many."""
    elapsed[0] = 0
    for node in range(1, len(elapsed)):
        elapsed[node] = elapsed[sources[starts[node]]] + frames[starts[node]]
