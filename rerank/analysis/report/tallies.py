"""Where the gains and losses are: by recording, and by confusion."""

from collections import Counter, defaultdict
from typing import NamedTuple, TypeAlias

import numpy as np

from rerank.evaluation.results import Evaluation, Utterance

Confusions: TypeAlias = Counter[tuple[str, str]]
"""Counts of (what was said, what was written). A deleted or inserted token has "" beside it."""


class Recording(NamedTuple):
    """One recording's error rates, as fractions."""

    name: str
    utterances: int
    before: float
    after: float


def by_recording(before: Evaluation, after: Evaluation) -> list[Recording]:
    """Return the recordings that are known, the most improved first."""
    rows = defaultdict(list)
    for old, new in zip(before.utterances, after.utterances, strict=True):
        if new.recording is not None:
            rows[new.recording].append((old.errors, new.errors, new.reference_length))
    recordings = []
    for name, counts in rows.items():
        old_errors, new_errors, length = np.sum(counts, axis=0).tolist()
        rates = old_errors / max(length, 1), new_errors / max(length, 1)
        recordings.append(Recording(name, len(counts), *rates))
    return sorted(recordings, key=lambda recording: recording.after - recording.before)


def confusions(before: Evaluation, after: Evaluation) -> tuple[Confusions, Confusions]:
    """Return the errors that reranking fixed, and those that it introduced."""

    def errors_of(utterance: Utterance) -> Confusions:
        steps = after.align(utterance)
        return Counter((s.reference, s.hypothesis) for s in steps if s.operation != "match")

    fixed: Confusions = Counter()
    introduced: Confusions = Counter()
    for old, new in zip(before.utterances, after.utterances, strict=True):
        if old.hypothesis != new.hypothesis:
            old_errors, new_errors = errors_of(old), errors_of(new)
            fixed.update(old_errors - new_errors)
            introduced.update(new_errors - old_errors)
    return fixed, introduced


def unanswered_errors(evaluation: Evaluation, lists: int) -> int:
    """Count the errors of the references that have no list, which follow those that do."""
    return sum(utterance.errors for utterance in evaluation.utterances[lists:])
