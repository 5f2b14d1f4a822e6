"""Turn a guide's models and hot words into the tries that steer a CTC search."""

import math
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from arpa_io.errors import InputError
from arpa_io.spelling.style import Style, is_tag
from arpa_io.support.arrays import EOS, MISSING, UNK, Floats, handle_of
from arpa_io.text.normalizing import (
    has_unspaced,
    join_lines,
    normalize,
    space_unspaced,
)
from arpa_io.text.tokenizers import id_token
from rerank.kernels.floors import LN_10, RAREST_UNIGRAM, ZERO_BELOW, ZERO_LOG_PROB
from rerank.lists.labels import Labels
from rerank.lists.runs import starts_of
from rerank.matching.matcher import Matcher
from rerank.search.guide import Guide
from rerank.search.phrases import Phrases
from rerank.search.tries import Trie, code_points, in_one_form

_MAY_BEGIN_WORD = "\0"  # In a spelling, it goes before each character that may begin a new word.
# Chosen on earnings calls: the LM weight that a hot word's full bonus suits, and in natural logs,
# what the word pays for each unit of weight above that.
_USUAL_STRENGTH, _DISPLACED_CHARGE = 0.5, 24.0

_Arrays = list[NDArray[Any]]


class Steering:
    """The handle that `kernels.ctc_steering` reads, with the arrays that it points to."""

    def __init__(self, guide: Guide, labels: Labels) -> None:
        # With no weight on the decoder's score, its own order is all that there is to go by.
        unit = 1 / guide.acoustic_weight if guide.acoustic_weight > 0 else 0.0
        self._arrays: list[_Arrays] = []
        self._models = [model for model in guide.models if unit and model.weights.any()]
        for matcher, weights in self._models:
            is_counted = matcher is guide.models[0].matcher  # Lengths are the first model's.
            bonuses = np.array([guide.word_bonus, guide.character_bonus]) * unit * is_counted
            self._arrays.append(_lexicon_of(matcher).arrays(labels, weights * unit, bonuses))
        if unit and guide.phrase_bonuses:
            phrases = Phrases(_phrase_bonuses(guide, unit))
            self._arrays.append(phrases.arrays(*_phrase_spellings(labels)))
        self._handles = list(map(handle_of, self._arrays))
        self.handle, self.models = handle_of(self._handles), len(self._models)
        self.cursors = len(self._arrays)
        # The models' weights in all. Hot words can overrule the decoder about as one model does.
        self.strength = unit * sum(abs(model.weights[0]) for model in self._models)
        self.strength += self.cursors - self.models


def _phrase_bonuses(guide: Guide, unit: float) -> dict[str, float]:
    """Return each hot word's bonus, less a price for the words that it displaces.

    The bonus pays back all that the models charge, and CTC output can spell anything. So with no
    price, strong models or a long list would put a hot word wherever the speech is unclear.
    """
    strength = unit * sum(max(weights[:2].sum(), 0) for _, weights in guide.models)
    favoured = sum(bonus > 0 for bonus in guide.phrase_bonuses.values())
    price = strength * math.log(favoured or 1)
    price += max(strength - _USUAL_STRENGTH, 0) * _DISPLACED_CHARGE
    bonuses = {text: bonus * unit for text, bonus in guide.phrase_bonuses.items()}
    return {text: bonus - min(max(bonus, 0), price) for text, bonus in bonuses.items()}


