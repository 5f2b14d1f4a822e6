"""How a model spells text: its letter case, its punctuation, and what its tokens are."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from arpa_io.errors import InputError
from arpa_io.model import Model
from arpa_io.support.arrays import EOS, KNOWN
from arpa_io.text.normalizing import Case, has_kana, has_unspaced, join_lines
from arpa_io.text.tokenizers import SentencePiece, Tokenizer, id_token

Unit: TypeAlias = Literal["word", "char", "subword"]

_SAMPLE = 2000  # The likeliest words show the style.
_STRAY_SHARE = 0.02
_OPENING_SHARE = 0.1  # About this many of a text's words start a sentence.
_PUNCTUATION = ",.?!;:，。？！；：、"
_BOUNDARIES = ("|", "<space>", "▁", "_")
# Subword ids whose characters no real text is made of: control codes, and rare Latin letters.
_TELLING_IDS = range(3, 60), range(284, 668)
_DESCRIPTIONS = {
    "unspaced": {"word": "is made of whole words", "char": "is made of single characters"},
    "letters": {
        "word": "is made of words",
        "char": "is made of single letters",
        "subword": "is made of word pieces",
    },
    "boundary": {" ": "has no token between words"}
    | {token: f"has {token} between words" for token in _BOUNDARIES},
    "case": {"lower": "is in lower case", "upper": "is in upper case", "mixed": "is in mixed case"},
}


@dataclass(frozen=True)
class Style:
    """A field is None where the model has no such text, or only a stray token of it."""

    case: Case | Literal["mixed"] | None = None
    letters: Unit | None = None  # The unit of alphabetic scripts.
    unspaced: Unit | None = None  # The unit of scripts such as Chinese and Thai.
    boundary: str | None = None  # What a model of letters has between words: a token, or a space.
    punctuated: bool = False
    japanese: bool = False
    token_ids: bool = False  # Whether each token is one character for a subword's id, as in NeMo.

    @classmethod
    def of(cls, model: Model) -> "Style":
        """Judge a model by how often it expects its likeliest words, also when capitalised."""
        if _has_token_ids(model):
            return cls(letters="subword", token_ids=True)
        likeliest = np.argsort(model.unigram_log_probs[EOS + 1 :])[-_SAMPLE:] + EOS + 1
        words = model.vocabulary.words(likeliest)
        forms = (form for word in words if word.isprintable() for form in (word, word.capitalize()))
        return cls._from_frequencies(model, _frequencies(model, forms))

    @classmethod
    def _from_frequencies(cls, model: Model, frequencies: dict[str, float]) -> "Style":
        mass: defaultdict[str, float] = defaultdict(float)
        for word, frequency in frequencies.items():
            for trait in _traits(word):
                mass[trait] += frequency

        def has(trait: str, among: str = "all") -> bool:
            return mass[trait] > _STRAY_SHARE * mass[among]

        style: dict[str, Any] = {"punctuated": has("punctuation"), "japanese": has("kana")}
        if has("unspaced"):
            style["unspaced"] = "word" if has("unspaced word", "unspaced") else "char"
        if has("upper") or has("lower"):
            cases = [case for case in ("lower", "upper") if has(case, "letters")]
            style["case"] = cases[0] if len(cases) == 1 else "mixed"
        if has("letters"):
            units = (unit for unit in ("subword", "word") if has(unit, "letters"))
            style["letters"] = next(units, "char")
        if style.get("letters") == "char":
            style["boundary"] = next((token for token in _BOUNDARIES if token in model), " ")
        return cls(**style)

    @property
    def only_case(self) -> Case | None:
        """The model's letter case, if it has just one."""
        return None if self.case == "mixed" else self.case


