"""BERT, RoBERTa and any other text encoder."""

from fnd.models.encoder.detector import BERT, RoBERTa
from fnd.models.encoder.kernel import EncoderKernel

__all__ = ["BERT", "EncoderKernel", "RoBERTa"]
