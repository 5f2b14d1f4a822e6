"""Tune a reranker on lists with references."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, get_args

import numpy as np
from msgspec import structs

from arpa_io.errors import InputError, reject_bare_string
from arpa_io.support.arrays import Ints
from rerank.analysis.calibration import calibrated
from rerank.analysis.diagnosis import check_data, exceeds
from rerank.analysis.first_pass import in_decoders_order, search_all
from rerank.analysis.tuning.fitting import Fit, Method
from rerank.analysis.tuning.result import Tuning
from rerank.analysis.tuning.searching import fit_and_search, varied_lists
from rerank.analysis.tuning.seen import sample_of
from rerank.evaluation.bootstrap import paired_bootstrap
from rerank.evaluation.distances import ListErrors, count_paired_errors
from rerank.evaluation.metric import Metric, Normalization, Unit
from rerank.evaluation.pairing import (
    Pairing,
    References,
    as_recordings,
    by_id_or_position,
    pair_references,
)
from rerank.formats.objects import NBestLike, as_lists
from rerank.lists.batch import Batch
from rerank.lists.batching import require_recordings, with_recordings
from rerank.lists.nbest import NBest
from rerank.matching.models import ModelLike
from rerank.ranking.results import Scored
from rerank.ranking.weighing import weigh
from rerank.reranker import Reranker
from rerank.scorers.base import SECONDARY, UNREAD, Prior, Stage
from rerank.scorers.decoder import KEEP_RANK_ONE
from rerank.scorers.defaults import ctc_weights, is_acoustic_only
from rerank.scorers.settings import Context, Settings

_FOLDS = 5


class _Task(NamedTuple):
    """What is tuned, against which references, and how."""

    template: Reranker
    pairing: Pairing
    metric: Metric
    context: Context | None
    method: Method

    def errors_of(self, lists: Sequence[NBest]) -> ListErrors:
        return count_paired_errors(lists, self.pairing, self.metric)

    def picked(self, reranker: Reranker, lists: Sequence[NBest]) -> Ints:
        """Return the errors of the reranker's pick from each list."""
        scored = reranker.score(Batch(lists))
        return _picked(scored.winners, self.errors_of(scored.batch.lists))

    def part(self, members: Sequence[int]) -> "_Task":
        return self._replace(pairing=Pairing([self.pairing.references[i] for i in members], {}))


class _Outcome(NamedTuple):
    """The tuned reranker and its lists, with each utterance's errors before and when held out."""

    reranker: Reranker
    batch: Batch
    errors: ListErrors
    first_pass: Ints
    held_out: Ints


def tune(
    lists: Iterable[NBestLike],
    lm: Reranker | ModelLike | Sequence[ModelLike] = (),
    *,
    references: References | None = None,
    recordings: Mapping[str, str] | None = None,
    context: bool = True,
    live: bool = False,
    method: Method = "expected-error",
    unit: Unit = "auto",
    normalize: Normalization = "standard",
    **options: Any,
) -> Tuning:
    """Tune every weight at once, and check the gain by cross-validation.

    `lm` and `options` (such as `recombine` or `scorers`) make a `Reranker`, or `lm` is one.
    Where recordings are known, each is `context` for its utterances: all of it, or with `live`,
    what came before. `references`, `unit` and `normalize` are as in `evaluate`. Lattices and CTC
    output are searched again as the weights change.
    """
    reject_bare_string(lists, "lists")
    if method not in get_args(Method):
        raise ValueError(f"method must be one of {', '.join(get_args(Method))}; got {method!r}")
    if isinstance(lm, Reranker) and options:
        raise TypeError(f"give {', '.join(options)} to the Reranker, or pass models instead of it")
    batch = Batch(with_recordings(as_lists(lists), as_recordings(recordings)))
    if not (batch.texts or batch.needs_search):
        raise InputError("there are no hypotheses to tune on", "Give N-best lists")
    references = by_id_or_position(references, batch.lists)
    if isinstance(references, Mapping):  # Tuning on part of a set is usual, and loses nothing.
        references = {
            n.id: references[n.id] for n in batch.lists if n.id in references
        } or references
    pairing = pair_references(batch.lists, references)
    template = lm if isinstance(lm, Reranker) else Reranker(lm, **options)
    mode = _context_mode(template, batch.lists, live) if context else None
    task = _Task(template, pairing, Metric(unit, normalize), mode, method)
    inputs = batch.lists
    tune_on = _tune_by_searching if batch.needs_search else _tune_on_lists
    reranker, batch, errors, first_pass, held_out = tune_on(batch, task)

    helps = exceeds(first_pass, held_out)
    checked = list(map(in_decoders_order, inputs, batch.lists))
    counted = task.errors_of(checked) if tune_on is _tune_by_searching else errors
    findings = check_data(
        reranker, checked, pairing.references, counted, tuning=True, inputs=inputs
    )
    if helps:
        final = reranker.score(batch)
        tuned = _picked(final.winners, _errors_of(final.batch, errors, pairing))
    else:
        reranker = reranker.with_settings(
            weights=dict(KEEP_RANK_ONE),
            posterior_scale=1.0,
            context=None,
            recombine=False,
            mbr=False,
            neural_lm=None,
            scorers=(),
        )
        tuned = first_pass
    reranker = calibrated(reranker, batch, pairing.references)
    return Tuning(
        reranker.with_settings(tuned_on=sample_of(batch.lists)),
        helps,
        errors.error_rate(first_pass),
        errors.error_rate(tuned),
        errors.error_rate(held_out),
        errors.error_rate(errors.oracle()),
        paired_bootstrap(
            held_out,
            baseline=first_pass,
            lengths=errors.reference_lengths,
            recordings=[nbest.recording for nbest in batch.lists],
            resamples=2000,
        ),
        errors.metric,
        tuple(findings),
    )


