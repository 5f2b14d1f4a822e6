"""The options of every command that needs a reranker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from arpa_io.support.files import FilePath
from rerank.cli.output import refuse_overwriting

if TYPE_CHECKING:
    from rerank.reranker import Reranker
    from rerank.scorers.neural.scorer import Dtype
    from rerank.scorers.settings import Context

_Command = Callable[..., Any]

_EVIDENCE = [
    click.option(
        "--lm",
        metavar="MODEL",
        multiple=True,
        help="An ARPA, .ngram or KenLM binary model. May repeat.",
    ),
    click.option(
        "--lm-encoding", metavar="NAME", multiple=True, help="The models' encoding, if not UTF-8."
    ),
    click.option(
        "--tokenizer",
        metavar="FILE",
        multiple=True,
        help="A subword model's SentencePiece file. With several models, one each ('' for none).",
    ),
    click.option(
        "--verbatim",
        is_flag=True,
        help="Score texts as they are, without matching them to the model.",
    ),
    click.option(
        "--recombine",
        is_flag=True,
        help="Also try mixes of the hypotheses, which the decoder never proposed.",
    ),
    click.option(
        "--respell",
        is_flag=True,
        help="Also try likelier spellings of English words that the model does not know.",
    ),
    click.option(
        "--neural-lm", metavar="NAME", help="A Hugging Face causal model, by name or folder."
    ),
    click.option(
        "--neural-margin",
        type=click.FloatRange(min=0),
        metavar="GAP",
        help="How far behind the best a hypothesis may be for the neural model to read it; inf for "
        "all. [default: 3, or inf if you weight a neural column]",
    ),
    click.option(
        "--neural-dtype",
        type=click.Choice(["float32", "bfloat16", "int8"]),
        help="The neural model's precision. By default, the fastest.",
    ),
    click.option(
        "--neural-cache", metavar="FOLDER", help="Where the neural model's scores are kept."
    ),
    click.option("--scorer", metavar="NAME", multiple=True, help="A plugin's scorer. May repeat."),
    click.option(
        "--mbr", is_flag=True, help="Pick the fewest expected errors, not the highest total."
    ),
]
_WEIGHTS = [
    click.option("--weights", metavar="FILE", help="What rerank tune wrote. It names its models."),
    click.option(
        "--lm-weight",
        type=float,
        multiple=True,
        help="Weigh each model's ln P by this, in place of the cautious default.",
    ),
    click.option(
        "--word-bonus",
        type=float,
        help="Added for each word. Without --lm-weight, that is 0.15, or 0.5 for CTC output.",
    ),
    click.option(
        "--weight", metavar="COLUMN=W", multiple=True, help="Set any column's weight. May repeat."
    ),
]
_HOT_WORDS = [
    click.option(
        "--hot-words",
        metavar="FILE",
        help="Names and terms to expect, one a line, each with an optional weight.",
    ),
    click.option(
        "--hot-words-encoding",
        metavar="NAME",
        default="utf-8",
        help="Their encoding, if not UTF-8.",
    ),
]
_EXACT = click.option(
    "--exact-hot-words",
    is_flag=True,
    help="Favour hot words only where a hypothesis spells them, and put none in by sound.",
)
_DECIDED_BY_FILE = (
    "lm_weight",
    "word_bonus",
    "lm_encoding",
    "tokenizer",
    "verbatim",
    "recombine",
    "respell",
    "neural_lm",
    "scorer",
)


@dataclass(frozen=True)
class RerankerOptions:
    """The models and weights that a command was given."""

    lm: Sequence[str]
    lm_encoding: Sequence[str]
    tokenizer: Sequence[str]
    verbatim: bool
    recombine: bool
    respell: bool
    neural_lm: str | None
    neural_margin: float | None
    neural_dtype: "Dtype | None"
    neural_cache: str | None
    scorer: Sequence[str]
    mbr: bool
    weights: str | None = None
    lm_weight: Sequence[float] = ()
    word_bonus: float | None = None
    weight: Sequence[str] = ()
    hot_words: str | None = None
    hot_words_encoding: str = "utf-8"
    exact_hot_words: bool = False

    @property
    def given(self) -> bool:
        """Whether there is anything to rerank with."""
        return bool(
            self.lm
            or self.weights
            or self.neural_lm
            or self.scorer
            or self.hot_words
            or self.weight
        )

    @property
    def files(self) -> list[FilePath | None]:
        """Every file that building may open."""
        from rerank.weights_file import files_named_by

        is_file = self.weights and Path(self.weights).is_file()  # A pipe can be read only once.
        named = files_named_by(self.weights) if self.weights and is_file else []
        return [*self.lm, *self.tokenizer, self.hot_words, self.weights, *named]

    def build(self, *, context: "Context | None" = None, outputs: Sequence[str] = ()) -> "Reranker":
        """Load the models. `context` applies unless a weights file has decided."""
        from rerank.reranker import Reranker
        from rerank.scorers.hot_words import HotWords

        # Even with no file, the records' own hot words may have to be exact.
        hot_words = HotWords((), exact=True) if self.exact_hot_words else None
        if self.hot_words:
            hot_words = HotWords.read(
                self.hot_words, encoding=self.hot_words_encoding, exact=self.exact_hot_words
            )
        by_name = dict(map(_named_weight, self.weight))
        if not self.weights:
            if not self.neural_lm and (self.neural_margin is not None or self.neural_dtype):
                raise click.UsageError("--neural-margin and --neural-dtype need --neural-lm.")
            return Reranker(
                self.lm,
                lm_weight=self.lm_weight or None,
                word_bonus=self.word_bonus,
                weights=by_name,
                scorers=self.scorer,
                hot_words=hot_words,
                context=context,
                recombine=self.recombine,
                respell=self.respell,
                neural_lm=self.neural_lm,
                neural_margin=self.neural_margin,
                neural_dtype=self.neural_dtype,
                neural_cache=self.neural_cache,
                mbr=self.mbr,
                tokenizer=self.tokenizer or None,
                encoding=self.lm_encoding or "utf-8",
                verbatim=self.verbatim,
            )
        for name in _DECIDED_BY_FILE:
            if getattr(self, name) or (name == "word_bonus" and self.word_bonus is not None):
                option = f"--{name.replace('_', '-')}"
                raise click.UsageError(
                    f"{option} cannot go with --weights, since that file decides it."
                )
        loaded = Reranker.load(
            self.weights,
            lm=self.lm or None,
            hot_words=hot_words,
            neural_cache=self.neural_cache,
            neural_dtype=self.neural_dtype,
        )
        for output in outputs:  # `files` cannot tell which models a piped weights file names.
            refuse_overwriting(output, [model.path for model in loaded.models])
        return loaded.replace(
            weights=by_name, neural_margin=self.neural_margin, mbr=self.mbr or loaded.settings.mbr
        )


def reranker_options(*, weights: bool = True) -> Callable[[_Command], _Command]:
    """Add these options to a command, which gets all as `reranking: RerankerOptions`."""

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def run(*args: Any, **rest: Any) -> Any:
            given = {
                field.name: rest.pop(field.name)
                for field in fields(RerankerOptions)
                if field.name in rest
            }
            if rest.get("old_lm") and not (given.get("weights") or given.get("lm_weight")):
                # The new models take the old one's place.
                given["lm_weight"] = [1 / len(given["lm"]) for _ in given["lm"]]
            return command(*args, reranking=RerankerOptions(**given), **rest)

        first = [_EVIDENCE[0], *(_WEIGHTS if weights else []), *_HOT_WORDS, _EXACT]
        for option in reversed([*first, *_EVIDENCE[1:]]):
            option(run)
        return run

    return decorate


def hot_word_options(command: _Command) -> _Command:
    """Add only the options that name a file of hot words."""
    for option in reversed(_HOT_WORDS):
        command = option(command)
    return command


def _named_weight(option: str) -> tuple[str, float]:
    name, _, weight = option.rpartition("=")
    try:
        return name, float(weight if name else "")
    except ValueError:
        raise click.UsageError(f"--weight takes COLUMN=NUMBER, not {option!r}.") from None
