"""Print the tables of docs/accuracy.md: python -m benchmarks.accuracy --data FOLDER."""

import click

import arpa_io
import rerank
from benchmarks.accuracy import recipe, splits
from benchmarks.accuracy.defaults import defaults
from benchmarks.accuracy.hot_words import hot_words
from benchmarks.accuracy.neural import neural
from benchmarks.accuracy.prose import prose
from benchmarks.accuracy.tables import heading, interval, row
from benchmarks.harness import Bench, bench_options, kenlm_model

SETTINGS = {
    "`rerank tune`": {"context": False},
    "with `--recordings`": {},
    "with `--recordings --live`": {"live": True},
    "with `--recordings --recombine`": {"recombine": True},
}


def evaluated(picks, lists):
    references = {nbest.id: nbest.reference for nbest in lists}
    return rerank.evaluate(
        picks, references=references, recordings={n.id: n.recording for n in lists}
    )


def english(bench):
    dev, test = splits.read(bench, splits.DEV), splits.read(bench, splits.TEST)
    first, theirs = rerank.evaluate(test), kenlm_model(bench.model("large"))
    usual = evaluated(recipe.picks(theirs, dev, test), test)
    heading(
        "English, WER %",
        "dev",
        "dev, cross-validated",
        "`test_clean`",
        "Against the first pass",
        "Against the recipe",
    )
    row("first pass", rerank.evaluate(dev).error_rate, "", first.error_rate, "", "")
    row(
        "usual recipe",
        evaluated(recipe.picks(theirs, dev, dev), dev).error_rate,
        "",
        usual.error_rate,
        interval(usual.compare(first)),
        "",
    )
    lm, settings = arpa_io.load(bench.binary_model("large")), dict(SETTINGS)
    settings["with `--recordings --recombine --respell`"] = {"recombine": True, "respell": True}
    for name, options in settings.items():
        tuning = rerank.tune(dev, lm, **options)
        result = evaluated(tuning.reranker.rank_all(test), test)
        row(
            name,
            tuning.tuned,
            tuning.cross_validated,
            result.error_rate,
            interval(result.compare(first)),
            interval(result.compare(usual)),
        )
    row("oracle", rerank.evaluate(dev).oracle_rate(), "", first.oracle_rate(), "", "")


def mandarin(bench):
    lists, path = splits.read(bench, splits.MANDARIN), splits.mandarin_model(bench)
    first = rerank.evaluate(lists)
    usual = evaluated(recipe.picks(kenlm_model(path), lists, lists, characters=True), lists)
    heading("Mandarin, CER %", "Tuned", "Cross-validated", "Against the first pass")
    row("first pass", first.error_rate, "", "")
    row("usual recipe", usual.error_rate, "", interval(usual.compare(first)))
    for name, options in SETTINGS.items():
        tuning = rerank.tune(lists, path, **options)
        row(name, tuning.tuned, tuning.cross_validated, interval(tuning.gain))
    row("oracle", first.oracle_rate(), "", "")


TABLES = {
    table.__name__: table for table in (english, mandarin, defaults, prose, hot_words, neural)
}


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(list(TABLES)))
@bench_options
def main(tables, data, work):
    """Print some TABLES, or all. The neural ones take about an hour on two cores."""
    work.mkdir(parents=True, exist_ok=True)
    for name in tables or TABLES:
        TABLES[name](Bench(data, work))


if __name__ == "__main__":
    main()
