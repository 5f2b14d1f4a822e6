"""Words and phrases that the user expects to hear, such as names and product terms."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from arpa_io.errors import InputError, excerpt
from arpa_io.storage.tables import Table, pack
from arpa_io.storage.vocabulary import Tokens, intern
from arpa_io.support.arrays import LINE_END, Floats, Ints
from arpa_io.support.files import FilePath
from arpa_io.text.normalizing import space_unspaced
from rerank.formats.hot_words import read_hot_words
from rerank.lists.batch import Batch
from rerank.lists.nbest import Hypothesis, NBest
from rerank.scorers.base import MAIN, Column, Columns, Job, Prior, Scorer, Weights
from rerank.scorers.ngram import NgramScorer
from rerank.scorers.settings import Settings
from rerank.search.guide import Guide

if TYPE_CHECKING:
    from rerank.scorers.sounds.candidates import Entry, SoundIndex

_HEARD_AS = "=>"
# Any other arrow is refused, or it would pass for part of a phrase.
_ARROW = re.compile("=>|-> |→|⇒")
_LISTS_TO_TUNE = 30
_PHONE_NUMBER = 1e7  # A mapping of contacts would pass for one of weights.
_TIE_BREAK = 0.001  # A phrase that draws level, once its charges are paid back, should win.
_BONUS = 2.0  # In natural-log units, on top of what the models charge for the phrase.


class HotWords:
    """Phrases with weights, ready to be found in text in a time that their number does not change.

    A weight of 1 suits most. A higher one insists, and a negative one suppresses the phrase.
    Unless they are `exact`, phrases are also put in where a text sounds like them, and
    `"zarelto => Xarelto"` tells how one is heard.
    """

    def __init__(
        self,
        phrases: Mapping[str, float] | Iterable[str | tuple[str, float]],
        *,
        exact: bool = False,
    ) -> None:
        weighted, self._forms = _without_forms(_weighted(phrases))
        self.exact = exact
        self._phrases, self._weights = list(weighted), np.array([*weighted.values()], np.float64)
        if not np.isfinite(self._weights).all():
            raise InputError("a hot word's weight is not finite", "Give each a number")
        if (self._weights >= _PHONE_NUMBER).any():
            named = excerpt(self._phrases[self._weights.argmax()])
            raise InputError(f"the number of {named} is too large for a weight", "Give names alone")
        self._vocabulary, ids = intern(_comparable(self._phrases))
        # A trie in one table: a node is a slot, keyed by the node before it and the next word.
        self._trie = Table.with_room(len(ids), log_probs=False, backoffs=False)
        self._phrase_at = np.full(len(self._trie.keys) + 1, -1)
        stops = np.flatnonzero(ids == LINE_END)
        places = stops - np.diff(stops, prepend=-1) + 1
        phrase = np.flatnonzero(places < stops)
        places, nodes = places[phrase], np.full(len(phrase), self._root)
        while len(phrase):
            nodes = self._trie.insert(pack(nodes, ids[places]))
            nodes, goes_on = np.maximum(nodes, ~nodes), ids[places + 1] != LINE_END
            self._phrase_at[nodes[~goes_on]] = phrase[~goes_on]
            phrase, places, nodes = phrase[goes_on], places[goes_on] + 1, nodes[goes_on]

    @classmethod
    def read(cls, path: FilePath, *, encoding: str = "utf-8", exact: bool = False) -> "HotWords":
        """Read JSON, an address book, or a phrase a line with an optional weight."""
        return cls(read_hot_words(path, encoding=encoding), exact=exact)

    @classmethod
    def of(cls, given: "HotWordsLike") -> "HotWords":
        """Take hot words in any form."""
        if isinstance(given, HotWords):
            return given
        return cls.read(given) if isinstance(given, os.PathLike) else cls(given)

    def find(self, texts: list[str]) -> list[tuple[int, str, float]]:
        """Return each text's number with each phrase that it spells, once, and its weight."""
        pairs = dict.fromkeys(zip(*(found.tolist() for found in self._find(texts)), strict=True))
        return [(text, self._phrases[at], self._weights.item(at)) for text, at in pairs]

    @cached_property
    def sounds(self) -> "SoundIndex":
        """The phrases, indexed by how they are heard."""
        from rerank.scorers.sounds.candidates import SoundIndex

        plain = zip(self._phrases, self._phrases, self._weights.tolist(), strict=True)
        return SoundIndex([*plain, *self._forms])

    def weighted(self) -> tuple[list[str], Floats]:
        """Return the phrases and their weights."""
        return self._phrases, self._weights

    def __len__(self) -> int:
        return len(self._phrases)

    @property
    def _root(self) -> int:
        return len(self._trie.keys)

    def _find(self, texts: list[str]) -> tuple[Ints, Ints]:
        """Return the text and the phrase of each occurrence."""
        ids = self._vocabulary.look_up(Tokens.split(_comparable(texts)))
        places = np.flatnonzero(ids >= 0)
        nodes = np.full(len(places), self._root)
        ends, found = [places[:0]], [places[:0]]
        while len(places):
            nodes = self._trie.find(pack(nodes, ids[places]))
            phrases = self._phrase_at[nodes]  # MISSING reads the root's entry, which is none.
            ends.append(places[phrases >= 0])
            found.append(phrases[phrases >= 0])
            goes_on = (nodes >= 0) & (ids[places + 1] >= 0)
            places, nodes = places[goes_on] + 1, nodes[goes_on]
        line_ends = np.flatnonzero(ids == LINE_END)
        return line_ends.searchsorted(np.concatenate(ends)), np.concatenate(found)


