"""Find the Chinese, Japanese or Thai in a corpus whose words are not marked, and split it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from arpa_io.errors import notify, place
from arpa_io.model import Model
from arpa_io.segmentation import segment
from arpa_io.support.files import FilePath
from arpa_io.text.normalizing import HAN, KANA, UNSPACED, has_unspaced
from arpa_io.text.tokenizers import tokenizer

_SAMPLE = 2000  # Characters that show how a block is written.
_LETTERS_PER_CHARACTER = 3  # About this many Thai letters say as much as a Chinese character.
_LONG_UNSPACED_LINE = (
    rf"(?m)^(?=\S++[ \t]*$).*?"
    rf"(?:[{HAN}{KANA}]{{10}}|[{UNSPACED}]{{{10 * _LETTERS_PER_CHARACTER}}}).*\n"
)
_RARE = 0.01


@dataclass(frozen=True)
class UnspacedSplitter:
    """Splits into characters, or into the words that `model` finds likeliest.

    Text that is in words already keeps them, so that those new to the model survive.
    """

    model: Model | None = None
    joins_characters: bool = False  # Whether a space after every character counts as no spacing.

    def __call__(self, blocks: Iterable[str], path: FilePath | None) -> Iterator[str]:
        """Split one file's blocks of lines."""
        unspaced, told = None, False
        for block in blocks:
            if not has_unspaced(block):
                yield block
                continue
            gaps, joins = _gaps_and_joins(block)
            # The first block decides if the file is spaced. Only a long sample can change that.
            if gaps + joins > (0 if unspaced is None else _SAMPLE // 10):
                unspaced = joins > 4 * gaps or (self.joins_characters and joins < _RARE * gaps)
            split = self._split(block) if unspaced else self._split_long_lines(block)
            if not told and split != block and split.split() != block.split():
                told = True
                units = "the model's words" if self.model else "characters"
                notify(
                    f"{place(path)}text with no spaces to mark its words was split into {units}."
                    " To choose, use --tokens mixed, jieba or word (tokens= in Python)."
                )
            yield split

    def _split(self, lines: str) -> str:
        characters = tokenizer("mixed")(lines)
        return segment(self.model, characters) if self.model else characters

    def _split_long_lines(self, block: str) -> str:
        """Split the unspaced lines among spaced ones, unless they are as rare as proverbs."""
        if len(re.findall(_LONG_UNSPACED_LINE, block)) < _RARE * block.count("\n"):
            return block
        return re.sub(_LONG_UNSPACED_LINE, lambda line: self._split(line[0]), block)


def _gaps_and_joins(block: str) -> tuple[int, float]:
    """Count how often two such characters have a space between them, and how often nothing."""
    between = re.finditer(f"(?:([{HAN}{KANA}])|[{UNSPACED}])(?=([ \t]*)[{UNSPACED}])", block)
    pairs = [match.groups() for match in islice(between, _SAMPLE)]
    joins = [1 if is_wide else 1 / _LETTERS_PER_CHARACTER for is_wide, gap in pairs if not gap]
    return len(pairs) - len(joins), sum(joins)
