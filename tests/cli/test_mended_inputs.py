import json
import sys
from hashlib import blake2b
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from fnd.features import Cleaner, WordSequences
from fnd.runs.config import LATER_ARGUMENTS
from tests.models.pretrained.tiny import save_encoder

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


def test_vectors_from_an_encoders_table(tmp_path, news):
    from transformers import AutoModel, AutoTokenizer

    folder = save_encoder(tmp_path, news["text"])
    featurizer = WordSequences(Cleaner(["lowercase"], ()), vector_file=f"hub:{folder}")
    featurizer.fit(news.assign(title=""), seed=0)
    ids = AutoTokenizer.from_pretrained(folder).convert_tokens_to_ids(featurizer.words[:2])
    first, second = AutoModel.from_pretrained(folder).get_input_embeddings().weight[ids].detach()
    ours = featurizer.vectors[-len(featurizer.words) :]
    gap = ours[0] - ours[1]
    assert np.corrcoef(gap, first - second)[0, 1] == pytest.approx(1)  # centring and scaling leave this


def test_the_results_page_shows_the_kept_runs():
    from benchmarks import table

    assert all(table.rewritten(page) == page.read_text() for page in table.PAGES)
    runs = pd.DataFrame({"test/accuracy": [0.9, 0.92]})
    assert table.score(runs) == "91.0 ± 1.4"
