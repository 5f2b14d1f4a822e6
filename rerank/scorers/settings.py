"""Everything that decides a pick, apart from the models."""

import math
from typing import Literal, TypeAlias

from msgspec import Struct

from arpa_io.errors import InputError

Context: TypeAlias = Literal["recording", "live"]


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A column is computed only if `weights` names it. docs/tuning.md describes each field."""

    weights: dict[str, float]
    unchosen: tuple[str, ...] = ()  # The LM weights that CTC output may replace.
    posterior_scale: float = 1.0
    mbr: bool = False
    verbatim: bool = False
    rank_as_score: bool = False
    decoder_scores: Literal["trusted", "checked", "estimated"] = "trusted"
    context: Context | None = None
    recombine: bool = False
    respell: bool = False
    neural_lm: str | None = None
    neural_margin: float | None = None
    screening: dict[str, float] | None = None
    scorers: tuple[str, ...] = ()
    tuned_on: str | None = None
    confidence: dict[str, float] | None = None

    def __post_init__(self) -> None:
        groups = self.weights, self.confidence or {}, self.screening or {}
        weights = [pair for group in groups for pair in group.items()]
        for name, value in [*weights, ("posterior_scale", self.posterior_scale)]:
            if not math.isfinite(value):
                raise InputError(f"the weight of {name} is {value}", "Give a finite number")
        if self.posterior_scale <= 0:
            raise InputError("posterior_scale is not positive", "Give a number above 0")
        if self.neural_margin is not None and not 0 <= self.neural_margin < math.inf:
            raise InputError(f"the neural margin is {self.neural_margin}", "Give 0 or more")
        if self.context not in (None, "recording", "live"):
            raise InputError(f"unknown context {self.context!r}", "Choose recording or live")
