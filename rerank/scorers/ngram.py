"""Evidence from an n-gram model, all from one pass over the tokens."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from arpa_io.errors import excerpt, place
from arpa_io.storage.identity import ModelFile
from arpa_io.support.files import FilePath
from rerank.kernels.floors import LN_10, RAREST_UNIGRAM, ZERO_BELOW, ZERO_LOG_PROB
from rerank.matching.matcher import Matched, Matcher
from rerank.matching.models import ModelLike, open_model
from rerank.scorers.base import MAIN, Column, Columns, Job, Scorer, Weights, kernels
from rerank.scorers.pieces import is_huge, joined, pieces
from rerank.search.guide import Guide, WeightedModel

EVIDENCE = ".evidence"

_MOSTLY_UNKNOWN = 0.8
# In log10: the least that an unknown word pays, and what each of its characters adds.
_UNKNOWN_LOG_PROB, _UNKNOWN_CHARACTER_LOG_PROB = -5.0, -0.3


@dataclass(frozen=True)
class NgramScorer(Scorer):
    """A model, and the columns that it gives under its `name`: lm, lm2, lm3 and so on."""

    name: str
    matcher: Matcher
    file: ModelFile | None
    tokenizer: str | None

    @classmethod
    def open(
        cls,
        index: int,
        source: ModelLike,
        *,
        encoding: str,
        tokenizer: FilePath | None,
        verbatim: bool,
    ) -> "NgramScorer":
        """Load the model that is number `index`, from 0."""
        split = None
        if tokenizer:
            from arpa_io.text import tokenizers

            split = tokenizers.tokenizer(os.fspath(tokenizer))
        matcher = Matcher(open_model(source, encoding=encoding), tokenizer=split, verbatim=verbatim)
        name = f"lm{index + 1}" if index else "lm"
        file = matcher.model.file
        return cls(name, matcher, file, os.fspath(tokenizer) if tokenizer else None)

    @property
    def path(self) -> Path | None:
        """Where the model was loaded from, if anywhere."""
        return self.file.path if self.file else None

    @cached_property
    def columns(self) -> list[Column]:  # type: ignore[override]
        """The model's score and its parts. The first model also counts the words."""
        parts = [f"{self.name}.{part}" for part in ("unigram", "unknown", "unknown_characters")]
        evidence = Column(self.name + EVIDENCE, prior=None)
        columns = [Column(self.name, prior=MAIN), *map(Column, parts), evidence]
        return [*columns, Column("words")] if self.name == "lm" else columns

    def default_weights(self, given: Weights) -> dict[str, float]:
        """Price unknown words on purpose, since `<unk>` stands for all of them together.

        Each pays at least what a rare word does, and then for its spelling, so that gluing
        words into an unknown one saves nothing.
        """
        if self.name not in given:
            return {self.name: 0.0}
        lm_weight, unk = given[self.name], self._unknown_log_prob()
        price = max(lm_weight, 0) * LN_10
        return {
            self.name: lm_weight,
            f"{self.name}.unknown": price * min(_UNKNOWN_LOG_PROB - unk, 0),
            f"{self.name}.unknown_characters": price * _UNKNOWN_CHARACTER_LOG_PROB,
        }

    def tuning_basis(self, columns: Columns) -> dict[str, Weights]:
        """Tie the columns together, so that whatever a tuning set cannot judge keeps a safe weight.

        The model's score carries its default unknown-word term. Its unigram score is taken relative
        to a usual word's, so that a negative weight on it rewards neither length nor unknown words.
        """
        unigram, unknown = f"{self.name}.unigram", f"{self.name}.unknown"
        usual = columns[unigram].sum() / (columns["words"] + 1).sum()
        return {
            self.name: self.default_weights({self.name: 1.0}),
            unigram: {"words": -usual, unknown: usual - RAREST_UNIGRAM * LN_10},
        }

    def tuning_limits(self) -> list[Weights]:
        """Let no unknown word earn anything, whether it is short or long.

        A set with few unknown words, or none in another script, cannot show what that would do.
        """
        unknown, letters = f"{self.name}.unknown", f"{self.name}.unknown_characters"
        each_letter = {letters: 1.0, "characters": 1.0}
        # A negative LM weight pays most for the least likely word, which is the unknown one.
        improbability = {self.name: self._unknown_log_prob() * LN_10, unknown: 1.0}
        rest_of_word = {f"{self.name}.unigram": RAREST_UNIGRAM * LN_10, "words": 1.0}
        shortest_word = each_letter | improbability | rest_of_word
        return [{unknown: 1.0}, {letters: 1.0}, each_letter, improbability, shortest_word]

    def _unknown_log_prob(self) -> float:
        unk = float(self.matcher.model.score_tokens("<unk>\n").unigram_log_probs[0])
        return unk if unk > ZERO_BELOW else ZERO_LOG_PROB

    def steer(self, guide: Guide, weights: Weights, hot_words: Any) -> None:
        own = np.array([weights.get(column.name, 0.0) for column in self.columns[:5]])
        guide.models.append(WeightedModel(self.matcher, own))

    def notices(self, sample: Job) -> Iterator[str]:
        tokens = self.match(sample).tokens
        words, unknown = len(tokens.kinds) - len(sample.hypotheses), tokens.unknown_words
        if words and len(unknown) >= _MOSTLY_UNKNOWN * words:
            examples = ", ".join(map(excerpt, dict.fromkeys(unknown[:3])))
            yield (
                f"{place(self.path and self.path.name)}the model does not know "
                f"{len(unknown) / words:.0%} of the words, such as {examples}, so it cannot help. "
                "Check that it is of the same language and units as the hypotheses"
            )

    def match(self, batch: Job) -> Matched:
        """Return the batch's texts as the model reads and scores them."""
        if self.name not in batch.matched:
            batch.matched[self.name] = self.matcher.match(batch.lines, batch.starts)
        matched: Matched = batch.matched[self.name]
        return matched

    def __call__(self, batch: Job) -> Columns:
        if is_huge(batch):
            return joined(map(self, pieces(batch)))
        log_probs, unigram_log_probs, _, kinds, unknown_text = self.match(batch).tokens
        sums = np.empty((6, len(batch.hypotheses.scores)))
        kernels("features").sum_tokens(log_probs, unigram_log_probs, kinds, unknown_text, sums)
        return {name: sums[row] for name, row in self._rows}

    @cached_property
    def _rows(self) -> list[tuple[str, int]]:
        return [(column.name, row) for row, column in enumerate(self.columns)]
