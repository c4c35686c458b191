"""A decision tree, a random forest and AdaBoost from scikit-learn, and XGBoost."""

import json
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from scipy import sparse, special

from fnd.errors import FndError
from fnd.models.arguments import require_positive
from fnd.models.classical.forest import Forest, from_sklearn, from_xgboost
from fnd.models.estimator import TfidfEstimator
from fnd.optim.space import Choice, LogUniform


class Voting(TfidfEstimator):
    """Trees whose leaves hold shares of fake texts.

    Args:
        depth: Most questions on the way to a leaf; null for no limit.
        leaf_size: Fewest training texts in a leaf.
    """

    search_space = {"depth": Choice([16, 32, 64, 128, None]), "leaf_size": Choice([1, 2, 4, 8])}
    network: Forest

    def __init__(self, depth: int | None = None, leaf_size: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(depth=1 if depth is None else depth, leaf_size=leaf_size)
        self.growth = {"max_depth": depth, "min_samples_leaf": leaf_size}

    def build_network(self) -> Forest:
        return Forest(self.featurizer.size, votes=True)

    def plant(self, fitted: list[Any]) -> None:
        self.network.plant([from_sklearn(one.tree_, _fake_shares(one) / len(fitted)) for one in fitted])


class DecisionTree(Voting):
    """One decision tree on the TF-IDF of words."""

    def fit_matrix(self, matrix: sparse.csr_array, labels: np.ndarray) -> None:
        from sklearn.tree import DecisionTreeClassifier

        tree = DecisionTreeClassifier(**self.growth, random_state=self.random_state)
        self.plant([tree.fit(matrix, labels, self.row_weights(labels))])


class RandomForest(Voting):
    """The mean vote of trees, each grown on a resample of the texts' TF-IDF.

    Args:
        trees: How many.
    """

    search_space = Voting.search_space | {"trees": Choice([50, 100, 200, 400])}

    def __init__(self, trees: int = 100, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(trees=trees)
        self.trees = trees

    def fit_matrix(self, matrix: sparse.csr_array, labels: np.ndarray) -> None:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            self.trees, **self.growth, n_jobs=torch.get_num_threads(), random_state=self.random_state
        )
        self.plant(forest.fit(matrix, labels, self.row_weights(labels)).estimators_)


class Boosting(TfidfEstimator):
    """Trees that each mend the mistakes of those before, and whose leaves add up to the logit."""

    network: Forest

    def __init__(self, trees: int, depth: int, shrinkage: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(trees=trees, depth=depth, shrinkage=shrinkage)
        self.trees, self.depth, self.shrinkage = trees, depth, shrinkage

    def build_network(self) -> Forest:
        return Forest(self.featurizer.size, votes=False)


class AdaBoost(Boosting):
    """AdaBoost (SAMME) of small trees on the TF-IDF of words.

    Args:
        trees: How many at most.
        depth: Questions that each tree asks of a text.
        shrinkage: Scales each tree's weight: the learning rate.
    """

    search_space = {
        "trees": Choice([100, 200, 400]),
        "depth": Choice([1, 2, 3, 4]),
        "shrinkage": LogUniform(0.2, 1.5),
    }

    def __init__(self, trees: int = 200, depth: int = 2, shrinkage: float = 1.0, **kwargs: Any) -> None:
        super().__init__(trees, depth, shrinkage, **kwargs)

    def fit_matrix(self, matrix: sparse.csr_array, labels: np.ndarray) -> None:
        from sklearn.ensemble import AdaBoostClassifier
        from sklearn.tree import DecisionTreeClassifier

        boosted = AdaBoostClassifier(
            DecisionTreeClassifier(max_depth=self.depth),
            n_estimators=self.trees,
            learning_rate=self.shrinkage,
            random_state=self.random_state,
        ).fit(matrix, labels, self.row_weights(labels))
        says = 2 * boosted.estimator_weights_ / boosted.estimator_weights_.sum()  # as in `decision_function`
        self.network.plant(
            [
                from_sklearn(one.tree_, np.where(_fake_shares(one) > 0.5, say, -say))
                for one, say in zip(boosted.estimators_, says, strict=False)  # a perfect tree ends it early
            ]
        )


class XGBoost(Boosting):
    """Gradient-boosted trees on the TF-IDF of words. Training needs the `xgboost` extra.

    Args:
        trees: How many.
        depth: Most questions on the way to a leaf.
        shrinkage: Scales each tree's leaves: the learning rate.
    """

    search_space = {
        "trees": Choice([100, 200, 400]),
        "depth": Choice([3, 4, 6, 8]),
        "shrinkage": LogUniform(0.05, 0.5),
    }

    def __init__(self, trees: int = 200, depth: int = 6, shrinkage: float = 0.3, **kwargs: Any) -> None:
        super().__init__(trees, depth, shrinkage, **kwargs)

    def share_work(self, *args: Any, **kwargs: Any) -> None:
        if find_spec("xgboost") is None:
            raise FndError(
                "XGBoost needs xgboost, which is not installed. In the project's folder, run: "
                "pip install '.[xgboost]'"
            )
        super().share_work(*args, **kwargs)

    def fit_matrix(self, matrix: sparse.csr_array, labels: np.ndarray) -> None:
        import xgboost

        weights, threads = self.row_weights(labels), torch.get_num_threads()
        start = np.average(labels, weights=weights)
        settings = {"objective": "binary:logistic", "base_score": start, "nthread": threads}
        # Whether a word is there says more than how heavy it is, and time grows with the bins.
        settings |= {"max_bin": 4, "max_depth": self.depth, "eta": self.shrinkage}
        booster = xgboost.train(settings, xgboost.DMatrix(matrix, labels, weight=weights), self.trees)
        model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        first, *others = map(from_xgboost, model["trees"])
        self.network.plant([first._replace(leaves=first.leaves + special.logit(start)), *others])


def _fake_shares(fitted: Any) -> np.ndarray:
    return fitted.tree_.value[:, 0, 1]
