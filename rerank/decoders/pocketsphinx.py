"""PocketSphinx: N-best lists searched from its word lattice.

Its own `nbest()` scores pauses as unknown words. That ranks paths in another order than the
decoder's, often without the decoder's answer among them, so we search the lattice ourselves.
"""

import math
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import structs

from arpa_io.errors import require
from arpa_io.model import Model
from arpa_io.storage.tables import NO_KEYS, Level, pack
from arpa_io.storage.vocabulary import Vocabulary
from arpa_io.support.arrays import BOS, EOS, Ints
from rerank.formats import slf
from rerank.formats.scores import FIRST_PASS_LM
from rerank.lists.lattice import FirstPassModel, Lattice, WordGraph
from rerank.lists.nbest import Hypothesis, NBest
from rerank.search.registry import searched

if TYPE_CHECKING:
    from rerank.decoders.audio import Samples

DEFAULT_NBEST = 100


class PocketSphinx:
    """The embedded decoder, whose package holds a US English model.

    `settings` go to `pocketsphinx.Decoder`: `hmm`, `lm` and `dict` choose other models.
    """

    longest_seconds = 20.0

    def __init__(self, *, nbest: int = DEFAULT_NBEST, **settings: Any) -> None:
        self._decoder = require("pocketsphinx").Decoder(**{"loglevel": "FATAL", **settings})
        self._nbest = nbest

    def decode(self, samples: "Samples") -> NBest:
        """Decode one utterance of 16 kHz samples between -1 and 1."""
        from rerank.decoders.audio import as_samples

        pcm = (as_samples(samples) * 32768).round().clip(-32768, 32767).astype("int16")
        self._decoder.reinit_feat()  # Or the last utterance's noise estimate would carry over.
        self._decoder.start_utt()
        self._decoder.process_raw(pcm.tobytes(), full_utt=True)
        self._decoder.end_utt()
        return from_pocketsphinx(self._decoder, nbest=self._nbest)


def from_pocketsphinx(decoder: Any, *, nbest: int = DEFAULT_NBEST, id: str = "") -> NBest:
    """Make a list of distinct sentences from a `pocketsphinx.Decoder`, after its `end_utt()`.

    Scores are the decoder's totals divided by its language weight, as Kaldi's recipes scale
    theirs, so that the usual LM weights fit. `first_pass_lm` is the decoder's own model's part.
    """
    if nbest < 1:
        raise ValueError(f"nbest must be at least 1, got {nbest}")
    answer = decoder.hyp()
    text = answer.hypstr if answer else ""
    found = searched([pocketsphinx_lattice(decoder, nbest=nbest)])[0].hypotheses
    # The decoder's passes prune differently, so its answer may have left the lattice.
    first = next((h for h in found if h.text == text), None) or (
        Hypothesis(text, found[0].score, found[0].scores)
        if found
        else Hypothesis(text, 0.0, {FIRST_PASS_LM: 0.0})
    )
    return NBest(id, [first, *(h for h in found if h.text != text)][:nbest])


def pocketsphinx_lattice(decoder: Any, *, nbest: int = DEFAULT_NBEST, id: str = "") -> Lattice:
    """Like `from_pocketsphinx`, but give the whole lattice, for a reranker to search."""
    found = decoder.get_lattice() if decoder.hyp() else None
    if not found:
        return Lattice.from_arcs([(0, 1, "", -math.inf)], id=id, nbest=nbest)
    with TemporaryDirectory() as folder:  # A file is all that the Python bindings offer.
        found.write_htk(str(path := Path(folder, "lattice")))
        text = path.read_text(encoding="utf-8")
    return _as_lattice(text, decoder, decoder.n_frames() / decoder.config["frate"], id, nbest)


def _as_lattice(text: str, decoder: Any, seconds: float, id: str, nbest: int) -> Lattice:
    """Add what the file lacks of the decoder's total: its word penalty, and its model."""
    config, lm = decoder.config, decoder.get_lm()  # A grammar has no model.
    (parsed,) = slf.parse(enumerate(text.split("\n"), 1))
    graph = parsed.graph(1 / config["bestpathlw"], seconds=seconds, with_lm=False)
    penalties = (graph.labels > 0) * (math.log(config["wip"]) / config["lw"] if lm else 0.0)
    graph = replace(graph, scores=graph.scores + penalties, lm_scores=np.zeros(len(penalties)))
    lattice = Lattice(id, [], graph=graph, nbest=nbest)
    if not lm:
        return lattice
    model = _trigrams(graph, lm, math.log10(config["logbase"]))
    return structs.replace(lattice, first_pass=FirstPassModel(model, is_removed=False))


def _trigrams(graph: WordGraph, lm: Any, unit: float) -> Model:
    """Copy those of the decoder's trigram scores that the lattice needs into a model of ours."""
    vocabulary = Vocabulary.of(word.encode() for word in graph.words[1:])
    words, ids = list(vocabulary), [None, *vocabulary.ids(graph.words[1:]).tolist()]
    # A node has one word or none, so each gets the pairs of words with which its paths can end.
    endings: list[set[tuple[int, int]]] = [{(BOS, BOS)}]
    ngrams: set[tuple[int, int, int]] = set()
    sources, labels = graph.sources.tolist(), graph.labels.tolist()
    for start, stop in pairwise(graph.starts[1:].tolist()):
        pairs = set[tuple[int, int]]().union(*map(endings.__getitem__, sources[start:stop]))
        if (word := EOS if stop == len(labels) else ids[labels[start]]) is not None:
            ngrams.update([(first, second, word) for first, second in pairs])
            pairs = {(second, word) for _, second in pairs}
        endings.append(pairs)
    # A sentence's first word has one <s> before it, and so no trigram.
    trigrams = np.array(sorted(n for n in ngrams if n[1] != BOS), np.int64).reshape(-1, 3)
    bigrams = np.array(sorted({ngram[1:] for ngram in ngrams}), np.int64).reshape(-1, 2)

    def level(keys: Ints, rows: Ints) -> Level:
        scores = [lm.prob([words[word] for word in row]) for row in rows[:, ::-1].tolist()]
        zeros = np.zeros(0 if rows is trigrams else len(rows), np.float32)
        return Level(keys, unit * np.array(scores, np.float32), zeros)

    keys = pack(bigrams[:, 0], bigrams[:, 1])
    contexts = keys.searchsorted(pack(trigrams[:, 0], trigrams[:, 1]))
    unigrams = level(NO_KEYS, np.arange(len(words))[:, None])
    levels = [unigrams, level(keys, bigrams), level(pack(contexts, trigrams[:, 2]), trigrams)]
    return Model.from_levels(vocabulary, levels)
