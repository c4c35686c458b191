import numpy as np
import pytest
import torch
import yaml
from sklearn.kernel_ridge import KernelRidge as Reference
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

import fnd
from fnd.evaluation import check_detector
from fnd.models import EncoderKernel
from fnd.models.encoder.kernel import JITTER, KernelRidge
from fnd.runs import fit


@pytest.fixture
def problem():
    generator = torch.Generator().manual_seed(0)
    features, new = torch.randn(70, 6, generator=generator).split(60)
    return features, features[:, 0].sign(), 1 + 2.0 * (features[:, 0] > 0), new


def kernel(rows, columns):
    return rbf_kernel(rows.double(), columns.double(), gamma=0.5 / 6) + 1


def test_equals_the_kernel_ridge_of_scikit_learn(problem):
    features, targets, counts, new = problem
    ours = KernelRidge(6, gamma=0.5)
    ours.fit(features, targets, counts, ridge=0.1, max_anchors=60)
    reference = Reference(alpha=0.1, kernel="precomputed").fit(
        kernel(features, features), targets, counts.numpy()
    )
    assert ours(new).flatten().numpy() == pytest.approx(reference.predict(kernel(new, features)), abs=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_fewer_anchors_give_ridge_regression_on_nystrom_features(problem, seed):
    features, targets, counts, new = problem
    ours = KernelRidge(6, gamma=0.5)
    torch.manual_seed(seed)
    ours.fit(features, targets, counts, ridge=0.1, max_anchors=20)
    among_anchors = kernel(ours.anchors, ours.anchors) + JITTER * np.eye(20)
    whitening = np.linalg.inv(np.linalg.cholesky(among_anchors)).T
    train, test = (kernel(rows, ours.anchors) @ whitening for rows in (features, new))
    reference = Ridge(alpha=0.1, fit_intercept=False).fit(train, targets, counts.numpy())
    assert len(ours.anchors) == 20
    assert ours(new).flatten().numpy() == pytest.approx(reference.predict(test), abs=1e-4)


def test_conforms(bert):
    check_detector(EncoderKernel, backbone=str(bert))


def test_the_saved_config_of_an_ensemble_pins_its_backbone_and_runs_again(bert, news, tmp_path):
    news.to_csv(tmp_path / "news.csv", index=False)
    members = ["TfidfLinear", {"class_path": "EncoderKernel", "init_args": {"backbone": str(bert)}}]
    first = fit(
        {
            "model": {"class_path": "Ensemble", "init_args": {"members": members, "refit": True}},
            "data": {"class_path": "Files", "init_args": {"path": str(tmp_path / "news.csv")}},
            "run_dir": str(tmp_path / "first"),
        }
    )
    saved = yaml.safe_load(first.config.read_text())["model"]["init_args"]["members"][1]
    assert saved["init_args"]["revision"]
    again = fit([f"--config={first.config}", f"--run_dir={tmp_path / 'again'}"])
    assert fit([f"--config={first.config}", f"--run_dir={first.path}"]).path == first.path
    texts = ["The council approved a miracle cure."]
    assert fnd.load(again.best).predict(texts) == pytest.approx(fnd.load(first.best).predict(texts))
