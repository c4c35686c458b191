"""The detector of "Hybrid optimization driven fake news detection using reinforced transformer models"."""

from fnd.models.mt5.detector import MT5

__all__ = ["MT5"]
