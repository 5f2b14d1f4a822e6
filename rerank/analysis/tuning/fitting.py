"""Fit a feature matrix's weights, on all of it and with each fold held out."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np

from arpa_io.support.arrays import Flags, Floats, Ints
from rerank.analysis.tuning.expected_error import fit_posterior_scale, minimize_expected_error
from rerank.analysis.tuning.line_search import minimize_errors
from rerank.analysis.tuning.problem import Problem
from rerank.ranking.results import Scored
from rerank.scorers.base import UNREAD, Columns, Prior, Scorer, Weights

Method: TypeAlias = Literal["expected-error", "line-search"]

# The main columns are nearly free to move. The rest must earn their weight.
_MAIN_PENALTY, _OTHER_PENALTY = 0.1, 0.7


class Fit:
    """The best weights for some of a batch's columns, given each hypothesis's errors.

    Where the lists say little, a weight stays near its value in `centre`, or else near 0.
    """

    def __init__(
        self,
        scored: Scored,
        priors: Mapping[str, Prior],
        errors: Ints,
        scorers: Sequence[Scorer],
        method: Method,
        centre: Weights,
    ) -> None:
        self._priors, self._method = priors, method
        self._needs_reading = UNREAD in scored.names
        matrix, ruled_out = self._columns_of(scored)
        self._basis = _basis(dict(zip(priors, matrix, strict=True)), scorers)
        if centre:  # The decoder's score carries these along, and the rest are changes to them.
            self._basis[list(priors).index("acoustic")] = [centre.get(name, 0) for name in priors]
        self._problem, self._scales = Problem.standardized(
            np.where(ruled_out, -np.inf, self._basis @ matrix), errors, scored.batch.owners
        )
        self._penalties = np.array(
            [_MAIN_PENALTY if prior.is_main else _OTHER_PENALTY for prior in priors.values()]
        )
        self._limits = _limits(list(priors), scorers) @ self._basis.T / self._scales
        self._limits /= np.linalg.norm(self._limits, axis=1, keepdims=True)
        start = np.array([prior.start for prior in priors.values()])
        self._smooth = minimize_expected_error(self._problem, start, self._penalties, self._limits)
        self._weights = self._refined(self._problem, self._smooth)
        self._sharpness = fit_posterior_scale(self._problem, self._weights)

    def settings(self) -> Mapping[str, object]:
        """Return the weights, in the units of the decoder's score, and the posterior scale."""
        weights = dict(zip(self._priors, (self._weights / self._scales) @ self._basis, strict=True))
        units = (weights[name] for name, prior in self._priors.items() if prior.start > 0)
        unit = next((weight for weight in units if weight > 0), 1 / self._sharpness)
        return {
            "weights": {name: _rounded(weight / unit) for name, weight in weights.items()},
            "posterior_scale": _rounded(self._sharpness * unit),
        }

    def held_out_totals(self, scored: Scored, folds: Ints) -> Floats:
        """Return each hypothesis's total, by weights that never saw its list's fold.

        `scored` has the lists that were fitted, perhaps with more hypotheses and columns.
        """
        matrix, ruled_out = self._columns_of(scored)
        matrix, totals = self._basis @ matrix, np.zeros(len(ruled_out))
        for fold in np.unique(folds):
            rest = self._problem.where(folds[self._problem.owners] != fold)
            weights = self._refined(
                rest, minimize_expected_error(rest, self._smooth, self._penalties, self._limits)
            )
            held_out = folds[scored.batch.owners] == fold
            totals[held_out] = ((weights / self._scales)[:, None] * matrix[:, held_out]).sum(axis=0)
        return np.where(ruled_out, -np.inf, self._sharpness * totals)

    def _columns_of(self, scored: Scored) -> tuple[Floats, Flags]:
        """Return the fitted columns, and the hypotheses that these cannot judge."""
        matrix = scored.matrix[[scored.names.index(name) for name in self._priors]]
        ruled_out = np.isinf(matrix).sum(axis=0) > 0
        if self._needs_reading:
            ruled_out |= scored.matrix[scored.names.index(UNREAD)] > 0
        return np.where(ruled_out, 0, matrix), ruled_out

    def _refined(self, problem: Problem, weights: Floats) -> Floats:
        if self._method == "line-search":
            return minimize_errors(problem, weights, self._limits)
        return weights


def _basis(columns: Columns, scorers: Sequence[Scorer]) -> Floats:
    """Return a row for each tuned number, with the weight that it gives to each column."""
    basis, at = np.eye(len(columns)), list(columns).index
    for scorer in scorers:
        for name, weights in scorer.tuning_basis(columns).items():
            basis[at(name), list(map(at, weights))] = list(weights.values())
    return basis


def _limits(names: Sequence[str], scorers: Sequence[Scorer]) -> Floats:
    """Return a row for each limit, with its factor for each column's weight."""
    limits = [limit for scorer in scorers for limit in scorer.tuning_limits()]
    rows = [[limit.get(name, 0.0) for name in names] for limit in limits]
    return np.array(rows).reshape(len(limits), len(names))


def _rounded(value: float) -> float:
    return float(f"{value:.7g}") + 0.0
