"""How long each hypothesis is, whatever its case, spacing and punctuation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from arpa_io.text.normalizing import join_lines, normalize, space_unspaced
from rerank.scorers.base import Column, Columns, Job, Scorer, Weights
from rerank.scorers.ngram import NgramScorer
from rerank.scorers.pieces import is_huge, joined, pieces
from rerank.scorers.settings import Settings
from rerank.search.guide import Guide

WORDS = "words"
"""The column that the word bonus weighs."""


class LengthScorer(Scorer):
    """The columns `words` and `characters`, as the first model reads the text."""

    columns = Column(WORDS, 0.0), Column("characters")

    def __init__(self, settings: Settings, models: Sequence[NgramScorer]) -> None:
        # Where there is a model, its pass has counted the words already.
        counted = {"characters"} if models else {"characters", "words"}
        self._names, self._models = counted & set(settings.weights), models

    def is_needed(self, weights: Weights) -> bool:
        return bool(self._names)

    def steer(self, guide: Guide, weights: Weights, hot_words: Any) -> None:
        guide.word_bonus, guide.character_bonus = (weights.get(c.name, 0.0) for c in self.columns)

    def __call__(self, batch: Job) -> Columns:
        if is_huge(batch):
            return joined(map(self, pieces(batch)))
        if self._models:
            lines = self._models[0].match(batch).lines
        else:
            lines = space_unspaced(normalize(join_lines(batch.texts)))
        counts = {}
        if "characters" in self._names:
            counts["characters"] = list(map(len, lines.replace(" ", "").split("\n")[:-1]))
        if "words" in self._names:
            counts["words"] = [len(line.split()) for line in lines.split("\n")[:-1]]
        return {name: np.array(values, np.float64) for name, values in counts.items()}
