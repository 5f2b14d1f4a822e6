"""What a neural model gains, and what its shortlist and 8-bit layers give away."""

import math

import arpa_io
import rerank
from benchmarks.accuracy import splits
from benchmarks.accuracy.defaults import rate
from benchmarks.accuracy.tables import heading, interval, row
from benchmarks.neural import MODEL


def neural(bench):
    lm = arpa_io.load(bench.binary_model("large"))
    usual = {"neural_lm": MODEL, "neural_dtype": "int8", "neural_cache": bench.work / "neural"}
    other_speech(bench, lm, usual)
    librispeech(bench, lm, usual)


def librispeech(bench, lm, usual):
    dev, test = splits.read(bench, splits.DEV), splits.read(bench, splits.TEST)
    heading("Tuned, WER %", "dev", "dev, cross-validated", "`test_clean`")
    for name, changes in {
        "the shortlist, in int8": {},
        "the shortlist, in bfloat16": {"neural_dtype": "bfloat16"},
        "all, in bfloat16": {"neural_margin": math.inf, "neural_dtype": "bfloat16"},
    }.items():
        tuning = rerank.tune(dev, lm, recombine=True, **usual | changes)
        picks = tuning.reranker.rank_all(test)
        row(name, tuning.tuned, tuning.cross_validated, rerank.evaluate(picks).error_rate)


def other_speech(bench, lm, usual):
    heading(
        "WER %", "Rank 1", "Untuned: alone", "with en-novels",
        "Tuned: en-novels", "with the neural model", "Against rank 1",
    )  # fmt: skip
    sets = splits.other_speech(bench) | {splits.TEST[0]: splits.read(bench, splits.TEST)}
    for name, lists in sets.items():
        rates = [
            rerank.evaluate(lists).error_rate,
            rate(lists, (), **usual),
            rate(lists, lm, **usual),
        ]
        if name in splits.TEST:
            row(f"`{name}`", *rates, "", "", "")
            continue
        plain, both = rerank.tune(lists, lm), rerank.tune(lists, lm, **usual)
        row(f"`{name}`", *rates, plain.cross_validated, both.cross_validated, interval(both.gain))
