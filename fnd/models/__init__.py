"""The detectors, and the base that a new one extends."""

from fnd.models.autoencoder import Autoencoder
from fnd.models.cnn_bilstm import CNNBiLSTM
from fnd.models.dbn import DBN
from fnd.models.detector import Detector
from fnd.models.encoder import BERT, RoBERTa
from fnd.models.estimator import Estimator
from fnd.models.graph import GAT, RGCN, RGT, SGC
from fnd.models.hnn import HNN
from fnd.models.mt5 import MT5
from fnd.models.network import Network
from fnd.models.qclstm import QCLSTM
from fnd.models.rivals import CNN, CNNLSTM, LSTM, RNN, BiLSTM
from fnd.models.tfidf_linear import TfidfLinear

__all__ = [
    *("Detector", "Estimator", "Network"),
    *("CNNBiLSTM", "DBN", "HNN", "QCLSTM", "TfidfLinear", "BERT", "RoBERTa", "MT5"),
    *("Autoencoder", "BiLSTM", "CNN", "CNNLSTM", "LSTM", "RNN", "GAT", "RGCN", "RGT", "SGC"),
]
