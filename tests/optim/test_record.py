import json
import multiprocessing
import os
import signal
import sqlite3
from contextlib import closing

import optuna
import pytest
import torch
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st
from lightning.pytorch.callbacks import EarlyStopping
from torch.utils.data import DataLoader

from fnd.errors import FndError
from fnd.optim import IHOA, RandomSearch, record
from fnd.optim.fingerprint import fingerprint
from tests.optim.toys import Net, Points, Watched, fit, points, results

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@pytest.fixture
def trainings(tmp_path, monkeypatch):
    """Counts the trainings of `Watched` since it was last asked."""
    file = tmp_path / "trainings"
    monkeypatch.setenv("TRAININGS", str(file))

    def count():
        lines = file.read_text().splitlines() if file.exists() else []
        file.write_text("")
        return len(lines)

    return count


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd ?%20#name")
    return fit(folder, budget=9, seed=0)[0]


def stored(folder):
    with closing(sqlite3.connect(folder / "search.db")) as database:
        return database.execute("select count(*) from trials").fetchone()[0]


def forked(target):
    """The exit status of `target` in a copy of this process, which spares the imports."""
    process = multiprocessing.get_context("fork").Process(target=target)
    process.start()
    process.join(60)
    process.kill()
    return process.exitcode


@pytest.mark.parametrize(
    ("number", "at", "status"),
    [(signal.SIGKILL, 1, -9), (signal.SIGKILL, 8, -9), (signal.SIGTERM, 3, 143), (signal.SIGINT, 6, 1)],
)
def test_a_stopped_search_loses_no_trial_and_ends_the_same(
    tmp_path, trainings, undisturbed, number, at, status
):
    def driver():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.environ.update(STOP_AT=str(at), DRIVER=str(os.getpid()), SIGNAL=str(int(number)))
        fit(tmp_path, Watched(), budget=9, seed=0)

    assert forked(driver) == status
    assert (trainings(), stored(tmp_path)) == (at, at - 1)
    assert at == 1 or len((tmp_path / "trials.csv").read_text().splitlines()) == at  # with the header
    search, _ = fit(tmp_path, Watched(), budget=9, seed=0)
    assert trainings() == 9 - (at - 1) + 1  # The one more is the winner.
    assert (results(search), search.winner) == (results(undisturbed), undisturbed.winner)


@pytest.mark.parametrize(("statement", "count"), [("CREATE TABLE", 4), ("INSERT INTO trial_params", 5)])
def test_a_kill_in_the_middle_of_a_write_leaves_a_record_that_resumes(
    tmp_path, undisturbed, statement, count
):
    from sqlalchemy import Engine, event

    def driver():
        seen = []

        @event.listens_for(Engine, "after_cursor_execute")
        def kill(connection, cursor, text, *_):
            seen.append(statement in text)
            if sum(seen) == count:
                os.kill(os.getpid(), signal.SIGKILL)

        fit(tmp_path, budget=9, seed=0)

    assert forked(driver) == -9
    assert results(fit(tmp_path, budget=9, seed=0)[0]) == results(undisturbed)


def test_a_larger_budget_extends_a_search(tmp_path, trainings):
    short, trainer = fit(tmp_path, Watched(), budget=1)
    trainer.save_checkpoint(tmp_path / "short.ckpt")
    trainings()
    longer, _ = fit(tmp_path, Watched(), budget=7)
    assert trainings() == 6 + 1
    assert longer.trials[:1].to_csv() == short.trials.to_csv()
    again, trainer = fit(tmp_path, Watched(), budget=7)
    assert (trainings(), again.trials.to_csv()) == (1, longer.trials.to_csv())
    with pytest.raises(FndError, match="checkpoint was trained with width=2"):
        again.load_state_dict(torch.load(tmp_path / "short.ckpt")["callbacks"]["MetaheuristicSearch"])


