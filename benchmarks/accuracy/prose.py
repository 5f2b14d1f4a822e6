"""What --prose gains on Whisper's cased lists of the earnings calls.

Our text of those calls is normalised already, so it is first written back as prose by rule.
"""

import re

from more_itertools import chunked
from whisper_normalizer.english import EnglishNumberNormalizer

import arpa_io
import rerank
from benchmarks.accuracy import splits
from benchmarks.accuracy.tables import heading, row


def prose(bench):
    lines = (bench.data / "text" / "en-earnings.txt").read_text(encoding="utf-8").splitlines()
    paragraphs = [" ".join(group) for group in chunked(written(lines), 5)]
    lists = splits.whisper_lists(bench)
    references = [nbest.reference for nbest in lists]
    heading("Trained on", "Unknown words, %", "Perplexity", "WER, %")
    row("no model", "", "", rerank.evaluate(lists).error_rate)
    for name, text, options in [
        ("prose, no option", paragraphs, {}),
        ("prose, folded and stripped", paragraphs, {"case": "lower", "strip_punctuation": True}),
        ("prose, `--prose`", paragraphs, {"prose": True}),
        ("the original text", lines, {}),
    ]:
        lm = arpa_io.train(text, order=4, **options)
        score = lm.score_text(references)
        error_rate = rerank.evaluate(rerank.Reranker(lm).rank_all(lists)).error_rate
        row(name, score.unknown_rate, f"{score.perplexity:.0f}", error_rate)


def written(lines):
    """Give sentences capitals, digits, some commas and a full stop."""
    for line in filter(None, map(EnglishNumberNormalizer(), lines)):
        line = re.sub(r" (?=(?:but|which|because) )", ", ", re.sub(r"\bi\b", "I", line))
        yield f"{line[0].upper()}{line[1:]}."
