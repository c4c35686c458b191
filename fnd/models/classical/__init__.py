"""The papers' classical rivals. Each is fitted once on TF-IDF and stored as plain arrays."""

from fnd.models.classical.dsc import DSC
from fnd.models.classical.elm import ELM
from fnd.models.classical.linear import SVM, LogisticRegression
from fnd.models.classical.neighbours import KNN
from fnd.models.classical.trees import AdaBoost, DecisionTree, RandomForest, XGBoost

__all__ = [
    "DSC",
    "ELM",
    "KNN",
    "SVM",
    "AdaBoost",
    "DecisionTree",
    "LogisticRegression",
    "RandomForest",
    "XGBoost",
]
