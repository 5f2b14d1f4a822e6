"""Kaldi's linear N-best archives: words, with acoustic and graph costs in files of their own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from arpa_io.errors import InputError, excerpt, notify, place
from arpa_io.support.files import FilePath
from rerank.formats.binary import KALDI_TEXT_LATTICE, is_kaldi_lattice
from rerank.formats.keyed import Pairs, read_pairs, repeated_id
from rerank.formats.rows import Rows, gather
from rerank.formats.scores import FIRST_PASS_LM, check_acoustic_scale, parse_scores
from rerank.formats.source import Item, Source, as_paths
from rerank.formats.symbols import symbols_of, unknown_symbol
from rerank.lists.nbest import Hypothesis
from rerank.lists.texts import Texts


def read(source: Source) -> Iterator[Item]:
    options = source.options
    check_acoustic_scale(options.acoustic_scale)
    if is_kaldi_lattice(source.opening) or re.match(KALDI_TEXT_LATTICE, source.head):
        from rerank.formats import kaldi_lattices

        return kaldi_lattices.read(source)
    if source.suffix == "scp":
        remedy = "Give the archive, or pipe in: lattice-copy scp:FILE ark:-"
        raise InputError("this is an index of an archive", remedy)
    if bool(options.ac_cost) != bool(options.lm_cost):
        raise InputError("one of the two costs is missing", "Give both --ac-cost and --lm-cost")
    if not options.symbols and re.fullmatch(r"(?:\S+[ \t\d]*+\n)+", source.head):
        notify(f"{place(source.path)}no word has a letter in it. If they are ids, add --symbols.")
    return gather(_rows(source))


def _rows(source: Source) -> Iterator[Rows]:
    options = source.options
    words = symbols_of(options)
    acoustic = _Costs(source, as_paths(options.ac_cost), "--ac-cost")
    graph = _Costs(source, as_paths(options.lm_cost), "--lm-cost")
    scale = options.acoustic_scale
    for pairs in read_pairs(source):
        keys = _split_keys(pairs)
        texts = _spell(pairs, words) if words is not None else pairs.values
        if options.ac_cost:
            columns = zip(texts, acoustic.scores(pairs), graph.scores(pairs), strict=True)
            hypotheses = [
                Hypothesis(text, lm + scale * ac, {FIRST_PASS_LM: lm}) for text, ac, lm in columns
            ]
        else:
            hypotheses = list(map(Hypothesis, texts))
        yield Rows.of(pairs.lines, hypotheses, keys)


def _split_keys(pairs: Pairs) -> dict[str, Texts]:
    """Cut each key, such as u1-2, into its id and its rank."""
    keys = Texts.of(pairs.keys)
    text = np.frombuffer(keys.buffer, np.uint8)
    not_digits = np.append(0, np.flatnonzero((text < ord("0")) | (text > ord("9"))))
    cuts = not_digits[not_digits.searchsorted(keys.stops) - 1]  # The last one in each key.
    is_good = (text[cuts] == ord("-")) & (keys.starts < cuts) & (cuts + 1 < keys.stops)
    if not is_good.all():
        bad = int(is_good.argmin())
        problem = f"the key {excerpt(pairs.keys[bad])} does not end in a rank, as u1-2 does"
        raise InputError(
            problem, "Give the words that nbest-to-linear wrote", line=pairs.lines[bad]
        )
    return {"id": replace(keys, stops=cuts), "rank": replace(keys, starts=cuts + 1)}


def _spell(pairs: Pairs, words: dict[str, str]) -> list[str]:
    texts = []
    for line, numbers in zip(pairs.lines, pairs.values, strict=True):
        try:
            texts.append(" ".join(filter(None, map(words.__getitem__, numbers.split()))))
        except KeyError as error:
            raise unknown_symbol(error.args[0], line) from None
    return texts


class _Costs:
    """Costs by key, read in step with the words for as long as both have the same order."""

    def __init__(self, source: Source, paths: Sequence[FilePath], option: str) -> None:
        self._option = option
        self._blocks = (block for path in paths for block in _read_costs(source.beside(path)))
        self._keys: list[str] = []
        self._scores: list[float] = []
        self._by_key: dict[str, float] = {}

    def scores(self, words: Pairs) -> list[float]:
        """Return the negated cost of each of these lines of words."""
        size = len(words.keys)
        while len(self._keys) < size and self._read_on():
            pass
        if self._keys[:size] == words.keys:
            scores = self._scores[:size]
            del self._keys[:size], self._scores[:size]
            return scores
        while self._read_on():
            pass
        for key, score in zip(self._keys, self._scores, strict=True):
            if key in self._by_key:
                raise repeated_id(key, among=f" in {self._option}")
            self._by_key[key] = score
        self._keys, self._scores = [], []
        for line, key in zip(words.lines, words.keys, strict=True):
            if key not in self._by_key:
                problem = f"{self._option} has no cost for {excerpt(key)}"
                remedy = "Give the files of one nbest-to-linear run, and several runs in one order"
                raise InputError(problem, remedy, line=line)
        return [self._by_key[key] for key in words.keys]

    def _read_on(self) -> bool:
        keys, scores = next(self._blocks, (None, []))
        self._keys += keys or []
        self._scores += scores
        return keys is not None


def _read_costs(source: Source) -> Iterator[tuple[list[str], list[float]]]:
    with source:
        for pairs in read_pairs(source):
            yield pairs.keys, parse_scores(pairs.values, pairs.lines, cost=True)
