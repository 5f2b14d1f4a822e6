"""Search a CTC model's output with a reranker's models, whole or as it arrives."""

import os
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from arpa_io.errors import reject_bare_string
from arpa_io.support.files import FilePath
from arpa_io.support.parallel import ordered_map
from rerank.lists.batching import by_size
from rerank.lists.emissions import (
    DEFAULT_BEAM,
    DEFAULT_FRAME_SECONDS,
    DEFAULT_NBEST,
    CTCOptions,
    Emissions,
    as_frames,
)
from rerank.lists.labels import Labels
from rerank.lists.nbest import ACOUSTIC_ONLY, NBest
from rerank.search.guide import Guide
from rerank.search.registry import searched

if TYPE_CHECKING:
    from rerank.reranker import Reranker

_Phrases: TypeAlias = Iterable[str] | Mapping[str, float]


class CTCSearch:
    """A beam search that a reranker's models, weights and hot words steer. It is thread-safe.

    `labels` are in column order, or map names to columns, or are the path of a file of them.
    `blank` is a column or a name, where it has none of the usual names. `beam` is the most prefixes
    that are kept, and `nbest` the most sentences in a list. `frame_seconds` scales the word times.
    """

    def __init__(
        self,
        labels: Iterable[str] | Mapping[str, int] | FilePath,
        reranker: "Reranker | None" = None,
        *,
        beam: int = DEFAULT_BEAM,
        nbest: int = DEFAULT_NBEST,
        blank: int | str | None = None,
        frame_seconds: float = DEFAULT_FRAME_SECONDS,
    ) -> None:
        if reranker is not None and not hasattr(reranker, "pipeline"):
            raise TypeError("give a reranker, such as rerank.Reranker(model)")
        if isinstance(labels, str | os.PathLike):
            from rerank.formats.emissions import read_labels

            known = read_labels(labels, blank)
        else:
            known = Labels.of(labels, blank)
        self._options, self._reranker = CTCOptions(known, beam, nbest, frame_seconds), reranker

    def decode(self, log_probs: Any, *, id: str = "", hot_words: _Phrases | None = None) -> NBest:
        """Search logits or log probabilities, frames by labels, from NumPy or torch.

        The best sentence comes first, and each `score` is the acoustic score alone. `hot_words` are
        for this utterance, on top of the reranker's. The list keeps them, for `Reranker.best`.
        """
        emissions = Emissions.of(log_probs, self._options, id=id)
        emissions.hot_words = _as_field(hot_words)
        return searched([emissions], self._guide(emissions))[0]

    def decode_all(
        self, matrices: Iterable[Any] | Mapping[str, Any], *, threads: int | None = None
    ) -> list[NBest]:
        """Search many matrices, by default on all cores. A mapping's keys become the lists' ids."""
        named = matrices.items() if isinstance(matrices, Mapping) else (("", m) for m in matrices)
        batches = by_size(Emissions.of(matrix, self._options, id=id) for id, matrix in named)
        guide = self._guide(_utterance())
        lists = ordered_map(lambda b: searched(b.utterances, guide), batches, threads=threads)
        return list(chain.from_iterable(lists))

    def stream(self, *, id: str = "", hot_words: _Phrases | None = None) -> "CTCStream":
        """Start an utterance whose frames come in chunks."""
        utterance = _utterance(id, hot_words)
        return CTCStream(utterance, self._options, self._guide(utterance))

    def _guide(self, utterance: NBest) -> Guide:
        if self._reranker:
            return self._reranker.pipeline.guide(utterance)
        if utterance.hot_words:
            raise TypeError("hot words need a reranker; Reranker() with no model will do")
        return Guide(acoustic_weight=1.0)


class CTCStream:
    """One utterance under way. However it is cut into chunks, the result is that of `decode`."""

    def __init__(self, utterance: NBest, options: CTCOptions, guide: Guide) -> None:
        from rerank.search.ctc import Beam

        self._utterance, self._labels, self._beam = utterance, options.labels, Beam(options, guide)
        self.feed(np.empty((0, len(options.labels))))  # So that there is a result at once.

    def feed(self, log_probs: Any) -> str:
        """Search some more frames, and return the best text so far, which may yet change."""
        self._beam.advance(as_frames(log_probs, self._labels))
        return self._beam.leading_text()

    def result(self) -> NBest:
        """Return the list, if the speech ends here. More frames may still be fed."""
        nbest = _utterance(self._utterance.id, self._utterance.hot_words)
        nbest.hypotheses = self._beam.sentences()
        return nbest


def _utterance(id: str = "", hot_words: _Phrases | None = None) -> NBest:
    return NBest(id, [], extra={ACOUSTIC_ONLY: True}, hot_words=_as_field(hot_words))


def _as_field(hot_words: _Phrases | None) -> list[str] | dict[str, float] | None:
    reject_bare_string(hot_words, "hot_words")
    if hot_words is None:
        return None
    return dict(hot_words) if isinstance(hot_words, Mapping) else list(hot_words)