HotWordsLike: TypeAlias = (
    HotWords | Mapping[str, float] | Iterable[str | tuple[str, float]] | os.PathLike[str]
)


def own_hot_words(batch: Job) -> dict[int, HotWords]:
    """Return the phrases of the lists that bring their own, by each list's number."""
    if (own := batch.notes.get(HotWords)) is None:
        own = batch.notes[HotWords] = _own_hot_words(batch, batch.hot_words)
    return own


class HotWordScorer(Scorer):
    """The column `hot_words`, which counts whenever a request has any."""

    columns = (Column("hot_words", 1.0, prior=None, implied=True),)

    def __init__(
        self, settings: Settings, models: Sequence[NgramScorer], usual: HotWords | None
    ) -> None:
        self._settings, self._models, self._usual = settings, models, usual
        self._bonus = _BONUS / settings.posterior_scale

    def priors(self, batch: Batch) -> dict[str, Prior | None]:
        has_choice = len(batch.hypotheses) > len(batch)
        return {"hot_words": MAIN if has_choice and can_be_tuned(batch, self._usual) else None}

    def __call__(self, batch: Job) -> Columns:
        if own_hot_words(batch) or batch.hot_words:
            return {"hot_words": self._bonuses(batch)}
        is_weighted = "hot_words" in self._settings.weights
        return {"hot_words": np.zeros(len(batch.hypotheses))} if is_weighted else {}

    def steer(self, guide: Guide, weights: Weights, hot_words: Any) -> None:
        if hot_words:
            phrases, own = hot_words.weighted()
            bonuses = weights.get("hot_words", 1.0) * own * (self._bonus + self._charges(phrases))
            guide.phrase_bonuses = dict(zip(phrases, bonuses.tolist(), strict=True))

    def _bonuses(self, batch: Job) -> Floats:
        """Return a fixed bonus for each phrase, plus what the n-gram models charge for it.

        Paying the charge back lets a phrase win as easily when the models have never seen it.
        """
        size = len(batch.hypotheses)
        if not (found := _occurrences(batch, batch.hot_words, own_hot_words(batch))):
            return np.zeros(size)
        owners, phrases, own = zip(*found, strict=True)
        distinct = list(dict.fromkeys(phrases))
        charge_of = dict(zip(distinct, self._charges(distinct).tolist(), strict=True))
        weights, charges = np.array(own), np.array([charge_of[phrase] for phrase in phrases])
        bonuses = np.bincount(owners, weights * (self._bonus + charges), size).astype(np.float64)
        if self._models and not (batch.hot_words is not None and batch.hot_words.exact):
            # The words that a phrase displaces were charged too. So a hypothesis gets back no more
            # than it trails its list's first by, or a name would beat any everyday homophone.
            refunds = np.bincount(owners, weights.clip(0, 1) * charges, size)
            firsts, totals = batch.starts[batch.owners], self._model_totals(batch)
            deficits = np.maximum(totals[firsts] - totals, 0)
            bonuses -= np.maximum(refunds - refunds[firsts] - deficits, 0)
            bonuses += _TIE_BREAK * np.bincount(owners, weights, size)
        return bonuses

    def _charges(self, phrases: list[str]) -> Floats:
        job = Job(Batch([NBest("", list(map(Hypothesis, ["", *phrases])))]), None, None, {})
        totals = self._model_totals(job)
        charges: Floats = np.maximum(totals[0] - totals[1:], 0)
        return charges

    def _model_totals(self, batch: Job) -> Floats:
        totals = np.zeros(len(batch.hypotheses))
        for model in self._models:
            for name, column in model(batch).items():
                totals += self._settings.weights.get(name, 0) * column
        return totals


