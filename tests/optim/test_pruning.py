import math
import pickle

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fnd.errors import FndError
from fnd.optim.algorithms.brackets import Brackets
from fnd.optim.pruning import Halving

EIGHT = [[n + 10, n + 5, n] for n in range(1, 9)]
CURVES = st.lists(st.floats(0, 1), min_size=1, max_size=12)


def rule(curves, **options):
    pruner = Halving(**{"keep": 0.5} | options)
    for curve in curves:
        pruner.record(curve, pruned=False)
    return pruner.rules(1)[0]


def test_a_half_then_a_quarter_then_an_eighth_go_on():
    stop = rule(EIGHT)
    assert stop.bars == (14, 7, 1)
    assert [stop([14]), stop([14.1]), stop([7, 7]), stop([7.1, 7.1])] == [False, True, False, True]
    assert [stop([14, 10.5]), stop([14, 10.6])] == [False, True]  # the same gain again would reach 7, or not
    assert not stop([1, 99, 99, 99])  # judged by its best, also past the longest earlier trial
    assert stop([math.nan])
    assert not stop([])


def test_the_options():
    assert rule(EIGHT, warmup=2).bars == (math.inf, 7, 1)
    assert rule(EIGHT, floor=0.5).bars == (14, 9, 4)
    assert rule(EIGHT, keep=1).bars == (math.inf,) * 3
    assert rule(EIGHT, min_trials=9) is None
    assert rule([*EIGHT[:3], []]) is None  # a failed trial is no yardstick


def test_long_trials_are_checked_about_five_times():
    bars = rule([[n] * 50 for n in range(8)]).bars
    assert {k + 1: bar for k, bar in enumerate(bars) if bar < math.inf} == {10: 3, 20: 1, 30: 0, 40: 0, 50: 0}


@given(st.lists(CURVES, min_size=4, max_size=10), CURVES)
def test_a_pruned_trial_is_always_behind_an_earlier_one(earlier, curve):
    assert not rule(earlier)(curve) or min(curve) > min(map(min, earlier))


@pytest.mark.parametrize(
    "options", [{"keep": 0}, {"keep": 2}, {"floor": -1}, {"warmup": 0}, {"min_trials": 0}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(FndError, match=next(iter(options))):
        Halving(**options)


@pytest.mark.parametrize("max_epochs", [9, None])
def test_hyperband_in_batches_of_one_stops_where_plain_optuna_does(max_epochs):
    pruner = optuna.pruners.HyperbandPruner(1, max_epochs or "auto", 3)
    study, ours = optuna.create_study(study_name="s", pruner=pruner), Brackets(max_epochs, 3, "s")
    lengths = set()
    for curve in np.minimum.accumulate(np.random.default_rng(0).random((40, 10)), axis=1).tolist():
        trial, [stop] = study.ask(), ours.rules(1)
        for step, cost in enumerate(curve, start=1):
            trial.report(cost, step)
            pruned = trial.should_prune()
            assert bool(stop and stop(curve[:step])) == pruned
            if pruned:
                break
        study.tell(trial, None if pruned else cost, optuna.trial.TrialState.PRUNED if pruned else None)
        ours.record(curve[:step], pruned)
        lengths.add(step)
    assert lengths >= {1, 3, 10}


def test_hyperband_ignores_its_own_batch_and_later_ones():
    brackets = Brackets(1, 2, "s")  # a single bracket
    brackets.record([0.5], pruned=False)
    first, second = brackets.rules(2)
    assert not first([0.1])
    brackets.record([0.1], pruned=False)
    for stop in (second, pickle.loads(pickle.dumps(second))):
        assert [stop([0.4]), stop([0.6])] == [False, True]
