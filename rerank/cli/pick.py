"""rerank pick"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import click

from arpa_io.errors import InputError
from rerank.cli.cluster_option import executor_at, scheduler_option
from rerank.cli.input_options import input_options
from rerank.cli.output import asks_for_parquet, text_output
from rerank.cli.reranker_options import RerankerOptions, reranker_options
from rerank.cli.terminal import say
from rerank.cli.word_options import LAYOUTS, SUBTITLES, TIMED, check_layout, words_option
from rerank.formats import Inputs
from rerank.formats.recordings import Position, read_positions
from rerank.scorers.settings import Context

if TYPE_CHECKING:
    from rerank.ranking.results import Ranking

_NO_EVIDENCE = "Give a model with --lm, tuned weights with --weights, or --hot-words."


@click.command("pick")
@reranker_options()
@click.option(
    "--recordings",
    "recording_paths",
    metavar="FILE",
    multiple=True,
    help="Lines of 'id recording', to use a recording's other utterances as context. May repeat.",
)
@click.option(
    "--context",
    type=click.Choice(["recording", "live"]),
    help="Use the whole recording as context (the default with --recordings), or only its past.",
)
@click.option(
    "--to",
    type=click.Choice(LAYOUTS),
    default="text",
    show_default=True,
    help="id and words; sclite's trn; every hypothesis with the parts of its score; "
    "sclite's timed words; or subtitles.",
)
@words_option
@click.option(
    "--join", is_flag=True, help="Write one line for each recording, with its segments joined."
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    help="A name ending in .parquet gets a table.  [default: standard output]",
)
@click.option("--threads", type=click.IntRange(1), help="[default: all cores, where they help]")
@scheduler_option
@input_options()
def command(
    inputs: Inputs,
    reranking: RerankerOptions,
    recording_paths: tuple[str, ...],
    context: Context | None,
    to: str,
    words: bool,
    join: bool,
    output: str,
    threads: int | None,
    scheduler: str | None,
) -> int:
    """Pick the best hypothesis of each N-best list.

    With - as NBEST, each JSON line of standard input is answered as it arrives. A bad line there
    gets an error record, the stream goes on, and the exit status is 1 at the end.
    """
    from arpa_io.support.arrays import keep_freed_memory
    from rerank.ranking import writers
    from rerank.running.by_file import pick_by_file

    if not reranking.given and (scheduler or asks_for_parquet(output)):
        raise click.UsageError(_NO_EVIDENCE)
    if context and reranking.weights:
        raise click.UsageError("--context cannot go with --weights, since that file decides it.")
    if (as_table := asks_for_parquet(output)) and (join or to != "text"):
        raise click.UsageError("A .parquet file has every hypothesis; leave out --to and --join.")
    check_layout(to, output, words)
    with_words = words or to in TIMED
    sources = [*inputs.files, *recording_paths, *reranking.files]
    status = 0
    with text_output(output, inputs=sources) as write, executor_at(scheduler) as executor:
        positions = read_positions(recording_paths, inputs.options)
        recordings = {id: position.recording for id, position in positions.items()} or None
        context = context or ("recording" if recordings else None)
        reranker = reranking.build(context=context, outputs=[output])
        keep_freed_memory()

        def carry_on(error: InputError) -> None:
            nonlocal status
            status = 1
            say(f"rerank: error: {error}")
            if to not in SUBTITLES:
                write(writers.format_error(error, to))

        if as_table:
            from rerank.formats.parquet import encode
            from rerank.ranking.frames import as_columns

            ranked = reranker.rank_batches(
                inputs.batches(), recordings=recordings, threads=threads, executor=executor
            )
            write(encode(as_columns(chain.from_iterable(ranked))))
            return status
        on_error = carry_on if "-" in inputs.paths else None
        if executor and not (join or recordings or on_error or with_words):
            batches = pick_by_file(reranker.pipeline, inputs, write, to=to, executor=executor)
        else:
            batches = inputs.batches(on_error, retries=not join)
        if not reranking.given:  # Then the records' own hot words are all there is to go by.
            first = next(batches := iter(batches), None)
            if first is None or all(utterance.hot_words is None for utterance in first.utterances):
                raise click.UsageError(_NO_EVIDENCE)
            batches = chain([first], batches)
        ranked = reranker.rank_batches(
            batches, recordings=recordings, threads=threads, executor=executor, on_error=on_error
        )
        for text in _formatted(ranked, to, words, join, positions, on_error):
            write(text)
    return status


def _formatted(
    ranked: Iterable[list["Ranking"]],
    to: str,
    words: bool,
    join: bool,
    positions: Mapping[str, Position],
    on_error: Callable[[InputError], object] | None,
) -> Iterator[str]:
    """Yield the output of each batch in turn, or all at once where it is by whole recordings."""
    from rerank.ranking import writers
    from rerank.running.scheduling import isolating

    formatted = partial(writers.format_rankings, to=to, words=words)
    if to in TIMED or (join and words):
        from rerank.ranking.word_writers import format_words

        formatted = partial(format_words, to=to, positions=positions)
        if to != "ctm":
            yield formatted(chain.from_iterable(ranked))
            return
    elif join:
        joined = writers.join_segments(chain.from_iterable(ranked), positions)
        yield writers.format_texts(joined, to)
        return
    for rankings in ranked:
        yield from isolating(formatted, on_error, rankings)
