"""Default weights on every decoder's lists, on scores of other kinds, and on glued words."""

import math
import random

from msgspec.structs import replace

import arpa_io
import rerank
from benchmarks.accuracy import splits
from benchmarks.accuracy.tables import heading, row

OTHER_KINDS = {
    "log probabilities": lambda score, words: score,
    "means for each word": lambda score, words: score / words,
    "all zero": lambda score, words: 0.0,
    "confidences": lambda score, words: math.exp(score / words),
    "costs": lambda score, words: -score,
}


def defaults(bench):
    english = [arpa_io.load(bench.binary_model(size)) for size in ("small", "large")]
    every_set(bench, english)
    other_kinds(splits.read(bench, splits.TEST), english)
    glued_words(splits.read(bench, splits.TEST), english)


def rate(lists, lm, **options):
    return rerank.evaluate(rerank.Reranker(lm, **options).rank_all(lists)).error_rate


def every_set(bench, english):
    sets = {name: splits.read(bench, (name,)) for name in (*splits.DEV, *splits.TEST)}
    sets |= splits.other_speech(bench)
    sets["aishell/tune"] = splits.read(bench, splits.MANDARIN)
    own_models = {
        "hyporadise/atis": splits.domain_model(bench, "en-atis"),
        "speech/earnings": splits.domain_model(bench, "en-earnings"),
        "aishell/tune": splits.mandarin_model(bench),
    }
    heading("Default weights, %", "Rank 1", "en-libritts", "en-novels", "In domain", "In context")
    for name, lists in sets.items():
        models = [None, None] if name in splits.MANDARIN else english
        models = [*models, own_models.get(name)]
        rates = ["" if lm is None else rate(lists, lm) for lm in models]
        last = [lm for lm in models if lm is not None][-1]
        in_context = rate(lists, last, context="recording") if lists[0].recording else ""
        row(f"`{name}`", rerank.evaluate(lists).error_rate, *rates, in_context)


def other_kinds(lists, english):
    heading("Scores of `test_clean`, WER %", "en-libritts", "en-novels")
    for kind, convert in OTHER_KINDS.items():
        changed = [rescored(nbest, convert) for nbest in lists]
        row(kind, *(rate(changed, lm) for lm in english))


def rescored(nbest, convert):
    scores = [convert(h.score, len(h.text.split()) or 1) for h in nbest.hypotheses]
    texts = [hypothesis.text for hypothesis in nbest.hypotheses]
    return replace(nbest, hypotheses=list(map(rerank.Hypothesis, texts, scores)))


def glued_words(lists, english):
    """Tie each reference with a copy that lacks one space. The copy comes first."""
    draw, ties = random.Random(0), []
    for nbest in lists:
        if spaces := [at for at, character in enumerate(nbest.reference) if character == " "]:
            at, said = draw.choice(spaces), nbest.reference
            ties.append([(said[:at] + said[at + 1 :], -5.0), (said, -5.0)])
    heading("Exact ties, %", "en-libritts", "en-novels")
    wins = (sum(r.best.rank == 1 for r in rerank.Reranker(lm).rank_all(ties)) for lm in english)
    row("won by two words glued together", *(count / len(ties) for count in wins))
