"""Score UTF-8 text: split it, look its words up, and apply the back-off rule."""

import numpy as np

from arpa_io.kernels.backoff import SCORED_WORDS, SCRATCH_ROWS, advance, score_ids
from arpa_io.kernels.intrinsics import array_at, choose, view_as
from arpa_io.kernels.jit import allocating_kernel, routine
from arpa_io.kernels.sharing import MARGIN, drop_shared_tokens
from arpa_io.kernels.words import LINE_FEED, SPACE, look_up, split
from arpa_io.support.arrays import (
    END,
    KNOWN,
    LINE_END,
    ORDER,
    PADDING,
    UNIGRAM_LOG_PROBS,
    UNK,
    UNKNOWN,
    Bytes,
    Floats,
    Floats32,
    Ints,
)

_PIECE_BYTES = 1 << 14  # Text is scored in pieces whose scratch arrays stay in the cache.
# The rows of `work`, after those that `look_up` and `score_ids` use as scratch. Two hold the spans
# of all a piece's tokens. Those from _STARTS on are for the tokens that are left to score.
_ROWS = SCRATCH_ROWS + 9
_TEXT, _SOURCES, _ALL_STARTS, _ALL_STOPS, _STARTS, _STOPS, _IDS, _LOG_PROBS, _LENGTHS = range(
    SCRATCH_ROWS, _ROWS
)


@allocating_kernel
def score_word(handle: Ints, state: int, spelling: bytes) -> tuple[float, int, int, bool]:
    """Look a word up and `advance` by it. Also tells whether the word is unknown."""
    work = np.empty((_ROWS, len(spelling) + PADDING), np.int64)
    starts, stops, ids = work[_STARTS, :1], work[_STOPS], work[_IDS]
    text = view_as(work[_TEXT], np.uint8)
    for k in range(len(spelling)):
        text[k] = spelling[k]
    starts[0], stops[0] = 0, len(spelling)
    look_up(handle, text, starts, stops, ids, work)
    log_prob, state, length = advance(handle, state, max(ids[0], UNK))
    return float(log_prob), state, length, ids[0] <= UNK


@routine
def _piece_stop(text: Bytes, start: int) -> int:
    stop = min(start + _PIECE_BYTES, len(text))
    while stop < len(text) and text[stop - 1] != LINE_FEED:
        stop += 1
    return stop


@routine
def _score_piece(handle: Ints, text: Bytes, bos: bool, work: Ints) -> int:
    """Score lines, and return their number of tokens.

    Tokens that lines share are scored once. Row _SOURCES says which column has each one's results.
    """
    piece = view_as(work[_TEXT], np.uint8)[: MARGIN + len(text) + PADDING]
    before, middle, after = piece[:MARGIN], piece[MARGIN:], piece[MARGIN + len(text) :]
    for k in range(MARGIN):
        before[k] = SPACE
    for k in range(len(text)):
        middle[k] = text[k]
    for k in range(PADDING):
        after[k] = SPACE
    count = split(piece, False, work[_ALL_STARTS], work[_ALL_STOPS])
    sources, ids = view_as(work[_SOURCES], np.int32), work[_IDS]
    kept = drop_shared_tokens(
        piece, count, handle[ORDER], work[_ALL_STARTS:], work[_STARTS:], sources
    )
    look_up(handle, piece, work[_STARTS, :kept], work[_STOPS], ids, work)
    ids[kept] = LINE_END  # The last line's own may have been dropped.
    log_probs, lengths = view_as(work[_LOG_PROBS], np.float32), view_as(work[_LENGTHS], np.uint8)
    score_ids(handle, ids[: kept + 1], bos, log_probs, lengths, work)
    return count


@allocating_kernel
def score_lines(
    handle: Ints, lines: bytes, bos: bool, eos: bool, totals: Floats
) -> tuple[float, int]:
    """Score lines that end in LF, and return the last line's total and the number of lines.

    Each line's total also goes into `totals`, as long as that has room.
    """
    text = np.frombuffer(lines, np.uint8)
    start = line = 0
    total = 0.0
    while start < len(text):
        stop = _piece_stop(text, start)
        work = np.empty((_ROWS, MARGIN + stop - start + PADDING), np.int64)
        sources, log_probs = (
            view_as(work[_SOURCES], np.int32),
            view_as(work[_LOG_PROBS], np.float32),
        )
        ids, running = work[_IDS], 0.0
        for i in range(_score_piece(handle, text[start:stop], bos, work)):
            source = np.uint64(sources[i])
            if ids[source] != LINE_END:
                running += log_probs[source]
                continue
            total, running = running + log_probs[source] if eos else running, 0.0
            if line < len(totals):
                totals[line] = total
            line += 1
        start = stop
    return total, line


@allocating_kernel
def score_tokens(
    handle: Ints, lines: bytes, bos: bool, values: Floats32, codes: Bytes
) -> tuple[int, int]:
    """Fill in the fields of TokenScores for lines that end in LF. Rows are as long as `lines`.

    `values` gets the log probabilities, in context and alone. `codes` gets the lengths, the kinds,
    and the unknown words, each ending in a space. Returns the number of tokens, and of those bytes.
    Arrays are not returned, since Numba would turn a Ctrl-C at that moment into a SystemError.
    """
    text = np.frombuffer(lines, np.uint8)
    unigrams = array_at(handle, UNIGRAM_LOG_PROBS, np.float32)
    log_probs, unigram_log_probs = values[0], values[1]
    lengths, kinds, unknown = codes[0], codes[1], codes[2]
    start = size = spelled = 0
    while start < len(text):
        stop = _piece_stop(text, start)
        work = np.empty((_ROWS, MARGIN + stop - start + PADDING), np.int64)
        sources, piece = view_as(work[_SOURCES], np.int32), view_as(work[_TEXT], np.uint8)
        for i in range(_score_piece(handle, text[start:stop], bos, work)):
            source, at = np.uint64(sources[i]), np.uint64(size)
            word = work[_IDS, source]
            log_probs[at] = view_as(work[_LOG_PROBS], np.float32)[source]
            lengths[at] = view_as(work[_LENGTHS], np.uint8)[source]
            unigram_log_probs[at] = unigrams[np.uint64(work[SCORED_WORDS, source])]
            kinds[at] = kind = choose(word == LINE_END, END, choose(word > UNK, KNOWN, UNKNOWN))
            size += 1
            if kind == UNKNOWN:
                first, length = work[_STARTS, source], work[_STOPS, source] - work[_STARTS, source]
                for k in range(length):
                    unknown[np.uint64(spelled + k)] = piece[np.uint64(first + k)]
                unknown[np.uint64(spelled + length)] = SPACE
                spelled += length + 1
        start = stop
    return size, spelled
