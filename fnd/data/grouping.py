"""Which rows belong on one side of a split."""

from functools import cached_property

import numpy as np
import pandas as pd
from numba import njit

from fnd.data.pair_cache import cached_pairs
from fnd.data.similar import root
from fnd.data.table import documents, hashes

# Links are as strong as their texts' cosine, and the weakest are cut first when a group grows too large.
UNBREAKABLE, SAME_BODY, SAME_IMAGE = np.inf, 0.9, 0.5
SHORTEST_BODY = 40  # a shorter one that many rows share is a placeholder, such as "n/a"


class Links:
    """The links between a table's rows: repeats, near-duplicates, and a shared body, image or `group`."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        keys = hashes(documents(table)) if "image" in table else table["key"].to_numpy()
        self.keys, self.first, self.text = np.unique(keys, return_index=True, return_inverse=True)

    @cached_property
    def near(self) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of near-duplicates among the distinct texts, which `text` numbers, and their cosines."""
        return cached_pairs(documents(self.table).iloc[self.first], self.keys)

    def reach(self, seen: np.ndarray) -> np.ndarray:
        """For each row, whether one of the rows marked `seen` repeats its text or nearly does."""
        reached = np.zeros(len(self.keys), bool)
        reached[self.text[seen]] = True
        if reached.any() and not reached.all():
            # A search of its own, since `near` lists only enough of a viral story's pairs to connect it.
            order = np.argsort(~reached, kind="stable")
            texts = documents(self.table).iloc[self.first[order]]
            pairs, _ = cached_pairs(texts, self.keys[order], known=int(reached.sum()))
            reached[order[pairs[:, 1]]] = True
        return reached[self.text]

    def groups(
        self, among: np.ndarray | None = None, limit: float = 1, piece: float = 0
    ) -> tuple[np.ndarray, int]:
        """A group number for each row marked `among`, and how many links were cut.

        A group with more than the share `limit` of a class is cut into pieces of at most the share `piece`.
        """
        among = np.ones(len(self.table), bool) if among is None else among
        pairs, strength = self._links(among)
        sizes = np.eye(2, dtype=np.int64)[self.table["label"].to_numpy()[among]]
        groups, cut = _unite(pairs, np.zeros(len(pairs), bool), sizes, np.zeros(2)), 0
        held = np.stack([np.bincount(groups, column) for column in sizes.T], axis=1)
        giant = (held > limit * sizes.sum(0)).any(1)[groups]
        if giant.any():
            order = np.argsort(-strength, kind="stable")
            breakable = giant[pairs[:, 0]] & (strength != UNBREAKABLE)
            groups = _unite(pairs[order], breakable[order], sizes, np.maximum(piece * sizes.sum(0), 1))
            cut = int((groups[pairs[:, 0]] != groups[pairs[:, 1]]).sum())
        return pd.factorize(groups)[0], cut

    def _links(self, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of positions among the chosen rows, and their strengths."""
        text = self.text[among]
        row = np.full(len(self.first), -1)
        present, first = np.unique(text, return_index=True)
        row[present] = first
        near, cosines = self.near
        inside = (row[near] >= 0).all(1)
        pairs, strengths = [row[near[inside]]], [cosines[inside]]

        shared = [(pd.Series(text), UNBREAKABLE)]
        shared += [
            (self.table[name][among], strength)
            for name, strength in (("group", UNBREAKABLE), ("image", SAME_IMAGE))
            if name in self.table
        ]
        if (self.table["title"] != "").any():
            body = self.table["text"][among].str.strip()
            shared.append((body.where(body.str.len() >= SHORTEST_BODY), SAME_BODY))
        for values, strength in shared:
            codes = pd.factorize(values)[0]
            order = np.argsort(codes, kind="stable")[(codes < 0).sum() :]
            neighbours = np.stack([order[:-1], order[1:]], axis=1)
            pairs.append(neighbours[np.diff(codes[order]) == 0])
            strengths.append(np.full(len(pairs[-1]), strength))
        return np.concatenate(pairs), np.concatenate(strengths)


@njit(cache=True)
def _unite(pairs: np.ndarray, breakable: np.ndarray, sizes: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Join the pairs in order, but no breakable one whose group would hold more than `most` of a class."""
    parent, held = np.arange(len(sizes)), sizes.copy()
    for link in range(len(pairs)):
        one, other = root(parent, pairs[link, 0]), root(parent, pairs[link, 1])
        real, fake = held[one, 0] + held[other, 0], held[one, 1] + held[other, 1]
        if one != other and not (breakable[link] and (real > most[0] or fake > most[1])):
            parent[other], held[one, 0], held[one, 1] = one, real, fake
    for node in range(len(parent)):
        parent[node] = root(parent, node)
    return parent