def _tune_on_lists(batch: Batch, task: _Task) -> _Outcome:
    errors = task.errors_of(batch.lists)
    reranker, scored, fits, counted = _fit_stages(batch, errors, task)
    folds, owners = _folds(batch.lists), scored.batch.owners
    totals = fits[-1].held_out_totals(scored, folds)
    if UNREAD in scored.names:  # Where the shortlist is empty, the first weights decide.
        is_read = np.bincount(owners, totals > -np.inf)[owners] > 0
        totals = np.where(is_read, totals, fits[0].held_out_totals(scored, folds))
    crossed = weigh(scored.batch, {"total": totals}, {"total": 1.0}, mbr=task.template.settings.mbr)
    held_out = _picked(crossed.winners, counted)
    return _Outcome(reranker, batch, errors, errors.first_pass(), held_out)


def _tune_by_searching(batch: Batch, task: _Task) -> _Outcome:
    """Each fold is searched afresh, with weights that owe nothing to its references."""
    inputs, first_lists = batch.lists, varied_lists(task.template, batch.lists)

    def tuned_on(members: Sequence[int]) -> Reranker:
        part = task.part(members)

        def fit(lists: list[NBest]) -> Reranker:
            # A search's ranks change with the weights, so they are no evidence.
            return _fit_stages(Batch(lists), part.errors_of(lists), part, KEEP_RANK_ONE)[0]

        own, lists = [inputs[i] for i in members], [first_lists[i] for i in members]
        return fit_and_search(own, lists, fit, lambda *trial: int(part.picked(*trial).sum()))

    if not any(nbest.hypotheses for nbest in first_lists):
        raise InputError("there are no hypotheses to tune on", "Give lattices that have paths")
    first_pass, folds = task.errors_of(first_lists).first_pass(), _folds(inputs)
    held_out = first_pass.copy()
    for fold in np.unique(folds):
        members, rest = (np.flatnonzero(kept).tolist() for kept in (folds == fold, folds != fold))
        if any(first_lists[i].hypotheses for i in rest):
            reranker = tuned_on(rest)
            lists = search_all(reranker, [inputs[i] for i in members])
            held_out[members] = task.part(members).picked(reranker, lists)
    reranker = tuned_on(range(len(inputs)))
    lists = search_all(reranker, inputs)
    return _Outcome(reranker, Batch(lists), task.errors_of(lists), first_pass, held_out)


