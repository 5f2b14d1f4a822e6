"""Turn hot words into the automaton with which a search finds them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arpa_io.storage.tables import NO_KEYS
from arpa_io.support.arrays import Ints, handle_of
from arpa_io.text.normalizing import join_lines, normalize, space_unspaced
from rerank.kernels.phrases import link_fallbacks
from rerank.lists.runs import Runs
from rerank.search.tries import Trie, in_one_form


class Phrases:
    """A phrase earns its bonus at its last node. Those before promise a growing share of it."""

    def __init__(self, bonuses: Mapping[str, float]) -> None:
        spelled = zip(as_words(list(bonuses)), bonuses.values(), strict=True)
        phrases = {f" {words}": bonus for words, bonus in spelled if words}
        trie, values = Trie.of(list(phrases)), np.array([*phrases.values()], np.float64)
        runs, root = Runs(trie.starts), len(trie.keys)
        depths, lengths = runs.places, runs.sizes[runs.owners]
        shares = np.where(depths + 1 < lengths, depths / (lengths - 2), 0)
        self._trie, self._fallbacks = trie.keys, np.full(root + 1, root, np.int32)
        self._earned, self._promised = np.zeros((2, root + 1))
        self._earned[trie.ends] = values
        np.maximum.at(self._promised, trie.nodes, shares * values[runs.owners])

        node_depths = np.zeros(root, np.int64)
        node_depths[trie.nodes] = depths
        nodes = np.flatnonzero(node_depths)
        link_fallbacks(
            handle_of(self.arrays(NO_KEYS, NO_KEYS)), nodes[node_depths[nodes].argsort()]
        )

    def arrays(self, starts: Ints, spellings: Ints) -> list[NDArray[Any]]:
        """Return the arrays of a handle for `kernels.phrases`, given the labels' `code_points`."""
        return [self._trie, starts, spellings, self._fallbacks, self._earned, self._promised]


def as_words(texts: Sequence[str]) -> list[str]:
    """Spell texts as the automaton does: in one form, with a space after each word."""
    lines = in_one_form(space_unspaced(normalize(join_lines(texts))))
    lines = lines.replace("-", " ").replace(".", " ")
    return [" ".join([*line.split(), ""]) for line in lines.split("\n")[:-1]]
