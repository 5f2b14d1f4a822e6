"""Write a hypothesis's numbers as the reference writes them, wherever both say the same.

The reference never changes, so its length is the same for every system, and a plain edit distance
then gives both the counts and the alignment. The search covers only stretches that differ.
"""

import math
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from rapidfuzz.distance import Levenshtein

from arpa_io.text.normalizing import UNSPACED, has_han
from arpa_io.text.number_words import chinese_in_digits, number_vocabulary
from arpa_io.text.numbers import NUMBER, has_digit
from rerank.evaluation.number_forms import (
    Context,
    is_english,
    is_number,
    numbers_at,
    reading_ends,
    spoken_forms,
    values,
)

Tokens: TypeAlias = tuple[str, ...]

_SHARED_INSIDE_A_NUMBER = 3  # Two forms of a number can share this many tokens, such as "and".
_BEAM = 32  # Places in the reference that the search keeps for each token of the hypothesis.
_LONGEST_NEAR_MISS = 60  # In tokens. A longer stretch with nothing right is not one wrong number.
_LINKS = ("and", "a", "point", "to", "of")  # These are part of a number only inside it.


class _Match(NamedTuple):
    """Tokens of the two texts that say the same, and the match before them."""

    said: slice
    heard: slice
    before: "_Match | None"


def reword(hypothesis: str, reference: str, *, by_character: bool) -> str:
    """Return the hypothesis, with the reference's form of each number that it got right.

    Both are normalised lines. With `by_character`, unspaced scripts are split into characters.
    """
    if hypothesis == reference or not has_digit(reference + hypothesis):
        return hypothesis
    said, heard = _split(reference, by_character), _split(hypothesis, by_character)
    reworded: list[str] = []
    done = 0
    for said_span, heard_span in _differences(said, heard):
        if any(map(is_number, said[said_span] + heard[heard_span])):
            english = _is_english(said)
            reworded += heard[done : heard_span.start]
            reworded += _reword_stretch(said[said_span], heard[heard_span], english, by_character)
            done = heard_span.stop
    return " ".join([*reworded, *heard[done:]])


@lru_cache(maxsize=128)
def _split(line: str, by_character: bool) -> Tokens:
    """Split a line into tokens, each number being one."""
    split = _characters_or_words().findall if by_character and not line.isascii() else str.split
    tokens, done = [], 0
    for number in re.finditer(NUMBER, line):
        tokens += [*split(line[done : number.start()]), number[0]]
        done = number.end()
    return (*tokens, *split(line[done:]))


@cache
def _characters_or_words() -> re.Pattern[str]:
    return re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")


_is_english = lru_cache(maxsize=128)(is_english)


def _differences(said: Tokens, heard: Tokens) -> Iterator[tuple[slice, slice]]:
    """Yield the stretches in which the texts differ. Those close together are joined."""
    start = None
    for tag, i, _, j, j_end in Levenshtein.opcodes(said, heard).as_list():
        if tag != "equal":
            start = start or (i, j)
        # A long stretch is ended by fewer equal tokens, so that none grows without limit.
        elif start and (j_end - j) + (j - start[1]) // 100 > _SHARED_INSIDE_A_NUMBER:
            yield slice(start[0], i), slice(start[1], j)
            start = None
    if start:
        yield slice(start[0], None), slice(start[1], len(heard))


@lru_cache(maxsize=1024)  # The hypotheses of a list mostly differ from its reference alike.
def _reword_stretch(
    said: Tokens, heard: Tokens, english: bool | None, by_character: bool
) -> Tokens:
    context = Context.of(said + heard, english)
    reworded: list[str] = []
    i = j = 0
    for match in _best_matches(said, heard, context):
        missed, wrong = said[i : match.said.start], heard[j : match.heard.start]
        reworded += [*_near_miss(missed, wrong, context, by_character), *said[match.said]]
        i, j = match.said.stop, match.heard.stop
    return (*reworded, *_near_miss(said[i:], heard[j:], context, by_character))