def shared_style(models: Sequence[Model]) -> Style:
    """Return the style of models together. Refuses those that would share no n-grams."""
    names = [str(model.path or f"model {number}") for number, model in enumerate(models, 1)]
    styles = list(map(Style.of, models))
    shared: dict[str, Any] = {
        trait: any(getattr(style, trait) for style in styles)
        for trait in ("punctuated", "japanese", "token_ids")
    }
    for trait, descriptions in _DESCRIPTIONS.items():
        # A model has a say only in the kinds of text that it holds.
        found = {getattr(style, trait): name for name, style in zip(names, styles, strict=True)}
        found.pop(None, None)
        if found.keys() == {"lower", "mixed"}:  # Most mixed-case n-grams are in lower case too.
            del found["lower"]
        if len(found) > 1:
            (one, first), (other, second), *_ = found.items()
            raise InputError(
                f"{first} {descriptions[one]}, but {second} {descriptions[other]}",
                "Train one of them again to match the other: rerank lm train TEXT --like MODEL",
            )
        shared[trait] = next(iter(found), None)
    return Style(**shared)


def is_tag(word: str) -> bool:
    """Tell whether a word is one such as `<unk>` or `[noise]`, whose spelling is its own."""
    return len(word) > 1 and word[0] in "<[{+"


def known_tag(model: Model, style: Style, tag: str) -> str | None:
    """Return the model's spelling of a tag such as `[contact]`, if it has the tag as a word."""
    # Sentence marks are not words. The other tags here would be cut apart in a later step.
    if tag.lower() in ("<s>", "</s>") or style.boundary or has_unspaced(tag):
        return None
    return next(filter(model.__contains__, (tag, tag.lower(), tag.upper())), None)


def fit_tokenizer(model: Model, style: Style, cut: Tokenizer) -> tuple[Style, Tokenizer]:
    """Have a tokenizer write ids if the model is made of them. Only its pieces show the case."""
    if not style.token_ids:
        return style, cut
    remedy = "Give the tokenizer.model file of the NeMo model that it was trained for"
    if not isinstance(cut, SentencePiece):
        raise InputError("the model's tokens are the ids of SentencePiece subwords", remedy)
    pieces = {id_token(number): piece for number, piece in enumerate(cut.pieces())}
    if _frequencies(model, map(id_token, range(len(pieces), 2 * len(pieces)))):
        raise InputError(f"the model has more subwords than the tokenizer's {len(pieces)}", remedy)
    frequencies = {pieces[token]: value for token, value in _frequencies(model, pieces).items()}
    seen = Style._from_frequencies(model, frequencies)
    style = replace(style, case=seen.case, punctuated=seen.punctuated, japanese=seen.japanese)
    return style, replace(cut, as_ids=True)


def _has_token_ids(model: Model) -> bool:
    """Tell whether a model's tokens are NeMo's characters for subword ids."""
    # NeMo writes its first id as "d", so its models have no letter that comes before that.
    if _frequencies(model, "abcABC"):
        return False
    return any(2 * len(_frequencies(model, map(id_token, ids))) > len(ids) for ids in _TELLING_IDS)


def _frequencies(model: Model, words: Iterable[str]) -> dict[str, float]:
    """Estimate how often each known word occurs.

    Kneser-Ney's unigrams hide a word that only ever starts sentences, so that is asked about too.
    """
    spellings = list(dict.fromkeys(words))
    scores = model.score_tokens(join_lines(spellings))  # Every second token is a line's end.
    anywhere, opening = (
        10 ** log_probs[::2].clip(-30, 0)
        for log_probs in (scores.unigram_log_probs, scores.log_probs)
    )
    frequencies = (anywhere + _OPENING_SHARE * opening).tolist()
    return {spellings[i]: frequencies[i] for i in np.flatnonzero(scores.kinds[::2] == KNOWN)}


def _traits(word: str) -> Iterator[str]:
    if is_tag(word):
        return
    yield "all"
    if word[-1] in _PUNCTUATION:
        yield "punctuation"
    if has_unspaced(word):
        yield "unspaced"
        if has_unspaced(word[1:]) and has_unspaced(word[:-1]):
            yield "unspaced word"
        if has_kana(word):
            yield "kana"
    elif any(map(str.isalpha, word)):
        yield "letters"
        if len(word) > 1:
            yield "subword" if word[0] == "▁" else "word"
        if word != word.lower():
            yield "upper"
        if word != word.upper():
            yield "lower"
