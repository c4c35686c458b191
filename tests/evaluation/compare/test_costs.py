import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil

from fnd.evaluation.compare.costs import flops, parameters, peak_memory
from fnd.models import BERT, CNNBiLSTM, TfidfLinear
from tests.models.pretrained.tiny import save_encoder

ROWS = pd.DataFrame({"text": ["the " * count for count in (30, 7, 1)]})


def test_the_flops_of_a_cnn_bilstm_by_hand(train):
    sizes = {"filters": 2, "widths": [3], "lstm_units": 5, "dense_units": 6, "embedding_size": 4}
    train(detector := CNNBiLSTM(**sizes), max_epochs=1)
    convolution, lstm, dense = 3 * 4 * 2, 2 * 4 * 5 * (4 + 5), (2 + 2 * 5) * 6 + 6
    assert flops(detector, ROWS) == 2 * (7 * (convolution + lstm) + dense)
    biases, words = 2 + 2 * 2 * 4 * 5 + 6 + 1, detector.featurizer.vectors.numel()
    assert parameters(detector) == words + convolution + lstm + dense + biases

    team = SimpleNamespace(members=[detector, detector])
    assert flops(team, ROWS) == 2 * flops(detector, ROWS)
    team.members.append(TfidfLinear())
    assert flops(team, ROWS) is None


def test_cached_layers_and_attention_count(train, news, tmp_path):
    train(detector := BERT(backbone=save_encoder(tmp_path, news["text"]), trained_layers=0), max_epochs=1)
    detector.precompute(ROWS.assign(title=""))
    tokens, width, inner = 7 + 2, 32, 48
    layer = tokens * (4 * width**2 + 2 * width * inner) + 2 * tokens**2 * width
    assert flops(detector, ROWS) == 2 * (3 * layer + detector.network.head[1].in_features)


def test_the_peak_is_that_of_the_block():
    with peak_memory() as large:
        held = np.ones(2**27, np.uint8)
        for _ in range(500):  # until the sampler has had its turn
            time.sleep(0.02 * (large["peak_mb"] + 10 < psutil.Process().memory_info().rss / 2**20))
        del held
    with peak_memory() as small:
        pass
    assert small["added_mb"] < 10
    assert 110 < large["added_mb"] < 150
    assert large["peak_mb"] > small["peak_mb"] + 100
