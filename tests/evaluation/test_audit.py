import json
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from fnd.cli.audit import main
from fnd.data import ISOT, Fakeddit, PolitiFact, Weibo21
from fnd.errors import FndError
from fnd.evaluation.audit import audit, render
from fnd.features.cleaning import Cleaner
from tests.data.invented import corpus, news, texts


def found(frame, kind, **settings):
    findings = audit(corpus(frame, **settings))["findings"]
    return {finding["name"]: finding for finding in findings if finding["kind"] == kind}


def values_of(setting):
    (flag,) = shlex.split(setting)
    return json.loads(flag.partition("=")[2])


@pytest.mark.parametrize(("count", "fake_every"), [(30, 2), (300, 2), (300, 3)])
def test_a_sound_corpus_has_no_findings(count, fake_every):
    random = np.random.default_rng(count)
    frame = news(count, fake_every=fake_every, source=random.choice(list("abcde"), count)).sort_values(
        "label"
    )
    frame["text"] += [
        " " + " ".join(random.choice(texts(30, 1, 1), size)) for size in random.integers(9, size=count)
    ]
    frame["raw:url"], frame["raw:likes"] = texts(count, 2, 1), random.integers(1000, size=count)
    assert audit(corpus(frame))["findings"] == []


def test_counts_are_those_published():
    frame = news(100, fake_every=5)
    frame.loc[[5, 6, 7], "text"] = [frame.text[0], " ", frame.text[10]]
    result = audit(corpus(frame))
    counts = {finding["kind"]: (finding["fake"], finding["real"]) for finding in result["findings"]}
    assert (result["fake"], result["real"]) == (20, 80)
    assert counts == {"balance": (18, 78), "empty": (0, 1), "conflict": (1, 1), "repeat": (1, 0)}


def test_columns_that_give_the_label_away():
    frame = news(200)
    fake, rows = frame.label == 1, frame.index
    frame["raw:subject"] = np.where(fake ^ (rows < 20), "News", "worldnews")
    frame["raw:url"] = np.where(fake, "", "http://") + pd.Series(texts(200, 1, 1))
    frame["raw:likes"] = rows + 1000 * fake
    frame["date"] = pd.Timestamp("2012") + pd.to_timedelta(rows + 1000 * fake, "D")
    columns = found(frame, "column")
    assert set(columns) == {"subject", "url", "likes", "date"}
    assert columns["subject"]["strength"] == pytest.approx(
        balanced_accuracy_score(fake, frame["raw:subject"] == "News")
    )
    assert columns["date"]["setting"] is None  # the latest rows are all fake, so no split by date exists
    assert columns["subject"]["example"] == "News: 90 fake, 10 real; worldnews: 10 fake, 90 real"


@pytest.mark.parametrize(
    ("mark", "name"),
    [
        ("SHOCKING", "SHOCKING"),
        ("[video]", "[video]"),
        ("*", "*"),
        ("চাঞ্চল্যকর", "চাঞ্চল্যকর"),
        ("震", "震"),
        ("İstanbul", "İstanbul"),
    ],
)
def test_a_token_is_found_and_its_setting_removes_it(mark, name):
    frame = news(200, title="")
    marked = (frame.label == 1) & (frame.index < 160) | (frame.index == 1)
    frame.loc[marked, "text"] += f" {mark}"
    token = found(frame, "token")[name]
    assert (token["fake"], token["real"]) == (80, 1)
    assert token["strength"] == pytest.approx(balanced_accuracy_score(frame.label, marked))
    assert mark in token["example"]
    cleaned = list(Cleaner(ignore_words=values_of(token["setting"]))(frame))
    assert not found(frame.assign(text=cleaned), "token")


def test_sources_that_give_the_label_away_can_be_held_out():
    source = found(news(120, source=[f"site{row % 6}" for row in range(120)]), "column")["source"]
    assert (source["strength"], source["setting"]) == (1, "--data.split=source")


def test_a_mark_that_cleaning_removes_needs_no_setting():
    frame = news(100)
    frame.loc[frame.label == 0, "text"] = "PARIS (AFP) - " + frame.text
    token = found(frame, "token")["(AFP)"]
    assert (token["strength"], token["setting"]) == (1, None)


def test_a_length_shortcut_and_its_setting():
    frame, random = news(600), np.random.default_rng(0)
    frame["text"] = [text[: random.integers(20, 100) + 35 * label] for text, label in frame.to_numpy()]
    lengths = frame.text.str.strip().str.len()
    best = max(balanced_accuracy_score(frame.label, lengths > limit) for limit in range(50, 105))
    assert found(frame, "length")["length"]["strength"] == pytest.approx(best)
    assert not found(frame, "length", match_lengths=True)


def test_overlap_of_the_published_split_is_shown_under_any_split():
    frame = news(100, part=["train"] * 80 + ["test"] * 20)
    frame.loc[[80, 81, 82], "text"] = [frame.text[0], frame.text[1] + " again", frame.text[2] + " again"]
    shares = {name: finding["strength"] for name, finding in found(frame, "overlap").items()}
    assert shares == {"official test: repeat": 1 / 20, "official test: repeat or near-duplicate": 3 / 20}


