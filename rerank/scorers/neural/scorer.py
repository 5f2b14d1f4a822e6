"""The scorer: natural sentences in, kept scores reused, the rest sent to the model."""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import numpy as np

from arpa_io.errors import require
from arpa_io.support.arrays import Floats
from arpa_io.support.files import FilePath
from arpa_io.support.progress import progress
from rerank.lists.batch import Batch
from rerank.scorers.base import MAIN, Column, Columns, Scorer
from rerank.scorers.neural.cache import ScoreCache
from rerank.scorers.neural.sentences import Sentence, sentences

if TYPE_CHECKING:
    from rerank.scorers.neural.model import CausalModel

Dtype: TypeAlias = Literal["float32", "bfloat16", "int8"]

MEASURED = "neural", "neural.end", "neural.pauses", "neural.tokens"
"""The columns that the model gives, in the order of a sentence's scores."""

_EVIDENCE = "neural.evidence"
_TOKEN_BONUS = 4.0  # About what a token costs, so that leaving out a word gains nothing.
_LISTS_AT_ONCE = 64  # The most that an interrupted run loses.
_RECENT_SENTENCES = 200_000  # Tuning and expansion come back to sentences that were just scored.


class NeuralScorer(Scorer):
    """Scores hypotheses with a causal language model, given by its hub name or its folder.

    The model loads on first use. By default it runs on a GPU if there is one, in the `dtype` that
    is fastest there. With `cache`, scores are kept in that folder and reused.
    docs/neural.md defines the columns.
    """

    columns = (
        Column("neural", 0.0, MAIN),
        *(Column(name, 0.0) for name in MEASURED[1:]),
        Column(_EVIDENCE, 0.15, prior=None),
    )
    needs_earlier_lists = True

    def __init__(
        self,
        model: FilePath,
        *,
        cache: FilePath | None = None,
        device: str | None = None,
        dtype: Dtype | None = None,
    ) -> None:
        if dtype not in (None, *get_args(Dtype)):
            raise ValueError(f"dtype must be one of {', '.join(get_args(Dtype))}; got {dtype!r}")
        self.name, self.cache, self.device, self.dtype = os.fspath(model), cache, device, dtype
        self._model: CausalModel | None = None
        self._kept: ScoreCache | None = None
        self._recent: OrderedDict[Sentence, Floats] = OrderedDict()
        self._lock = threading.Lock()  # One pass already uses every core.

    def __call__(self, batch: Batch) -> Columns:
        lists = list(sentences(batch))
        scores = self.scores(lists)
        rows = [scores[sentence] for sentence in chain.from_iterable(lists)]
        return as_columns(np.reshape(rows, (-1, len(MEASURED))))

    def scores(self, lists: Iterable[Sequence[Sentence]]) -> dict[Sentence, Floats]:
        """Return each sentence's `MEASURED` values. The sentences of a list share a pass."""
        wanted, scores = list(filter(None, lists)), dict[Sentence, Floats]()
        with progress("Scoring with the neural model", len(wanted)) as report:
            for start in range(0, len(wanted), _LISTS_AT_ONCE):
                distinct = dict.fromkeys(chain(*wanted[start : start + _LISTS_AT_ONCE]))
                with self._lock:
                    self._recent |= self._fetch([s for s in distinct if s not in self._recent])
                    scores |= {sentence: self._recent[sentence] for sentence in distinct}
                    while len(self._recent) > _RECENT_SENTENCES:
                        self._recent.popitem(last=False)
                report(start + _LISTS_AT_ONCE)
        return scores

    def __getstate__(self) -> dict[str, Any]:
        unloaded = dict.fromkeys(["_model", "_kept", "_recent", "_lock"])
        return self.__dict__ | unloaded

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _recent=OrderedDict(), _lock=threading.Lock())

    def _fetch(self, distinct: Sequence[Sentence]) -> dict[Sentence, Floats]:
        """Return the scores from the cache, or else from the model."""
        model = self._model or self._load()
        kept = self._kept.read(distinct) if self._kept else {}
        if not (missing := [sentence for sentence in distinct if sentence not in kept]):
            return kept
        new = dict(zip(missing, model.score(missing), strict=True))
        if self._kept:
            self._kept.write(new)
        return kept | new

    def _load(self) -> "CausalModel":
        for module in ("torch", "transformers"):
            require(module, package="torch transformers")
        from rerank.scorers.neural.loading import load, revision

        self._model, dtype = load(self.name, self.device, self.dtype)
        if self.cache is not None:
            self._kept = ScoreCache(Path(self.cache), f"{revision(self.name)} torch.{dtype}")
        return self._model


def as_columns(rows: Floats) -> Columns:
    """Return the scorer's columns, given a row of `MEASURED` values for each hypothesis."""
    columns = dict(zip(MEASURED, rows.T.copy(), strict=True))
    return columns | {_EVIDENCE: columns["neural"] + _TOKEN_BONUS * columns["neural.tokens"]}
