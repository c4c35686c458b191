"""`fnd explain` and `fnd robustness`, and their pages."""

import json
import shlex
from base64 import b64decode
from pathlib import Path

import pandas as pd
import pytest

from fnd.cli import main
from tests.cli.test_docs import blocks
from tests.evaluation.trained import NEWS, tally, trained

HOSTILE = "[red]Shocking[/] <script>alert(1)</script> \x1b[2J\x9b\u202e :smile: 政府很震惊"
TALLY = "explain --ckpt_path tally.ckpt"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explaining")
    NEWS.to_csv(folder / "news.csv", index=False)
    small = "--model CNN --model.embedding_size 8 --model.lr 0.03 --trainer.max_epochs 2 --data Files"
    assert (
        main(["fit", *small.split(), f"--data.path={folder / 'news.csv'}", f"--run_dir={folder / 'mine'}"])
        == 0
    )
    return folder


@pytest.fixture(autouse=True)
def files(fnd, run):
    Path("runs").symlink_to(run)
    tally().save("tally.ckpt")


@pytest.mark.parametrize("page", ["explain", "robustness"])
def test_the_manual_runs(fnd, page):
    NEWS.assign(text="New: " + NEWS["text"].str[:40])[:12].to_csv("labelled.csv", index=False)
    for line in blocks(f"docs/{page}.md", "Running it", "sh")[0].splitlines():
        fnd(*shlex.split(line)[1:])
    exec(blocks(f"docs/{page}.md", "Running it", "python")[0], {})
    assert list(Path().glob("*.html"))


def test_news_text_stays_text_in_the_terminal(fnd, monkeypatch):
    out = fnd(TALLY, "--text", HOSTILE).out
    assert r"[red]Shocking[/] <script>alert(1)</script> \x1b[2J\x9b\u202e :smile: 政府很震惊" in " ".join(
        out.split()
    )
    assert " ".join(out.split()).endswith("Towards fake Towards real +3.00 震惊 -2.00 政府 +2.00 Shocking")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = fnd(TALLY, "--text", HOSTILE).out
    assert "m震惊\x1b[0m" in coloured
    assert "\x1b[2J" not in coloured


def test_rows_of_a_file_as_json(fnd):
    pd.DataFrame({"title": ["", "Miracle", None], "text": ["a", "council", HOSTILE]}).to_csv(
        "a.csv", index=False
    )
    printed = fnd(f"{TALLY} --input a.csv --rows 3 2 --json --output a.json").json()
    assert printed == json.loads(Path("a.json").read_text())
    third, second = printed["explanations"]
    assert (third["row"], "".join(piece for piece, _ in third["pieces"])) == (3, HOSTILE)
    assert (second["title_pieces"], second["pieces"]) == ([["Miracle", 1]], [["council", -1.5]])


def test_robustness_starts_from_the_test_score_and_leaves_out_seen_rows(fnd):
    tested = fnd("test --ckpt_path runs/mine/best.ckpt").json()
    command = "robustness --ckpt_path runs/mine/best.ckpt --attacks igsm,case --strengths 0.1 --output a.csv"
    assert f"{tested['accuracy']:.3f}" in fnd(command).out
    clean = pd.read_csv("a.csv").query("strength == 0")[["n", "accuracy", "macro_f1"]]
    assert clean.to_numpy().tolist() == [[tested[name] for name in clean]] * 2
    fnd(f"{command} --input news.csv")
    assert set(pd.read_csv("a.csv")["n"]) == {tested["n"]}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("explain", "either --text"),
        ("explain --input news.csv --rows 0", "numbered from 1 to 80"),
        ("explain --text a --method attention", "Choose from: deletion, shap, gradients."),
        ("explain --text a --output saved.html", "holds something else"),
        ("explain --text a --output saved.json", "holds something else"),
        ("explain --text a --output a.txt", "must end in .html or .json"),
        ("robustness --output news.csv", "holds something else"),
        ("robustness --output news.csv/a.csv", "Cannot write"),
        ("robustness --attacks typo", "Did you mean 'typos'"),
        ("robustness --attacks rewiring", "Choose from: igsm, typos, case, lookalikes, truncation."),
        ("robustness --strengths 6", "from 0 to 1"),
        ("robustness --strength 0.1", "Did you mean '--strengths'"),
        ("robustness --max_rows 0", "at least 1"),
    ],
)
def test_refusals(fnd, command, message):
    for name in ("saved.html", "saved.json"):
        Path(name).write_text('{"mine": 1}')
    assert message in fnd(f"{command} --ckpt_path runs/mine/best.ckpt", status=2).err


def test_the_pages_in_a_browser(fnd, visit):
    for _ in range(2):  # its own page may be replaced
        fnd(f"{TALLY} --output words.html", "--text", HOSTILE, "--title", "<b>A miracle</b>")
    page = visit("words.html")
    assert page.inner_text(".headline") == "<b>A miracle</b>"
    assert "<script>alert(1)</script>" in page.inner_text(".body")
    assert page.locator("main script, main b").count() == 0
    marks = page.eval_on_selector_all(
        "mark", "all => all.map(m => [m.innerText, m.title, getComputedStyle(m).backgroundColor])"
    )
    assert [mark[:2] for mark in marks] == [
        ["miracle", "+1.000"],
        ["Shocking", "+2.000"],
        ["政府", "-2.000"],
        ["震惊", "+3.000"],
    ]
    for _, weight, colour in marks:
        red, _, blue = map(int, colour[4:-1].split(","))
        assert (red > blue) == (float(weight) > 0)

    trained("graph").save("graph.ckpt")
    Path("news.csv").rename("<i>.csv")
    fnd("robustness --ckpt_path graph.ckpt --input <i>.csv --attacks rewiring --output a.html --output a.csv")
    page, table = visit("a.html"), pd.read_csv("a.csv")
    assert page.locator("figure h3").all_inner_texts() == ["Edge rewiring", "Node degrees"]
    assert page.locator("#scores td:nth-child(3)").all_inner_texts() == [
        f"{each:.3f}" for each in table["accuracy"]
    ]
    assert b"mathdefault" not in b64decode(page.get_attribute("#figure-degrees img", "src").split(",")[1])
    assert "<i>.csv" in page.inner_text("header")
