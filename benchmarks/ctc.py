"""Searching CTC output, against pyctcdecode and flashlight, on one thread.

Every error rate is cross-validated over the same five folds: ours by `rerank.tune`, and a peer's
by choosing among twelve pairs of weights. The peers' texts are kept in the work folder.
"""

import json
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import arpa_io
import rerank
from benchmarks.harness import RERANK, Bench, duration, execute, seconds
from benchmarks.peers.ctc_decoders import Flashlight, Pyctcdecode
from rerank.decoders import CTCSearch
from rerank.evaluation.distances import count_list_errors
from rerank.lists.emissions import CTCOptions, Emissions
from rerank.lists.labels import Labels

_FOLDS, _BEAM = 5, 100
_BEAMS = 5, 10, 25, 100
_MANDARIN_CLIPS, _FRAMES_PER_CHARACTER = 200, 6


class Corpus(NamedTuple):
    """`labels` are in the model's case, with the blank first."""

    name: str
    labels: list[str]
    matrices: dict[str, np.ndarray]
    references: dict[str, str]
    model: Path
    frame_seconds: float = 0.02

    def errors(self, texts: list[str]) -> np.ndarray:
        lists = [rerank.NBest("", [rerank.Hypothesis(text)]) for text in texts]
        return self._counted(lists).errors

    def rate(self, errors: np.ndarray) -> float:
        lengths = self._counted([rerank.NBest("", [])] * len(errors)).reference_lengths
        return 100 * errors.sum() / lengths.sum()

    def _counted(self, lists: list[rerank.NBest]) -> Any:
        return count_list_errors(lists, references=[self.references[id] for id in self.matrices])


def run(bench: Bench) -> None:
    curves = {}
    for corpus in corpora(bench):
        tuning, peers = tune(corpus), peers_of(corpus)
        ours = partial(our_texts, corpus, tuning.reranker)
        contenders = {"asr-rerank": ours}
        for peer in peers:
            weights, rate = tune_peer(bench, corpus, peer)
            contenders[peer.name] = theirs = partial(peer_texts, corpus, peer, weights)
            work = f"`{corpus.name}`, cross-validated error %"
            bench.add(work, peer.name, f"{rate:.2f}", f"{100 * tuning.cross_validated:.2f}")
            times = [(seconds(theirs, _BEAM), seconds(ours, _BEAM)) for _ in range(3)]
            their_time, our_time = map(statistics.median, zip(*times, strict=True))
            row = duration(their_time), duration(our_time), "", f"{their_time / our_time:.1f}x"
            bench.add(f"`{corpus.name}`, search and pick", peer.name, *row, target="5x")
        theirs = peer_texts(corpus, peers[0], Pyctcdecode.defaults, _BEAM)
        untuned = theirs, our_texts(corpus, rerank.Reranker(corpus.model), _BEAM)
        rates = (f"{corpus.rate(corpus.errors(texts)):.2f}" for texts in untuned)
        bench.add(f"`{corpus.name}`, error % with default weights", peers[0].name, *rates)
        if "|" in corpus.labels:
            curves[corpus.name] = {name: curve(corpus, f) for name, f in contenders.items()}
    plot(curves, bench.work / "ctc.png")


def corpora(bench: Bench) -> Iterator[Corpus]:
    folder, earnings = bench.data / "ctc", bench.work / "earnings3.arpa"
    if not earnings.exists():
        text = bench.data / "text" / "en-earnings.txt"
        execute(*RERANK, "lm", "train", text, "--order", 3, "-o", earnings)
    names = list(json.loads((folder / "vocab.json").read_text()))
    for name, model, case in [
        ("earnings", earnings, str.lower),
        ("test_clean", bench.model(bench.sizes[-1]), str.upper),
    ]:
        with np.load(folder / f"{name}.npz") as file:
            matrices = {id: matrix.astype(np.float32) for id, matrix in file.items()}
        labels = [case(label) if len(label) == 1 else label for label in names]
        references = rerank.read_transcripts(folder / f"{name}.ref.txt")
        yield Corpus(name, labels, matrices, references, model)
    yield mandarin(bench)


