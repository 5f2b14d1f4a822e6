"""What `evaluate` returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

from arpa_io.errors import InputError, reject_bare_string
from rerank.evaluation.alignment import Step, align
from rerank.evaluation.bootstrap import Comparison, paired_bootstrap, rate_interval
from rerank.evaluation.counts import ErrorCounts
from rerank.evaluation.listed import ListedErrors, count_listed
from rerank.evaluation.pairing import name_ids


class Utterance(NamedTuple):
    """One utterance's texts, as they were given, and its share of the counts."""

    id: str
    reference: str
    hypothesis: str
    recording: str | None
    errors: int
    reference_length: int


@dataclass(frozen=True)
class Evaluation(ErrorCounts):
    """One system's error counts, with the utterances behind them.

    `missing` names the references that had no hypothesis. For N-best lists, `oracle_errors[k]` is
    the fewest errors that a choice among the first k + 1 ranks could make, and
    `first_pass` evaluates the decoder's own rank 1.
    """

    utterances: tuple[Utterance, ...] = field(repr=False)
    missing: tuple[str, ...] = field(default=(), repr=False)
    oracle_errors: tuple[int, ...] = field(default=(), repr=False)
    first_pass: "Evaluation | None" = field(default=None, repr=False)

    def oracle_rate(self, depth: int | None = None) -> float:
        """Return the lowest error rate within each list's first `depth` ranks, or all of them."""
        if depth is not None and depth < 1:
            raise ValueError(f"depth must be at least 1, got {depth}")
        return min(self.oracle_errors[:depth], default=self.errors) / max(self.reference_length, 1)

    def interval(self, *, seed: int = 0) -> tuple[float, float]:
        """Return the error rate's 95% interval, resampling whole recordings where known."""
        return rate_interval(
            [utterance.errors for utterance in self.utterances],
            lengths=[utterance.reference_length for utterance in self.utterances],
            recordings=[utterance.recording for utterance in self.utterances],
            seed=seed,
        )

    def compare(self, baseline: "Evaluation", *, seed: int = 0) -> Comparison:
        """Return this error rate minus the baseline's, with an interval and a p-value."""
        if self.metric != baseline.metric:
            raise ValueError(f"cannot compare different settings: {self.metric}; {baseline.metric}")
        ours, theirs = (sorted(e.utterances, key=attrgetter("id")) for e in (self, baseline))
        key = attrgetter("id", "reference")
        if odd := sorted({id for id, _ in set(map(key, ours)) ^ set(map(key, theirs))}):
            raise InputError(
                f"the systems do not share the references of {name_ids(odd)}",
                "Evaluate both against the same references",
            )
        return paired_bootstrap(
            [utterance.errors for utterance in ours],
            baseline=[utterance.errors for utterance in theirs],
            lengths=[utterance.reference_length for utterance in ours],
            recordings=[a.recording or b.recording for a, b in zip(ours, theirs, strict=True)],
            seed=seed,
        )

    def align(self, utterance: Utterance) -> list[Step]:
        """Align one of `utterances`, with the settings of this evaluation."""
        return align(utterance.hypothesis, reference=utterance.reference, metric=self.metric)

    def listed(
        self, phrases: Iterable[str] = (), *, own: Mapping[str, Iterable[str]] | None = None
    ) -> ListedErrors:
        """Split the errors by whether they are in hot words. `own` maps ids to further phrases."""
        reject_bare_string(phrases, "phrases")
        pairs = [(utterance.reference, utterance.hypothesis) for utterance in self.utterances]
        further = [(own or {}).get(utterance.id, ()) for utterance in self.utterances]
        return count_listed(pairs, phrases, further, self.metric)

    def as_dict(self) -> dict[str, Any]:
        """Return the settings, counts and rates as plain values, ready for JSON."""
        values = super().as_dict() | {"missing": list(self.missing)}
        if self.oracle_errors:
            values["oracle"] = [
                {
                    "depth": depth,
                    "errors": errors,
                    "error_rate": errors / max(self.reference_length, 1),
                }
                for depth, errors in enumerate(self.oracle_errors, 1)
            ]
        if self.first_pass:
            values["first_pass"] = self.first_pass.as_dict()
        return values

    def _repr_html_(self) -> str:
        from rerank.evaluation.layout import html

        metric, first = self.metric, self.first_pass
        systems = {"First pass": first, "Picked": self} if first else {"Result": self}
        table = [["", f"{metric.name} %", "Errors", "Sub", "Del", "Ins"]]
        for name, result in systems.items():
            counts = result.errors, result.substitutions, result.deletions, result.insertions
            table.append([name, f"{100 * result.error_rate:.2f}", *(f"{n:,}" for n in counts)])
        if self.oracle_errors:
            rate, errors = self.oracle_rate(), self.oracle_errors[-1]
            table.append(["Oracle", f"{100 * rate:.2f}", f"{errors:,}", "", "", ""])
        return html([table], f"{self.reference_length:,} {metric.units}; {metric}")
