"""A hash of data or code that is the same in every process, by which a record knows what it was made with."""

import inspect
from collections.abc import Iterator
from functools import cached_property
from pickle import PicklingError
from types import CodeType, FunctionType, ModuleType
from typing import Any

import torch
from joblib.hashing import NumpyHasher

from fnd.errors import FndError
from fnd.optim.workers.shipping import is_users_code


def fingerprint(value: Any) -> str:
    """Tensors count by content; the user's code and fnd's by what it does, not by comments or layout."""
    packages = {"fnd", value.__module__.partition(".")[0]} if isinstance(value, type) else {"fnd"}
    try:
        return _Hasher(packages).hash(value)
    except (TypeError, PicklingError) as error:
        raise FndError(
            f"Each trial needs its own copy of the data and the model's arguments, but: {error}. "
            "Open files on first use, and give a list or a Dataset in place of a generator."
        ) from error


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _fixed(value: Any, name: str = "") -> Any:
    """The code or constant in `value`, else None. A list or dict is state, unless it has a NAME like this."""
    if isinstance(value, list | dict) and name.isupper() and not name.startswith("_"):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [(_fixed(key), _fixed(item, name)) for key, item in items]
    if isinstance(value, property | cached_property):
        return value.fget if isinstance(value, property) else value.func
    if isinstance(value, tuple):
        return tuple(map(_fixed, value))
    if callable(value) or isinstance(value, classmethod):
        value = value if isinstance(value, type) else inspect.unwrap(value)  # through decorators and Numba
    return value if isinstance(value, type | FunctionType | int | float | str | bytes) else None


class _Hasher(NumpyHasher):
    def __init__(self, packages: set[str]) -> None:
        super().__init__("sha1")
        self.packages = packages
        self.seen: set[Any] = set()

    def ours(self, module: str | None) -> bool:
        return is_users_code(module) or (module or "").partition(".")[0] in self.packages

    def save(self, value: Any) -> None:
        if isinstance(value, torch.Tensor):
            flat = value.detach().cpu().to_dense().contiguous().view(-1)
            value = (str(value.dtype), tuple(value.shape), flat.view(torch.uint8).numpy())
        elif isinstance(value, frozenset):
            value = set(value)
        elif isinstance(value, CodeType):
            value = (value.co_code, value.co_consts, value.co_names)
        elif isinstance(value, type | FunctionType):
            follow = value not in self.seen and self.ours(value.__module__)
            self.seen.add(value)
            value = (value.__qualname__, self.parts(value) if follow else value.__module__)
        super().save(value)

    def memoize(self, value: Any) -> None:
        if not isinstance(value, tuple):  # Whether equal constants are one object differs from run to run.
            super().memoize(value)

    def parts(self, code: type | FunctionType) -> list[Any]:
        """A class's bases and members; a function's instructions, defaults and whatever it refers to."""
        if isinstance(code, type):
            members = {name: _fixed(member, name) for name, member in vars(code).items()}
            for name in ("__doc__", "__firstlineno__", "__static_attributes__"):
                members.pop(name, None)
            return [code.__bases__, {name: member for name, member in members.items() if member is not None}]
        names = sorted(set(_names(code.__code__)))
        modules = [code.__globals__.get(name) for name in names]
        scopes = [code.__globals__]
        scopes += [
            vars(each) for each in modules if isinstance(each, ModuleType) and self.ours(each.__name__)
        ]
        used = [_fixed(scope.get(name), name) for scope in scopes for name in names if name != "__file__"]
        used += [_fixed(cell.cell_contents) for cell in code.__closure__ or ()]
        defaults = (*(code.__defaults__ or ()), *(code.__kwdefaults__ or {}).values())
        return [code.__code__, _fixed(defaults), used]
