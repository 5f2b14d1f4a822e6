"""Each kind of work on a tiny input, a usual one and ten times that, with no peer.

A row's Ours column has the three times. Its Ratio is the last over the second, which is about
ten where time grows with the input.
"""

import random
import statistics
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, islice
from operator import attrgetter
from pathlib import Path

import msgspec
import numpy as np
import soundfile
from msgspec.structs import replace

import arpa_io
import rerank
from arpa_io.support.parallel import batches
from benchmarks.harness import (
    FIXTURES,
    PEERS,
    RERANK,
    Bench,
    duration,
    execute,
    peer_module,
    seconds,
)
from rerank.formats.transcripts import read_recordings, read_transcripts
from rerank.lists.nbest import Hypothesis, NBest
from rerank.ranking.writers import format_rankings
from rerank.scorers.hot_words import HotWords

SIZES = 1, 2700, 27_000  # In 10-best lists. The second is a LibriSpeech test set.
_LISTS_AN_HOUR = 500
_DIGITS = {"one": "1", "two": "2", "three": "3", "ten": "10", "twenty": "20", "hundred": "100"}

Lists = Callable[[int], list[NBest]]


def run(bench: Bench) -> None:
    english = partial(_repeated, _real(bench.lists("dev_clean")))
    for work, reranker, lists, to in _rerankings(bench, english):
        reranker.rank_all(lists(100))  # Loads the kernels.
        _row(bench, work, [seconds(_pick, reranker, lists(size), to) for size in SIZES])
    _commands(bench, english)
    _service(bench)
    _transcribe(bench)


def _rerankings(bench: Bench, english: Lists) -> Iterator[tuple[str, rerank.Reranker, Lists, str]]:
    model = arpa_io.load(bench.model("small"))
    ranker = partial(rerank.Reranker, model)
    written = partial(_as_written, english)
    yield "pick", ranker(), english, "text"
    yield "pick, `--to jsonl`", ranker(), english, "jsonl"
    yield "pick, cased and punctuated, with numbers", ranker(), written, "text"
    yield "pick, 1000-best lists", ranker(), partial(_deep, english), "text"
    yield "pick, an utterance of 1 and 10 hours", ranker(), partial(_long, english, 1), "text"
    work = "pick, an utterance of 6 and 60 minutes, recombined, MBR"
    yield work, ranker(recombine=True, mbr=True), partial(_long, english, 0.1), "text"
    for context in ("recording", "live"):
        yield f"pick, {context} context", ranker(context=context), english, "text"
    one = partial(_in_one_recording, english)
    yield "pick, all in one recording's context", ranker(context="recording"), one, "text"
    folder = bench.data / "lattices" / "kaldi-english"
    lattices = list(rerank.read(folder / "lat.1.gz", symbols=folder / "words.txt.xz"))
    yield "pick, 1, 100 and 1,000 lattices", ranker(), partial(_few, lattices), "text"
    folder = bench.data / "ctc"
    matrices = list(rerank.read(folder / "test_clean.npz", labels=folder / "vocab.json"))
    yield "pick, 1, 100 and 1,000 CTC matrices", ranker(), partial(_few, matrices), "text"
    yield "pick, recombined", ranker(recombine=True), english, "text"
    yield "pick, MBR", ranker(mbr=True), english, "text"
    for size in (10, 100_000):
        phrases = (" ".join(random.Random(n).sample(model.vocabulary, 1 + n % 3)) for n in count())
        hot_words = HotWords(islice(phrases, size), exact=True)
        yield f"pick, {size:,} exact hot words", ranker(hot_words=hot_words), english, "text"

    sentences = bench.text("small").read_text(encoding="utf-8").splitlines()
    mixed = rerank.Reranker(arpa_io.train([sentence.capitalize() for sentence in sentences]))
    yield "pick, mixed-case model", mixed, english, "text"
    yield "pick, mixed-case model, cased and punctuated", mixed, written, "text"
    letters = arpa_io.train(sentences[:3000], order=10, tokens="char")
    yield "pick, 10-gram of letters", rerank.Reranker(letters), english, "text"
    mandarin = partial(_repeated, _real(bench.data / "aishell" / "tune.nbest.tsv"))
    for units, name in (("characters", "zh-aishell.chars.txt"), ("words", "zh-news.words.txt")):
        chinese = arpa_io.train(arpa_io.TextFiles([bench.data / "text" / name]))
        yield f"pick, Mandarin, model of {units}", rerank.Reranker(chinese), mandarin, "text"