def test_missing_images_and_lfs_pointers(tmp_path):
    frame = news(30, image=[str(tmp_path / f"{row}.jpg") for row in range(30)])
    for row in range(27):
        (tmp_path / f"{row}.jpg").write_bytes(
            b"\xff\xd8" if row else b"version https://git-lfs.github.com/spec/v1"
        )
    images = found(frame, "image")
    assert {name: image["strength"] for name, image in images.items()} == {
        "missing": 0.1,
        "Git LFS pointers": 1 / 30,
    }
    assert str(tmp_path) in images["missing"]["example"]


def test_a_corpus_cannot_drive_the_terminal():
    frame = news(30)
    text = render(audit(corpus(frame.assign(text="\x1b[2J\u202e[bold]" + frame.text))))
    assert "\\u001b[2J\\u202e[bold]" in text
    assert not {"\x1b", "\u202e"} & set(text)


@pytest.fixture
def table(tmp_path):
    frame = news(60, title=texts(60, 1, 3)).replace({"label": {0: "real", 1: "fake"}})
    frame.loc[:5, "text"] = 'It\'s "gone": $(this) page, [sadly], cannot be found'
    frame.loc[6:11, "text"] = "Please enable cookies to go on reading"
    frame.to_csv(tmp_path / "news.csv", index=False)
    return tmp_path / "news.csv"


def test_the_settings_shown_remove_boilerplate(table, tmp_path, capsys):
    output = tmp_path / "audit.json"
    command = ["--data", "Files", "--data.path", str(table), "--output", str(output)]
    main(command)
    shown = [line for line in capsys.readouterr().out.splitlines() if "--data.drop_containing" in line]
    assert [finding["kind"] for finding in json.loads(output.read_text())["findings"]].count(
        "boilerplate"
    ) == 2

    main([*command, *shlex.split(" ".join(shown))])
    result = json.loads(output.read_text())
    assert (result["fake"], result["real"], result["findings"]) == (30, 30, [])
    assert result["dropped"] == {"drop_containing": {"fake": 6, "real": 6}}


def test_configs_layer_and_their_other_sections_are_ignored(table, tmp_path):
    run, more, output = (tmp_path / name for name in ("config.yaml", "more.yaml", "audit.json"))
    run.write_text(
        f"model: {{class_path: no.Such}}\ndata: {{class_path: Files, init_args: {{path: {table}}}}}"
    )
    more.write_text("data: {init_args: {split: random}}")
    main(["--config", str(run), f"--config={more}", "--data.split_seed=3", f"--output={output}"])
    result = json.loads(output.read_text())
    assert (result["split"], result["split_seed"]) == ("random", 3)


def test_the_command_refuses_bad_arguments(table, tmp_path):
    (tmp_path / "posts.json").write_text("[]")
    for arguments, message in [
        (["--data=isot"], "Did you mean 'ISOT'"),
        (["--data.ratios=[8,2]"], "three sizes"),
        (["--config", "absent.yaml"], "no config file"),
        (["--output", str(table)], "must end in .json or .html"),
        (["--output", str(tmp_path / "posts.json")], "holds something else"),
    ]:
        with pytest.raises(FndError, match=message):
            main(["--data", "Files", "--data.path", str(table), *arguments])


@pytest.mark.parametrize(
    ("reader", "folder", "counts", "expected"),
    [
        (ISOT, "isot", (4808, 4690), ["subject", "(Reuters)"]),
        (Fakeddit, "fakeddit", (18008, 11981), ["subreddit"]),
        (PolitiFact, "politifact", (414, 565), ["About Trendolizer"]),
        (Weibo21, "weibo21", (4488, 4640), ["official test: repeat", "【"]),
    ],
)
def test_known_faults_of_real_corpora(corpora, reader, folder, counts, expected):
    result = audit(reader(path=corpora / folder))
    assert (result["fake"], result["real"]) == counts
    for name in expected:
        assert any(finding["name"].startswith(name) for finding in result["findings"]), name


def test_the_page_shows_the_findings_and_the_vocabulary_overlap(tmp_path, visit):
    parts = {"train": ["a b <i>", "a c", "d 谣言"], "val": ["a a e", "b f"], "test": ["g", "h a"]}
    (data := tmp_path / "data").mkdir()
    for part, lines in parts.items():
        labels = ["fake", "real", "real"][: len(lines)]
        pd.DataFrame({"text": lines, "label": labels}).to_csv(data / f"{part}.csv", index=False)
    command = ["--data=Files", f"--data.path={data}", "--data.split=official", f"--output={tmp_path}/a.html"]
    main(command)
    main(command)
    page = visit(tmp_path / "a.html")
    # Training has a, b, c, d, <, i, > and 谣言.
    assert page.locator("#vocabulary tbody tr").all_inner_texts()[1:] == [
        "val\t4\t50.0%\t60.0%\t0.200",
        "test\t3\t33.3%\t33.3%\t0.100",
    ]
    assert page.locator("img").count() == 3
    assert page.locator("main i").count() == 0
    (tmp_path / "a.html").write_text("<p>A saved article")
    with pytest.raises(FndError, match="holds something else"):
        main(command)
