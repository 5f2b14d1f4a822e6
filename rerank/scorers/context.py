"""Recording context: names and topics recur, so a word is likelier where its neighbours have it.

The evidence is a cache of the words and word pairs in the recording's other utterances, counted
by their posteriors. It sees the decoder's output only, never references.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise, repeat, starmap
from typing import Any

import numpy as np

from arpa_io.errors import InputError
from arpa_io.storage.tables import Table
from arpa_io.storage.vocabulary import Tokens
from arpa_io.support.arrays import EMPTY, END, UNKNOWN, Floats, Ints
from rerank.lists.batch import Batch
from rerank.matching.matcher import Matched
from rerank.scorers.base import Column, Columns, Job, Prior, Scorer, Stage, Weights
from rerank.scorers.ngram import NgramScorer
from rerank.scorers.pieces import is_huge, joined, pieces
from rerank.scorers.settings import Settings

_LIVE_UTTERANCES = 200  # How far back a live stream remembers.
_CACHE_SHARE = 0.05  # The cache's weight against the model's own unigram probabilities.
_PRIOR_WORDS = 100.0  # Added to the cache's size, so that a nearly empty one says little.
_RAREST = -6.5  # In log10. An unknown word is this rare, whatever <unk> gives them all together.
_SALT = 0x61C8864680B583EB  # Any odd number with well-mixed bits.


class ContextScorer(Scorer):
    """The columns `context.words` and `context.pairs`, on the first model's tokens."""

    stage = Stage.CONTEXT
    columns = Column("context.words", 0.4), Column("context.pairs", 0.15)

    def __init__(self, settings: Settings, models: Sequence[NgramScorer]) -> None:
        self._mode, self._models = settings.context, models
        self.needs_earlier_lists = self._mode is not None
        if self.is_needed(settings.weights) and not (self._mode and models):
            problem = "context has a weight, but is off or has no model"
            raise InputError(problem, "Give --recordings and --lm")

    def default_weights(self, given: Weights) -> dict[str, float]:
        return super().default_weights(given) if self._mode else {}

    def priors(self, batch: Batch) -> dict[str, Prior | None]:
        return super().priors(batch) if self._mode else {c.name: None for c in self.columns}

    def __call__(self, batch: Job) -> Columns:
        entries: Iterable[_Entries] = self._entries(batch)
        count_elsewhere: Callable[[_Entries], Floats]
        if self._mode == "live" or batch.memory is not None:
            memory = {} if batch.memory is None else batch.memory
            count_elsewhere = partial(_in_earlier_lists, memory)
        elif is_huge(batch):  # Its entries are listed twice, which saves keeping them all.
            count_elsewhere = _Recordings(self._entries(batch)).in_other_lists
        else:
            entries = list(entries)
            count_elsewhere = _Recordings(entries).in_other_lists
        return joined(own.columns(count_elsewhere(own)) for own in entries)

    def _entries(self, batch: Job) -> Iterator["_Entries"]:
        posteriors, start = batch.softmax(batch.first_totals), 0
        for piece in pieces(batch):
            stop = start + len(piece.hypotheses)
            yield _Entries(piece, self._models[0].match(piece), posteriors[start:stop])
            start = stop


