"""Update rules against values worked by hand, and against a second implementation's measurements."""

import logging
import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from fnd.optim import minimize
from fnd.optim.algorithms import BKA, BWO, DO, GWO, HOA, IHOA, PSO, QOSPO, STO, TPE, WOA, available
from fnd.optim.algorithms.do import lognormal_density
from fnd.optim.algorithms.ihoa import logistic_tent
from fnd.optim.algorithms.qospo import quasi_opposite
from fnd.optim.algorithms.sto import accuracies, scent
from fnd.optim.algorithms.swarm import LEVY_SCALE, Swarm, partners
from fnd.optim.algorithms.trend import Trend, correction, line_distances, votes

A, B = np.array([[0.2, 0.2]]), np.array([[0.5, 0.6]])


def drive(algorithm, budget, cost, dimensions=8, seed=0):
    """The batches of a search through plain ask and tell."""
    algorithm.start([math.inf] * dimensions, budget, seed)
    batches = []
    while algorithm.spent < budget:
        batches.append(algorithm.ask())
        algorithm.tell(cost(batches[-1]))
    return batches


def bowl(u):
    return ((u - np.linspace(0.15, 0.8, u.shape[1])) ** 2).mean(axis=1)


def test_constants_and_small_formulas():
    assert approx(0.6965745, abs=1e-7) == LEVY_SCALE
    assert lognormal_density(np.array([1, 0.5, 0])) == approx([0.3989423, 0.6274961, 0], abs=1e-7)
    assert lognormal_density(np.array([0.1, 3])) == approx(stats.lognorm(1).pdf([0.1, 3]))
    assert quasi_opposite(np.array([0.2]), 0, 1, np.array([0.5])) == approx(0.65)


def test_scent():
    turtles, food, quality = np.zeros((2, 2)), np.array([[0.3, 0.4], [0, 0]]), np.array([0.9, 0.6])
    smell = scent(turtles, np.array([0.6, 0.7]), food, quality, spread=0.5)
    assert smell == approx(np.array([[0.3639184, 0.4], [0.3639184, 0]]), abs=1e-7)
    assert not scent(turtles, np.zeros(2), food, np.zeros(2), spread=0.5).any()


def test_turtles_score_accuracy_where_there_is_one_and_keep_the_order_elsewhere():
    assert accuracies(np.array([0.1, np.inf]))[0] == approx([0.9, 0])
    assert accuracies(np.array([-2, 0.25, 9, np.inf]))[0] == approx([3, 0.8, 0.1, 0])


def test_ties_go_to_the_incumbent_then_to_the_earlier_proposal():
    swarm = Swarm(np.array([[0.0], [1]]), np.array([5.0, 5]))
    swarm.keep_better(np.array([[2], [3], [4], [5]]), np.array([5, 3, 3, 4]), who=np.array([0, 1, 1, 1]))
    assert swarm.x.tolist() == [[0], [3]]
    swarm.merge(np.array([[6], [7]]), np.array([5, 5]))
    assert swarm.x.tolist() == [[3], [0]]


def test_a_partner_is_any_other_individual():
    rng = np.random.default_rng(0)
    pairs = {pair for _ in range(50) for pair in enumerate(partners(rng, 3))}
    assert pairs == {(i, j) for i in range(3) for j in range(3) if i != j}


def test_logistic_tent():
    orbits = logistic_tent(np.array([0.3, 0.5]), 50, np.random.default_rng(0))
    assert orbits[:4, 0] == approx([0.72, 0.6924646, 0.7511139, 0.6503784], abs=1e-7)
    assert orbits[:, 1].min() > 0  # 0.5 maps to the fixed point, and is drawn again


def test_logistic_tent_favours_high_values():
    z = IHOA(50)
    z.start([math.inf] * 20_000, 100, seed=0)
    shares = np.histogram(z.ask(), bins=10, range=(0, 1))[0] / 10_000
    assert shares == approx([9.4, 8.7, 8.5, 8.5, 8.7, 9.0, 9.5, 10.3, 11.7, 15.5], abs=0.2)


def test_distance_from_a_line():
    assert line_distances(A, B, np.array([[0.6, 0.4]])) == approx(0.2)
    assert line_distances(np.zeros((1, 4)), np.ones((1, 4)), np.eye(4)[:1]) == approx(0.8660254)


