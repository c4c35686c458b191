"""Each new process costs seconds of imports, so every test here checks several things."""

import importlib.util
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import numba
import psutil
import pytest
import torch
from threadpoolctl import threadpool_info

from fnd.errors import FndError
from fnd.optim.workers import Job, open_workers
from fnd.optim.workers.local import environment
from fnd.optim.workers.shipping import pack
from tests.optim.toys import Net, Scripted, Watched, fit, results

ROOT = Path(__file__).parents[2]


def wait_for(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise TimeoutError


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def threads():
    return {
        torch.get_num_threads(),
        numba.get_num_threads(),
        *(pool["num_threads"] for pool in threadpool_info()),
    }


def test_local_workers(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    flag = tmp_path / "flag"

    def slow():
        wait_for(flag.exists)
        return os.getpid()

    def chatty(value):
        os.write(1, b"noise")
        return os.getpid(), id(value), sum(value)

    with open_workers(2) as workers:
        numbers = workers.share([1, 2, 3])
        jobs = [
            Job("slow", slow),
            *(Job(name, chatty, (numbers,)) for name in ("a", "b")),
            Job("threads", threads),
            Job("raises", int, ("x",)),
            Job("exits", lambda: sys.exit(0)),
            Job("unpicklable", threading.Lock),
            Job("dies", lambda: os.kill(os.getpid(), signal.SIGKILL)),
            Job("after", chatty, (numbers,)),
        ]
        ended = {}
        for result in workers.run(jobs):
            ended[result.key] = result
            if result.key == "after":  # All the others went through while the slow job held its worker.
                flag.touch()
    assert list(ended)[-1] == "slow"
    assert ended["a"].value == ended["b"].value  # the same process, and the same copy of the shared value
    assert ended["after"].value[2] == 6
    assert ended["threads"].value == {1}
    assert ended["raises"].error.startswith("ValueError: invalid literal")
    assert "Traceback" in ended["raises"].details
    assert ended["exits"].error == "SystemExit: 0"
    assert "cannot pickle" in ended["unpicklable"].error
    assert "lost (signal 9" in ended["dies"].error
    assert gone(ended["slow"].value)
    assert gone(ended["after"].value[0])


@pytest.mark.slow
def test_one_seed_gives_one_result_with_any_number_of_workers(tmp_path):
    class Sharing(Net):
        def share_work(self, datamodule, once):
            self.layers[0].bias.data += once("noise", lambda: torch.rand(1))

        def on_validation_start(self):
            if os.getpid() != driver and self.current_epoch == 1 and not stopped.exists():
                stopped.touch()  # One worker is asked to stop, which is no fault of its trial.
                os.kill(os.getpid(), signal.SIGTERM)

    driver, stopped = os.getpid(), tmp_path / "stopped"
    options = {"budget": 12, "trainer": {"max_epochs": 4}}
    here, one, two = (
        fit(tmp_path / str(count), Sharing(), workers=count, **options)[0] for count in range(3)
    )
    assert results(here) == results(one) == results(two)
    assert set(here.trials.state) == {"complete", "pruned"}
    assert stopped.exists()


@pytest.mark.slow
def test_a_trial_that_loses_its_worker_is_recorded_and_one_lost_earlier_is_not(tmp_path):
    def workers():
        return [child for child in psutil.Process().children() if "child.py" in str(child.cmdline())]

    class KillsStartingWorker(Scripted):
        def share_work(self, datamodule, once):
            once("kill", lambda: wait_for(workers) or workers()[0].kill())

    # Trial 0 finds its worker dead, and the last trial kills the next one.
    search, _ = fit(tmp_path, KillsStartingWorker(), space={"script": ["die"]}, workers=1)
    assert search.trials.state.tolist() == ["complete", "failed"]
    assert "memory runs out" in search.trials.error[1]


SCRIPT = """
import ctypes, os, sys
from tests.optim.toys import Watched, fit

class Mine(Watched):
    def on_train_start(self):
        super().on_train_start()
        if os.environ.get("STOP_AT") == str(len(open(os.environ["TRAININGS"]).readlines())):
            ctypes.PyDLL(None).sleep(600)  # stuck in native code, holding the interpreter's lock

os.environ["DRIVER"] = str(os.getpid())
fit(sys.argv[1], Mine(), workers=int(sys.argv[2]), seed=0)
"""


@pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux can end a worker that is stuck in native code"
)
def test_an_unguarded_script_is_killed_its_worker_ends_and_another_process_resumes(tmp_path, monkeypatch):
    file, folder = tmp_path / "trainings", tmp_path / "search"
    monkeypatch.setenv("TRAININGS", str(file))
    monkeypatch.setenv("DRIVER", "")
    (tmp_path / "script.py").write_text(SCRIPT)
    variables = os.environ | {"PYTHONPATH": str(ROOT), "STOP_AT": "4", "SIGNAL": "9"}
    assert (
        subprocess.run([sys.executable, tmp_path / "script.py", folder, "1"], env=variables).returncode == -9
    )
    (worker,) = set(file.read_text().split())
    wait_for(lambda: gone(int(worker)))

    monkeypatch.setattr(sys, "argv", ["", str(folder), "0"])
    scope = {"__name__": "__main__"}
    exec(SCRIPT.replace("\nfit(", "\nsearch, _ = fit("), scope)
    assert len(file.read_text().split()) == 4 + 3 + 1
    assert results(scope["search"]) == results(fit(tmp_path / "whole", Watched(), seed=0)[0])


def test_code_that_a_worker_could_not_import_travels_with_the_job(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("def double(x):\n    return 2 * x\n")
    spec = importlib.util.spec_from_file_location("mine", tmp_path / "mine.py")
    module = sys.modules["mine"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    by_path = pack(module.double)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        assert pickle.loads(pack(module.double)) is module.double
        for_another_machine = pack(module.double, remote=True)
    del sys.modules["mine"]
    assert pickle.loads(by_path)(2) == pickle.loads(for_another_machine)(2) == 4
    with pytest.raises(FndError, match="workers=0"):
        pack(threading.Lock())


def test_jobs_in_this_process_are_held_to_their_threads():
    torch.set_num_threads(2)
    try:
        with open_workers(0) as workers:
            (result,) = workers.run([Job(0, threads)])
        assert (result.value, torch.get_num_threads()) == ({1}, 2)
    finally:
        torch.set_num_threads(1)


def test_gpus_are_shared_out(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    assert [environment(index, 1, 0.5)["CUDA_VISIBLE_DEVICES"] for index in range(6)] == list("456745")
    assert [environment(index, 1, 2)["CUDA_VISIBLE_DEVICES"] for index in range(2)] == ["4,5", "6,7"]
    assert open_workers(gpus=4).count == 1
    with pytest.raises(FndError, match="has 4"):
        open_workers(gpus=5)


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="Ray is an extra")
def test_a_local_ray_cluster_stays_on_loopback_and_gives_the_same_result(tmp_path):
    import ray

    with open_workers(ray="local", gpus=1000) as workers:
        with pytest.raises(FndError, match="No Ray node"):
            workers.warm(1)
        processes = psutil.Process().children(recursive=True)
        assert not any("dashboard.py" in str(process.cmdline()) for process in processes)
        sockets = [each for process in processes for each in process.net_connections("tcp")]
        assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets} <= {"127.0.0.1", "::1"}

        on_ray, _ = fit(tmp_path / "ray", ray="local", workers=1)  # in the session that is already open
        with open_workers(1, ray="local") as inner:
            numbers = inner.share([1, 2, 3])
            jobs = [Job(key, lambda value: (os.getpid(), id(value), sum(value)), (numbers,)) for key in "ab"]
            a, b, lost = inner.run([*jobs, Job("dies", os._exit, (1,))])
        assert a.value == b.value
        assert a.value[2] == 6
        assert "Ray lost the job" in lost.error
    assert not ray.is_initialized()
    assert results(on_ray) == results(fit(tmp_path / "here")[0])


def test_a_sigterm_that_python_dropped_still_ends_the_run():
    def swallow():
        with suppress(SystemExit):  # as when the handler runs inside a finaliser
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(SystemExit, match="143"), open_workers(0) as workers:
        list(workers.run(Job(number, swallow) for number in range(2)))
