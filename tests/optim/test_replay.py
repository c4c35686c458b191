import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import replay
from fnd.optim.rounds import Candidate


@pytest.fixture
def table(tmp_path):
    """A slow learner with the lowest learning rate, and one that peaks at once with the highest."""
    frame = pd.DataFrame({f"u{index}": [0.5, 0.5] for index in range(8)}).assign(u5=[0, 1])
    for epoch, pair in enumerate([(0.5, 0.8), (0.6, 0.7), (0.7, 0.8), (0.8, 0.99), (0.9, 0.99)], start=1):
        frame[f"accuracy_{epoch}"], frame[f"seconds_{epoch}"] = pair, (1, 10)
    frame.to_csv(tmp_path / "sobol_toy.csv")
    return replay.Table(tmp_path / "sobol_toy.csv")


@pytest.mark.parametrize(
    ("lr", "stop", "expected"),
    [
        (9e-4, None, (0.1, False, 5)),
        (1.1e-3, None, (0.2, False, 30)),
        (9e-4, lambda c: len(c) == 2, (0.4, True, 2)),
    ],
)
def test_the_nearest_entry_answers_with_early_stopping_and_pruning(table, lr, stop, expected):
    outcome, seconds = table.train(Candidate(0, 0, 0, replay.DEFAULTS | {"lr": lr}, stop))
    assert (round(outcome.cost, 9), outcome.pruned, seconds) == expected
    assert table.best == pytest.approx(0.1)


def test_a_second_replay_runs_no_search_and_the_summaries_agree_with_it(table, monkeypatch):
    cells = [replay.Cell("RandomSearch", 12, 3, rule) for rule in ("none", "default")]
    runs = replay.replay([table], cells)
    monkeypatch.setattr(replay, "Rounds", None)
    pd.testing.assert_frame_equal(replay.replay([table], cells), runs)
    seconds = runs.groupby("rule").seconds.sum()
    assert list(replay.pruning_effect(runs).speedup) == [seconds["none"] / seconds["default"]] * 2
    assert replay.summarise(runs)[["seeds", "regret", "mean_rank"]].to_numpy().tolist() == [[3, 0, 1]]


def test_intervals_are_students():
    values = np.array([0.2, 0.9, 0.4, 1.5])
    found = replay.estimate("x", values)
    assert (found["x_low"], found["x_high"]) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
