import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from torch import nn

from fnd.models.batches import LengthBatches
from fnd.models.calibration import best_threshold
from fnd.models.metrics import scores
from fnd.models.optimizer import LazyAdam, clip_gradients

cases = st.lists(st.tuples(st.integers(-8, 8), st.booleans()), min_size=2, max_size=40).filter(
    lambda rows: len({label for _, label in rows}) == 2
)


def tensors(rows):
    return torch.tensor([logit / 2 for logit, _ in rows]), torch.tensor([float(label) for _, label in rows])


@pytest.mark.filterwarnings("ignore")
@given(cases)
def test_metrics_equal_scikit_learn(rows):
    logits, labels = tensors(rows)
    truth, p = labels.int().numpy(), logits.double().sigmoid().numpy()
    said = (p >= 0.5).astype(int)
    share, mean = calibration_curve(truth, p, n_bins=10)
    sizes = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], p))
    wanted = {
        "n": len(rows),
        "threshold": 0.5,
        "accuracy": sk.accuracy_score(truth, said),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, said),
        "precision": sk.precision_score(truth, said),
        "recall": sk.recall_score(truth, said),
        "f1": sk.f1_score(truth, said),
        "macro_f1": sk.f1_score(truth, said, average="macro"),
        "specificity": sk.recall_score(truth, said, pos_label=0),
        "kappa": sk.cohen_kappa_score(truth, said),
        "mcc": sk.matthews_corrcoef(truth, said),
        "jaccard": sk.jaccard_score(truth, said),
        "auc": sk.roc_auc_score(truth, p),
        "average_precision": sk.average_precision_score(truth, p),
        "loss": sk.log_loss(truth, p),
        "brier": sk.brier_score_loss(truth, p),
        "ece": np.average(np.abs(share - mean), weights=sizes[sizes > 0]),
    } | dict(zip(("tn", "fp", "fn", "tp"), sk.confusion_matrix(truth, said).ravel(), strict=True))
    assert scores(logits, labels) == pytest.approx(wanted, abs=1e-6)


def test_one_class_has_no_auc():
    result = scores(torch.tensor([1.0, -1.0]), torch.ones(2))
    assert result["recall"] == 0.5
    assert math.isnan(result["auc"])


@given(cases.filter(lambda rows: len({logit for logit, _ in rows}) > 1))
def test_threshold_is_the_best_of_all_cuts(rows):
    logits, labels = tensors(rows)
    p = logits.double().sigmoid()

    def macro_f1(threshold):
        return sk.f1_score(labels, p >= threshold, average="macro")

    assert macro_f1(best_threshold(logits, labels)) == pytest.approx(max(map(macro_f1, p.unique()[1:])))


@given(
    st.lists(st.integers(1, 50), min_size=1, max_size=99), st.integers(1, 9), st.none() | st.integers(0, 9)
)
def test_batches_hold_every_row_once(lengths, size, seed):
    sampler = LengthBatches(np.array(lengths), size, seed)
    batches = list(sampler)
    assert sorted(row for batch in batches for row in batch) == list(range(len(lengths)))
    assert len(batches) == len(sampler) == math.ceil(len(lengths) / size)


def test_lazy_adam_equals_adam_without_momentum_when_rows_sit_out():
    torch.manual_seed(0)
    ours, theirs = nn.Embedding(6, 3, sparse=True), nn.Embedding(6, 3)
    theirs.load_state_dict(ours.state_dict())
    optimizers = (
        LazyAdam(ours.parameters(), lr=0.1),
        torch.optim.Adam(theirs.parameters(), lr=0.1, betas=(0.0, 0.999)),
    )
    for _ in range(30):
        ids = torch.randint(6, (3,))
        for table, optimizer in zip((ours, theirs), optimizers, strict=True):
            optimizer.zero_grad()
            (table(ids) - 5).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(ours.weight, theirs.weight)


@pytest.mark.parametrize("by_value", [False, True])
def test_clipping_equals_torch(by_value):
    tables = [
        nn.Embedding.from_pretrained(torch.arange(6.0).view(3, 2), False, sparse=s) for s in (True, False)
    ]
    for table in tables:
        table(torch.tensor([2, 0, 2])).square().sum().backward()
    clip_gradients(tables[0].parameters(), 1.5, by_value)
    (nn.utils.clip_grad_value_ if by_value else nn.utils.clip_grad_norm_)(tables[1].parameters(), 1.5)
    torch.testing.assert_close(tables[0].weight.grad.to_dense(), tables[1].weight.grad)
