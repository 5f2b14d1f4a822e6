"""Lay an explanation out for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len

from rerank.analysis.explanation.columns import differences
from rerank.evaluation.layout import plain

if TYPE_CHECKING:
    from rerank.analysis.explanation.results import Contender, Explanation

_WORDS_KEY = "each word's ln P / n-gram length (? if unknown). A rival's is shown if it differs."


def as_text(explanation: "Explanation", *, width: int = 100) -> str:
    """Write the verdict, the texts, the parts of their totals, and each model's word scores."""
    contenders = explanation.contenders
    title = f"{explanation.id}: " if explanation.id else ""
    parts = [textwrap.fill(title + explanation.verdict, width)]
    if explanation.reference is not None:
        parts.append(f"Reference: {' '.join(explanation.reference.split())}")
    if contenders:
        parts += _texts(contenders, width)
        note = textwrap.fill(explanation.note, width)
        parts.append(plain([explanation.parts_table()], note).rstrip())
        for name in contenders[0].words:
            parts.append(textwrap.fill(f"{name}: {_WORDS_KEY}", width))
            parts += _words(explanation, name, width)
    return "\n\n".join(parts)


def _texts(contenders: Sequence["Contender"], width: int) -> Iterator[str]:
    rows = differences([contender.ranked.text for contender in contenders])
    marked = [
        [
            f"[{word.strip()}]" if differs else f" {word.strip()} " if varies else word.strip()
            for (word, differs), (_, varies) in zip(row, rows[0], strict=True)
        ]
        for row in rows
    ]
    return _wrapped([contender.label for contender in contenders], marked, width)


def _words(explanation: "Explanation", model: str, width: int) -> Iterator[str]:
    lined = explanation.word_rows(model)
    labels, rows = [], []
    for contender, row in zip(explanation.contenders, lined, strict=True):
        pairs = zip(row, lined[0], strict=True)
        cells = [cell if cell != best or row is lined[0] else ("", "") for cell, best in pairs]
        labels += [contender.label, ""]
        rows += [[text for text, _ in cells], [f"{score} " for _, score in cells]]
    return _wrapped(labels, rows, width)


def _wrapped(labels: Sequence[str], rows: Sequence[Sequence[str]], width: int) -> Iterator[str]:
    """Yield blocks of rows whose columns line up, each as wide as fits. Empty rows are left out."""
    margin = max(3, *map(len, labels))
    lines, used = [""] * len(rows), margin
    for column in zip(*rows, strict=True):
        size = max(map(cell_len, column)) + 1
        if used + size > width and used > margin:
            yield _block(labels, lines, margin)
            lines, used = [""] * len(rows), margin
        lines = [
            f"{line} {cell}{' ' * (size - 1 - cell_len(cell))}"
            for line, cell in zip(lines, column, strict=True)
        ]
        used += size
    yield _block(labels, lines, margin)


def _block(labels: Sequence[str], lines: Sequence[str], margin: int) -> str:
    if len(lines) > 1 and len(set(lines)) == 1:
        labels, lines = ["all"], lines[:1]
    pairs = zip(labels, lines, strict=True)
    return "\n".join(f"{label:{margin}}{line}".rstrip() for label, line in pairs if line.strip())