class Edited(Net):
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.lr)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": {"datamodule": Points(seed=3)}}, "the data has changed"),
        (
            {"space": Net.search_space | {"width": [4, 8]}},
            r"space width was \[4, 8, 16\] and is now \[4, 8\]",
        ),
        ({"algorithm": RandomSearch()}, "algorithm"),
        ({"algorithm": IHOA(trend_aware=False)}, "trend_aware was True"),
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"prune": False}, "prune"),
        ({"monitor": "val/loss"}, "monitor"),
        ({"trainer": {"max_epochs": 3}}, "trainer max_epochs was 2"),
        ({"trainer": {"limit_train_batches": 1}}, "limit_train_batches was 1.0 and is now 1"),
        ({"trainer": {"callbacks": [EarlyStopping("val/loss")]}}, "callback EarlyStopping"),
        ({"module": Net(dropout=0.3)}, "model argument dropout was 0.1"),
        ({"module": Net(width=3)}, "first trial width"),
        ({"module": Edited()}, "the model's code has changed"),
        ({"budget": 8}, "cannot shrink"),
    ],
)
def test_other_settings_are_refused_and_the_record_stays_whole(undisturbed, change, message):
    files = [undisturbed.folder / name for name in ("search.db", "trials.csv")]
    before = [file.read_bytes() for file in files]
    with pytest.raises(FndError, match=message):
        fit(undisturbed.folder, **{"budget": 12, "seed": 0} | change)
    assert [file.read_bytes() for file in files] == before


def test_a_second_process_is_refused(undisturbed):
    def second():
        with pytest.raises(FndError, match="Another process"):
            fit(undisturbed.folder, budget=9, seed=0)

    with FileLock(undisturbed.folder / "search.lock"):
        assert forked(second) == 0


def test_newer_damaged_and_foreign_records_are_refused(tmp_path, undisturbed, monkeypatch):
    good = (undisturbed.folder / "search.db").read_bytes()
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("create table notes (text)")
    for content in (b"no database" * 20, good[: len(good) // 3], (tmp_path / "other.db").read_bytes()):
        (tmp_path / "search.db").write_bytes(content)
        with pytest.raises(FndError, match="damaged or is no search record"):
            fit(tmp_path)
        assert (tmp_path / "search.db").read_bytes() == content
    monkeypatch.setattr(record, "FORMAT", 0)
    with pytest.raises(FndError, match=r"has format 1.*Upgrade"):
        fit(undisturbed.folder)


def test_optuna_reads_the_study(tmp_path, undisturbed):
    (tmp_path / "copy.db").write_bytes((undisturbed.folder / "search.db").read_bytes())
    study = optuna.load_study(study_name=None, storage=f"sqlite:///{tmp_path}/copy.db")
    assert len(study.trials) == 9
    assert study.best_value == undisturbed.best_score
    assert study.best_params == undisturbed.winner | {"width": json.dumps(undisturbed.winner["width"])}


SCRIPT = """
import functools
BUDGET = 30
SCALE = 2
CONFIG = {"sizes": [1, 2]}
_CACHE = {}

@functools.cache
def helper(x):
    return x * SCALE

class Base:
    def hidden(self, bias=1):
        return bias, CONFIG, _CACHE

class Model(Base):
    def forward(self, x):
        return [helper(each) for each in x if each in {"a", "b"}]  # note
"""


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("BUDGET = 30", "BUDGET = 60\n\n", True),
        ("# note", "# another", True),
        ("SCALE = 2", "SCALE = 3", False),
        ("x * SCALE", "x + SCALE", False),
        ("[1, 2]", "[1, 3]", False),
        ("_CACHE = {}", "_CACHE = {1: 2}", True),
        ("bias=1", "bias=2", False),
        ('"b"', '"c"', False),
    ],
)
def test_only_edits_to_code_that_the_model_uses_count(old, new, same):
    def model(source):
        scope = {"__name__": "__main__"}  # as in a notebook, where a class has no file
        exec(source, scope)
        return fingerprint(scope["Model"])

    assert (model(SCRIPT) == model(SCRIPT.replace(old, new))) == same


@given(st.integers(0, 7), st.integers(0, 3))
def test_every_cell_of_the_data_counts(row, column):
    rows = points(8, 0)
    before = fingerprint(DataLoader(rows))
    assert before == fingerprint(DataLoader(points(8, 0))) != fingerprint(DataLoader(rows, batch_size=2))
    rows.tensors[0][row, column] += 1
    assert fingerprint(DataLoader(rows)) != before
