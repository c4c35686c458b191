"""The detectors, and the base that a new one extends."""

from fnd.models.autoencoder import Autoencoder
from fnd.models.classical import (
    DSC,
    ELM,
    KNN,
    SVM,
    AdaBoost,
    DecisionTree,
    LogisticRegression,
    RandomForest,
    XGBoost,
)
from fnd.models.cnn_bilstm import CNNBiLSTM
from fnd.models.dbn import DBN
from fnd.models.detector import Detector
from fnd.models.encoder import BERT, EncoderKernel, RoBERTa
from fnd.models.ensemble import Ensemble
from fnd.models.estimator import Estimator
from fnd.models.graph import GAT, RGCN, RGT, SGC
from fnd.models.hnn import HNN
from fnd.models.mt5 import MT5
from fnd.models.nbsvm import NBSVM
from fnd.models.network import Network
from fnd.models.qclstm import QCLSTM
from fnd.models.rivals import CNN, CNNLSTM, LSTM, RNN, BiLSTM
from fnd.models.tfidf_linear import TfidfLinear

__all__ = [
    "BERT",
    "CNN",
    "CNNLSTM",
    "DBN",
    "DSC",
    "ELM",
    "GAT",
    "HNN",
    "KNN",
    "LSTM",
    "MT5",
    "NBSVM",
    "QCLSTM",
    "RGCN",
    "RGT",
    "RNN",
    "SGC",
    "SVM",
    "AdaBoost",
    "Autoencoder",
    "BiLSTM",
    "CNNBiLSTM",
    "DecisionTree",
    "Detector",
    "EncoderKernel",
    "Ensemble",
    "Estimator",
    "LogisticRegression",
    "Network",
    "RandomForest",
    "RoBERTa",
    "TfidfLinear",
    "XGBoost",
]
