"""The table of utterances. It travels compressed, and explanations are unpacked as rows open."""

import base64
import gzip
from collections.abc import Sequence
from itertools import accumulate, pairwise

import msgspec

from rerank.analysis.explanation.building import explain_all
from rerank.analysis.explanation.markup import explanation_html, runs
from rerank.analysis.features import Features
from rerank.analysis.report.wording import WORD, Wording
from rerank.evaluation.results import Evaluation, Utterance
from rerank.ranking.results import Ranking
from rerank.reranker import Reranker

CHUNK = 200  # Explanations that are packed together.
DOUBTFUL = 0.7  # A word with a lower confidence is shaded.
_TOP = 2  # The best texts that are shown, besides the decoder's first and the most correct.


def pack_rows(
    before: Evaluation, after: Evaluation, rankings: Sequence[Ranking], order: Sequence[int]
) -> str:
    """Pack what the closed rows show, with errors and doubts marked, and what a search needs."""
    wording = Wording(after.metric, (utterance.reference for utterance in after.utterances))

    def marked(utterance: Utterance) -> list[str] | None:
        """Return a text's plain and marked runs, or None if it is the same as the reference."""
        if utterance.hypothesis == utterance.reference:
            return None
        if not utterance.errors:
            return [utterance.hypothesis]
        return runs(wording.marked(utterance.hypothesis, after.align(utterance)))

    rows = []
    for index in order:
        old, new = before.utterances[index], after.utterances[index]
        texts = [marked(old)] if old.hypothesis == new.hypothesis else [marked(old), marked(new)]
        summary = new.id, new.recording or "", old.errors, new.errors, new.reference
        rows.append([*summary, _doubts(rankings[index]), *texts])
    utterances = *before.utterances, *after.utterances
    forms = wording.search_forms({text for u in utterances for text in (u.reference, u.hypothesis)})
    return _pack({"rows": rows, "word": WORD, "forms": forms})


def _doubts(ranking: Ranking) -> list[tuple[int, int, int]]:
    """Return each doubtful word's start, stop and percentage. Places do not count white space."""
    words = ranking.best.words
    edges = pairwise(accumulate((len(word.text) for word in words), initial=0))
    return [
        (start, stop, round(100 * word.confidence))
        for word, (start, stop) in zip(words, edges, strict=True)
        if word.confidence < DOUBTFUL
    ]


def pack_explanations(
    reranker: Reranker, rankings: Sequence[Ranking], features: Features, order: Sequence[int]
) -> list[str]:
    """Pack each row's explanation, in chunks."""
    chunks = []
    for start in range(0, len(order), CHUNK):
        chunk = order[start : start + CHUNK]
        explanations = explain_all(
            reranker.models,
            [rankings[index] for index in chunk],
            [None] * len(chunk),  # The row shows the reference already.
            [features.of_list(index) for index in chunk],
            top=_TOP,
        )
        chunks.append(_pack(list(map(explanation_html, explanations))))
    return chunks


def _pack(value: object) -> str:
    return base64.b64encode(gzip.compress(msgspec.json.encode(value), 7, mtime=0)).decode()
