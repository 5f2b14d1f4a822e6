"""`rerank lm score`."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from arpa_io.errors import InputError, notify
from arpa_io.text.normalizing import Case
from rerank.cli.lm.options import language_option, prose_option, text_options
from rerank.cli.output import text_output

if TYPE_CHECKING:
    from arpa_io.scores import TextScore, TokenScores

_MOSTLY_UNKNOWN = 0.5


@click.command("score")
@click.argument("model_path", metavar="MODEL")
@click.argument("texts", metavar="[TEXT...]", nargs=-1)
@click.option("--sentences", is_flag=True, help="First give each sentence's log10 probability.")
@click.option("--words", is_flag=True, help="Give each word's too, with its n-gram's length.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON Lines; the totals come last.")
@prose_option
@language_option
@text_options
def command(
    model_path: str,
    texts: tuple[str, ...],
    sentences: bool,
    words: bool,
    as_json: bool,
    prose: bool,
    language: str | None,
    tokens: str | None,
    case: Case | None,
    strip_punctuation: bool,
    ids: bool | None,
    encoding: str,
    lm_encoding: str,
    threads: int | None,
) -> None:
    """Give a model's perplexity on text with one sentence a line, as KenLM does.

    With no TEXT, read standard input. A blank line is an empty sentence.
    """
    from msgspec.json import Encoder

    from arpa_io.loading import load
    from arpa_io.scores import TextScore
    from arpa_io.spelling.corpus import TextFiles, read_corpus
    from arpa_io.spelling.training_text import Spelling, splitter_for
    from arpa_io.support.parallel import ordered_map

    files = TextFiles(texts or ["-"], encoding=encoding, ids=ids)
    if model_path == "-" and "-" in files.paths:
        raise click.UsageError("the model and the text cannot both be standard input")
    spelling = Spelling.of(
        tokens=tokens,
        case=case,
        strip_punctuation=strip_punctuation,
        prose=prose,
        language=language,
    )
    model = load(model_path, encoding=lm_encoding, threads=threads)

    def score(block: str) -> tuple[TextScore, str]:
        lines = spelling(block)
        scores = model.score_tokens(lines)
        records = _records(lines, scores, with_words=words) if sentences or words else ()
        shown = Encoder().encode_lines(records).decode() if as_json else "".join(map(_row, records))
        return TextScore.of(scores), shown

    total = TextScore()
    with text_output() as write:
        splitter = None if tokens else splitter_for([model])
        blocks = read_corpus(files, splitter=splitter, prose=spelling.prose)
        for part, shown in ordered_map(score, blocks, threads=threads):
            total += part
            write(shown)
        if not total.sentences:
            raise InputError("the text is empty", "Give one sentence a line", files.paths[0])
        write(Encoder().encode_lines([_totals(total)]).decode() if as_json else _summary(total))
    if total.unknown_rate > _MOSTLY_UNKNOWN:
        notify(
            f"the model lacks {total.unknown_rate:.0%} of the words, so this perplexity means "
            "little. Match its spelling with --case, --tokens or --strip-punctuation."
        )
    if zeros := total.known_zeros + total.unknown_zeros:
        notify(
            f"the model gives a probability of zero to {zeros:,} of the words and sentence ends, "
            "so the perplexity is infinite."
        )


def _records(lines: str, scores: "TokenScores", *, with_words: bool) -> Iterator[dict[str, Any]]:
    from arpa_io.support.arrays import UNKNOWN

    log_probs, lengths = scores.log_probs.tolist(), scores.ngram_lengths.tolist()
    unknown, start = (scores.kinds == UNKNOWN).tolist(), 0
    for line in lines.encode().split(b"\n")[:-1]:
        words = line.split()  # As bytes, so that only ASCII white space separates.
        span = slice(start, start + len(words) + 1)
        start = span.stop
        text = b" ".join(words).decode()
        record = {
            "text": text,
            "log_prob": round(math.fsum(log_probs[span]), 6),
            "unknown_words": sum(unknown[span]),
        }
        if with_words:
            spelled = [*map(bytes.decode, words), "</s>"]
            record["words"] = [
                {"word": word, "log_prob": round(p, 6), "ngram_length": n, "is_unknown": is_unknown}
                for word, p, n, is_unknown in zip(
                    spelled, log_probs[span], lengths[span], unknown[span], strict=True
                )
            ]
        yield record


def _row(record: dict[str, Any]) -> str:
    row = f"{record['log_prob']:.6f}\t{record['text']}\n"
    for word in record.get("words", ()):
        source = "unknown" if word["is_unknown"] else f"{word['ngram_length']}-gram"
        row += f"\t{word['log_prob']:.6f}\t{source}\t{word['word']}\n"
    return row


def _totals(total: "TextScore") -> dict[str, Any]:
    derived = ("log_prob", "perplexity", "known_perplexity", "unknown_rate")
    totals = asdict(total) | {name: getattr(total, name) for name in derived}
    # JSON has no number for infinity, so it is spelled as in N-best lists.
    return {name: str(value) if math.isinf(value) else value for name, value in totals.items()}


def _summary(total: "TextScore") -> str:
    return (
        f"Perplexity:                       {total.perplexity:.7g}\n"
        f"Perplexity without unknown words: {total.known_perplexity:.7g}\n"
        f"Unknown words:                    {total.unknown_words} ({total.unknown_rate:.2%})\n"
        f"Words:                            {total.words}\n"
        f"Sentences:                        {total.sentences}\n"
        f"Log10 probability:                {total.log_prob:.4f}\n"
    )
