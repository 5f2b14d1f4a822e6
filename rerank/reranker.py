"""The reranker: models and weights, applied to N-best lists."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from itertools import chain
from typing import TYPE_CHECKING, Any

from msgspec import structs

from arpa_io.errors import reject_bare_string
from arpa_io.support.files import FilePath
from rerank.evaluation.pairing import as_recordings
from rerank.formats.batches import OnError
from rerank.formats.objects import NBestLike, as_batches, as_nbest
from rerank.lists.batch import Batch
from rerank.lists.nbest import NBest
from rerank.matching.models import ModelLike, as_sources
from rerank.ranking.pipeline import Pipeline
from rerank.ranking.results import Ranked, Ranking, Scored
from rerank.ranking.stream import Stream
from rerank.running.scheduling import rank_batches
from rerank.scorers.defaults import (
    as_formula,
    evidence_weights,
    formula_weights,
    sets_formula,
    unchosen_weights,
)
from rerank.scorers.external import External
from rerank.scorers.hot_words import HotWords, HotWordsLike
from rerank.scorers.model_files import Models
from rerank.scorers.ngram import NgramScorer
from rerank.scorers.options import (
    changed,
    default_weights,
    margin_for,
    neural_scorer,
    one_each,
    weighs_neural,
    weights_by_name,
)
from rerank.scorers.registry import Setup, weights_with_defaults
from rerank.scorers.settings import Context, Settings
from rerank.weights_file import load_weights, save_weights

if TYPE_CHECKING:
    from rerank.scorers.neural.scorer import Dtype


class Reranker:
    """Picks from N-best lists by a weighted sum of scores. It is immutable and thread-safe.

    By default, the models settle only the decoder's close calls. Given an `lm_weight` or a
    `word_bonus`, with one model and in natural logs:

        total = acoustic + lm_weight * ln P(text) + word_bonus * words + the unknown-word term

    `lm` is a model, a path, or a list of them, with an `lm_weight` and `tokenizer` for each.
    `weights` sets the weight of any column by name. `scorers` maps names to functions from a list
    of texts to scores, or names plugins. docs/reranking.md explains the rest.
    """

    def __init__(
        self,
        lm: ModelLike | Sequence[ModelLike] = (),
        *,
        lm_weight: float | Sequence[float] | None = None,
        word_bonus: float | None = None,
        weights: Mapping[str, float] | None = None,
        scorers: Mapping[str, External] | Sequence[str] = (),
        hot_words: HotWordsLike | None = None,
        context: Context | None = None,
        recombine: bool = False,
        respell: bool = False,
        neural_lm: FilePath | None = None,
        neural_margin: float | None = None,
        neural_cache: FilePath | None = None,
        neural_dtype: "Dtype | None" = None,
        mbr: bool = False,
        tokenizer: FilePath | Sequence[FilePath | None] | None = None,
        encoding: str | Sequence[str] = "utf-8",
        verbatim: bool = False,
    ) -> None:
        reject_bare_string(scorers, "scorers")
        sources = as_sources(lm)
        tokenizers = one_each(tokenizer, len(sources), "tokenizer")
        encodings = one_each(encoding, len(sources), "encoding")
        models = Models(
            NgramScorer.open(
                i, source, encoding=encodings[i], tokenizer=tokenizers[i], verbatim=verbatim
            )
            for i, source in enumerate(sources)
        )
        given = weights_by_name(models, lm_weight, word_bonus, weights, neural_lm)
        is_formula = sets_formula(given, models)
        defaults = formula_weights(models) if is_formula else evidence_weights(models)
        setup = Setup(
            Settings(
                weights=defaults | given,
                unchosen=unchosen_weights(given, models) if is_formula else (),
                mbr=mbr,
                verbatim=verbatim,
                rank_as_score=True,
                decoder_scores="trusted" if is_formula else "checked",
                context=context,
                recombine=recombine,
                respell=respell,
                neural_lm=os.fspath(neural_lm) if neural_lm else None,
                neural_margin=margin_for(neural_margin, given) if neural_lm else None,
                scorers=tuple(scorers),
            ),
            models,
            dict(scorers) if isinstance(scorers, Mapping) else {},
            neural_scorer(neural_lm, neural_cache, neural_dtype),
            None if hot_words is None else HotWords.of(hot_words),
        )
        self.pipeline = Pipeline(setup)
        self._configure(structs.replace(setup.settings, weights=weights_with_defaults(setup)))

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        lm: ModelLike | Sequence[ModelLike] | None = None,
        scorers: Mapping[str, External] | None = None,
        hot_words: HotWordsLike | None = None,
        neural_cache: FilePath | None = None,
        neural_dtype: "Dtype | None" = None,
    ) -> "Reranker":
        """Open a weights file. `lm` stands in for the models that it names, unchecked."""
        settings, models = load_weights(path, lm)
        reranker = cls(
            [model.source for model in models],
            tokenizer=[model.tokenizer for model in models],
            encoding=[model.encoding for model in models],
            verbatim=settings.verbatim,
            scorers=scorers or {},
            hot_words=hot_words,
            neural_lm=settings.neural_lm,
            neural_cache=neural_cache,
            neural_dtype=neural_dtype,
        )
        reranker._configure(settings)
        return reranker

    def save(self, path: FilePath) -> None:
        """Write a weights file. A model that is in no file yet is written beside it."""
        save_weights(path, self.settings, self.models)

    def replace(
        self,
        *,
        lm_weight: float | Sequence[float] | None = None,
        word_bonus: float | None = None,
        weights: Mapping[str, float] | None = None,
        neural_margin: float | None = None,
        **changes: Any,
    ) -> "Reranker":
        """Return a reranker with the same models and other options, such as `mbr` or `hot_words`.

        A weight that is at its default follows the change, as the unknown-word term follows
        `lm_weight`. One that was set or tuned stays, unless it is named.
        """
        kept, neural_lm = self.weights, changes.get("neural_lm", self.settings.neural_lm)
        given = weights_by_name(self.models, lm_weight, word_bonus, weights, neural_lm)
        unchosen = unchosen_weights(given, self.models)
        if self.settings.decoder_scores != "trusted" and sets_formula(given, self.models):
            kept = as_formula(kept, self.models)
            changes = {"decoder_scores": "trusted"} | changes
        else:
            unchosen = tuple(name for name in unchosen if name in self.settings.unchosen)
        reweighs_neural = weighs_neural(given) and self.settings.screening is None
        if neural_lm and (
            neural_margin is not None or reweighs_neural or not self.settings.neural_lm
        ):
            changes["neural_margin"] = margin_for(neural_margin, given)
        before = changed(self.pipeline.setup, weights=kept)
        after = changed(before, weights=kept | given, **changes)
        old, new = default_weights(before), default_weights(after)
        followed = {name for name in old | new if kept.get(name) == old.get(name)}
        kept = {name: w for name, w in kept.items() if name in new or name not in followed}
        kept |= {name: weight for name, weight in new.items() if name in followed}
        return self._with(changed(after, weights=kept | given, unchosen=unchosen))

    def with_settings(self, **changes: Any) -> "Reranker":
        """Like `replace`, but `weights` are all the weights."""
        return self._with(changed(self.pipeline.setup, **changes))

    @property
    def settings(self) -> Settings:
        """Everything that decides a pick, apart from the models."""
        return self.pipeline.setup.settings

    @property
    def models(self) -> Sequence[NgramScorer]:
        """The n-gram models, in the order given."""
        return self.pipeline.setup.models

    @property
    def weights(self) -> dict[str, float]:
        """Each column's weight."""
        return dict(self.settings.weights)

    def best(self, nbest: NBestLike, *, hot_words: HotWordsLike | None = None) -> Ranked:
        """Return the winner among `(text, score)` pairs, bare texts or an NBest."""
        scored = self.score(Batch([as_nbest(nbest)]), hot_words=hot_words)
        return scored.ranked(0, scored.winners.item())

    def rank(self, nbest: NBestLike, *, hot_words: HotWordsLike | None = None) -> Ranking:
        """Return every hypothesis, best first, each with the parts of its score."""
        return self.score(Batch([as_nbest(nbest)]), hot_words=hot_words).rankings()[0]

    def rank_all(
        self,
        lists: Iterable[NBestLike],
        *,
        recordings: Mapping[str, str] | None = None,
        threads: int | None = None,
        executor: Executor | None = None,
    ) -> list[Ranking]:
        """Rank many lists or a data frame, much faster than one by one. `recordings` are by id."""
        batches = as_batches(lists)
        if recordings is not None:
            recordings = as_recordings(recordings)
        ranked = self.rank_batches(
            batches, recordings=recordings, threads=threads, executor=executor
        )
        return list(chain.from_iterable(ranked))

    def rank_batches(
        self,
        batches: Iterable[Batch | Sequence[NBest]],
        *,
        recordings: Mapping[str, str] | None = None,
        threads: int | None = None,
        executor: Executor | None = None,
        on_error: OnError | None = None,
    ) -> Iterator[list[Ranking]]:
        """Rank a stream of batches in order, in constant memory unless the context is whole.

        Batches are scored on `executor`, or else on `threads`. With `on_error`, each batch is
        answered as it arrives, and a list that cannot be ranked is passed over with its error.
        """
        return rank_batches(
            self.pipeline,
            (batch if isinstance(batch, Batch) else Batch(batch) for batch in batches),
            recordings=recordings,
            threads=threads,
            executor=executor,
            on_error=on_error,
        )

    def stream(self) -> Stream:
        """Start a live stream, in which each list is ranked in the context of those before it."""
        return Stream(self.pipeline)

    def score(self, batch: Batch, *, hot_words: HotWordsLike | None = None) -> Scored:
        """Return a batch's feature matrix and totals."""
        phrases = None if hot_words is None else HotWords.of(hot_words)
        return Scored(batch, self.pipeline(batch, phrases), self.pipeline.setup)

    def _with(self, setup: Setup) -> "Reranker":
        other = copy.copy(self)
        other.pipeline = Pipeline(setup)
        other._configure(setup.settings)
        return other

    def _configure(self, settings: Settings) -> None:
        self.pipeline = Pipeline(self.pipeline.setup._replace(settings=settings))
        _ = self.pipeline.scorers  # Making them now refuses bad settings before any list is read.

    def __repr__(self) -> str:
        return f"Reranker({', '.join(f'{name}={w:.3g}' for name, w in self.weights.items())})"