def can_be_tuned(batch: Batch, usual: HotWords | None) -> bool:
    """Tell whether enough lists spell a hot word to show what one is worth."""
    found = _occurrences(batch, usual, _own_hot_words(batch, usual))
    return len({batch.owners[at] for at, _, _ in found}) >= _LISTS_TO_TUNE


def _own_hot_words(batch: Batch, usual: HotWords | None) -> dict[int, HotWords]:
    exact = usual is not None and usual.exact
    numbered = enumerate(batch.utterances)
    return {i: HotWords(u.hot_words, exact=exact) for i, u in numbered if u.hot_words}


def _occurrences(
    batch: Batch, usual: HotWords | None, own: Mapping[int, HotWords]
) -> list[tuple[int, str, float]]:
    """Return each hypothesis with each phrase that it holds, once. A list's own weight counts."""
    found = usual.find(batch.texts) if usual else []
    for number, phrases in own.items():
        start, stop = batch.starts[number : number + 2].tolist()
        found += [(start + at, text, w) for at, text, w in phrases.find(batch.texts[start:stop])]
    return list({(at, text.casefold()): (at, text, w) for at, text, w in found}.values())


def _weighted(phrases: Mapping[str, float] | Iterable[str | tuple[str, float]]) -> dict[str, float]:
    """Return each phrase, without the white space around it, and its weight."""
    if isinstance(phrases, str | bytes):
        raise TypeError("give a list of phrases, or for a file, HotWords.read(path)")
    if hasattr(phrases, "columns"):
        raise TypeError("give the column of phrases, not the whole table")
    weighted = {}
    for item in phrases.items() if isinstance(phrases, Mapping) else phrases:
        try:
            phrase, weight = (item, 1.0) if isinstance(item, str) else item
            weighted[phrase.strip()] = weight
        except (TypeError, ValueError, AttributeError):
            raise TypeError(f"a hot word is a phrase, or one with a weight, not {item!r}") from None
    return weighted


def _without_forms(weighted: dict[str, float]) -> tuple[dict[str, float], list["Entry"]]:
    """Take the lines `heard => phrase` apart. Returns each phrase's weight, and those lines."""
    if not _ARROW.search("\n".join(weighted)):
        return weighted, []
    phrases, forms = {}, []
    for line, weight in weighted.items():
        heard, arrow, phrase = (part.strip() for part in line.partition(_HEARD_AS))
        if not _ARROW.search(line):
            phrases[line] = weight
        elif arrow and heard and phrase and _HEARD_AS not in phrase:
            forms.append((heard, phrase, weight))
        else:
            problem = f"cannot read the hot word {excerpt(line)}"
            raise InputError(problem, "Write how it is heard, then =>, then the phrase")
    return {phrase: weight for _, phrase, weight in forms} | phrases, forms


def _comparable(texts: list[str]) -> bytes:
    """Phrases match where `rerank eval` would count no error."""
    from rerank.evaluation.metric import DEFAULT_METRIC
    from rerank.evaluation.tokens import normalized

    lines = space_unspaced(normalized([[text] for text in texts], DEFAULT_METRIC))
    # A Korean phrase starts a word, but particles may follow it. Each later syllable is set apart.
    return (lines if lines.isascii() else re.sub(r"(?=[가-힣])(?<=\w)", " -", lines)).encode()
