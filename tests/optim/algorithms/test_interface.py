import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
import yaml
from jsonargparse import ArgumentParser

from fnd.errors import FndError
from fnd.optim import minimize
from fnd.optim.algorithms import BUILT_IN, GWO, HOA, IHOA, PSO, Algorithm, resolve

ROOT = Path(__file__).parents[3]


class Pack(GWO):
    def __init__(self, hunger=1, shape=np.tanh, **kwargs):
        super().__init__(**kwargs)
        self.hunger, self.shape = hunger, shape


def test_lookup_by_name_path_or_class():
    for name in ["IHOA", " ihoa ", "fnd.optim.IHOA", "fnd.optim.algorithms.ihoa.IHOA", IHOA]:
        assert type(resolve(name)) is IHOA
    assert type(resolve("Pack")) is Pack


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("IHAO", "Did you mean 'IHOA'"),
        ("OptunaSampler", "Unknown algorithm"),
        ("no_such_module.Mine", "PYTHONPATH"),
        ("fnd.optim.Algorithm", "Cannot build"),
        ("fnd.optim.Space", "no algorithm"),
        (None, "no algorithm"),
    ],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(FndError, match=message):
        resolve(name)


def test_settings_hold_inherited_options_and_no_addresses():
    settings = Pack(hunger=np.int64(2), shape=lambda x: x, population=6).settings()
    assert json.loads(json.dumps(settings)) == settings
    assert settings.pop("shape").endswith("<lambda>")
    assert settings == {"name": "Pack", "hunger": 2, "population": 6}


def test_a_config_can_give_options():
    parser = ArgumentParser()
    parser.add_argument("--algorithm", type=Algorithm | str)
    config = parser.parse_string("algorithm: {class_path: fnd.optim.IHOA, init_args: {trend_aware: false}}")
    assert parser.instantiate(config).algorithm.settings() == IHOA(trend_aware=False).settings()


@pytest.mark.parametrize(
    "options", [{"population": 3}, {"population": 10**6}, {"memory": 1}, {"neighbours": 0}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(FndError, match=next(iter(options))):
        IHOA(**options)


@pytest.mark.parametrize(("kind", "sizes"), [(PSO, [4, 6, 10, 18, 50]), (HOA, [4, 4, 6, 10, 50])])
def test_the_population_follows_the_budget(kind, sizes):
    algorithm = kind()
    for budget, size in zip([1, 30, 100, 300, 15_000], sizes, strict=True):
        algorithm.start([math.inf], budget, seed=0)
        assert algorithm.ask().shape == (size, 1)


def test_a_population_that_eats_the_budget_gets_a_warning(caplog):
    PSO(50).start([math.inf], 30, seed=0)
    assert "whole budget of 30" in caplog.text


def test_a_rule_that_ends_is_an_error():
    class Brief(Algorithm):
        def search(self):
            yield self.uniform(2)

    with pytest.raises(FndError, match="ended early"):
        minimize(sum, [(0, 1)], Brief())


def test_each_algorithm_has_one_config_that_starts_with_its_command():
    named = []
    for path in (ROOT / "configs" / "search").glob("*.yaml"):
        assert f"configs/search/{path.name}" in path.read_text().splitlines()[0]
        [callback] = yaml.safe_load(path.read_text())["trainer"]["callbacks+"]
        named.append(callback["init_args"]["algorithm"])
    assert sorted(named) == sorted(BUILT_IN)
    assert len(named) == 15


def test_the_examples_in_the_docs_run():
    names = {"__name__": "example"}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "algorithms.md").read_text(), re.DOTALL):
        exec(code, names)
    assert names["found"].x == pytest.approx([1, -2], abs=0.01)
