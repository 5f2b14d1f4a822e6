"""Results of `generate` in transformers and CTranslate2, which rank by a mean per token."""

import math
import re
from typing import Any

from arpa_io.errors import InputError
from rerank.lists.nbest import Hypothesis, NBest

_UNFILLED_BEAM = -1e8  # transformers scores a beam that it never filled at about -1e9.
_TIMESTAMP = re.compile(r"<\|\d+\.\d+\|>")  # Not every tokenizer counts these as special.


def from_transformers(
    output: Any, tokenizer: Any, *, item: int | None = None, id: str = ""
) -> NBest:
    """Make a list from a beam search run with `return_dict_in_generate` and `output_scores`.

    Each score is summed from the tokens' own, so the search's length penalty does not matter.
    If the search had a batch of inputs, `item` says which one's list to make.
    """
    if getattr(output, "sequences_scores", None) is None:
        raise InputError(
            "this output has no beam scores",
            "Call generate with num_beams above 1, return_dict_in_generate and output_scores",
        )
    if output.beam_indices.max() >= len(output.scores[0]):
        raise InputError(
            "this output is from Whisper's own generate, which keeps only the best beam",
            "Use rerank.decoders.Whisper, or call transformers.GenerationMixin.generate",
        )
    # Row r of the output took its token t from row origins[r][t] of the step's scores.
    origins = output.beam_indices.tolist()
    generated = output.sequences[:, -len(origins[0]) :].tolist()
    hypotheses = []
    for row in _rows_of_item(output, item):
        steps = [(t, beam, generated[row][t]) for t, beam in enumerate(origins[row]) if beam >= 0]
        score = math.fsum(float(output.scores[t][beam, token]) for t, beam, token in steps)
        hypotheses.append(Hypothesis(_text(tokenizer, [token for *_, token in steps]), score))
    return NBest(id, hypotheses)


def from_ctranslate2(
    result: Any, tokenizer: Any, *, length_penalty: float = 1.0, id: str = ""
) -> NBest:
    """Make a list from one input's result of `Whisper.generate(..., return_scores=True)`.

    `length_penalty` must be the one given to `generate`, since the result does not record it.
    """
    if not result.scores:
        raise InputError("this result has no scores", "Call generate with return_scores=True")
    hypotheses = []
    for tokens, mean in zip(result.sequences_ids, result.scores, strict=True):
        # An empty hypothesis was divided by a length of zero, and its sum is lost.
        score = mean * len(tokens) ** length_penalty if math.isfinite(mean) else -math.inf
        hypotheses.append(Hypothesis(_text(tokenizer, tokens), score))
    return NBest(id, hypotheses)


def _rows_of_item(output: Any, item: int | None) -> list[int]:
    """Tell the inputs apart by their first beam, from which all their hypotheses start."""
    rows_by_input: dict[int, list[int]] = {}
    for row, first_beam in enumerate(output.beam_indices[:, 0].tolist()):
        if output.sequences_scores[row] > _UNFILLED_BEAM:
            rows_by_input.setdefault(first_beam, []).append(row)
    return list(rows_by_input.values())[chosen_item(item, len(rows_by_input))]


def chosen_item(item: int | None, inputs: int) -> int:
    """Return which input of a batch is meant. It need not be named if there is only one."""
    if item is None and inputs > 1:
        raise InputError(f"this output holds lists for {inputs} inputs", "Choose one with item=")
    return item or 0


def _text(tokenizer: Any, tokens: list[int]) -> str:
    if hasattr(tokenizer, "eot"):  # faster-whisper's and OpenAI's, whose special tokens start here.
        text = tokenizer.decode([token for token in tokens if token < tokenizer.eot])
    else:
        text = tokenizer.decode(tokens, skip_special_tokens=True)
    return " ".join(_TIMESTAMP.sub("", text).split())
