import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy import stats
from selectolax.lexbor import LexborHTMLParser

from fnd.evaluation.compare import Results
from fnd.evaluation.compare.cell import Cell
from fnd.evaluation.compare.formats import as_latex, as_markdown, as_text
from fnd.evaluation.compare.paired import holm, pairs_needed


def made(scores, corpora=("c",), shuffled=False, **analysis):
    """Results from each detector's score per seed, with None for a failed run."""
    runs = []
    for corpus in corpora:
        for name, values in scores.items():
            for seed, value in enumerate(values):
                cell = Cell(corpus, name, "none", seed)
                row = cell._asdict() | {"run_dir": cell.run_dir, "state": "done" if value else "failed"}
                row |= dict.fromkeys(("error", "trials", "failed_trials"))
                found = {f"test/{metric}": value for metric in ("accuracy", "auc", "loss")}
                runs.append(row | (found | {"test/n": 200, "test/tp": 60, "test/fn": 40} if value else {}))
    entries = {"corpus": {name: {"init_args": {"shuffle_labels": shuffled}} for name in corpora}}
    listed = [row["run_dir"] for row in runs]
    return Results({"runs": runs, "listed": listed, "entries": entries, "analysis": analysis})


def test_the_tables_equal_scipy_on_the_rows_of_runs_csv(tmp_path):
    random = np.random.default_rng(0)
    means = {"a": 0.8, "b": 0.7, "c": 0.8, "d": 0.9}
    scores = {name: random.normal(mean, 0.02, 9).round(6).tolist() for name, mean in means.items()}
    scores["c"][4] = None
    results = made(scores, ("one", "two"), reference={"detector": "c"})
    results.write_runs(tmp_path)
    results.write_tables(tmp_path)
    runs, summary, tests = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("runs", "summary", "tests"))
    wide = runs.pivot(index=["corpus", "seed"], columns="detector", values="test/accuracy")
    for row in summary.to_dict("records"):
        values = wide.loc[row["corpus"], row["detector"]].dropna()
        expected = [values.mean(), stats.tstd(values), *stats.ttest_1samp(values, 0).confidence_interval()]
        found = [row[f"test/accuracy_{name}"] for name in ("mean", "std", "low", "high")]
        assert found == pytest.approx(expected)
    for row in tests.itertuples():
        pairs = wide.loc[row.corpus, [row.detector, "c"]].dropna().to_numpy().T
        assert (row.statistic, row.p) == pytest.approx(tuple(stats.wilcoxon(*pairs)))
        interval = stats.ttest_rel(*pairs).confidence_interval()
        assert (row.difference_low, row.difference_high) == pytest.approx(interval)
        assert (row.pairs, row.splits) == (8, 9)
    assert tests["verdict"].tolist() == ["undecided", "worse", "better"] * 2
    assert tests["p_holm"][1] == 3 * 2 / 2**8  # the family is one corpus's three tests
    assert "8 of 9" in (markdown := (tmp_path / "table.md").read_text())
    assert "only the splits on which both runs finished" in markdown
    assert "p-values are optimistic" in markdown


def test_holm_by_hand():
    adjusted = holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.9])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_rejects_what_its_procedure_does(p):
    passed = np.cumprod([value * (len(p) - rank) < 0.05 for rank, value in enumerate(sorted(p))])
    assert (holm(np.array(p)) < 0.05)[np.argsort(p)].tolist() == passed.astype(bool).tolist()


@pytest.mark.parametrize("tests", [1, 2, 4, 12])
def test_the_pairs_needed_are_the_fewest_that_can_decide(tests):
    enough, short = (stats.wilcoxon(np.arange(1, pairs_needed(tests) + 1 - less)).pvalue for less in (0, 1))
    assert enough * tests < 0.05 <= short * tests


def test_too_few_runs_a_loss_equal_rivals_and_no_pairs():
    base, higher = [0.5] * 6, [0.6, 0.62, 0.65, 0.7, 0.8, 0.9]
    assert made({"a": base, "b": higher}, metric="test/loss").tests["verdict"].tolist() == ["worse"]
    found = made({"a": base, "b": higher, "same": base, "lost": [None] * 6})
    assert found.tests["verdict"].tolist() == ["too few pairs"] * 3
    np.testing.assert_allclose(found.tests["p_holm"], [2 * 2 / 64, 1, np.nan])
    assert any("only from 7 pairs" in note for note in found.notes)
    assert all("6 failed" in table["runs"].tolist() for table in found.tables().values())
    assert "1 failed" in made({"a": [None]}).render()


def test_a_control_far_from_chance_is_called_out():
    honest = {"a": [0.55, 0.47]}
    assert "is at chance" in made(honest, shuffled=True).notes[0]
    assert "NOT at chance for b / none." in made(honest | {"b": [0.62, 0.6]}, shuffled=True).notes[0]


@given(st.text("a\\`*_[]<>|&~$#@:!()-+=;/\"'", min_size=1, max_size=12).map("x{}x".format))
def test_a_name_stays_text_in_markdown(name):
    text = as_markdown({name: pd.DataFrame({"detector": [name], "score": ["1"]})}, [name])
    page = LexborHTMLParser(MarkdownIt().enable(["table", "strikethrough"]).render(text))
    assert [node.text() for node in page.css("h3, td, li")] == [name, name, "1", name]
    assert not page.css("h3 *, td *, li *")


def test_a_name_stays_text_in_latex_and_the_terminal():
    tables = {"t": pd.DataFrame({"name": ["[1]\\input{x} 5% & a_b--c\n\x1b[2J:smile:"], "n": ["1"]})}
    row = re.search(r"midrule\n(.*)\n.bottomrule", as_latex(tables, []))[1]
    assert row == r"{[}1]\textbackslash{}input\{x\} 5\% \& a\_b-{}-c  {[}2J:smile: & 1 \\"
    assert as_text(tables, []).splitlines()[2] == "[1]\\input{x} 5% & a_b--c  [2J:smile:  1"
