"""Copy texts out of a buffer."""

import numpy as np

from arpa_io.kernels.jit import kernel
from arpa_io.kernels.words import LINE_FEED, SPACE
from arpa_io.support.arrays import Bytes, Ints


@kernel
def copy_lines(buffer: Bytes, starts: Ints, stops: Ints, lines: Bytes) -> None:
    """Write each span to `lines` as one line. `lines` needs room for the spans and their ends."""
    size = 0
    for i in range(len(starts)):
        for k in range(stops[i] - starts[i]):
            byte = buffer[np.uint64(starts[i] + k)]
            lines[np.uint64(size + k)] = SPACE if byte == LINE_FEED else byte
        size += stops[i] - starts[i] + 1
        lines[size - 1] = LINE_FEED