def _best_matches(said: Tokens, heard: Tokens, context: Context) -> list[_Match]:
    """Return the matches of the alignment with the fewest errors, by a beam search."""
    # For each place in the hypothesis: the fewest errors, and the last match, by place in `said`.
    columns: list[dict[int, tuple[int, _Match | None]]] = [{} for _ in range(len(heard) + 1)]

    def reach(i: int, j: int, errors: int, last: _Match | None) -> None:
        if i <= len(said) and (i not in columns[j] or errors < columns[j][i][0]):
            columns[j][i] = errors, last

    reach(0, 0, 0, None)
    for j, column in enumerate(columns[:-1]):
        for i in sorted(column):
            errors, last = column[i]
            for deleted in range(1, min(_BEAM, len(said) - i) + 1):
                if column.get(i + deleted, (math.inf,))[0] <= errors + deleted:
                    break
                column[i + deleted] = errors + deleted, last
        for i in sorted(column, key=lambda i: (column[i][0], -i))[:_BEAM]:
            errors, last = column[i]
            for i_end, j_end in _matches_at(said, i, heard, j, context) if i < len(said) else ():
                reach(i_end, j_end, errors, _Match(slice(i, i_end), slice(j, j_end), last))
            reach(i + 1, j + 1, errors + 1, last)
            reach(i, j + 1, errors + 1, last)
        column.clear()
    _, (_, last) = min(columns[-1].items(), key=lambda state: state[1][0] - state[0])
    matches = []
    while last:
        matches.append(last)
        last = last.before
    return matches[::-1]


def _matches_at(
    said: Tokens, i: int, heard: Tokens, j: int, context: Context
) -> Iterator[tuple[int, int]]:
    """Yield the ends of the spans from `said[i]` and `heard[j]` that say the same."""
    if said[i] == heard[j]:
        yield i + 1, j + 1
    if is_number(said[i]):
        yield from _number_matches(said, i, heard, j, context)
    if is_number(heard[j]):
        yield from (ends[::-1] for ends in _number_matches(heard, j, said, i, context))


def _number_matches(
    ours: Tokens, i: int, theirs: Tokens, j: int, context: Context
) -> Iterator[tuple[int, int]]:
    """Like `_matches_at`, for the number at `ours[i]`."""
    both_digits = is_number(theirs[j])
    thousands = not context.english and (both_digits or context.languages != ("en",))
    for i_end, number in numbers_at(ours, i, thousands=thousands, telephones=both_digits):
        if both_digits:
            ours_may_be = values(number, context.decimal_point)
            for j_end, other in numbers_at(theirs, j, thousands=thousands, telephones=True):
                if ours_may_be & values(other, context.decimal_point):
                    yield i_end, j_end
        for j_end in reading_ends(number, context, theirs, j):
            yield i_end, j_end
        # A counter or a suffix may be joined to the number's word, as in Korean.
        if not context.english and i_end < len(ours) and ours[i_end].isalpha():
            for j_end in reading_ends(number, context, theirs, j, ending=ours[i_end]):
                yield i_end + 1, j_end


def _near_miss(said: Tokens, heard: Tokens, context: Context, by_character: bool) -> Tokens:
    """Put a wrong number into the reference's form, so that digits and words are charged alike."""
    in_said, in_heard = any(map(is_number, said)), any(map(is_number, heard))
    if in_said == in_heard or not (said and heard) or len(said + heard) > _LONGEST_NEAR_MISS:
        return heard
    if in_said:
        return _as_single_tokens(heard, said, context)
    for place in reversed(range(len(heard))):
        if is_number(heard[place]):
            forms = [heard[place], *spoken_forms(heard[place], context)]
            options = [heard[:place] + _split(f, by_character) + heard[place + 1 :] for f in forms]
            heard = min(options, key=lambda option: Levenshtein.distance(said, option))
    return heard


def _as_single_tokens(heard: Tokens, said: Tokens, context: Context) -> Tokens:
    """Make one token of each number in words, since the reference's digits are one."""
    if has_han("".join(heard)):
        keeps_scale = re.search("[万亿]", "".join(said)) is not None
        return tuple(chinese_in_digits(" ".join(heard), keep_scale=keeps_scale).split())
    vocabulary = set().union(*map(number_vocabulary, context.languages))
    for number in filter(is_number, said):
        vocabulary.update(" ".join(spoken_forms(number, context)).split())
    in_numbers = [word in vocabulary and word not in _LINKS for word in heard]
    for place in range(1, len(heard) - 1):
        in_numbers[place] |= (
            heard[place] in _LINKS and in_numbers[place - 1] & in_numbers[place + 1]
        )
    tokens = []
    for in_number, run in groupby(zip(in_numbers, heard, strict=True), itemgetter(0)):
        words = [word for _, word in run]
        tokens += ["-".join(words)] if in_number else words
    return tuple(tokens)
