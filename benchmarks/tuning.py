"""Tuning against a grid search, and picking with tuned weights against the kenlm script."""

import sys
from functools import partial

import numpy as np

import rerank
from benchmarks.accuracy import recipe, splits
from benchmarks.harness import PEERS, RERANK, Bench, execute, kenlm_model
from rerank.analysis.tuning.fitting import Fit
from rerank.evaluation.distances import count_list_errors


def run(bench: Bench) -> None:
    size = bench.sizes[-1]
    path, dev = bench.model(size), splits.read(bench, splits.DEV)
    tuned = rerank.tune(dev, path, context=False).reranker
    scored, errors = tuned.score(rerank.Batch(dev)), count_list_errors(dev).errors
    grid = partial(recipe.search, recipe.features(kenlm_model(path), dev), errors)
    declared = {n: p for s in tuned.pipeline.scorers for n, p in s.priors(scored.batch).items()}
    priors = {name: declared[name] for name in scored.names}
    fit = partial(Fit, scored, priors, errors, tuned.pipeline.scorers, "expected-error", {})
    work = f"fit {len(scored.names)} weights on {len(dev):,} lists"
    bench.compare(work, "NumPy grid over 2", grid, fit, agree=None, target="1x")
    folds = np.arange(len(dev)) % 5
    work = "the same, and cross-validate"
    bench.compare(
        work, "NumPy grid over 2", grid, lambda: fit().held_out_totals(scored, folds), agree=None
    )

    weights, test = bench.work / f"{size}.weights.json", bench.lists("test_clean")
    rerank.tune(dev, tuned.replace(recombine=True)).save(weights)
    recordings = test.with_name("test_clean.recordings.txt")
    bench.compare(
        f"`rerank pick` process with context and recombination, `test_clean`, {size} ARPA",
        "kenlm script",
        partial(execute, sys.executable, PEERS / "kenlm_pick.py", test, path, 0.5, -0.5),
        partial(execute, *RERANK, "pick", test, "--weights", weights, "--recordings", recordings),
        agree=None,
        target="1x" * (size == "large"),
        repeats=3,
    )
