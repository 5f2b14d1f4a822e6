"""`rerank lm segment`."""

import click

from rerank.cli.lm.options import encoding_option, lm_encoding_option, threads_option
from rerank.cli.output import text_output


@click.command("segment")
@click.argument("path", metavar="MODEL")
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", default="-", help="Write to this file.")
@encoding_option
@lm_encoding_option
@threads_option
def command(
    path: str,
    texts: tuple[str, ...],
    output: str,
    encoding: str,
    lm_encoding: str,
    threads: int | None,
) -> None:
    """Cut each line of Chinese, Japanese or Thai into the words that a model finds likeliest."""
    from arpa_io.loading import load
    from arpa_io.segmentation import segment
    from arpa_io.support.files import read_text
    from arpa_io.support.parallel import ordered_map
    from arpa_io.text.normalizing import join_lines, space_unspaced

    def cut(block: str) -> str:
        lines = segment(model, space_unspaced(block)).split("\n")[:-1]
        return join_lines([" ".join(line.split()) for line in lines])

    with text_output(output, inputs=[path, *texts]) as write:
        model = load(path, encoding=lm_encoding, threads=threads)
        blocks = (block for text in texts for _, block in read_text(text, encoding=encoding))
        for lines in ordered_map(cut, blocks, threads=threads):
            write(lines)