def _commands(bench: Bench, english: Lists) -> None:
    """Time whole processes, each once, with a binary model."""
    model, out = bench.binary_model("small"), bench.work / "scaling.out"
    inputs = [_write(bench.work / f"scaling-{size}", english(max(size, 20))) for size in SIZES]
    commands = {
        "pick": "{lists} --lm {model}",
        "tune": "{lists} --lm {model} -o {lists}.weights",
        "eval": "{lists}",
        "explain": "{lists} --lm {model} --id {last}",
        "report": "{lists} --lm {model} -o {out}",
        "convert": "{lists}",
        "lm score": "{model} {text}",
        "lm train": "{text} -o {text}.arpa",
        "lm check": "{text}.arpa",
        "lm convert": "{text}.arpa {text}.ngram",
        "lm mix": "{text}.arpa {model} -o {out}",
        "lm prune": "{text}.arpa --threshold 1e-6 -o {out}",
    }
    for name, arguments in commands.items():
        calls = (
            [word.format(model=model, out=out, **files) for word in arguments.split()]
            for files in inputs
        )
        times = [seconds(execute, *RERANK, *name.split(), *call) for call in calls]
        _row(bench, f"`rerank {name}` process", times)
    models = bench.tiny_model(), bench.model("small"), model
    times = [duration(seconds(execute, *RERANK, "lm", "info", path)) for path in models]
    bench.add("`rerank lm info` process: tiny ARPA, small ARPA, binary", "", "", ", ".join(times))


def _service(bench: Bench) -> None:
    """Time single requests in a new process, on other lists than the weights were tuned on."""
    weights = bench.work / f"scaling-{SIZES[1]}.jsonl.weights"
    printed = execute(sys.executable, PEERS / "service.py", weights, bench.lists("dev_other"))
    start, first, *others = map(float, printed.split())
    times = start, first, statistics.median(others), statistics.quantiles(others, n=100)[-1]
    work = "a service with tuned weights: start, first request, median, p99"
    bench.add(work, "", "", ", ".join(map(duration, times)))


def _transcribe(bench: Bench) -> None:
    peer_module("pocketsphinx")
    clip, rate = soundfile.read(FIXTURES / "audio" / "add.flac")
    path, times = bench.work / "scaling.wav", []
    for length in (2, 20, 200):
        soundfile.write(path, np.resize(clip, length * rate), rate)
        times.append(seconds(execute, *RERANK, "transcribe", path, "--lm", bench.tiny_model()))
    _row(bench, "`rerank transcribe` process, 2, 20 and 200 s of speech", times)


def _row(bench: Bench, work: str, times: list[float]) -> None:
    bench.add(work, "", "", ", ".join(map(duration, times)), f"grows {times[2] / times[1]:.1f}x")


def _pick(reranker: rerank.Reranker, lists: list[NBest], to: str) -> None:
    format_rankings(reranker.rank_all(lists), to)


def _real(path: Path) -> list[NBest]:
    references = read_transcripts(path.with_name(path.name.replace("nbest.tsv", "ref.txt")))
    recordings = read_recordings(path.with_name(path.name.replace("nbest.tsv", "recordings.txt")))
    return [
        NBest(n.id, n.hypotheses, references[n.id], recordings[n.id]) for n in rerank.read(path)
    ]


def _repeated(real: list[NBest], size: int) -> list[NBest]:
    copies = (
        replace(nbest, id=f"{nbest.id}-{copy}", recording=f"{nbest.recording}-{copy}")
        for copy in count()
        for nbest in real
    )
    return list(islice(copies, size))


def _few(real: list[NBest], size: int) -> list[NBest]:
    return _repeated(real, max(1, 100 * size // SIZES[1]))


def _in_one_recording(lists: Lists, size: int) -> list[NBest]:
    return [replace(nbest, recording="one") for nbest in lists(size)]


def _as_written(lists: Lists, size: int) -> list[NBest]:
    """Write the hypotheses as Whisper would."""

    def written(text: str) -> str:
        words = " ".join(_DIGITS.get(word, word) for word in text.lower().split())
        return f"{words.capitalize().replace(' and ', ', and ').replace(' i ', ' I ')}."

    return [
        replace(n, hypotheses=[Hypothesis(written(h.text), h.score) for h in n.hypotheses])
        for n in lists(size)
    ]


def _deep(lists: Lists, size: int) -> list[NBest]:
    hypotheses = [hypothesis for nbest in lists(max(size, 100)) for hypothesis in nbest.hypotheses]
    return [
        NBest(f"u{number}", sorted(group, key=attrgetter("score"), reverse=True))
        for number, group in enumerate(batches(hypotheses, 1000))
    ]


def _long(lists: Lists, usual_hours: float, size: int) -> list[NBest]:
    parts = lists(max(1, round(usual_hours * _LISTS_AN_HOUR * size / SIZES[1])))
    ranks = zip(*(nbest.hypotheses for nbest in parts), strict=False)
    return [NBest("long", [Hypothesis(_joined(hs), sum(h.score for h in hs)) for hs in ranks])]


def _joined(hypotheses: Iterable[Hypothesis]) -> str:
    return " ".join(hypothesis.text for hypothesis in hypotheses)


def _write(stem: Path, lists: list[NBest]) -> dict[str, object]:
    records, text = stem.with_suffix(".jsonl"), stem.with_suffix(".txt")
    records.write_bytes(msgspec.json.Encoder().encode_lines(lists))
    text.write_text("".join(f"{h.text}\n" for n in lists for h in n.hypotheses), encoding="utf-8")
    return {"lists": records, "text": text, "last": lists[-1].id}
