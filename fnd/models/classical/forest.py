"""One form for the trees of scikit-learn and XGBoost, so that prediction needs neither."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fnd.models.classical.fitted import Fitted, require, vote_logits, within


class Tree(NamedTuple):
    """Arrays by node, the root first."""

    features: np.ndarray  # negative at a leaf
    thresholds: np.ndarray
    children: np.ndarray  # for a value up to the threshold, one above it, and an n-gram that is absent
    leaves: np.ndarray


def from_sklearn(tree: Any, leaves: np.ndarray) -> Tree:
    children = np.stack([tree.children_left, tree.children_right, tree.children_left], axis=1)
    return Tree(tree.feature, tree.threshold, children, leaves)


def from_xgboost(tree: dict[str, Any]) -> Tree:
    """From its JSON model, where a leaf's value stands in place of the threshold."""
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    numbers = np.array(tree["split_conditions"], np.float32)
    return Tree(
        np.where(left < 0, -1, tree["split_indices"]),
        np.nextafter(numbers, -np.inf),  # it goes left below the threshold, and right at it
        np.stack([left, right, np.where(tree["default_left"], left, right)], axis=1),
        numbers,
    )


class Forest(Fitted):
    """The sum of the leaves that a text reaches: its logit or, with `votes`, its share of fake votes."""

    layout = {
        "roots": (np.int32, 1),
        "features": (np.int32, 1),
        "thresholds": (np.float64, 1),
        "children": (np.int32, 2),
        "leaves": (np.float32, 1),
    }

    def __init__(self, width: int, votes: bool) -> None:
        super().__init__(width)
        self.votes = votes

    def plant(self, trees: Sequence[Tree]) -> None:
        roots = np.cumsum([0, *(len(tree.leaves) for tree in trees[:-1])])
        moved = (
            tree._replace(children=tree.children + root) for tree, root in zip(trees, roots, strict=True)
        )
        self.fill(roots=roots, **Tree(*map(np.concatenate, zip(*moved, strict=True)))._asdict())

    def prepare(self, roots: np.ndarray, **arrays: np.ndarray) -> None:
        nodes = Tree(**arrays)
        count, forks = len(nodes.leaves), np.flatnonzero(nodes.features >= 0)
        require(all(len(array) == count for array in nodes) and nodes.children.shape[1] == 3, "trees")
        require(len(roots) and within(roots, 0, count), "roots")
        require(within(nodes.features[forks], 0, self.width), "features")
        require(within(nodes.children[forks], forks[:, None] + 1, count), "children")  # so every walk ends

    def logits(self, matrix: sparse.csr_array) -> np.ndarray:
        from fnd.models.classical.walk import leaf_sums

        sums = leaf_sums(matrix.data, matrix.indices, matrix.indptr, self.width, **self.arrays)
        return vote_logits(sums) if self.votes else sums
