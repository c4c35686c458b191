import os
import re

import numpy as np
import pytest
import torch
from torch import nn

from fnd.errors import FndError
from fnd.evaluation import check_detector, tiny_rows
from fnd.evaluation.conformance import _corners
from fnd.models import Detector
from fnd.optim.space import Space


class Faulty(Detector):
    """A bag of words with the named faults."""

    search_space = {"width": [4, 6], "heads": [1, 2]}

    def __init__(self, faults: str = "", width: int = 4, heads: int = 1, **kwargs):
        super().__init__(lr=0.1, embedding_size=4, **kwargs)
        self.faults = faults
        self.shift = np.random.default_rng().uniform(0.1, 1) if "unsaved" in faults else 0
        if "corner" in faults and (width, heads) == (4, 2):
            raise ValueError("they clash")

    def build_network(self):
        return nn.EmbeddingBag(len(self.featurizer.vectors), 1, mode="sum", padding_idx=0)

    def forward(self, tokens):
        logits = self.network(tokens.ids).flatten() + self.shift
        if "padding" in self.faults:
            logits = logits / tokens.ids.shape[1]
        if "unknown" in self.faults:
            logits = logits / (tokens.ids > 1).any(dim=1)
        return logits * 0 if "deaf" in self.faults else logits


def broken(cls=Faulty, **arguments):
    with pytest.raises(AssertionError) as failure:
        check_detector(cls, max_epochs=3, **arguments)
    return re.findall(r"- It must (.*?):", str(failure.value)), str(failure.value)


def test_a_sound_detector_passes_on_the_users_rows_and_leaves_no_trace(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PL_GLOBAL_SEED", raising=False)
    state = torch.get_rng_state()
    check_detector(Faulty, rows=tiny_rows().assign(title="news"), max_epochs=3)
    assert torch.get_rng_state().equal(state)
    assert "PL_GLOBAL_SEED" not in os.environ
    assert not list(tmp_path.iterdir())


def test_each_fault_is_named_and_no_other():
    promises, message = broken(faults="padding unknown corner")
    odd = ["an empty text", "a text of one character", "a text of emoji only", "a text of unknown words"]
    assert promises == [
        *(f"give a finite score to {kind}" for kind in odd),
        "give the same score alone and in a padded batch",
        "build at every corner of its search space",
    ]
    assert "{'width': 4, 'heads': 2}, ValueError: they clash" in message
    assert broken(faults="unsaved deaf")[0] == ["learn a tiny set"]  # all its scores are 0.5


def test_state_that_is_neither_saved_nor_seeded():
    assert broken(faults="unsaved")[0][-2:] == [
        "give the same score after saving and loading",
        "run again from its saved config",
    ]


def test_a_class_that_no_config_can_name():
    class Hidden(Faulty):
        pass

    assert "top level" in broken(Hidden)[1]


def test_what_is_no_working_detector():
    assert broken(Detector)[0] == ["build and train"]
    with pytest.raises(FndError, match="subclass"):
        check_detector(Faulty())


def test_corners_cover_all_ends_and_choices_and_stay_few():
    corners = list(_corners(Space({"a": [1, 2, 3], "b": {"uniform": [0, 1]}, "lr": [0.1, 0.2]})))
    assert sorted((each["a"], each["b"]) for each in corners) == [(1, 0), (1, 1), (2, 0), (3, 0), (3, 1)]
    assert {each["lr"] for each in corners} == {0.1, 0.2}
    assert len(list(_corners(Space({f"x{n}": [0, 1] for n in range(30)})))) == 258
