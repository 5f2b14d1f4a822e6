"""Cut a text into chunks that fit in memory, and have them counted."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from itertools import chain, islice

import numpy as np

from arpa_io.spelling.training_text import Spelling
from arpa_io.storage.vocabulary import Vocabulary
from arpa_io.support.arrays import EOS
from arpa_io.support.parallel import ordered_map, worker_count
from arpa_io.training.counts import Counts, count_chunk
from arpa_io.training.merging import FAN_IN, merge_all
from arpa_io.training.workspace import Column, Workspace

_SAMPLE = 2000  # Characters of a block that show how long its words are.
_BYTES_PER_TOKEN = 90  # While a chunk is being counted, with its text and its vocabulary.
_BYTES_PER_NGRAM = 12


def count_text(
    space: Workspace,
    blocks: Iterable[str],
    *,
    spelling: Spelling,
    order: int,
    listed: list[bytes] | None,
    chunk_size: int,
    executor: Executor | None,
) -> Counts | None:
    """Count the n-grams in blocks of lines. Returns None if there are no blocks."""
    vocabulary = None
    if listed is not None:
        space.hold_words(len(listed), sum(map(len, listed)))
        vocabulary = Vocabulary.of(sorted(listed))
    count = partial(_count, spelling=spelling, order=order, listed=vocabulary)
    # Each worker has one chunk under way, and one more that is counted or waiting to be.
    workers = worker_count(space.threads, executor)
    counted = _BYTES_PER_NGRAM * order * (2 * workers + 1)
    chunks = _chunks(space, blocks, spelling, chunk_size, _BYTES_PER_TOKEN * workers + counted)
    # Counting pauses while a group is merged, so that the two need not share the memory.
    groups = (chain([first], islice(chunks, FAN_IN - 1)) for first in chunks)
    run = partial(ordered_map, threads=space.threads, executor=executor)
    counts = merge_all(space, (run(count, group) for group in groups))
    if counts:
        space.hold_words(len(counts.first_seen), len(counts.words))
    return counts


def copying(space: Workspace, blocks: Iterable[str], copy: list[Column]) -> Iterator[str]:
    """Pass blocks on, and add each to `copy` as UTF-8."""
    for block in blocks:
        copy.append(space.keep(np.frombuffer(block.encode(), np.uint8)))
        yield block


def most_frequent(counts: Counts, size: int) -> list[bytes]:
    """Return the most frequent words. Ties go to the word that is first in the alphabet."""
    frequencies = counts.orders[0].counts[EOS + 1 :].astype(np.int64)
    words = counts.spellings()[EOS + 1 :]
    return [words[index] for index in np.argsort(-frequencies, kind="stable")[:size]]


def _count(
    blocks: list[str], *, spelling: Spelling, order: int, listed: Vocabulary | None
) -> Counts:
    """The work on one chunk. It is pure and pickles, so it can run anywhere."""
    return count_chunk([f"{spelling(block)}\n".encode() for block in blocks], order, listed)


def _chunks(
    space: Workspace, blocks: Iterable[str], spelling: Spelling, size: int, bytes_per_token: int
) -> Iterator[list[str]]:
    """Yield chunks of about `size` characters, or fewer if their tokens would fill the scratch."""
    chunk, characters, tokens = [], 0, 0.0
    for block in blocks:
        chunk.append(block)
        characters += len(block)
        sample = spelling(block[:_SAMPLE])
        ends = 2 * sample.count("\n")  # Each line gets <s> and </s>.
        tokens += (len(sample.split()) + ends) * max(len(block) / _SAMPLE, 1)
        if characters >= size or tokens * bytes_per_token >= space.scratch:
            yield chunk
            chunk, characters, tokens = [], 0, 0
    if chunk:
        yield chunk
