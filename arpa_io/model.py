"""The n-gram model, and every way to query it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from arpa_io.errors import reject_bare_string
from arpa_io.formats.binary import is_binary_name, write_binary
from arpa_io.scores import TextScore, TokenScores, WordScore
from arpa_io.segmentation import segment
from arpa_io.storage.base import Storage
from arpa_io.storage.hashed import HashStorage
from arpa_io.storage.identity import ModelFile
from arpa_io.storage.tables import Level, Table, to_tables
from arpa_io.storage.vocabulary import Vocabulary
from arpa_io.support.arrays import EOS, ORDER, UNKNOWN, Bytes, Floats, Floats32, Ints
from arpa_io.support.files import FilePath
from arpa_io.support.parallel import batches, ordered_map, thread_count
from arpa_io.text.normalizing import join_lines, space_unspaced

Result = TypeVar("Result")

_SENTENCES_PER_TASK = 2048
# Work is counted in characters, and estimated from a sample of the sentences.
_WORK_PER_SENTENCE, _WORK_FOR_THREADS, _SAMPLE_STEP = 40, 1_000_000, 37
_NO_TOTALS = np.empty(0)


class Model:
    """An immutable, thread-safe back-off n-gram model. Get one from `load` or `train`.

    Scores are log10 and equal KenLM's. Words are separated by ASCII white space, and taken
    exactly as they are spelled.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    @classmethod
    def from_levels(cls, vocabulary: Vocabulary, levels: Iterable[Level]) -> "Model":
        """Build a model from n-grams whose prefixes and suffixes are all listed too."""
        return cls.from_tables(vocabulary, to_tables(levels))

    @classmethod
    def from_tables(cls, vocabulary: Vocabulary, tables: Sequence[Table]) -> "Model":
        """Like `from_levels`, for n-grams that are hashed already."""
        return cls(HashStorage(vocabulary, tables))

    def levels(self) -> Iterator[Level]:
        """Yield each order's n-grams, sorted, from the unigrams up."""
        return self._storage.levels()

    def to_tables(self) -> Sequence[Table]:
        """Like `levels`, but hashed. The arrays may be the model's own, so do not change them."""
        return self._storage.to_tables()

    def verify(self) -> None:
        """Raise InputError if the model is damaged, as only one in a binary file can be."""
        self._storage.verify()

    @property
    def file(self) -> ModelFile | None:
        """The path, encoding and fingerprint of the file that it was loaded from, if any."""
        return self._storage.file

    @property
    def path(self) -> Path | None:
        """The file that it was loaded from, if any."""
        return self.file.path if self.file else None

    @property
    def vocabulary(self) -> Vocabulary:
        """The words, in the order of their ids."""
        return self._storage.vocabulary

    @property
    def unigram_log_probs(self) -> Floats32:
        """Each word's log probability with no context, by id."""
        return self._storage.unigram_log_probs

    @cached_property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return int(self._storage.handle[ORDER])

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of n-grams of each order."""
        return self._storage.counts

    @property
    def nbytes(self) -> int:
        """The memory that the model takes."""
        return self._storage.nbytes

    @property
    def handle(self) -> Ints:
        """The model as `kernels.backoff.advance` takes it. It is valid while the model lives."""
        return self._storage.search_handle

    def __contains__(self, word: str) -> bool:
        """Tell whether a word is known. As in KenLM, `<unk>` itself is not."""
        _, _, _, is_unknown = self._score_word(0, word.encode(errors="replace"))
        return not is_unknown

    def score(self, sentence: str, bos: bool = True, eos: bool = True) -> float:
        """Return a sentence's log probability, with `<s>` before it and `</s>` after it."""
        line = sentence.replace("\n", " ").encode() + b"\n"
        return self._score_lines(line, bos, eos, _NO_TOTALS)[0]

    def score_batch(
        self,
        sentences: Iterable[str],
        *,
        bos: bool = True,
        eos: bool = True,
        threads: int | None = None,
    ) -> Floats:
        """Return each sentence's log probability. By default, a large batch uses every core."""

        def score(batch: Sequence[str]) -> Floats:
            totals = np.empty(len(batch))
            # Looking for line feeds within the sentences beforehand would take longer.
            _, lines = self._score_lines(("\n".join(batch) + "\n").encode(), bos, eos, totals)
            if lines > len(batch):
                self._score_lines(join_lines(batch).encode(), bos, eos, totals)
            return totals

        parts = _map_batches(score, sentences, threads)
        return np.concatenate([_NO_TOTALS, *parts])

    def full_scores(self, sentence: str, bos: bool = True, eos: bool = True) -> list[WordScore]:
        """Return each word's log probability, n-gram length and whether it is unknown."""
        log_probs, _, lengths, kinds, _ = self.score_tokens(join_lines([sentence]), bos=bos)
        scores = list(
            map(WordScore, log_probs.tolist(), lengths.tolist(), (kinds == UNKNOWN).tolist())
        )
        return scores if eos else scores[:-1]

    def log_prob(self, word: str, context: Sequence[str] = ()) -> float:
        """Return log10 P(word | context). Start the context with `<s>` for a sentence's start."""
        return self._score_word(self._state_after(context), word.encode(errors="replace"))[0]

    def predict(self, context: Sequence[str] = (), *, top: int = 10) -> list[tuple[str, float]]:
        """Return the likeliest next words, `</s>` among them, each with its `log_prob`."""
        if top < 1:
            raise ValueError(f"top must be at least 1, got {top}")
        from arpa_io.kernels.prediction import next_log_probs

        costs = np.empty(len(self.vocabulary))
        next_log_probs(self._storage.handle, self._state_after(context), costs)
        costs = -costs[EOS:]  # `<unk>` and `<s>` are never predicted.
        last = min(top, len(costs)) - 1
        best = np.flatnonzero(costs <= np.partition(costs, last)[last])
        best = best[costs[best].argsort(kind="stable")[:top]]
        return list(zip(self.vocabulary.words(best + EOS), (-costs[best]).tolist(), strict=True))

    def sample(self, *, seed: "int | np.random.Generator | None" = None, longest: int = 100) -> str:
        """Draw a sentence of known words. It is cut off after the `longest` number of them."""
        from arpa_io.kernels.prediction import word_at_mass

        draw = partial(word_at_mass, self._storage.handle)
        random, state = np.random.default_rng(seed), self._state_after(["<s>"])
        words: list[int] = []
        while len(words) < longest:
            # The likeliest words are tried first, so a draw seldom has to score many.
            mass = random.random() * (1 - 10 ** self._score_word(state, b"<unk>")[0])
            word, following, total = draw(state, self._likeliest_first, mass)
            if total <= mass:  # The probabilities sum to less than 1, so draw from what there is.
                word, following, _ = draw(state, self._likeliest_first, random.random() * total)
            if word == EOS:
                break
            words.append(word)
            state = following
        return " ".join(self.vocabulary.words(np.array(words, np.int64)))

    def segment(self, sentence: str) -> list[str]:
        """Cut Chinese, Japanese or Thai into the likeliest words. Other text is split at spaces."""
        return segment(self, space_unspaced(join_lines([sentence]))).split()

    def _state_after(self, context: Sequence[str]) -> int:
        reject_bare_string(context, "context")
        state = 0
        for word in [*context][-self.order :]:
            state = self._score_word(state, word.encode(errors="replace"))[1]
        return state

    @cached_property
    def _likeliest_first(self) -> Ints:
        """The ids of the words that can be predicted, from `</s>` on."""
        return np.argsort(-self.unigram_log_probs[EOS:], kind="stable") + EOS

    def score_text(self, sentences: Iterable[str], *, threads: int | None = None) -> TextScore:
        """Return a text's totals: its perplexity with and without unknown words, and their rate."""
        parts = _map_batches(
            lambda batch: TextScore.of(self.score_tokens(join_lines(batch))), sentences, threads
        )
        return sum(parts, TextScore())

    def perplexity(self, text: str | Iterable[str]) -> float:
        """Return the perplexity of one sentence, or of many together, unknown words included."""
        return self.score_text([text] if isinstance(text, str) else text).perplexity

    def score_tokens(self, lines: str | bytes, *, bos: bool = True) -> TokenScores:
        """Score every token of a block of lines, each of which ends in LF. Bytes are UTF-8."""
        text = lines.encode() if isinstance(lines, str) else bytes(lines)
        if text and not text.endswith(b"\n"):
            raise ValueError("each line must end in a line feed")
        values, codes = np.empty((2, len(text)), np.float32), np.empty((3, len(text)), np.uint8)
        size, spelled = self._score_tokens(text, bos, values, codes)
        unknown = codes[2, :spelled].tobytes() if spelled else b""
        return TokenScores(
            values[0, :size], values[1, :size], codes[0, :size], codes[1, :size], unknown
        )

    def save(
        self,
        path: FilePath,
        *,
        compact: bool = False,
        bits: int | None = None,
        threads: int | None = None,
    ) -> None:
        """Write a binary file if the name ends in .ngram, and otherwise an ARPA file.

        That is compressed if the name ends in .gz, .xz, .bz2 or .zst. A `compact` binary file is
        smaller and slower. `bits` makes it compact, and also rounds its values to so many bits.
        """
        from arpa_io.formats.arpa.writer import write_arpa
        from arpa_io.formats.compact import write_compact

        if compact or bits is not None:
            write_compact(path, self.vocabulary, self.levels(), bits)
        elif is_binary_name(path):
            write_binary(path, self.vocabulary, self.counts, self.to_tables())
        else:
            write_arpa(path, self.vocabulary, self.counts, self.levels(), threads=threads)

    @cached_property
    def _score_lines(self) -> Callable[[bytes, bool, bool, Floats], tuple[float, int]]:
        return self._bind("score_lines", b"", True, True, _NO_TOTALS)

    @cached_property
    def _score_tokens(self) -> Callable[[bytes, bool, Floats32, Bytes], tuple[int, int]]:
        values, codes = np.empty((2, 1), np.float32), np.empty((3, 1), np.uint8)
        return self._bind("score_tokens", b"", True, values, codes)

    @cached_property
    def _score_word(self) -> Callable[[int, bytes], tuple[float, int, int, bool]]:
        return self._bind("score_word", 0, b"")

    def _bind(self, kernel: str, *examples: Any) -> Callable[..., Any]:
        """Return a scoring kernel for this model, and for arguments of the examples' types."""
        from arpa_io.kernels import jit, scoring

        handle = self._storage.handle
        return partial(jit.entry_point(getattr(scoring, kernel), handle, *examples), handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._storage,)

    def __repr__(self) -> str:
        size = f"{self.counts[0]:,} words, {sum(self.counts):,} n-grams"
        return f"<Model of order {self.order}: {size}>"


def _map_batches(
    function: Callable[[list[str]], Result], sentences: Iterable[str], threads: int | None
) -> Iterator[Result]:
    """Apply a function to batches of sentences, on threads if the text is long enough to gain."""
    reject_bare_string(sentences, "sentences")
    threads, remaining = thread_count(threads), batches(sentences, _SENTENCES_PER_TASK)
    first, work = [], 0
    for batch in remaining:
        first.append(batch)
        sample = batch[::_SAMPLE_STEP]
        work += len(batch) * (sum(map(len, sample)) // len(sample) + _WORK_PER_SENTENCE)
        if work >= _WORK_FOR_THREADS:
            return ordered_map(function, chain(first, remaining), threads=threads)
    return map(function, first)
