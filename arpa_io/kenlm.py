"""A stand-in for the `kenlm` module, with its names: `from arpa_io import kenlm`."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from arpa_io.errors import InputError
from arpa_io.kernels.backoff import NO_CONTEXT
from arpa_io.kernels.jit import entry_point
from arpa_io.kernels.scoring import score_word
from arpa_io.loading import load
from arpa_io.scores import TextScore, WordScore
from arpa_io.support.files import FilePath


class LoadMethod:
    """The values of `Config.load_method`."""

    LAZY, POPULATE_OR_LAZY, POPULATE_OR_READ, READ, PARALLEL_READ = range(5)


class ARPALoadComplain:
    """The values of `Config.arpa_complain`."""

    ALL, EXPENSIVE, NONE = range(3)


@dataclass(slots=True)
class Config:
    """KenLM's settings for loading. They can be set, and have no effect."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


class FullScoreReturn(NamedTuple):
    """What `Model.BaseFullScore` gives."""

    log_prob: float
    ngram_length: int
    oov: bool

    def __repr__(self) -> str:
        return f"FullScoreReturn{tuple(self)}"


@dataclass(slots=True, order=True, unsafe_hash=True, repr=False)
class State:
    """A history. Two are equal if they end in the same words, as far as the model can use them."""

    _code: int = NO_CONTEXT

    def __deepcopy__(self, memo: object = None) -> "State":
        return State(self._code)

    __copy__ = __deepcopy__


class Model:
    """A model file of any kind, behind the interface of `kenlm.Model`."""

    def __init__(self, path: FilePath | bytes, config: Config | None = None) -> None:
        self.path = os.path.abspath(os.fsencode(path))  # noqa: PTH100
        try:
            self._model = load(os.fsdecode(self.path))
        except InputError as error:
            raise OSError(str(error)) from error

    @cached_property
    def _start(self) -> int:
        return self._score_word(NO_CONTEXT, b"<s>")[1]

    @cached_property
    def _score_word(self) -> Callable[[int, bytes], tuple[float, int, int, bool]]:
        handle = self._model.handle
        return partial(entry_point(score_word, handle, 0, b""), handle)

    @property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return self._model.order

    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float:
        """Return a sentence's log10 probability."""
        return self._model.score(_as_text(sentence), bool(bos), bool(eos))

    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[WordScore]:
        """Yield each word's log10 probability, n-gram length and whether it is unknown."""
        yield from self._model.full_scores(_as_text(sentence), bool(bos), bool(eos))

    def perplexity(self, sentence: str | bytes) -> float:
        """Return a sentence's perplexity. As in KenLM, -99 counts as a number, not as zero."""
        words = len(_as_text(sentence).encode().split())
        return TextScore(1, words, known_log_prob=self.score(sentence)).perplexity

    def BeginSentenceWrite(self, state: State) -> None:
        """Set a state to the start of a sentence."""
        state._code = self._start

    def NullContextWrite(self, state: State) -> None:
        """Set a state to no history."""
        state._code = NO_CONTEXT

    def BaseScore(self, in_state: State, word: str, out_state: State) -> float:
        """Return log10 P(word | in_state), and set `out_state` to the history after the word."""
        log_prob, out_state._code, _, _ = self._score_word(in_state._code, word.encode())
        return log_prob

    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScoreReturn:
        """Like `BaseScore`, with the n-gram's length and whether the word is unknown."""
        log_prob, out_state._code, length, oov = self._score_word(in_state._code, word.encode())
        return FullScoreReturn(log_prob, length, oov)

    def __contains__(self, word: str | bytes) -> bool:
        return _as_text(word) in self._model

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.path,)

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"  # noqa: PTH119


class LanguageModel(Model):
    """KenLM's older name for `Model`."""


def _as_text(text: str | bytes) -> str:
    if isinstance(text, str):
        return text
    return str(text, errors="replace")