def _fit_stages(
    batch: Batch, errors: ListErrors, task: _Task, left_out: Container[str] = ()
) -> tuple[Reranker, Scored, list[Fit], ListErrors]:
    """Fit the lists alone, and then again with what needs those first weights."""
    template, pairing, _, context, method = task
    settings = template.settings
    template = template.with_settings(
        weights={}, screening=None, context=context, mbr=False, decoder_scores="trusted"
    )
    first: dict[str, Prior | None] = {}
    costly: dict[str, Prior | None] = {}
    later: dict[str, Prior | None] = {}
    for scorer in template.pipeline.scorers:
        priors = {Stage.LIST: first, Stage.SHORTLIST: costly}.get(scorer.stage, later)
        priors.update(scorer.priors(batch))
    # A scorer of the user's own may give more columns than it declares.
    first |= {name: SECONDARY for name in settings.weights if name not in first | costly | later}
    is_ctc = first["acoustic"] and all(map(is_acoustic_only, batch.utterances))
    centre = ctc_weights(template.models) if is_ctc else {}

    fits: list[Fit] = []

    def fit_with(
        reranker: Reranker, priors: Mapping[str, Prior | None]
    ) -> tuple[Reranker, Scored, ListErrors]:
        tuned = {name: prior for name, prior in priors.items() if prior and name not in left_out}
        reranker = reranker.with_settings(weights=dict.fromkeys(tuned, 0.0) | reranker.weights)
        scored = reranker.score(batch)
        counted = _errors_of(scored.batch, errors, pairing)
        fits.append(Fit(scored, tuned, counted.errors, reranker.pipeline.scorers, method, centre))
        return reranker.with_settings(**fits[-1].settings()), scored, counted

    is_unscored = bool(batch.hypotheses.unscored().any())
    alone = template.with_settings(rank_as_score=is_unscored, context=None, recombine=False)
    reranker, scored, counted = fit_with(alone, first)
    screening = reranker.settings
    if costly:
        reranker, scored, counted = fit_with(reranker, first | costly)
        reranker = _screened_by(screening, reranker)
    if any(later.values()):
        whole = reranker.with_settings(context=context, recombine=settings.recombine)
        reranker, scored, counted = fit_with(whole, first | costly | later)
        reranker = _screened_by(screening, reranker)
    return reranker.with_settings(mbr=settings.mbr), scored, fits, counted


def _screened_by(first: Settings, reranker: Reranker) -> Reranker:
    """Give any shortlist the corrections that turn the reranker's weights back into the first."""
    if reranker.settings.neural_margin is None:
        return reranker
    scale = first.posterior_scale / reranker.settings.posterior_scale
    corrections = {name: scale * w - reranker.weights[name] for name, w in first.weights.items()}
    return reranker.with_settings(screening=corrections)


def _context_mode(template: Reranker, lists: Sequence[NBest], live: bool) -> Context | None:
    if not template.models:
        return None
    if live or template.settings.context == "live":
        return "live"
    named = [nbest.recording for nbest in lists if nbest.recording is not None]
    if len(set(named)) == len(named):  # No utterance has a neighbour.
        return None
    require_recordings(lists)
    return "recording"


def _errors_of(batch: Batch, proposed: ListErrors, pairing: Pairing) -> ListErrors:
    """Return the errors of a batch that may have been given recombined hypotheses."""
    if batch.proposed is None:
        return proposed
    added = [
        structs.replace(n, hypotheses=n.hypotheses[size:])
        for n, size in zip(batch.lists, batch.proposed, strict=True)
    ]
    errors = np.empty(len(batch.texts), np.int64)
    errors[~batch.added] = proposed.errors
    errors[batch.added] = count_paired_errors(added, pairing, proposed.metric).errors
    return replace(proposed, errors=errors, sizes=batch.sizes)


def _picked(winners: Ints, errors: ListErrors) -> Ints:
    """Return the errors of each list's winner. A list with no hypotheses deletes every token."""
    return np.where(winners >= 0, errors.errors[winners], errors.reference_lengths)


def _folds(lists: Sequence[NBest]) -> Ints:
    """Deal whole recordings out to the folds, or single utterances where there are too few."""
    owners = [index if n.recording is None else n.recording for index, n in enumerate(lists)]
    numbers = {owner: number for number, owner in enumerate(dict.fromkeys(owners))}
    dealt = [numbers[owner] for owner in owners] if len(numbers) > 1 else range(len(lists))
    return np.array([number % _FOLDS for number in dealt])
