"""Moses-style lists: `id ||| text ||| features ||| total`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from arpa_io.errors import InputError, excerpt
from rerank.formats.rows import Rows, by_row, gather
from rerank.formats.scores import FIRST_PASS_LM, parse_scores
from rerank.formats.source import Item, Source
from rerank.lists.nbest import Hypothesis
from rerank.lists.texts import Texts


def read(source: Source) -> Iterator[Item]:
    return gather(_rows(first, block) for first, block in source.small_blocks())


def _rows(first: int, block: str) -> Rows:
    lines, ids, texts, features, totals = [], [], [], [], []
    for line, row in enumerate(block.split("\n"), first):
        fields = row.split("|||", 4)
        if len(fields) >= 4:
            lines.append(line)
            ids.append(fields[0])
            texts.append(fields[1].strip())
            features.append(fields[2])
            totals.append(fields[3].strip())
        elif row.strip():
            remedy = "Write it as: id ||| text ||| features ||| total"
            raise InputError(f"{excerpt(row)} has too few fields", remedy, line=line)
    hypotheses = map(Hypothesis, texts, parse_scores(totals, lines), _features(features, lines))
    return Rows.of(lines, list(hypotheses), {"id": Texts.of(ids)})


def _features(cells: list[str], lines: Sequence[int]) -> Iterator[dict[str, float] | None]:
    """Read the features by column where all rows have the same labels, and else row by row."""
    tokens = " ||| ".join([*cells, ""]).split()
    width = tokens.index("|||") + 1 if cells else 1
    labels = tuple(token if token[-1] in "=:|" else "" for token in tokens[:width])
    columns = [tokens[index::width] for index in range(width)]
    pairs = list(zip(labels, columns, strict=False))
    if all(column == [label] * len(cells) for label, column in pairs if label):
        values = [parse_scores(column, lines) for label, column in pairs if not label]
        return by_row(dict(zip(_names(labels), values, strict=True)))
    return (next(_features([cell], [line])) for cell, line in zip(cells, lines, strict=True))


@lru_cache(maxsize=256)
def _names(labels: tuple[str, ...]) -> list[str]:
    """Name each number after the label before it: TM0, then TM0_2, TM0_3 and so on."""
    names = []
    counts: Counter[str] = Counter()
    label = "feature"
    for token in labels:
        if token:
            label = FIRST_PASS_LM if token[:-1].lower() in ("lm", "lm0") else token[:-1]
        else:
            counts[label] += 1
            names.append(label if counts[label] == 1 else f"{label}_{counts[label]}")
    return names
