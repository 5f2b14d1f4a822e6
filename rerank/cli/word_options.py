"""What `pick` and `transcribe` share for writing words with their times and confidences."""

from pathlib import Path

import click

from arpa_io.errors import notify

SUBTITLES = "srt", "vtt"
TIMED = "ctm", *SUBTITLES
LAYOUTS = "text", "trn", "jsonl", *TIMED

words_option = click.option(
    "--words", is_flag=True, help="With --to jsonl, add each word's confidence and times."
)


def check_layout(to: str, output: str, words: bool) -> None:
    """Refuse --words where the output has no place for them, and warn of a misleading name."""
    if words and to not in ("jsonl", *TIMED):
        raise click.UsageError("--words needs --to jsonl.")
    if to == "text" and (suffix := Path(output).suffix[1:].lower()) in LAYOUTS[1:]:
        notify(f"{output} gets plain text, whatever its name. For {suffix}, add --to {suffix}.")
