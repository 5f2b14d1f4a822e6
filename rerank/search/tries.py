"""Texts as a trie of characters, which a search follows as it spells them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arpa_io.storage.tables import Table, pack
from arpa_io.support.arrays import Ints
from arpa_io.text.chinese_scripts import to_simplified
from arpa_io.text.normalizing import fold_case, has_han
from rerank.lists.runs import starts_of


class Trie(NamedTuple):
    """A node is a slot of a hash table, keyed by its parent and its character."""

    keys: Ints
    starts: Ints  # Where each text starts in `nodes`.
    nodes: Ints  # The node that each character leads to, one text after another.

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Trie":
        """No text may be empty. The root is the number of slots."""
        starts, codes = code_points(texts)
        table = Table.with_room(len(codes) + 1, log_probs=False, backoffs=False)
        nodes = np.empty(len(codes), np.int64)
        places, stops, parents = starts[:-1], starts[1:], np.full(len(texts), len(table.keys))
        while len(places):
            slots = table.insert(pack(parents, codes[places]))
            nodes[places] = parents = np.maximum(slots, ~slots)
            goes_on = places + 1 < stops
            places, stops, parents = places[goes_on] + 1, stops[goes_on], parents[goes_on]
        return cls(table.keys, starts, nodes)

    @property
    def ends(self) -> Ints:
        """Each text's last node."""
        return self.nodes[self.starts[1:] - 1]


def code_points(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """Return where each text starts, and the characters of all as numbers."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
    return starts_of(np.fromiter(map(len, texts), np.int64, len(texts))), codes.astype(np.int64)


def in_one_form(text: str) -> str:
    """Write text in one case and one Chinese script."""
    text = fold_case(text, "lower").replace("’", "'")
    if has_han(text):
        text = text.translate({ord(c): to_simplified(c) for c in set(text) if has_han(c)})
    return text
