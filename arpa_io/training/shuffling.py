"""Read and write a column at random places, even if it is in a file and too long for memory.

Such a column is cut into windows that fit. The places are grouped by window, and then each window
is loaded once. Only the low 32 bits of an index count, so an n-gram's key can serve as one.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from arpa_io.support.arrays import LOW_HALF
from arpa_io.training.workspace import Column, DiskArray, Workspace


def gather(space: Workspace, source: Column, indices: Column) -> Callable[[slice], NDArray[Any]]:
    """Return a function that gives `source[indices[piece]]` for any piece."""
    windows = _Windows(space, source, indices)
    if windows.is_whole:
        whole = source[:]
        return lambda piece: whole.take(indices[piece] & LOW_HALF)
    values = space.zeros(len(indices), source.dtype)
    for span, segments in windows:
        window = source[span]
        for segment, places in segments:
            values[segment] = window.take(places)
        del window  # Or else two would be held while the next one loads.
    windows.ungroup(values)
    return values.__getitem__


def scatter(space: Workspace, values: Column, indices: Column, size: int, fill: int) -> Column:
    """Return a column with each value at its index, and `fill` everywhere else."""
    target = space.zeros(size, values.dtype)
    windows = _Windows(space, target, indices)
    values = windows.grouped(values)
    for span, segments in windows:
        window = target[span]
        window.fill(fill)
        for segment, places in segments:
            window[places] = values[segment]
        target[span] = window
        del window
    return target


def tally(space: Workspace, indices: Column, size: int, dtype: DTypeLike) -> Column:
    """Return how often each index occurs."""
    from arpa_io.kernels import counting

    totals = space.zeros(size, dtype)
    for span, segments in _Windows(space, totals, indices):
        window = totals[span]
        for _, places in segments:
            counting.tally(places, window)
        totals[span] = window
        del window
    return totals


class _Windows:
    """Groups each piece of `indices` by the window of `column` that they point into."""

    def __init__(self, space: Workspace, column: Column, indices: Column) -> None:
        space.tidy()
        self._space, self._indices, self._size = space, indices, len(column)
        self._width = max(len(column), 1)
        if isinstance(column, DiskArray):
            self._width = space.scratch // column.dtype.itemsize
        self.is_whole = len(column) <= self._width
        self._starts = range(0, len(column), self._width)
        self._pieces = list(space.pieces(len(indices)))
        # Where each window's group starts within each piece, and where the last one ends.
        self._bounds = np.zeros((len(self._pieces), len(self._starts) + 1), np.int32)
        if self.is_whole:
            self._bounds[:, -1] = [piece.stop - piece.start for piece in self._pieces]
            return
        self._indices = space.zeros(len(indices), np.uint32)
        self._order = space.zeros(len(indices), np.min_scalar_type(space.piece_size - 1))

        def group(piece: slice) -> None:
            places = indices[piece].astype(np.uint32)
            # NumPy sorts small types in linear time.
            windows = (places // self._width).astype(np.min_scalar_type(len(self._starts)))
            self._order[piece] = order = windows.argsort(kind="stable")
            self._indices[piece] = places.take(order)
            numbers = np.arange(len(self._starts) + 1, dtype=windows.dtype)
            self._bounds[piece.start // space.piece_size] = windows[order].searchsorted(numbers)

        space.run(group, self._pieces)

    def __iter__(self) -> Iterator[tuple[slice, Iterator[tuple[slice, NDArray[Any]]]]]:
        """Yield each window, with its groups: where each lies, and its places in the window."""
        for window, start in enumerate(self._starts):
            yield slice(start, min(start + self._width, self._size)), self._segments(window)

    def grouped(self, values: Column) -> Column:
        """Return a column that has a value for each index, in the order of the groups."""
        if self.is_whole:
            return values
        result = self._space.zeros(len(values), values.dtype)

        def reorder(piece: slice) -> None:
            result[piece] = values[piece].take(self._order[piece])

        self._space.run(reorder, self._pieces)
        return result

    def ungroup(self, values: Column) -> None:
        """Undo `grouped`, in place."""

        def reorder(piece: slice) -> None:
            restored = np.empty(piece.stop - piece.start, values.dtype)
            restored[self._order[piece].astype(np.intp)] = values[piece]
            values[piece] = restored

        self._space.run(reorder, self._pieces)

    def _segments(self, window: int) -> Iterator[tuple[slice, NDArray[Any]]]:
        bounds = self._bounds[:, window : window + 2].tolist()
        for piece, (start, stop) in zip(self._pieces, bounds, strict=True):
            if start < stop:
                segment = slice(piece.start + start, piece.start + stop)
                yield segment, self._indices[segment] - self._starts[window]