@pytest.mark.parametrize(
    ("costs", "score", "moved"),
    [([0.05, 0.15, 0.30], 0.4, [0.4644244, 0.5118585]), ([0.05, 0.05, 0.15], -1.6, [0.5355756, 0.4881415])],
)
def test_trend_correction(costs, score, moved):
    assert votes(np.array(costs), 0.1, 0.2).sum() == approx(score)
    assert 0.5 + correction(B - A, np.array([[0.1, -0.2]]), np.array([score]), 0.25)[0] == approx(
        moved, abs=1e-7
    )


def test_votes_at_equal_costs():
    assert votes(np.array([0.1, 0.2]), 0.1, 0.2).tolist() == [-1, 0.4]
    assert votes(np.array([0.1, 0.2]), 0.2, 0.1).tolist() == [-1, 0]


def test_the_nearest_others_vote_and_who_stood_still_gets_no_nudge():
    others, costs = np.array([[0.6, 0.4], [0.9, -0.9]]), [0.05, 0.3]
    history = [Swarm(np.vstack([x, others]), np.array([f, *costs])) for x, f in [(B, 0.2), (A, 0.1)]]
    trend = Trend(history, neighbours=3, progress=0.25)
    assert trend.score[0] == -1 - 1 + 1
    assert Trend(history, neighbours=9, progress=0.25).score[0] == 0
    nudges = trend.nudges(np.arange(3), np.random.default_rng(0))
    assert np.linalg.norm(nudges, axis=1) == approx([0.5 * 0.75 / 10, 0, 0])


def test_no_nudge_without_a_neighbour_a_direction_or_time_left():
    alone = Trend([Swarm(B, np.array([0.2])), Swarm(A, np.array([0.1]))], neighbours=3, progress=0.25)
    assert not alone.nudges(np.array([0]), np.random.default_rng(0)).any()
    assert not correction(B - A, A - B, np.ones(1), progress=0.5).any()
    assert not correction(B - A, A, np.ones(1), progress=1).any()


def test_ihoa_without_its_switches_is_hoa_and_each_switch_acts_alone():
    def points(algorithm):
        return np.concatenate(drive(algorithm, 400, bowl))[:400]

    plain, trending = points(HOA(10)), points(IHOA(10, chaotic_init=False, memory=5))
    assert np.array_equal(points(IHOA(10, chaotic_init=False, trend_aware=False)), plain)
    assert not np.array_equal(points(IHOA(10, trend_aware=False))[:10], plain[:10])
    assert np.array_equal(trending[:160], plain[:160])  # five generations of 30
    assert not np.array_equal(trending[160:190], plain[160:190])


def test_a_search_too_short_for_the_trend_says_so(caplog):
    caplog.set_level(logging.INFO)
    IHOA().start([math.inf], 100, seed=0)
    IHOA(trend_aware=False).start([math.inf], 30, seed=0)
    assert not caplog.text
    IHOA().start([math.inf], 30, seed=0)
    assert "after about 28 trials" in caplog.text


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        (HOA, [10, 15, 5, 10, 15]),
        (STO, [15, 10, 10, 10, 10, 15, 10]),
        (QOSPO, [20, 10, 10]),
        (BKA, [10, 10, 10]),
    ],
)
def test_batch_sizes(kind, sizes):
    assert [len(batch) for batch in drive(kind(10), 100, bowl)][: len(sizes)] == sizes


class Loaded:
    """A generator whose uniform draws lie at 3/4, whose normals are 1 and whose integers are lowest."""

    def random(self, size=None):
        return np.full(size or (), 0.75)

    def uniform(self, low, high, size):
        return low + np.subtract(high, low) * self.random(size)

    def standard_normal(self, size=None):
        return np.ones(size or ())

    def integers(self, low, high=None, size=None):
        return np.full(size, 0 if high is None else low)


