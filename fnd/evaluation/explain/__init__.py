"""Which words moved a verdict."""

from fnd.evaluation.explain.explanation import METHODS, Explanation, explain, methods_of

__all__ = ["METHODS", "Explanation", "explain", "methods_of"]
