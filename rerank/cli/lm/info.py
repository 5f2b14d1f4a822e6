"""`rerank lm info`."""

import json
from dataclasses import asdict

import click

from rerank.cli.lm.options import lm_encoding_option
from rerank.cli.output import text_output


@click.command("info")
@click.argument("path", metavar="MODEL")
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
@lm_encoding_option
def command(path: str, as_json: bool, lm_encoding: str) -> None:
    """Show a model's order, size, letter case and units."""
    from arpa_io.loading import load
    from arpa_io.spelling.style import Style

    model = load(path, encoding=lm_encoding)
    style, unknown = Style.of(model), model.log_prob("<unk>")
    facts = {"order": model.order, "counts": model.counts, "bytes": model.nbytes, **asdict(style)}
    rows = {
        "Order": model.order,
        **{f"{order}-grams": f"{count:,}" for order, count in enumerate(model.counts, 1)},
        "All n-grams": f"{sum(model.counts):,}",
        "Memory": f"{model.nbytes:,} bytes",
        "Case": style.case,
        "Alphabetic unit": style.letters,
        "Unspaced unit": style.unspaced,
        "log10 P(<unk>)": f"{unknown:.4g}",
    }
    with text_output() as write:
        if as_json:
            write(json.dumps(facts) + "\n")
        else:
            write("".join(f"{name:<17}{value}\n" for name, value in rows.items() if value))