class _Entries:
    """Each list's distinct words and pairs, and its number of tokens, with their expected counts.

    List `i` has the `keys` and `counts` from `starts[i]` up to `starts[i + 1]`.
    """

    def __init__(self, batch: Batch, matched: Matched, posteriors: Floats) -> None:
        from rerank.kernels.context import count_by_list

        self.recordings = [utterance.recording or "" for utterance in batch.utterances]
        self._tokens = matched.tokens
        self._line_starts = np.append(0, np.flatnonzero(matched.tokens.kinds == END) + 1)
        words = Tokens.split(matched.encoded).hash(0)
        room = 2 * len(words) + len(batch)
        keys, first_tokens = np.empty((2, room), np.int64)
        kinds, counts = np.empty(room, np.uint8), np.empty(room)
        self.starts = np.empty(len(batch) + 1, np.int64)
        self._entries_of_token = np.empty((len(words), 2), np.int32)
        size = count_by_list(
            words,
            self._line_starts,
            batch.starts,
            posteriors,
            (keys, kinds, first_tokens, counts),
            self.starts,
            self._entries_of_token,
        )
        self.keys, self.counts = keys[:size], counts[:size]
        self._kinds, self._first_tokens = kinds[:size], first_tokens[:size]

    def columns(self, elsewhere: Floats) -> Columns:
        """Return the scorer's columns, given each entry's count in the rest of its recording."""
        from rerank.kernels.context import PAIR, TOTAL, WORD, sum_by_line

        elsewhere, kinds = np.maximum(elsewhere, 0), self._kinds
        words = np.flatnonzero(kinds == WORD)
        tokens = self._first_tokens[words]
        cache_sizes = elsewhere[kinds == TOTAL].repeat(np.diff(self.starts))[words]
        usual = np.maximum(self._tokens.unigram_log_probs[tokens], _RAREST)
        usual[self._tokens.kinds[tokens] == UNKNOWN] = _RAREST
        expected = (cache_sizes + _PRIOR_WORDS) * 10**usual
        gains = np.where(kinds == PAIR, np.minimum(elsewhere, 1), 0)
        gains[words] = np.log1p(_CACHE_SHARE * elsewhere[words] / expected)
        sums = np.empty((2, len(self._line_starts) - 1))
        sum_by_line(gains, self._entries_of_token, self._line_starts, sums)
        return {column.name: row for column, row in zip(ContextScorer.columns, sums, strict=True)}


class _Recordings:
    """Expected counts over whole recordings, in a hash table that grows with the distinct keys."""

    def __init__(self, all_entries: Iterable[_Entries]) -> None:
        self._numbers: dict[str, int] = {}
        self._make_room(0)
        for entries in all_entries:
            self._add(self._keys_of(entries), entries.counts)

    def in_other_lists(self, entries: _Entries) -> Floats:
        """Return each entry's count in the other lists of its recording."""
        return self._counts[self._table.find(self._keys_of(entries))] - entries.counts

    def _keys_of(self, entries: _Entries) -> Ints:
        """Give the same word different keys in different recordings."""
        numbers = [self._numbers.setdefault(r, len(self._numbers)) for r in entries.recordings]
        salts = np.array(numbers, np.int64) * _SALT
        return entries.keys ^ salts.repeat(np.diff(entries.starts))

    def _add(self, keys: Ints, counts: Floats) -> None:
        if self._size + len(keys) > self._table.room:
            is_held = self._table.keys != EMPTY
            keys = np.append(self._table.keys[is_held], keys)
            counts = np.append(self._counts[is_held], counts)
            self._make_room(self._size + len(keys))
        slots = self._table.insert(keys)
        self._size += int(np.count_nonzero(slots >= 0))
        np.add.at(self._counts, np.maximum(slots, ~slots), counts)

    def _make_room(self, keys: int) -> None:
        self._table, self._size = Table.with_room(keys, log_probs=False, backoffs=False), 0
        self._counts = np.zeros(len(self._table.keys))


def _in_earlier_lists(memory: dict[str, dict[object, Any]], entries: _Entries) -> Floats:
    """Return each entry's count in its recording's latest lists, and remember these lists too."""
    earlier = np.empty(len(entries.keys))
    spans = starmap(slice, pairwise(entries.starts.tolist()))
    for recording, span in zip(entries.recordings, spans, strict=True):
        cache = memory.setdefault(recording, {}).setdefault(_RecentCounts, _RecentCounts())
        earlier[span] = cache.add(entries.keys[span].tolist(), entries.counts[span].copy())
    return earlier


class _RecentCounts:
    """Expected counts of the words and pairs in a recording's latest utterances, by hash."""

    def __init__(self) -> None:
        self._counts: dict[int, float] = {}
        self._recent: deque[tuple[list[int], Floats]] = deque()

    def add(self, keys: list[int], counts: Floats) -> Floats:
        """Add an utterance, forget the one that is now too far back, and return the old counts."""
        before = self._change(keys, counts)
        self._recent.append((keys, counts))
        if len(self._recent) > _LIVE_UTTERANCES:
            keys, counts = self._recent.popleft()
            self._change(keys, -counts)
            for key in keys:
                if self._counts[key] < 1e-9:
                    del self._counts[key]
        return before

    def _change(self, keys: list[int], changes: Floats) -> Floats:
        before = np.fromiter(map(self._counts.get, keys, repeat(0.0)), np.float64, len(keys))
        self._counts.update(zip(keys, (before + changes).tolist(), strict=True))
        return before
