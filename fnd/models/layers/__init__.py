"""Layers that detectors share.

Each has the parameters of its `torch.nn` counterpart and gives its results with padding masked. In float32
on a CPU it takes a faster route that projects each distinct token of a batch once; elsewhere it calls
`torch.nn`.
"""

from fnd.models.layers.additive import AdditiveAttention
from fnd.models.layers.convolution import Conv, MaxConv
from fnd.models.layers.elman import Elman
from fnd.models.layers.embedding import Embedded, Embedding
from fnd.models.layers.recurrent import FinalLSTM, StepLSTM

__all__ = ["AdditiveAttention", "Conv", "Elman", "Embedded", "Embedding", "FinalLSTM", "MaxConv", "StepLSTM"]
