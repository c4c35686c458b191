"""Accuracy under attacks and everyday edits."""

from fnd.evaluation.robustness.measuring import ATTACKS, Robustness, robustness

__all__ = ["ATTACKS", "Robustness", "robustness"]
