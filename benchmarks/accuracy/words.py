"""Print the figures for confidences: python -m benchmarks.accuracy.words --data FOLDER."""

from itertools import product

import click
import numpy as np
from msgspec.structs import replace

import arpa_io
import rerank
from benchmarks.accuracy import splits
from benchmarks.accuracy.tables import heading, row
from benchmarks.harness import Bench, bench_options
from rerank.analysis.calibration import Calibration, calibrated, examples, fit_weights
from rerank.ranking.words.confidence import DEFAULT_WEIGHTS

SHARE = 7  # Each way of giving the dev lists gets one list in so many.


def judged(reranker, lists):
    return Calibration.of(reranker.rank_all(lists), [nbest.reference for nbest in lists])


def figures(result):
    return f"{result.auc:.3f}, {result.nce:.2f}"


def tuned(bench, large):
    dev, test = splits.read(bench, splits.DEV), splits.read(bench, splits.TEST)
    heading("`test_clean`", "Right %", "Mean confidence %", "AUC, NCE")
    for name, reranker in {
        "default weights": rerank.Reranker(large),
        "`rerank tune`": rerank.tune(dev, large, context=False).reranker,
        "with `--recordings`": rerank.tune(dev, large).reranker,
    }.items():
        result = judged(reranker, test)
        row(name, result.is_right.mean(), result.confidences.mean(), figures(result))


def defaults(bench, large):
    sets = splits.other_speech(bench)
    sets["aishell/tune"] = splits.read(bench, splits.MANDARIN)
    heading("AUC, NCE", "Right %", "Mean confidence %", "No model", "With a model", "Calibrated")
    for name, lists in sets.items():
        reranker = rerank.Reranker(splits.mandarin_model(bench) if "aishell" in name else large)
        result, alone = judged(reranker, lists), judged(rerank.Reranker(), lists)
        shares = result.is_right.mean(), result.confidences.mean()
        row(f"`{name}`", *shares, *map(figures, (alone, result, held_out(reranker, lists))))


def held_out(reranker, lists):
    """Calibrate on each half of the lists, and judge on the other."""
    halves = lists[: len(lists) // 2], lists[len(lists) // 2 :]
    results = [
        judged(calibrated(reranker, rerank.Batch(fit), [n.reference for n in fit]), other)
        for fit, other in (halves, halves[::-1])
    ]
    return Calibration(*map(np.concatenate, zip(*results, strict=True)))


def default_weights(bench, large):
    """Fit on the dev lists, cut to several depths, with and without scores, under any model."""
    dev = splits.read(bench, splits.DEV)
    models = (), large, bench.binary_model("small"), splits.domain_model(bench, "en-earnings")
    ways = product((1, 3, 5, 10), (True, False), map(rerank.Reranker, models))
    found = []
    for number, (depth, is_scored, reranker) in enumerate(ways):
        lists = [cut(nbest, depth, is_scored) for nbest in dev[number % SHARE :: SHARE]]
        found.append(examples(reranker, rerank.Batch(lists), [n.reference for n in lists]))
    rows, is_right = map(np.concatenate, zip(*found, strict=True))
    return fit_weights(rows, is_right, towards=dict.fromkeys(DEFAULT_WEIGHTS, 0.0))


def cut(nbest, depth, is_scored):
    kept = nbest.hypotheses[:depth]
    return replace(nbest, hypotheses=kept if is_scored else [replace(h, score=None) for h in kept])


@click.command()
@click.option("--fit", is_flag=True, help="Print the default weights instead.")
@bench_options
def main(fit, data, work):
    """Judge the words' confidences, tuned and by default."""
    work.mkdir(parents=True, exist_ok=True)
    bench = Bench(data, work)
    large = arpa_io.load(bench.binary_model("large"))
    if fit:
        print(default_weights(bench, large))
    else:
        tuned(bench, large)
        defaults(bench, large)


if __name__ == "__main__":
    main()
