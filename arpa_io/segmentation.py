"""Join the characters of unspaced scripts into the words that a model itself finds likeliest."""

from typing import TYPE_CHECKING

import numpy as np

from arpa_io.support.arrays import padded

if TYPE_CHECKING:
    from arpa_io.model import Model


def segment(model: "Model", lines: str) -> str:
    """Take lines in which each such character is a token, and return their best paths."""
    if lines.isascii():
        return lines
    from arpa_io.kernels.segmentation import segment_lines

    text = padded(lines.encode())
    out = np.empty(2 * len(text), np.uint8)
    return str(out.data[: segment_lines(model.handle, text, out)], "utf-8")
