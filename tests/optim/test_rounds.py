import logging
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fnd.errors import FndError
from fnd.optim.algorithms import BUILT_IN, IHOA, PSO, Algorithm
from fnd.optim.rounds import Outcome, Rounds

SPACE = {"a": {"uniform": [0, 1]}, "b": [1, 2, 3]}
QUICK = st.sampled_from(
    [name for name in BUILT_IN if name not in ("TPE", "BayesianOptimization", "Hyperband")]
)


def batches(rounds):
    found = []
    while batch := rounds.ask():
        found.append(batch)
        costs = [abs(trial.params["a"] - 0.2) for trial in batch]
        rounds.tell([Outcome(cost, [cost + 0.1, cost]) for cost in costs])
    return found


def trials(*args, **kwargs):
    return [trial for batch in batches(Rounds(*args, **kwargs)) for trial in batch]


@given(QUICK, st.integers(1, 50), st.integers(0, 30), st.integers(0, 2**64 - 1))
def test_an_extension_repeats_the_shorter_search_with_its_batches_and_rules(name, budget, more, seed):
    options = {"first": {"a": 0.5, "b": 2}, "prune": True}
    longer = trials(name, SPACE, [budget, budget + more], seed, **options)
    assert longer[:budget] == trials(name, SPACE, budget, seed, **options)
    assert [trial.number for trial in longer] == list(range(budget + more))


@given(QUICK, st.integers(1, 9), st.integers(1, 60))
def test_a_finite_space_is_tried_without_repeats_until_budget_or_space_ends(name, levels, budget):
    tried = [
        tuple(t.params.values()) for t in trials(name, SPACE | {"a": {"integer": [1, levels]}}, budget, 0)
    ]
    assert len(set(tried)) == len(tried) == min(budget, 3 * levels)


@pytest.mark.parametrize(
    ("first", "count"), [({"b": (3, 4), "a": 1.0}, 4), ({"a": 7, "b": (3, 4)}, 5), ({}, 5)]
)
def test_the_defaults_come_first_and_once_whether_inside_the_space_or_not(first, count, caplog):
    caplog.set_level(logging.INFO)
    rounds, tried = Rounds("PSO", {"a": [1, 2], "b": [[2, 3], [3, 4]]}, 30, 0, first), []
    while batch := rounds.ask():
        tried += [trial.params for trial in batch]
        rounds.tell([Outcome(0.5)] * len(batch))
    assert tried[0] == first
    assert len(tried) == count
    assert rounds.ask() == []
    assert caplog.text.count("every configuration") == 1


def test_a_range_with_two_floats_in_it_ends():
    assert len(trials("PSO", {"a": {"uniform": [1, np.nextafter(1, 2)]}}, 30, 0)) == 2


def test_a_repeat_is_answered_from_the_record_and_a_collapsed_swarm_still_spends_its_budget():
    told = []

    class Stuck(Algorithm):
        def search(self):
            while True:
                told.extend((yield np.zeros((2, 2))))

    tried = trials(Stuck(), SPACE, 20, 0)
    assert len({trial.params["a"] for trial in tried}) == 20
    assert set(told) == {0.3}


def test_the_clock_follows_the_budget_and_stops_short_of_its_end():
    times = []

    class Clocked(Algorithm):
        def search(self):
            yield self.uniform(4)
            for t, T in self.generations():
                times.append((t, T))
                yield np.repeat(self.uniform(2), 2, axis=0)  # half are repeats, which cost nothing

    trials(Clocked(4), SPACE, 12, 0)
    assert times == [(1, 3), (1.5, 3), (2, 3), (2.5, 3)]


@pytest.mark.parametrize("name", ["IHOA", "PSO", "RandomSearch", "TPE", "Hyperband"])
def test_pruning_starts_within_the_first_quarter_and_batches_have_work_to_share(name):
    found = batches(Rounds(name, SPACE, 30, 0, {"a": 0.5, "b": 2}, prune=True, max_epochs=2))
    assert 4 <= len(found[0]) <= 7
    assert len(found) <= 10
    assert not any(trial.should_stop for trial in found[0])
    assert all(trial.should_stop for batch in pickle.loads(pickle.dumps(found[1:])) for trial in batch)


def test_nothing_is_pruned_unless_asked():
    assert not any(trial.should_stop for trial in trials("PSO", SPACE, 30, 0))


def test_the_given_instance_is_left_as_it_was():
    algorithm = IHOA()
    before = pickle.dumps(algorithm)
    trials(algorithm, SPACE, 30, 0)
    assert pickle.dumps(algorithm) == before


@pytest.mark.parametrize("budget", [0, -1, 2.5, True, "30", [], [60, 30]])
def test_a_bad_budget_is_refused(budget):
    with pytest.raises(FndError, match="budget"):
        Rounds(PSO(), SPACE, budget, 0)


def test_asking_and_telling_must_take_turns():
    rounds = Rounds(PSO(5), SPACE, 30, 0)
    rounds.ask()
    with pytest.raises(RuntimeError, match="before asking"):
        rounds.ask()
    with pytest.raises(RuntimeError, match="5 trials, not 1"):
        rounds.tell([Outcome(0)])
