"""`rerank report`: one HTML page about a test set."""

from pathlib import Path

import click

from arpa_io.errors import require
from rerank.cli.eval_options import EvalOptions, eval_options
from rerank.cli.input_options import input_options
from rerank.cli.output import refuse_overwriting
from rerank.cli.reranker_options import RerankerOptions, reranker_options
from rerank.formats import Inputs


@click.command("report")
@click.option("-o", "--output", metavar="FILE", required=True, help="The HTML file to write.")
@click.option("--title", metavar="TEXT", help="The page's heading. [default: the inputs' names]")
@click.option(
    "--audio-megabytes",
    metavar="MB",
    type=click.FloatRange(0),
    default=10,
    show_default=True,
    help="How much of the audio that the lists name to put in the page. 0 leaves it all out.",
)
@reranker_options()
@eval_options
@input_options()
def command(
    inputs: Inputs,
    reranking: RerankerOptions,
    evaluation: EvalOptions,
    output: str,
    title: str | None,
    audio_megabytes: float,
) -> None:
    """Write a page that shows what reranking fixed and broke, and why.

    It is one HTML file that needs no network: error rates, a diagnosis, plots, and every utterance
    with the explanation of its pick. It needs matplotlib.

    \b
      rerank report test.nbest.tsv --ref ref.txt --weights weights.json -o report.html
    """
    from rerank.analysis.report.clips import audio_path
    from rerank.analysis.report.page import write_report

    if not reranking.given:
        raise click.UsageError("Give a model with --lm, or tuned weights with --weights.")
    require("matplotlib")  # Before the lists and models are read, which can take minutes.
    refuse_overwriting(output, [*inputs.files, *evaluation.files, *reranking.files])
    references, recordings = evaluation.read_references(), evaluation.read_recordings()
    lists = list(inputs.lists())
    folders = [Path(path).parent for path in filter(None, [inputs.options.manifest, *inputs.paths])]
    refuse_overwriting(output, (audio_path(nbest, folders) for nbest in lists))
    reranker = reranking.build(
        context="recording" if recordings and reranking.lm else None, outputs=[output]
    )
    names = ", ".join(Path(path).name for path in inputs.paths[:3] if path != "-")
    if len(inputs.paths) > 3:
        names += " and more"
    write_report(
        reranker,
        lists,
        output,
        references=references,
        recordings=recordings,
        unit=evaluation.unit,
        normalize=evaluation.normalize,
        title=title or f"Reranking {names or 'report'}",
        audio_megabytes=audio_megabytes,
        audio_folders=folders,
    )
