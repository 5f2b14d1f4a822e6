"""Results of the CTC beam searches in pyctcdecode and torchaudio."""

from collections.abc import Iterable, Sequence
from typing import Any

from arpa_io.errors import InputError, reject_bare_string
from rerank.formats.scores import FIRST_PASS_LM
from rerank.lists.nbest import Hypothesis, NBest


def from_pyctcdecode(beams: Iterable[Any], *, id: str = "") -> NBest:
    """Make a list from `decode_beams`, or from one item of `decode_beams_batch`.

    `first_pass_lm` is all that the decoder added to the acoustic score, already weighted.
    """
    hypotheses = []
    for beam in beams:
        if isinstance(beam, tuple):
            text, *_, acoustic, total = beam
        else:  # The total is what pyctcdecode calls lm_score.
            text, acoustic, total = beam.text, beam.logit_score, beam.lm_score
        hypotheses.append(fused_hypothesis(text, acoustic, total))
    return NBest(id, hypotheses)


def fused_hypothesis(text: str, acoustic: float, total: float) -> Hypothesis:
    """Make a hypothesis whose `first_pass_lm` is all that was added to the acoustic score."""
    return Hypothesis(text, float(total), {FIRST_PASS_LM: float(total - acoustic)})


def from_torchaudio(
    results: Iterable[Any],
    *,
    tokens: Sequence[str] | None = None,
    word_boundary: str = "|",
    id: str = "",
) -> NBest:
    """Make a list from one utterance's `CTCHypothesis` or `CUCTCHypothesis` objects.

    A CPU decoder with no lexicon gives no words, so give its `tokens` to have them spelled out.
    """
    reject_bare_string(tokens, "tokens")
    results = list(results)
    if tokens is not None:
        words = [_spell([tokens[i] for i in result.tokens], word_boundary) for result in results]
    elif all(map(_is_from_cuda, results)):
        words = [_spell(result.words, word_boundary) for result in results]
    else:
        words = [result.words for result in results]
        # Even silence has one token, the word boundary.
        if not any(words) and any(len(set(map(int, result.tokens))) > 1 for result in results):
            problem = "these hypotheses have tokens but no words, so the decoder has no lexicon"
            raise InputError(problem, "Pass its list of tokens as tokens=")
    pairs = zip(words, results, strict=True)
    return NBest(id, [Hypothesis(" ".join(text), float(result.score)) for text, result in pairs])


def _is_from_cuda(result: Any) -> bool:
    """Tell whether the `words` are in fact tokens, as the CUDA decoder's are."""
    return not hasattr(result, "timesteps") and len(result.words) == len(result.tokens)


def _spell(tokens: Iterable[str], word_boundary: str) -> list[str]:
    return "".join(tokens).replace(word_boundary, " ").replace("▁", " ").split()
