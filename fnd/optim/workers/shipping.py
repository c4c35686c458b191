"""Turns jobs into bytes that another process can run, the user's own classes included."""

import io
import pickle
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from fnd.errors import FndError
from fnd.optim.workers.base import Job, Result, call, failure


@cache
def is_users_code(module_name: str | None) -> bool:
    """Whether a module is a script, a notebook or a file of the user's, and no installed package."""
    if module_name == "__main__":
        return True
    package = (module_name or "").partition(".")[0]
    file = getattr(sys.modules.get(module_name or ""), "__file__", None) or ""
    if package == "fnd" or package in sys.stdlib_module_names or not file.endswith(".py"):
        return False
    return not {"site-packages", "dist-packages"} & set(Path(file).parts)


def _importable(module: ModuleType) -> bool:
    """Whether a new process with our `sys.path` finds this very file by the module's name."""
    spec, path = None, sys.path
    for part in module.__name__.split("."):
        if (spec := PathFinder.find_spec(part, path)) is None:
            return False
        path = list(spec.submodule_search_locations or [])
    return spec is not None and spec.origin == module.__file__


class _Pickler(cloudpickle.Pickler):
    """Sends the code itself wherever the other side could not import it."""

    def __init__(self, file: io.BytesIO, remote: bool) -> None:
        super().__init__(file)
        self.remote = remote
        self.registered: list[ModuleType] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType | ModuleType):
            name = value.__name__ if isinstance(value, ModuleType) else value.__module__
            if (
                name != "__main__"
                and is_users_code(name)
                and name not in cloudpickle.list_registry_pickle_by_value()
            ):
                module = sys.modules[name]
                if self.remote or not _importable(module):
                    cloudpickle.register_pickle_by_value(module)
                    self.registered.append(module)
        return super().reducer_override(value)


def pack(value: Any, remote: bool = False) -> bytes:
    """Pickle for a process on this machine or, if `remote`, on one that lacks the user's files."""
    file = io.BytesIO()
    pickler = _Pickler(file, remote)
    try:
        pickler.dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise FndError(
            f"The work cannot be sent to a worker process ({error}). "
            "Create that object inside the code that uses it, or set workers=0."
        ) from error
    finally:
        for module in pickler.registered:
            cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()


def answer(packed_job: bytes, shared: Callable[[str], Any]) -> bytes:
    """In a worker: run a job and pack its result, whatever the job does."""
    try:
        job: Job = pickle.loads(packed_job)
        return pack(Result(None, call(job, shared)))
    except (Exception, SystemExit) as error:
        return pack(failure(error))


def unpack(packed_result: bytes, key: Any) -> Result:
    """In the driver: the result that `answer` packed."""
    try:
        return pickle.loads(packed_result)._replace(key=key)
    except Exception as error:
        return failure(error, key)
