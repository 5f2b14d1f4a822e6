"""Results of SpeechBrain's beam searches: those for CTC, and those with attention."""

from collections.abc import Sequence
from typing import Any

from arpa_io.errors import InputError
from rerank.decoders.ctc import fused_hypothesis
from rerank.decoders.generation import chosen_item
from rerank.lists.nbest import Hypothesis, NBest

_UNFILLED_BEAM = -1e10  # SpeechBrain's own minus infinity is -1e20, before division by a length.


def from_speechbrain(
    output: Sequence[Any],
    tokenizer: Any = None,
    *,
    item: int | None = None,
    length_normalization: bool = True,
    id: str = "",
) -> NBest:
    """Make a list from what a searcher returns for a batch, in which `item` chooses the input.

    A CTC searcher needs `topk`. One with attention needs `return_topk=True` as well, and here its
    `tokenizer` and the same `length_normalization`, which its output does not record.
    """
    if isinstance(output, tuple):
        return NBest(id, _with_attention(output, tokenizer, item, length_normalization))
    is_batch = len(output) > 0 and not hasattr(output[0], "text")
    beams = output[chosen_item(item, len(output))] if is_batch else output
    # The total is what SpeechBrain calls lm_score.
    return NBest(id, [fused_hypothesis(beam.text, beam.score, beam.lm_score) for beam in beams])


def _with_attention(
    output: tuple[Any, ...], tokenizer: Any, item: int | None, length_normalization: bool
) -> list[Hypothesis]:
    tokens, lengths, scores, _ = output
    if isinstance(tokens, list):
        problem = "this output has only the best hypothesis"
        raise InputError(problem, "Make the searcher with return_topk=True and topk above 1")
    if tokenizer is None:
        raise InputError("this output has tokens but no text", "Pass the model's tokenizer too")
    decode = getattr(tokenizer, "decode_ids", None) or tokenizer.decode
    item = chosen_item(item, len(tokens))
    hypotheses = []
    beams = zip(tokens[item].tolist(), lengths[item].tolist(), scores[item].tolist(), strict=True)
    for padded, share, score in beams:
        # A length is a share of the padded one, and leaves out the end token that a mean counts.
        length = round(share * len(padded))
        if score > _UNFILLED_BEAM:
            total = score * (length + 1) if length_normalization else score
            hypotheses.append(Hypothesis(decode(padded[:length]).strip(), total))
    return hypotheses
