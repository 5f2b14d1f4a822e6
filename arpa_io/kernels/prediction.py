"""Score the words of a vocabulary as the next one, or draw one of them."""

from arpa_io.kernels.backoff import advance
from arpa_io.kernels.jit import kernel
from arpa_io.support.arrays import EOS, Floats, Ints


@kernel
def next_log_probs(handle: Ints, state: int, log_probs: Floats) -> None:
    """Set each word's log10 probability after a state. `log_probs` has an entry for each id."""
    for word in range(len(log_probs)):
        log_probs[word] = advance(handle, state, word)[0]


@kernel
def word_at_mass(handle: Ints, state: int, words: Ints, mass: float) -> tuple[int, int, float]:
    """Add up words' probabilities after a state, and stop at the word that takes them past `mass`.

    Returns that word, the state after it, and the sum. If none does, the word is `</s>`.
    """
    total = 0.0
    for word in words:
        log_prob, following, _ = advance(handle, state, word)
        total += 10.0**log_prob
        if total > mass:
            return word, following, total
    return EOS, state, total
