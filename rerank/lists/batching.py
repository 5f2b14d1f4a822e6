"""Cut a run of lists into batches, by size or by recording."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
from more_itertools import constrained_batches
from msgspec import structs

from arpa_io.errors import InputError, excerpt
from rerank.lists.batch import Batch
from rerank.lists.nbest import NBest, SearchSpace

BATCH_HYPOTHESES = 4096  # Enough to hide each call's fixed cost, few enough to stay in the cache.


def size_of(nbest: NBest) -> int:
    """Return how much of a batch a list fills. Even an empty one counts."""
    return 1 + (nbest.size if isinstance(nbest, SearchSpace) else len(nbest.hypotheses))


def by_size(lists: Iterable[NBest]) -> Iterator[Batch]:
    """Gather lists into batches that are large enough to be fast."""
    return map(Batch, constrained_batches(lists, BATCH_HYPOTHESES, get_len=size_of, strict=False))


def by_recording(whole: Batch) -> tuple[Iterator[Batch], list[int]]:
    """Regroup lists into batches of whole recordings. Also returns each list's new place."""
    require_recordings(whole.utterances)
    members: dict[str | None, list[int]] = {}
    for index, utterance in enumerate(whole.utterances):
        members.setdefault(utterance.recording, []).append(index)
    sizes = (whole.sizes + 1).tolist()
    groups = constrained_batches(
        members.values(),
        BATCH_HYPOTHESES,
        get_len=lambda indices: sum(sizes[index] for index in indices),
        strict=False,
    )
    places: list[int] = np.argsort([*chain(*members.values())]).tolist()
    return (whole.take([*chain(*group)]) for group in groups), places


def require_recordings(lists: Sequence[NBest]) -> None:
    """Raise if one of several lists has no recording, whose context would silently be empty."""
    for nbest in lists if len(lists) > 1 else ():
        if nbest.recording is None:
            raise InputError(
                f"recording context is in use, and {excerpt(nbest.id)} has no recording",
                "Name every list's recording, with --recordings or in its recording field",
            )


def with_recordings(lists: Iterable[NBest], recordings: Mapping[str, str]) -> list[NBest]:
    """Return copies of the lists that name their recordings."""
    return [structs.replace(n, recording=recordings.get(n.id, n.recording)) for n in lists]
