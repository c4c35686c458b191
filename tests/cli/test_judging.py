import io
import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

from fnd.data import Files

BEST = "--ckpt_path a/best.ckpt"


@pytest.fixture(autouse=True)
def run(fnd):
    fnd("fit --model TfidfLinear --data Files --data.path news.csv --run_dir a")


def test_predict_on_the_raw_test_rows_reproduces_test(fnd):
    scores = fnd(f"test --config a/config.yaml {BEST} --output m.json").json()
    assert json.loads(Path("m.json").read_text()) == scores
    stored = json.loads(Path("a/metrics.json").read_text())
    assert stored["test/auc"] == scores["auc"]
    assert "val/auc" in stored
    Files("news.csv").rows("test")[["text", "label"]].to_csv("raw.csv", index=False)
    fnd(f"predict {BEST} --input raw.csv --output out.parquet")
    out = pd.read_parquet("out.parquet").astype({"label": int})
    assert scores["accuracy"] == pytest.approx(accuracy_score(out["label"], out["prediction"] == "fake"))
    assert scores["auc"] == pytest.approx(roc_auc_score(out["label"], out["p_fake"]))


def test_changed_data_or_split_is_refused_and_moved_data_is_not(fnd, news):
    assert "not the data and split" in fnd(f"test {BEST} --data.split_seed 1", status=2).err
    news[::-1].to_csv("moved.csv", index=False)
    news[2:].to_csv("news.csv", index=False)
    assert "not the data and split" in fnd(f"test {BEST}", status=2).err
    assert fnd(f"test {BEST} --data.path moved.csv").json()["n"] == 16


def test_another_file_is_scored_without_the_rows_seen_in_training(fnd, news):
    own = fnd(f"test {BEST}").json()
    before = Path("a/metrics.json").read_text()
    news.assign(label=(news["label"] == "real").astype(int)).to_csv("2024.csv", index=False)
    assert "fake_label" in fnd(f"test {BEST} --input 2024.csv", status=2).err
    scores = fnd(f"test {BEST} --input 2024.csv --data.fake_label 0").json()
    assert (scores["seen_in_training"], scores["n"], scores["accuracy"]) == (64, 16, own["accuracy"])
    assert Path("a/metrics.json").read_text() == before


def test_retyped_training_rows_are_still_recognised(fnd, news):
    retyped = {
        "upper": news.assign(text="'" + news["text"].str.upper().str.replace(",", "")),
        "titled": news.assign(title="A headline"),
        "bodied": news.assign(title=news["text"], text=[f"Body {i}" for i in range(80)]),
    }
    for name, table in retyped.items():
        table.to_csv(f"{name}.csv", index=False)
        assert fnd(f"test {BEST} --input {name}.csv").json()["seen_in_training"] == 64


def test_the_column_named_for_training_is_the_one_judged(fnd, news):
    news.assign(claim=news["text"], text="A write-up", label=news["label"] == "fake").to_csv(
        "two.csv", index=False
    )
    fnd(
        "fit --model TfidfLinear --data Files --data.path two.csv --run_dir b"
        " --data.text_column claim --data.fake_label true"
    )
    for name in ("two.csv", "news.csv"):  # the second has no such column; its output replaces the first's
        fnd(f"predict --ckpt_path b/best.ckpt --input {name} --output out.csv")
        assert (pd.read_csv("out.csv")["prediction"] == news["label"]).mean() > 0.9
    for flags in ("--config b/config.yaml", "--data.fake_label true"):
        assert fnd(f"test --ckpt_path b/best.ckpt --input two.csv {flags}").json()["seen_in_training"] == 64


def test_a_column_called_photo_needs_paths_to_name_images(news):
    assert "image" not in Files(news.assign(photo=["yes", "no"] * 40)).table
    assert Files(news.assign(photo=["a.jpg", *["none"] * 79])).table["image"].count() == 1


def test_a_leaky_split_is_also_scored_without_its_leaks(fnd, news):
    pd.concat([news, news[:40].assign(text=news["text"] + " Repost")]).to_csv("reposts.csv", index=False)
    fnd("fit --model TfidfLinear --data Files --data.path reposts.csv --data.split random --run_dir b")
    scores = fnd("test --ckpt_path b/best.ckpt").json()
    assert 0 < scores["leaked"] == scores["n"] - scores["unleaked_n"]


def test_texts_stay_as_typed(fnd):
    texts = ["SHOCKING secret cure! Share now!", "officials said on Monday: [1, 2]", "null", "007"]
    printed = fnd(f"predict {BEST}", *(f"--text={text}" for text in texts)).out
    out = pd.read_csv(io.StringIO(printed), dtype={"text": str}, keep_default_na=False)
    assert out["text"].tolist() == texts
    assert out["prediction"].tolist()[:2] == ["fake", "real"]


def test_predict_keeps_columns_and_order(fnd):
    Path("in.csv").write_text(
        "id;Headline;Body\n007;Miracle;cure they are hiding!\n008;;\n009;Council;said so.\n"
    )
    fnd(f"predict {BEST} --input in.csv --output out.jsonl")
    rows = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [list(row) for row in rows] == [["id", "Headline", "Body", "p_fake", "prediction", "warning"]] * 3
    assert [(row["id"], row["prediction"]) for row in rows[::2]] == [("007", "fake"), ("009", "real")]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"predict {BEST}", "either --text"),
        (f"predict {BEST} --input news.csv --output ./news.csv", "overwrite"),
        (f"predict {BEST} --input *.csv --output news.csv", "overwrite"),
        (f"predict {BEST} --text x --output news.csv", "overwrite"),
        (f"predict {BEST} --text x --output out.docx", "docx"),
        (f"predict {BEST} --input absent.csv", "absent.csv"),
        ("predict --ckpt_path news.csv --text x", "checkpoint"),
        ("predict --ckpt_path a --text x", "a/best.ckpt"),
        (f"test {BEST} --output a/run.json", "holds something else"),
        (f"test {BEST} --inptu x", "Did you mean '--input'"),
    ],
)
def test_mistakes_lose_nothing(fnd, command, message):
    before = Path("news.csv").read_bytes()
    assert message in fnd(command, status=2).err
    assert Path("news.csv").read_bytes() == before


def test_a_config_beside_a_checkpoint_imports_nothing_unless_named(fnd):
    Path("planted.py").write_text("open('ran', 'w')")
    Path("a/config.yaml").write_text("data: {class_path: planted.Corpus}")
    assert "If you trust it" in fnd(f"test {BEST}", status=2).err
    assert not Path("ran").exists()


def test_list(fnd):
    assert all(
        name in fnd("list").out for name in ("CNNBiLSTM", "Weibo21", "IHOA", "configs/logger/wandb.yaml")
    )
