"""List the best sentences that a CTC search has found.

A path is a final prefix and the detours that it takes. Each detour only lowers the total, so the
next best path is always a listed one with one more detour (Eppstein, 1998).
"""

import math
from typing import Any

import numpy as np

from arpa_io.kernels.jit import inlined_routine, kernel, routine
from arpa_io.kernels.words import LINE_FEED, SPACE
from arpa_io.support.arrays import MISSING, Bytes, Floats, Ints
from rerank.kernels.ctc_prefixes import mixed, record_type
from rerank.kernels.ctc_steering import end_sentence

# A path is its `parent` path with a detour at the step `fork`, and ends in the beam's `prefix`.
PATH = record_type("total acoustic", "prefix parent fork")

JOINT = 0x1F  # It parts words, such as Chinese ones, that have no space written between them.


@routine
def _offer(
    paths: Any,
    first: int,
    count: int,
    scores: tuple[float, float],
    prefix: int,
    parent: int,
    fork: int,
) -> int:
    """Sort a path in among `paths[first:count]`, if it is good enough. Return the new count."""
    at = count
    while at > first and paths[at - 1].total < scores[0]:
        if at < len(paths):
            paths[at] = paths[at - 1]
        at -= 1
    if at < len(paths):
        path = paths[at]
        path.total, path.acoustic = scores
        path.prefix, path.parent, path.fork = prefix, parent, fork
    return min(count + 1, len(paths))


@inlined_routine
def _trace(
    paths: Any, index: int, count: int, history: Any, at: int, forks: Ints, trail: Ints
) -> tuple[int, int]:
    """Follow a path back from the step `at`, and offer each detour before its earliest.

    `trail` gets its steps, last first. Returns their number, and the new count of paths.
    """
    path, ancestor, taken, length = paths[index], index, 0, 0
    while paths[ancestor].parent != MISSING:
        forks[taken], ancestor, taken = paths[ancestor].fork, paths[ancestor].parent, taken + 1
    while at != MISSING:
        step = history[at]
        if step.label != MISSING:
            trail[length], length = at, length + 1
        elif taken and forks[taken - 1] == at:
            at, taken = step.detour, taken - 1
            continue
        elif not taken and (count < len(paths) or path.total + step.total > paths[-1].total):
            scores = path.total + step.total, path.acoustic + step.acoustic
            count = _offer(paths, index + 1, count, scores, path.prefix, index, at)
        at = step.before
    return length, count


@routine
def _write(
    history: Any, trail: Ints, starts: Ints, texts: Bytes, out: Bytes, frames: Ints
) -> tuple[int, int, int]:
    """Write a trail's line, and its words' frames. Return its size, its words and its hash."""
    size = words = hashed = previous_end = 0
    separator = JOINT
    for index in range(len(trail) - 1, -1, -1):
        step = history[trail[index]]
        # The steps come from different alignments, whose frames may overlap.
        start = max(step.start, previous_end)
        end = max(step.end, start)
        for at in range(starts[step.label], starts[step.label + 1]):
            byte = texts[at]
            if byte in (SPACE, JOINT):
                separator = max(separator, byte)
                continue
            if size + 3 > len(out):
                return MISSING, 0, 0
            if separator:
                if size:
                    out[size], size, hashed = separator, size + 1, mixed(hashed, separator)
                frames[words, 0], words, separator = start, words + 1, 0
            out[size], size, hashed = byte, size + 1, mixed(hashed, byte)
            frames[words - 1, 1] = previous_end = end
    if size == len(out):
        return MISSING, 0, 0
    out[size] = LINE_FEED
    return size + 1, words, hashed


@kernel
def best_sentences(
    guides: Ints,
    searches: Any,
    prefixes: Any,
    cursors: Any,
    history: Any,
    label_starts: Ints,
    label_texts: Bytes,
    paths: Any,
    scratch: Ints,
    out: Bytes,
    frames: Ints,
    scores: Floats,
) -> tuple[int, int]:
    """Write the distinct texts of the best paths to `out`, a line each, and their words' `frames`.

    Each gets a row of `scores`: its total and its acoustic score, summed over its paths. Returns
    the bytes and words written, or MISSING if `out` is too short. `frames` is half as long as
    `out`. The rows of `scratch` are longer than `paths`, `scores` and the frames searched.
    `history` has room for another beam. The search is left as it was.
    """
    search, count = searches[0], 0
    for i in range(search.prefixes):
        prefix, last = prefixes[i], history[search.steps + i]
        last.label, last.before = prefix.label, prefix.before
        last.start, last.end = prefix.start, prefix.end
        for index in range(cursors.shape[1]):
            cursors[-1, index] = cursors[i, index]
        ending = end_sentence(guides, search.models, cursors[-1]) - prefix.ahead
        total = search.scale + math.log(prefix.blank + prefix.nonblank)
        both = total + ending, total - prefix.guided
        count = _offer(paths, 0, count, both, i, MISSING, MISSING)
    hashes, forks, trail = scratch[0], scratch[1], scratch[2]
    index = found = size = words = 0
    while index < count:
        path = paths[index]
        last_step = search.steps + path.prefix
        length, count = _trace(paths, index, count, history, last_step, forks, trail)
        more_bytes, more_words, hashes[found] = _write(
            history, trail[:length], label_starts, label_texts, out[size:], frames[words:]
        )
        if more_bytes == MISSING:
            return MISSING, 0
        same = 0
        while hashes[same] != hashes[found]:
            same += 1
        if same < found:
            gain = np.logaddexp(scores[same, 1], path.acoustic) - scores[same, 1]
            scores[same, 0], scores[same, 1] = scores[same, 0] + gain, scores[same, 1] + gain
        elif found == len(scores):
            break
        else:
            scores[found, 0], scores[found, 1] = path.total, path.acoustic
            found, size, words = found + 1, size + more_bytes, words + more_words
        index += 1
    return size, words
