"""Judge the candidates of a batch's lists, and make sentences of the likely ones."""

import math
from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from arpa_io.support.arrays import Floats
from rerank.scorers.base import Job
from rerank.scorers.ngram import NgramScorer
from rerank.scorers.sounds.candidates import Candidate, SoundIndex, candidates
from rerank.scorers.sounds.context import model_features, rivals_features
from rerank.scorers.sounds.odds import WORTH_A_LOOK, log_odds

_FORETOLD = 6.0  # The log odds where the list itself says that a phrase is heard like this.
_PER_LOG_WEIGHT = 2.0
_DOUBTFUL = -2.0  # Down to these log odds a replacement is still offered, though it loses.
_ALTERNATIVES = 3


class Proposal(NamedTuple):
    """A sentence made from the batch's hypothesis number `source`."""

    source: int
    text: str
    replacements: list[dict[str, Any]]
    odds: float


def proposals(
    batch: Job, indexes: Sequence[Sequence[SoundIndex]], models: Sequence[NgramScorer]
) -> list[list[Proposal]]:
    """Return each list's new sentences, given the phrases that count in it."""
    spans, texts, totals = list(batch.spans()), batch.texts, batch.first_totals
    groups = [
        (number, source, _shortlisted(candidates(texts[source], indexes[number])))
        for number, span in enumerate(spans)
        if indexes[number]
        for source in source_hypotheses(batch, span)
    ]
    groups = [group for group in groups if group[2]]
    rivals = [rivals_features(own, texts[spans[n]], totals[spans[n]]) for n, _, own in groups]
    if found := [candidate for _, _, own in groups for candidate in own]:
        context = np.hstack([list(chain.from_iterable(rivals)), model_features(found, models)])
        _judge(found, context)
    proposed: list[list[Proposal]] = [[] for _ in spans]
    for number, source, own in groups:
        best = texts[source_hypotheses(batch, spans[number])[0]]
        made = (proposal_of(source, chosen) for chosen in likely_sets(own))
        proposed[number] += (proposal for proposal in made if proposal.text != best)
    return proposed


def source_hypotheses(batch: Job, span: slice) -> list[int]:
    """Return the best hypothesis so far, and the decoder's first, which restraint may restore."""
    if not np.isfinite(batch.first_totals[span]).any():
        return []
    best = span.start + int(batch.first_totals[span].argmax())
    return [best] if batch.texts[best] == batch.texts[span.start] else [best, span.start]


def _shortlisted(found: list[Candidate]) -> list[Candidate]:
    """Judge candidates by their sound alone, and keep those that context could make likely."""
    _judge(found)
    return [candidate for candidate in found if candidate.odds > WORTH_A_LOOK]


def _judge(found: list[Candidate], context: Floats | None = None) -> None:
    """Set the candidates' odds from their sound, and from a row of `context` for each if given."""
    judged = [(at, candidate) for at, candidate in enumerate(found) if not candidate.is_foretold]
    for language in {candidate.language for _, candidate in judged}:
        which = [at for at, candidate in judged if candidate.language == language]
        network, features = language, np.array([found[at].features for at in which])
        if context is not None:
            network, features = f"{language} in context", np.hstack([features, context[which]])
        for at, odds in zip(which, log_odds(network, features).tolist(), strict=True):
            found[at].odds = odds + _PER_LOG_WEIGHT * math.log(found[at].weight)


def likely_sets(found: list[Candidate]) -> list[list[Candidate]]:
    """Return the likeliest replacements that fit together, and a few sets that differ by one."""
    found = [c for c in found if c.is_foretold or (c.odds > _DOUBTFUL and not c.is_in_address)]
    for candidate in found:
        if candidate.is_foretold:
            rivals = (other.odds for other in found if other.overlaps(candidate))
            candidate.odds = max(_FORETOLD, max(rivals) + 1)
    best: list[Candidate] = []
    others = []
    for candidate in sorted(found, key=attrgetter("odds"), reverse=True):
        if candidate.odds > 0 and not any(map(candidate.overlaps, best)):
            best.append(candidate)
        else:
            others.append(candidate)
    choices = [[new, *(c for c in best if not c.overlaps(new))] for new in others[:_ALTERNATIVES]]
    if len(best) > 1 and best[-1].odds < -_DOUBTFUL:
        choices.append(best[:-1])
    return [best, *choices] if best else choices


def proposal_of(source: int, chosen: list[Candidate]) -> Proposal:
    heard, text, done, replacements = chosen[0].words.text, "", 0, []
    for candidate in sorted(chosen, key=attrgetter("first")):
        start, stop = candidate.place
        text += heard[done:start]
        mark = {"heard": heard[start:stop], "phrase": candidate.written, "offset": len(text)}
        replacements.append(mark | {"odds": round(candidate.odds, 2)})
        text, done = text + candidate.written, stop
    return Proposal(source, text + heard[done:], replacements, sum(c.odds for c in chosen))
