import json
import sys
from hashlib import blake2b
from pathlib import Path

import pytest
import yaml

from fnd.runs.config import LATER_ARGUMENTS

FIT = "fit --model NBSVM --data Files --data.path news.csv --run_dir a"


@pytest.mark.parametrize("command", ["predict", "explain"])
def test_a_text_that_is_not_utf8_is_refused(fnd, command):
    assert "not UTF-8" in fnd(f"{command} --ckpt_path x --text caf\udce9", status=2).err


def test_a_config_of_the_first_release_still_refuses_changed_data(fnd, news):
    fnd(FIT)
    config = yaml.safe_load(Path("a/config.yaml").read_text())
    arguments = config["data"]["init_args"]
    for name in (*LATER_ARGUMENTS, "fit_on_validation"):
        del arguments[name]
    prefix = blake2b(json.dumps(config["data"], sort_keys=True).encode(), digest_size=4).hexdigest()
    assert config["data_fingerprint"].startswith(prefix)
    news[2:].to_csv("news.csv", index=False)
    assert "data has changed" in fnd("fit --config a/config.yaml --run_dir b", status=2).err


def test_the_config_of_an_ensemble_names_its_members_modules(fnd, monkeypatch):
    Path("member.py").write_text("from fnd.models import NBSVM\nclass Mine(NBSVM): pass\n")
    fnd(f"{FIT} --model Ensemble --model.members [NBSVM,member.Mine]")
    monkeypatch.delitem(sys.modules, "member")
    fnd("test --ckpt_path a/best.ckpt --config a/config.yaml")
    assert sys.modules.pop("member")