class _Lexicon:
    """A model's words as a trie, in which each node knows how likely the words below it are."""

    def __init__(self, matcher: Matcher) -> None:
        model = matcher.model
        self._model, self._style, self._is_verbatim = model, matcher.style, matcher.verbatim
        unigrams = np.where(
            model.unigram_log_probs > ZERO_BELOW, model.unigram_log_probs, ZERO_LOG_PROB
        ).astype(np.float32)
        self._unknown_log_prob = float(unigrams[UNK])
        ids = np.argsort(unigrams[EOS + 1 :], kind="stable") + EOS + 1
        written = self._folded(model.vocabulary.text()).split("\n")
        texts, words, sizes = [written[id] for id in ids.tolist()], ids, np.ones(len(ids), np.int64)
        values = unigrams[ids]
        if self._style.unspaced == "word":
            # The search takes the longest match, which may stop short of the word that it began.
            parts = {t[:size] for t in filter(has_unspaced, texts) for size in range(1, len(t))}
            unfinished = sorted(parts.difference(texts))
            cut = [line.split() for line in matcher(unfinished).lines.split("\n")[:-1]]
            tokens = model.vocabulary.ids([token for line in cut for token in line])
            texts, words = unfinished + texts, np.concatenate([np.maximum(tokens, UNK), ids])
            sizes = np.concatenate([np.fromiter(map(len, cut), np.int64), sizes])
            values = np.concatenate([np.full(len(cut), -np.inf), values])
        trie = Trie.of(texts)
        entries = np.full(len(trie.keys) + 1, MISSING, np.int32)
        # Words that differ only in case share a node. It keeps the last, which is the likeliest.
        np.maximum.at(entries, trie.ends, np.arange(len(texts), dtype=np.int32))
        masses = np.bincount(trie.nodes, (10.0**values).repeat(np.diff(trie.starts)), len(entries))
        ahead = np.log10(masses.clip(10**ZERO_LOG_PROB)).astype(np.float32)
        self._keys, self._by_node = trie.keys, [ahead, entries, starts_of(sizes), words]
        self._spellings: dict[Labels, _Arrays] = {}

    def arrays(self, labels: Labels, weights: Floats, bonuses: Floats) -> _Arrays:
        """Return the arrays of a model's handle, given its weights and those of the two lengths."""
        if labels not in self._spellings:
            self._spellings[labels] = _spelling_arrays(self._spelled(labels))
        lm, unigram, unknown, unknown_character, _ = weights
        price = (lm * self._unknown_log_prob + unigram * RAREST_UNIGRAM) * LN_10 + unknown
        terms = np.array([*bonuses, max(lm + unigram, 0) * LN_10, price, unknown_character])
        spellings = self._spellings[labels]
        return [self._keys, *spellings, *self._by_node, self._model.handle, weights, terms]

    def _folded(self, text: str) -> str:
        return text if self._is_verbatim or self._style.token_ids else in_one_form(text)

    def _spelled(self, labels: Labels) -> list[str]:
        """Return each label as the model reads it, with spaces where its tokens part."""
        if self._style.letters != "subword":
            texts = labels.texts if self._is_verbatim else _comparable(labels)
            return [_as_tokens(text, self._style) for text in texts]
        if not any(name.startswith("▁") for name in labels.names):
            problem = "the model's tokens are subwords, but the labels are not"
            raise InputError(problem, "Give a model of words or of characters")
        names = map(id_token, range(len(labels))) if self._style.token_ids else labels.names
        return [f" {self._folded(name)} " for name in names]


_LEXICONS: WeakKeyDictionary[Matcher, _Lexicon] = WeakKeyDictionary()


def _lexicon_of(matcher: Matcher) -> _Lexicon:
    if matcher not in _LEXICONS:
        _LEXICONS[matcher] = _Lexicon(matcher)
    return _LEXICONS[matcher]


@lru_cache(maxsize=8)
def _comparable(labels: Labels) -> list[str]:
    """Return each label's text in one form, with a space in place of any punctuation."""
    texts = join_lines(labels.texts).encode(errors="surrogateescape").decode(errors="replace")
    characters = sorted(set(texts) - set("\n '’<>"))
    normalized = normalize(join_lines(characters), case=None).split("\n")
    table = {ord(old): new.strip() or " " for old, new in zip(characters, normalized, strict=False)}
    return in_one_form(texts.translate(table)).split("\n")[:-1]


def _as_tokens(text: str, style: Style) -> str:
    if is_tag(text.strip()):
        return text
    if style.boundary:
        return f" {' '.join(style.boundary if c == ' ' else c for c in text)} "
    if style.unspaced == "word":
        return "".join(_MAY_BEGIN_WORD + c if has_unspaced(c) else c for c in text)
    return _spaced(text)


def _spaced(text: str) -> str:
    """Put spaces around each character of an unspaced script, even at the ends of the text."""
    return space_unspaced(f"x{text}x")[1:-1]


def _spelling_arrays(spellings: list[str]) -> _Arrays:
    _, codes = code_points(spellings)
    is_mark = codes == ord(_MAY_BEGIN_WORD)
    codes[1:][is_mark[:-1]] *= -1
    sizes = [len(spelling.replace(_MAY_BEGIN_WORD, "")) for spelling in spellings]
    return [starts_of(np.array(sizes)), codes[~is_mark]]


@lru_cache(maxsize=8)
def _phrase_spellings(labels: Labels) -> _Arrays:
    return _spelling_arrays(list(map(_spaced, _comparable(labels))))
