import io
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fnd import load
from fnd.data.reading import chunks
from fnd.errors import FndError
from fnd.models import TfidfLinear
from fnd.runs import fit

ROOT = Path(__file__).parents[2]
PREDICT = "predict --ckpt_path a.ckpt"
TEXTS = [
    "SHOCKING secret cure! Share now!",
    "officials said on Monday",
    "",
    "市议会说将开放两座桥",
    "said " * 5000,
]
WARNINGS = ["", "", "empty", "unknown_words", "truncated"]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    run, news = tmp_path_factory.mktemp("run"), ROOT / "examples" / "invented_news.csv"
    fit(["--model=TfidfLinear", "--data=Files", f"--data.path={news}", f"--run_dir={run}"])
    return run / "best.ckpt"


@pytest.fixture(autouse=True)
def files(fnd, checkpoint, monkeypatch):
    monkeypatch.setattr(chunks, "ROWS", 2)
    shutil.copy(checkpoint, "a.ckpt")
    pd.DataFrame({"id": [f"00{n}" for n in range(5)], "text": TEXTS}).to_csv("in.csv", index=False)


@pytest.fixture
def pipe(monkeypatch):
    return lambda data: monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))


def table(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def test_chunks_give_what_python_gives(fnd):
    out, detector = table(fnd(f"{PREDICT} --input in.csv").out), load("a.ckpt")
    assert list(out) == ["id", "text", "p_fake", "prediction", "warning"]
    assert (out["id"].tolist(), out["text"].tolist()) == (["000", "001", "002", "003", "004"], TEXTS)
    assert out["warning"].tolist() == detector.judge(TEXTS)["warning"].tolist() == WARNINGS
    np.testing.assert_allclose(out["p_fake"].astype(float), detector.predict(TEXTS), atol=1e-6)
    assert detector.judge([]).shape == (0, 3)


@pytest.mark.parametrize(
    "content",
    [
        "One, two\nThree\n",
        'id,text\n1,"One, two"\n2,Three\n',
        "Nr;Body\r\n1;One, two\r\n2;Three\r\n",
        "text\nOne, two\nThree\n",
        '{"text": "One, two"}\n{"text": "Three"}\n',
        '\ufeff["One, two", "Three"]',
    ],
)
def test_standard_input(fnd, pipe, content):
    pipe(content.encode())
    assert table(fnd(f"{PREDICT} --input -").out).iloc[:, -4].tolist() == ["One, two", "Three"]


def test_standard_input_in_a_named_format_or_faulty(fnd, pipe):
    pipe(pd.DataFrame({"text": TEXTS}).to_parquet())
    assert table(fnd(f"{PREDICT} --input - --input_format parquet").out)["text"].tolist() == TEXTS
    pipe(b'// no text\n{"text": "One"}')
    assert "not valid JSON" in fnd(f"{PREDICT} --input -", status=2).err
    pipe(b"")
    assert "standard input is empty" in fnd(f"{PREDICT} --input -", status=2).err


def test_the_inputs_own_warning_column_stays(fnd):
    Path("own.csv").write_text("warning,text\nmine,\n")
    out = table(fnd(f"{PREDICT} --input own.csv").out)
    assert out[["warning", "prediction_warning"]].to_numpy().tolist() == [["mine", "empty"]]


def test_a_shared_tasks_columns_and_labels(fnd):
    Path("task.csv").write_text(f"ID,text,prediction\n007,{TEXTS[0]},?\n008,{TEXTS[1]},?\n")
    command = f"{PREDICT} --input task.csv --columns id,label=prediction"
    assert fnd(f"{command} --fake_label F --real_label 01").out == "id,label\n007,F\n008,01\n"
    assert fnd(f"{command} --corpus_labels").out == "id,label\n007,fake\n008,real\n"
    detector = load("a.ckpt")
    detector.data_record["labels"] = {"fake": ["0"], "real": ["1", "2"]}
    detector.save("a.ckpt")
    assert "--real_label" in fnd(f"{command} --corpus_labels", status=2).err
    fnd(f"{command} --corpus_labels --real_label 1 --output out.json")
    assert json.loads(Path("out.json").read_text()) == [{"id": "007", "label": 0}, {"id": "008", "label": 1}]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_nothing_is_written_before_the_last_chunk_is_judged(fnd, monkeypatch, suffix):
    def folder():
        return {path: path.read_bytes() for path in Path().iterdir()}

    fnd(f"{PREDICT} --text x --output out{suffix}")
    before, judge = folder(), TfidfLinear.judge

    def failing(self, rows):
        assert folder() == before  # what a kill would leave
        if len(rows) == 1:
            raise FndError("The last chunk")
        return judge(self, rows)

    monkeypatch.setattr(TfidfLinear, "judge", failing)
    assert "The last chunk" in fnd(f"{PREDICT} --input in.csv --output out{suffix}", status=2).err
    assert folder() == before


def test_a_damaged_last_line_is_found_before_anything_is_printed(fnd):
    Path("in.csv").write_text(Path("in.csv").read_text() + "005,too,many\n")
    result = fnd(f"{PREDICT} --input in.csv", status=2)
    assert (result.out, "Line 7" in result.err) == ("", True)


@pytest.mark.parametrize("source", ["old.csv", "o*.csv", "link.csv", ".", "-"])
def test_earlier_predictions_are_not_replaced_while_they_are_the_input(fnd, monkeypatch, source):
    Path("old.csv").write_text("text,p_fake\nkept,0.5\n")
    Path("link.csv").symlink_to("old.csv")
    with Path("old.csv").open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        assert (
            "the input" in fnd(f"{PREDICT} --input {source} --columns p_fake --output old.csv", status=2).err
        )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--columns id,predicton", "Did you mean 'prediction'"),
        ("--columns id id=p_fake", "names that differ"),
        ("--fake_label 1 --real_label 1", "both"),
        ("--input_format csv", "--input -"),
    ],
)
def test_mistakes(fnd, flags, message):
    assert message in fnd(f"{PREDICT} --input in.csv {flags}", status=2).err


def test_a_bar_shows_only_on_a_terminal(fnd, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    assert "Predicting" not in fnd(f"{PREDICT} --input in.csv --output out.csv").err
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert "5/5" in fnd(f"{PREDICT} --input in.csv --output out.csv").err


def test_the_manuals_commands(fnd, news, pipe):
    page = (ROOT / "docs" / "predict.md").read_text().replace("RUN/best.ckpt", "a.ckpt")
    posts = news[:3][["text"]].assign(id=["007", "008", "009"])
    posts.to_excel("posts.xlsx", index=False)
    posts.to_csv("test.csv", index=False)
    pipe(posts.to_json(orient="records", lines=True).encode())
    for command in re.findall(r"\bfnd (predict --ckpt.*)", page):
        fnd(*shlex.split(command))
    assert Path("submission.csv").read_text().startswith("id,label\n007,")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
