"""Work through a huge batch, such as one long recording, a few thousand lists at a time.

Scoring takes some sixty bytes for each token, which is ten times the text itself.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from rerank.scorers.base import Columns, Job

PIECE_BYTES = 1 << 21


def is_huge(batch: Job) -> bool:
    """Tell whether a batch has more than one piece."""
    return len(batch.lines) > PIECE_BYTES and len(batch) > 1


def pieces(batch: Job) -> Iterator[Job]:
    """Yield runs of whole lists, in order. A batch of usual size is its own only piece."""
    if not is_huge(batch):
        yield batch
        return
    step = math.ceil(len(batch) / math.ceil(len(batch.lines) / PIECE_BYTES))
    for start in range(0, len(batch), step):
        lists = range(start, min(start + step, len(batch)))
        yield from pieces(Job(batch.take(lists), None, None, {}))


def joined(parts: Iterable[Columns]) -> Columns:
    """Put the columns of a batch's pieces end to end."""
    parts = list(parts)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
