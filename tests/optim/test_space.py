import json

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from fnd.errors import FndError
from fnd.optim.space import Choice, Integer, LogUniform, Space, Uniform

TYPED = """
units: [256, 64, 128]
widths: [[3, 4, 5], [2, 3, 4]]
decay: [1e-3, 1e-5, 0]
layers: {integer: [1, 4]}
dropout: {uniform: [0.2, 0.6]}
lr: {log_uniform: [1e-4, 1E-2]}
"""


@pytest.mark.parametrize(
    ("dimension", "u", "value"),
    [
        *[(Choice([30, 10, 20]), u, value) for u, value in [(0.33, 10), (0.34, 20), (1, 30)]],
        (Choice(["tanh", "relu"]), 0, "tanh"),
        (Choice(["007", "1"]), 0, "007"),
        (Choice([None, 3]), 0, None),
        (Uniform(0.2, 0.6), 0.25, pytest.approx(0.3)),
        (Uniform(0.2, 0.6), 1, 0.6),
        *[(Integer(-1, 2), u, value) for u, value in [(0.24, -1), (0.25, 0), (0.75, 2), (1, 2)]],
        (Integer(3, 3), 0.7, 3),
        (LogUniform(1e-4, 1e-2), 0.25, pytest.approx(3.16228e-4, rel=1e-6)),
        (LogUniform(1e-5, 1e-3), 0, 1e-5),
        (LogUniform(1e-5, 1e-3), 1, 1e-3),
    ],
)
def test_decoding(dimension, u, value):
    assert Space({"a": dimension}).decode([u]) == {"a": value}


def test_yaml_and_python_forms_agree():
    python = {
        "units": np.array([64, 128, 256]),
        "widths": Choice([(3, 4, 5), (2, 3, 4)]),
        "decay": [0, 1e-5, 1e-3],
        "layers": Integer(1, 4),
        "dropout": Uniform(0.2, 0.6),
        "lr": LogUniform(1e-4, 1e-2),
    }
    written = Space(yaml.safe_load(TYPED)).to_dict()
    assert written == Space(python).to_dict() == Space(json.loads(json.dumps(written))).to_dict()
    assert written["lr"] == {"log_uniform": [0.0001, 0.01]}


@given(st.lists(st.floats(0, 1), min_size=6, max_size=6))
def test_every_point_decodes_to_plain_values_inside_the_space(u):
    space = Space(yaml.safe_load(TYPED))
    params = space.decode(u)
    assert yaml.safe_load(yaml.safe_dump(params)) == params
    assert type(params["layers"]) is int
    assert space.key_of(params) == space.keys_at(np.array([u]))[0]


def test_size_counts_a_repeated_choice_once():
    assert Space({"a": [1, 2, 2, 1.0], "b": {"integer": [1, 3]}}).size == 6
    assert Space({"a": [1], "b": Uniform(0, 1)}).size == np.inf


def test_a_trial_cannot_edit_the_space():
    space = Space({"widths": [[2, 3]]})
    space.decode([0])["widths"].append(4)
    assert space.decode([0]) == {"widths": [2, 3]}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "empty"),
        ({"uniform": [0.6, 0.2]}, "empty"),
        ({"uniform": [0.5, 0.5]}, "one fixed value"),
        ({"integer": [4, 1]}, "empty"),
        ({"integer": [1, 2.5]}, "whole numbers"),
        ({"integer": [1, 10**30]}, "below 2"),
        ({"log_uniform": [0, 1]}, "above 0"),
        ({"uniform": [0, float("inf")]}, "finite"),
        ({"uniform": ["low", 1]}, "finite"),
        ({"uniform": [1, 2, 3]}, "two ends"),
        ({"loguniform": [1, 2]}, "Did you mean 'log_uniform'"),
        ({"low": 1, "high": 2}, "nor a range"),
        ((0.2, 0.6), "nor a range"),
        (0.5, "nor a range"),
    ],
)
def test_a_bad_dimension_is_named(given, message):
    with pytest.raises(FndError, match=f"'rate'.*{message}"):
        Space({"rate": given})


def test_an_empty_space_is_refused():
    with pytest.raises(FndError, match="at least one"):
        Space({})
