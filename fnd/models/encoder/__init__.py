"""BERT, RoBERTa and any other text encoder."""

from fnd.models.encoder.detector import BERT, RoBERTa

__all__ = ["BERT", "RoBERTa"]
