import math

import numpy as np
import pytest

from fnd.errors import FndError
from fnd.optim import minimize


@pytest.mark.parametrize("bounds", [[(-5, 5), (0, 100)], np.array([[-5, 5], [0, 100]])])
def test_bounds_give_the_function_a_vector(bounds):
    found = minimize(lambda x: ((x - [-3, 20]) ** 2).sum() - 7, bounds, "PSO", budget=600)
    assert found.x == pytest.approx([-3, 20], abs=0.05)
    assert found.cost == pytest.approx(-7, abs=0.01)
    assert len(found.trials) == 600


def test_a_space_gives_it_keywords():
    space = {"word": ["three", "a", "to"], "n": {"integer": [0, 9]}}
    found = minimize(lambda word, n: len(word) + abs(n - 7), space)
    assert (found.params, found.cost, len(found.trials)) == ({"word": "a", "n": 7}, 1, 30)


def test_failures_rank_last_and_are_reported(caplog):
    found = minimize(lambda n: [math.nan, -math.inf, 5, 3][n], {"n": {"integer": [0, 4]}})
    assert found.params == {"n": 3}
    assert "3 of 5" in caplog.text
    assert "IndexError" in caplog.text


def test_if_all_fail_the_first_cause_is_shown():
    with pytest.raises(FndError, match=r"All 10 .*ZeroDivisionError"):
        minimize(lambda x: 1 / 0, [(0, 1)], budget=10)


@pytest.mark.parametrize("bounds", [(0, 1), [(1, 0)], [(0, 1), (2,)], [], 5, None])
def test_bad_bounds_are_refused(bounds):
    with pytest.raises(FndError):
        minimize(sum, bounds)
