"""`rerank lm check`."""

import json
from dataclasses import asdict

import click

from arpa_io.errors import place
from rerank.cli.lm.options import lm_encoding_option, threads_option
from rerank.cli.output import text_output


@click.command("check")
@click.argument("path", metavar="MODEL")
@click.option("--json", "as_json", is_flag=True, help="Write a JSON list of the issues.")
@lm_encoding_option
@threads_option
def command(path: str, as_json: bool, lm_encoding: str, threads: int | None) -> None:
    """List what is wrong with a model, and what KenLM would refuse.

    An ARPA file is checked for its layout, counts, duplicates and missing n-grams, a .ngram file
    for damage, and both for contexts that do not sum to 1. Any fault makes the exit status 1.
    `rerank lm convert` writes a repaired file.
    """
    from arpa_io.checking import check

    issues = check(path, encoding=lm_encoding, threads=threads)
    faults = sum(issue.is_fault for issue in issues)
    with text_output() as write:
        if as_json:
            write(json.dumps(list(map(asdict, issues)), ensure_ascii=False) + "\n")
        else:
            for issue in issues:
                write(f"{issue.describe(path)}. KenLM {issue.kenlm} this.\n")
            summary = f"{faults} kind{'s' * (faults > 1)} of fault" if faults else "no faults"
            write(f"{place(path)}{summary}.\n")
    if faults:
        click.get_current_context().exit(1)
