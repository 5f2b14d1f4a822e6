"""Token sequences, cut to fit a model's window and merged where they start alike."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from arpa_io.support.arrays import Flags

# Architectures that know a token's place from the position ids and the mask alone. The tests
# check each one. ALiBi, local attention by index, convolutions and recurrence do not qualify.
TREE_ARCHITECTURES = frozenset({
    "gemma", "gemma2", "gemma3_text", "gpt2", "gpt_neox", "granite", "llama", "mistral",
    "olmo", "olmo2", "opt", "phi", "phi3", "qwen2", "qwen3", "smollm3", "stablelm",
})  # fmt: skip

# Short lists share a pass, to spread its fixed cost. Attention makes larger trees slower.
_TREE_NODES = 128


class Passage(NamedTuple):
    """Tokens that fit the window. Those before `first` are context, and are not scored."""

    tokens: list[int]
    first: int
    sentence: int
    is_last: bool


def passages(tokens: list[int], first: int, sentence: int, window: int) -> Iterator[Passage]:
    """Cover the tokens from `first` on, each once and with half a window or more before it."""
    start = 0 if len(tokens) <= window else max(first - window // 2, 0)
    while start + window < len(tokens):
        yield Passage(tokens[start : start + window], first - start, sentence, is_last=False)
        first = start + window
        start = first - window // 2
    yield Passage(tokens[start:], first - start, sentence, is_last=True)


class Tree:
    """Passages with their shared beginnings held once. A node is a place in `tokens`."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.passages: list[Passage] = []
        self.paths: list[list[int]] = []

    def shared_with(self, passage: Passage) -> int:
        """Count the leading tokens that a passage shares with the one added last."""
        return shared_length(self.passages[-1].tokens, passage.tokens) if self.passages else 0

    def add(self, passage: Passage) -> None:
        """Add a passage. In sorted order, none shares more with it than the last one does."""
        shared, size = self.shared_with(passage), len(self.tokens)
        trunk = self.paths[-1][:shared] if shared else []
        self.tokens += passage.tokens[shared:]
        self.paths.append([*trunk, *range(size, len(self.tokens))])
        self.passages.append(passage)

    def visible(self) -> Flags:
        """Return a matrix in which each node's row marks that node and its ancestors."""
        on_one_path = np.zeros((len(self.tokens), len(self.tokens)), bool)
        for path in self.paths:
            on_one_path[np.ix_(path, path)] = True
        return np.tril(on_one_path)


def trees(passages: Iterable[Passage], *, branch: bool) -> Iterator[Tree]:
    """Group passages into trees for one pass each; without `branch`, one passage a tree."""
    tree = Tree()
    for passage in sorted(passages):
        # A new tree repeats what is shared, so that is put off while much is.
        is_full = len(tree.tokens) >= _TREE_NODES + 8 * min(tree.shared_with(passage), 100)
        if tree.passages and (is_full or not branch):
            yield tree
            tree = Tree()
        tree.add(passage)
    if tree.passages:
        yield tree


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    """Count the tokens with which both sequences begin."""
    differences = (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
