"""The optional packages that serving and exporting need."""

from importlib.util import find_spec

from fnd.errors import FndError

EXTRAS = {"serve": ("fastapi", "uvicorn"), "export": ("onnx", "onnxruntime")}


def require_extra(extra: str) -> None:
    if missing := [module for module in EXTRAS[extra] if find_spec(module) is None]:
        raise FndError(
            f"This needs {missing[0]}, which is not installed. In the project's folder, run: "
            f"pip install '.[{extra}]'"
        )
