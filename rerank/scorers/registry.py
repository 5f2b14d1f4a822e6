"""The table of scorers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from arpa_io.errors import InputError
from rerank.scorers.base import Scorer
from rerank.scorers.context import ContextScorer
from rerank.scorers.decoder import DecoderScorer
from rerank.scorers.external import External, ExternalScorer
from rerank.scorers.hot_words import HotWords, HotWordScorer
from rerank.scorers.length import LengthScorer
from rerank.scorers.ngram import NgramScorer
from rerank.scorers.recombination import Recombiner
from rerank.scorers.replacement import Replacer
from rerank.scorers.respelling import Respeller
from rerank.scorers.restraint import Restraint
from rerank.scorers.settings import Settings

if TYPE_CHECKING:
    from rerank.scorers.neural import NeuralScorer


class Setup(NamedTuple):
    """All that scorers are made from: the settings, and what has been loaded or passed in."""

    settings: Settings
    models: Sequence[NgramScorer]
    externals: Mapping[str, External]
    neural: "NeuralScorer | None"
    hot_words: HotWords | None


# Each entry makes the scorers of one kind. Their columns are listed in this order.
SCORERS: list[Callable[[Setup], Iterable[Scorer]]] = [
    lambda setup: [DecoderScorer(setup.settings)],
    lambda setup: setup.models,
    lambda setup: [LengthScorer(setup.settings, setup.models)],
    lambda setup: [_neural(setup.neural, setup.settings)] if setup.neural else [],
    lambda setup: [ContextScorer(setup.settings, setup.models)],
    lambda setup: [ExternalScorer(n, setup.externals.get(n)) for n in setup.settings.scorers],
    lambda setup: [Recombiner(setup.settings)],
    lambda setup: [HotWordScorer(setup.settings, setup.models, setup.hot_words)],
    lambda setup: [Replacer(setup.settings, setup.models, setup.hot_words)],
    lambda setup: [Respeller(setup.settings, setup.models)],
    lambda setup: [Restraint(setup.settings, setup.models)],
]


def _neural(scorer: "NeuralScorer", settings: Settings) -> Scorer:
    from rerank.scorers.neural.shortlist import ShortlistScorer

    margin = settings.neural_margin
    return scorer if margin is None else ShortlistScorer(scorer, margin, settings)


def scorers_of(setup: Setup) -> list[Scorer]:
    """Make every scorer, whether or not the weights call for it."""
    return [scorer for make in SCORERS for scorer in make(setup)]


def weights_with_defaults(setup: Setup) -> dict[str, float]:
    """Return the weights in the settings, with each scorer's defaults for those that are not."""
    given, defaults = setup.settings.weights, dict[str, float]()
    for scorer in scorers_of(setup):
        own = scorer.default_weights(given)
        if taken := own.keys() & defaults.keys():
            raise InputError(f"there is a column {min(taken)!r} already", "Rename the scorer")
        defaults |= own
    return defaults | given
