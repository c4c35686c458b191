import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import bootstrap, mannwhitneyu, norm
from sklearn.metrics import f1_score

from fnd.evaluation.report import intervals, trials
from fnd.evaluation.report.outputs import SAMPLE, Tap, sampled
from fnd.evaluation.report.search import search_charts
from fnd.evaluation.report.tables import by_group
from fnd.models import Network
from fnd.optim.objective import Objective
from fnd.optim.trial import Trial


@given(st.tuples(st.integers(1, 60), st.integers(0, 60), st.integers(0, 60), st.integers(1, 60)))
def test_an_interval_holds_its_score_and_has_a_width(counts):
    cells = np.repeat(range(4), counts)
    score = f1_score(cells // 2, cells % 2, average="macro")
    assert intervals.from_counts("macro_f1", counts) == pytest.approx(score)
    for low, high in (
        intervals.macro_f1_interval(counts),
        intervals.auc_interval(score, counts[0], counts[3]),
    ):
        assert 0 <= low <= score + 1e-9 <= high + 2e-9 <= 1 + 2e-9
        assert high > low


def test_the_interval_of_auc_covers_the_truth():
    fake, real = np.random.default_rng(0).normal([[[1.5]], [[0]]], size=(2, 200, 40))
    aucs = mannwhitneyu(fake, real, axis=1, method="asymptotic").statistic / 40**2
    bounds = np.array([intervals.auc_interval(auc, 40, 40) for auc in aucs])
    truth = norm.cdf(1.5 / 2**0.5)
    assert 0.92 < np.mean((bounds[:, 0] < truth) & (truth < bounds[:, 1])) < 0.99


def test_the_lead_over_a_rival_agrees_with_scipys_paired_bootstrap():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 600)
    said = labels ^ (rng.random(600) < 0.1)
    rival = said ^ (rng.random(600) < 0.1)
    gains = (said == labels).astype(int) - (rival == labels)
    expected = bootstrap((gains,), np.mean, n_resamples=2000, method="percentile", rng=0).confidence_interval
    assert intervals.lead_interval("accuracy", labels, said, rival) == pytest.approx(expected, abs=0.004)


def test_a_rare_class_is_kept_whole_in_the_tsne():
    labels = pd.DataFrame({"label": [1] * 30 + [0] * 2000})
    assert labels[sampled(labels)]["label"].value_counts().to_dict() == {0: SAMPLE, 1: 30}


def test_a_network_is_left_as_it_was_found():
    plain, given = Network(), Network()
    given.features = abs
    for network in (plain, given):
        with Tap(SimpleNamespace(network=network)):
            pass
    assert "features" not in vars(plain)
    assert given.features is abs


def test_small_sources_are_pooled_and_none_is_lost():
    table = pd.DataFrame(
        {"source": ["big"] * 5 + [None] * 6 + list(map(str, range(40))), "label": 1, "said": 1}
    )
    column, groups = by_group(table.assign(domain="one"))
    assert column == "source"
    assert [(group["name"], group["rows"]) for group in groups] == [
        ("(none)", 6),
        ("big", 5),
        ("(all others)", 40),
    ]


def test_positions_in_a_space():
    assert trials.position([1, True, [2], None], True) == 0.375
    assert trials.position({"log_uniform": [0.001, 10]}, 0.1) == pytest.approx(0.5)
    assert trials.position({"integer": [2, 6]}, 3) == 0.25
    assert math.isnan(trials.position({"uniform": [0, 1]}, None))


def test_a_pruned_trial_is_never_the_best_so_far():
    table = pd.DataFrame(
        {
            "trial": [3, 0, 1, 2],
            "state": ["complete", "complete", "pruned", "failed"],
            "score": [4, 5, 1, None],
        }
    )
    assert trials.best_so_far(table, Objective("val/loss", "min")).tolist() == [5, 5, 5, 4]


@pytest.fixture
def search(monkeypatch):
    """Only `lr` matters, and the last trials have closed in."""
    points = np.concatenate([np.random.default_rng(0).random((40, 3)), np.full((8, 3), 0.5)])
    space = {name: {"uniform": [0, 1]} for name in ("width", "lr", "$dropout$")}
    found = [
        Trial(number, 0, number // 8, dict(zip(space, point, strict=True)), "complete", -abs(point[1] - 0.5))
        for number, point in enumerate(points)
    ]
    identity = {"monitor": "val/accuracy", "mode": "max", "space": space, "order of the space": list(space)}
    monkeypatch.setattr(trials, "_read", lambda _: (identity, found))
    return SimpleNamespace(points=points, record=trials.Search(None))


def test_a_searchs_figures_show_what_was_planted(search):
    axes = {chart.name: chart.axes for chart in search_charts(search.record)}
    assert axes["importance"].get_yticklabels()[-1].get_text() == "lr"
    assert axes["importance"].patches[-1].get_width() > 0.9
    np.testing.assert_allclose(axes["initial_population"].lines[0].get_xdata(), search.points[:8].ravel())
    first, *_, last = axes["diversity"].lines[0].get_ydata()
    assert (first, last) == pytest.approx(
        (abs(search.points[:8, None] - search.points[:8]).mean() * 8 / 7, 0)
    )
