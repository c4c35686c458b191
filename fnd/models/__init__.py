"""The detectors, and the base that a new one extends."""

from fnd.models.cnn_bilstm import CNNBiLSTM
from fnd.models.detector import Detector
from fnd.models.estimator import Estimator
from fnd.models.network import Network
from fnd.models.tfidf_linear import TfidfLinear

__all__ = ["CNNBiLSTM", "Detector", "Estimator", "Network", "TfidfLinear"]
