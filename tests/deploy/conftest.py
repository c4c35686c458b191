import pandas as pd
import pytest
import torch

from fnd.models import CNNBiLSTM
from fnd.models.calibration import Calibration


@pytest.fixture(scope="session")
def untrained(news):
    """Give a detector a fitted featurizer, random weights and a calibration. Training would add only time."""
    rows = pd.DataFrame({"title": "", "text": [*news["text"], *["今晚有强降雨，请大家转发！"] * 2]})

    def build(detector):
        torch.manual_seed(0)
        detector.featurizer = detector.build_featurizer()
        detector.featurizer.fit(rows, 0)
        detector.configure_model()
        with torch.no_grad():
            for weight in detector.parameters():
                if weight.requires_grad:
                    weight += 0.2 * torch.randn_like(weight)
        detector.calibration, detector.threshold = Calibration(1.7, -0.3, 20), 0.4
        return detector.eval()

    return build


@pytest.fixture(scope="session")
def checkpoint(untrained, tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "best.ckpt"
    sizes = {"filters": 4, "lstm_units": 4, "dense_units": 8, "embedding_size": 8, "word2vec_epochs": 1}
    untrained(CNNBiLSTM(**sizes, max_tokens=48)).save(path)
    return path
