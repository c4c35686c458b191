"""The conformance check on every detector that needs no pretrained backbone."""

import pytest

from fnd.evaluation import check_detector
from fnd.models import Detector
from fnd.models.arguments import argument_names
from fnd.runs.mistakes import public_classes

ZOO = {name: cls for name, cls in public_classes(Detector).items() if "backbone" not in argument_names(cls)}
SMALL = {"embedding_size": 16, "node_size": 16, "max_tokens": 32, "max_chars": 200, "lr": 0.02}
SMALL |= dict.fromkeys(("filters", "units", "lstm_units", "dense_units"), 16) | {"trees": 8}


@pytest.mark.parametrize("name", ZOO)
def test_every_detector_conforms(name):
    cls = ZOO[name]
    if cls.__module__ == "fnd.models.graph":
        pytest.importorskip("torch_geometric")
    if name == "XGBoost":
        pytest.importorskip("xgboost")
    taken = argument_names(cls)
    if name == "DBN":  # its stack of sigmoids needs its own input width, rate and all ten epochs
        check_detector(cls)
    elif name == "ELM":  # a random layer must be wide to lose nothing
        check_detector(cls, units=128)
    else:
        check_detector(cls, max_epochs=4, **{name: value for name, value in SMALL.items() if name in taken})