def mandarin(bench: Bench) -> Corpus:
    """Make up emissions with the doubts of real lists, and noise in thousands of labels.

    They are for timing. Their scores are an attention decoder's, which knows the language already,
    so the default weights for CTC count it twice, and harm these just as they would those lists.
    """
    text, model = bench.data / "text" / "zh-aishell.chars.txt", bench.work / "zh-chars3.arpa"
    if not model.exists():
        execute(*RERANK, "lm", "train", text, "--order", 3, "-o", model)
    lists = list(rerank.read(bench.data / "aishell" / "tune.nbest.tsv"))[::10][:_MANDARIN_CLIPS]
    said = {c for nbest in lists for hypothesis in nbest.hypotheses for c in hypothesis.text}
    labels = ["<pad>", *sorted(filter(str.isalpha, said | set(text.read_text(encoding="utf-8"))))]
    columns, random, matrices = dict(map(reversed, enumerate(labels))), np.random.default_rng(0), {}
    for nbest in lists:
        best = nbest.hypotheses[0]
        shape = _FRAMES_PER_CHARACTER * len(best.text), len(labels)
        logits = random.normal(-17, 2, shape).astype(np.float32)
        logits[:, 0] = 0
        spikes = logits[1::_FRAMES_PER_CHARACTER]
        spikes[:, 0] = -6
        for hypothesis in reversed(nbest.hypotheses):
            if len(hypothesis.text) == len(best.text):
                spelled = [columns.get(character, 0) for character in hypothesis.text]
                spikes[np.arange(len(spelled)), spelled] = hypothesis.score - best.score
        matrices[nbest.id] = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    references = rerank.read_transcripts(bench.data / "aishell" / "tune.ref.txt")
    return Corpus(f"Mandarin, {len(labels):,} labels", labels, matrices, references, model, 0.04)


def tune(corpus: Corpus) -> Any:
    options = CTCOptions(Labels.of(corpus.labels))
    inputs = [Emissions.of(matrix, options, id=id) for id, matrix in corpus.matrices.items()]
    return rerank.tune(inputs, corpus.model, references=corpus.references)


def our_texts(corpus: Corpus, reranker: rerank.Reranker, beam: int) -> list[str]:
    lists = CTCSearch(corpus.labels, reranker, beam=beam).decode_all(corpus.matrices, threads=1)
    return [ranking.text for ranking in reranker.rank_all(lists, threads=1)]


def peers_of(corpus: Corpus) -> list[Any]:
    words, labels = list(arpa_io.load(corpus.model).vocabulary)[3:], corpus.labels
    if "|" in labels:
        return [Pyctcdecode(labels, corpus.model, words), Flashlight(labels, corpus.model, words)]
    starting_words = [labels[0], *(f"▁{label}" for label in labels[1:])]
    return [
        Pyctcdecode(starting_words, corpus.model, words),
        Flashlight(labels, corpus.model, words, spell=list),
    ]


def peer_texts(corpus: Corpus, peer: Any, weights: tuple[float, float], beam: int) -> list[str]:
    return list(map(peer.decoder(weights, beam), corpus.matrices.values()))


def tune_peer(bench: Bench, corpus: Corpus, peer: Any) -> tuple[tuple[float, float], float]:
    """Return the best weights of the grid, and the cross-validated error rate."""
    path = bench.work / f"ctc.{corpus.model.stem}.{peer.name}.json"
    if not path.exists():
        path.write_text(json.dumps([peer_texts(corpus, peer, w, _BEAM) for w in peer.grid]))
    errors = np.array(list(map(corpus.errors, json.loads(path.read_text()))))
    clips = np.arange(errors.shape[1])
    choices = [errors[:, clips % _FOLDS != fold].sum(axis=1).argmin() for fold in range(_FOLDS)]
    held_out = errors[np.array(choices)[clips % _FOLDS], clips]
    return peer.grid[errors.sum(axis=1).argmin()], corpus.rate(held_out)


def curve(corpus: Corpus, decode: Callable[[int], list[str]]) -> list[tuple[int, float, float]]:
    """Return each beam with its speed, as a multiple of real time, and its error rate."""
    heard = corpus.frame_seconds * sum(map(len, corpus.matrices.values()))
    points = []
    for beam in _BEAMS:
        start = time.process_time()
        texts = decode(beam)
        speed = heard / (time.process_time() - start)
        points.append((beam, speed, corpus.rate(corpus.errors(texts))))
    return points


def plot(curves: dict[str, dict[str, list[tuple[int, float, float]]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, (corpus, by_decoder) in zip(figure.subplots(1, 2), curves.items(), strict=True):
        for name, points in by_decoder.items():
            _, speeds, rates = zip(*points, strict=True)
            axes.plot(speeds, rates, marker="o", markersize=4, label=name)
            for beam, *at in points[0], points[-1]:
                axes.annotate(str(beam), at, (4, 4), textcoords="offset points", fontsize=8)
        axes.set(title=corpus, xscale="log", xlabel="times real time, one thread", ylabel="WER %")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=90)
