"""`rerank lm convert`."""

import click

from rerank.cli.lm.files import check_model_output
from rerank.cli.lm.options import lm_encoding_option, threads_option
from rerank.cli.terminal import say


@click.command("convert")
@click.argument("source", metavar="IN")
@click.argument("output", metavar="OUT")
@click.option(
    "--normalize", is_flag=True, help="Make every context sum to 1. This changes the scores."
)
@click.option(
    "--compact", is_flag=True, help="Write a smaller, slower .ngram with the same scores."
)
@click.option(
    "--bits", type=int, metavar="N", help="Write a compact .ngram with values rounded to N bits."
)
@lm_encoding_option
@threads_option
def command(
    source: str,
    output: str,
    normalize: bool,
    compact: bool,
    bits: int | None,
    lm_encoding: str,
    threads: int | None,
) -> None:
    """Write a model as a repaired ARPA file, or as a binary file that opens at once.

    IN may also be a KenLM trie. OUT is binary if it ends in .ngram, and otherwise ARPA in UTF-8,
    compressed if it ends in .gz, .xz, .bz2 or .zst. Each kind of repair is reported.
    """
    from arpa_io.checking import FileIssues
    from arpa_io.formats.compact import check_compact_output
    from arpa_io.loading import load
    from arpa_io.reshaping.normalizing import normalized

    check_model_output(output, [source])
    if compact or bits is not None:
        check_compact_output(output, bits)
    repairs = FileIssues()
    model = load(source, encoding=lm_encoding, threads=threads, on_repair=repairs)
    for repair in repairs:
        say(f"rerank: repaired: {repair.describe(source)}")
    if normalize:
        model = normalized(model, threads=threads)
    model.save(output, compact=compact, bits=bits, threads=threads)