# Each starts at x = (0.2, -0.4) with the leader L = (0.4, 0.1) first in line; t = 1 and T = 2.
@pytest.mark.parametrize(
    ("kind", "moved"),
    [
        (PSO, [0.5, 0]),  # x + 1.5 (L - x), at no more than 0.4
        (GWO, [0, -0.45]),  # L - |1.5 L - x|, as all three leaders stand at L
        (HOA, [0.35, -0.025]),  # the male: x + 0.75 (L - x)
        (BKA, [0.2 * 1.0151633, -0.4 * 1.0151633]),  # x (1 + 0.05 exp(-0.5) / 2)
        (WOA, [0.4 - 0.2 * 0.6065307, 0.1 - 0.5 * 0.6065307]),  # L + |L - x| exp(-0.5) cos(-pi)
        (BWO, [0.2 - 1.75 * 0.2, -0.4]),  # x0 + 1.75 (L0 - x0) sin(1.5 pi); the cosine is 0
        (DO, [0.4337743, 0.1665283]),  # descends to y = (0.1414062, -0.409375); L + 0.1875 Levy (L - y)
    ],
)
def test_one_move_by_hand(kind, moved):
    algorithm = kind(4)
    algorithm.start([math.inf] * 2, 4 + 4 * kind.moves, seed=0)
    algorithm.rng, uniform = Loaded(), algorithm.uniform
    algorithm.uniform = lambda count: np.array([[0.4, 0.1], [0.2, -0.4], [0.4, 0.1], [0.4, 0.1]])
    algorithm.ask()
    algorithm.uniform = uniform
    algorithm.tell([0.1, 0.9, 0.2, 0.3])
    assert 2 * algorithm.ask()[1] - 1 == approx(moved, abs=1e-6)


def test_a_hippo_defends_by_the_predators_distance():
    hoa = HOA()
    hoa.rng, hoa.dimensions = Loaded(), 2
    moves = hoa.defend(np.array([[0.2, -0.4]] * 2), np.array([[0.7, 0.6]] * 2), np.array([True, False]))
    force, flight = 3.5 / (1.375 + 2.75), 0.05 * 0.6965745 * np.array([0.7, 0.6])
    assert moves == approx(flight + force / np.array([[0.5, 1], [1.75, 2.75]]))


@pytest.mark.parametrize("kind", [GWO, WOA])
def test_schedules_are_halfway_when_the_generations_budget_is(kind):
    algorithm = kind(4)
    algorithm.start([math.inf], 12, seed=0)
    algorithm.rng, algorithm.uniform = Loaded(), lambda count: np.array([[0.4], [0.2], [0.4], [0.4]])
    algorithm.ask()
    algorithm.tell([0.1, 0.9, 0.2, 0.3], spent=4)
    x = 2 * algorithm.ask()[1, 0] - 1
    algorithm.tell([1, 1, 1, 1])
    if kind is GWO:
        moved = 0.4 - 1 * 0.5 * abs(1.5 * 0.4 - x)  # a = 1
    else:
        moved = 0.4 + abs(0.4 - x) * math.exp(-0.875) * math.cos(2 * math.pi * -0.875)  # l = 1 - 2.5 r
    assert 2 * algorithm.ask()[1, 0] - 1 == approx(moved)


# The median distance to a random optimum that a separate implementation of the same rules reached,
# with 8 dimensions, 10 individuals and 600 evaluations.
REFERENCE = {
    "RandomSearch": 0.139, "HOA": 0.094, "IHOA": 0.112, "PSO": 0.019, "DO": 0.003, "PSODO": 0.003,
    "STO": 0.059, "QOSPO": 0.033, "GWO": 0.014, "WOA": 0.099, "BWO": 0.155, "BKA": 0.112,
}  # fmt: skip


@pytest.mark.parametrize("name", REFERENCE)
def test_each_converges_like_the_reference(name):
    errors = []
    for seed, optimum in enumerate(np.random.default_rng(99).random((15, 8))):
        algorithm = available()[name](10)
        drive(algorithm, 600, lambda u, optimum=optimum: ((u - optimum) ** 2).mean(axis=1), seed=seed)
        errors.append(algorithm.best_cost**0.5)
    assert np.median(errors) < 1.3 * REFERENCE[name] + 0.003


def test_an_optuna_sampler_learns_choices_and_keeps_away_from_failures():
    space = {"n": {"integer": [0, 4]}, "x": {"uniform": [0, 1]}}
    found = minimize(lambda n, x: abs(n - 3) + abs(x - 0.9) if x > 0.5 else math.nan, space, TPE(), budget=60)
    late = found.trials[30:]
    assert sum(params["n"] == 3 for params, _ in late) > 12  # chance gives 6
    assert sum(cost == math.inf for _, cost in late) < 10  # chance gives 15
