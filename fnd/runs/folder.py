"""What a run keeps on disk."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, Self

import yaml
from filelock import FileLock, Timeout

from fnd.data import Corpus
from fnd.errors import FndError
from fnd.runs.parsing import corpus_from, read_config
from fnd.storage import as_json, write_text

FORMAT = 1


class RunFolder:
    """`run.json` marks a folder as a run, and holds its format, settings, data record and state."""

    kind, format = "run", FORMAT

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.best, self.last = self.path / "best.ckpt", self.path / "last.ckpt"
        self.config, self.report = self.path / "config.yaml", self.path / "report.html"

    @classmethod
    def new(cls, root: str | Path, name: str) -> Self:
        stem = f"{datetime.now():%Y%m%d-%H%M%S}-{name}"
        for number in count(1):
            path = Path(root, stem if number == 1 else f"{stem}-{number}")
            with suppress(FileExistsError):
                path.mkdir(parents=True)
                break
        return cls(path)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder against other processes. One with other files in it is never written to."""
        if self.path.exists() and not self.record() and (self.path.is_file() or any(self.path.glob("[!.]*"))):
            raise FndError(
                f"{self.path} exists and is no {self.kind} folder. Give --run_dir a new or empty folder."
            )
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise FndError(
                f"Another process is running in {self.path}. Wait, or use another --run_dir."
            ) from None
        with lock:
            yield

    @property
    def asked(self) -> Path:
        """The config that resumes the run. After a search, config.yaml is the winner's."""
        search = self.path / "search.yaml"
        return search if search.exists() else self.config

    def predictions(self, part: str) -> Path:
        """Where the report keeps the detector's output for each row of "val" or "test"."""
        return self.path / f"{part}_predictions.parquet"

    def has_results(self) -> bool:
        """Whether anything was trained here. If not, other settings may take the folder over."""
        return any(self.path.glob("[!.]*.ckpt")) or (self.path / "trials.csv").exists()

    def record(self) -> dict[str, Any]:
        record = self._read(f"{self.kind}.json")
        if record and record.get("format") != self.format:
            raise FndError(
                f"{self.path} has {self.kind} format {record.get('format')!r}; this fnd reads {self.format}. "
                "Upgrade fnd."
            )
        return record

    def update_record(self, **fields: Any) -> None:
        write_text(self.path / f"{self.kind}.json", as_json({"format": self.format} | self.record() | fields))

    def metrics(self, part: str) -> dict[str, Any]:
        """The scores of "val" or "test", under keys such as `val/accuracy`."""
        return {
            name: value for name, value in self._read("metrics.json").items() if name.startswith(f"{part}/")
        }

    def add_metrics(self, part: str, scores: dict[str, Any]) -> None:
        """New validation scores mean a new network, so they replace any test scores too."""
        kept = self.metrics("val") if part == "test" else {}
        named = {f"{part}/{name}": value for name, value in scores.items()}
        write_text(self.path / "metrics.json", as_json(kept | named))

    def write_config(self, settings: dict[str, Any], name: str = "config.yaml") -> None:
        text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
        write_text(self.path / name, f"# fnd fit --config {name}\n{text}")

    def corpus(self, configs: Sequence[str] = (), flags: Sequence[str] = ()) -> Corpus:
        """This run's corpus, unless `configs` or `--data` name one, as changed by `--data.NAME` flags."""
        named = configs or any(flag.partition("=")[0] == "--data" for flag in flags)
        return corpus_from(
            [*((f"--config={path}" for path in configs) if named else self.data_flags()), *flags]
        )

    def data_flags(self) -> list[str]:
        """The arguments for this run's corpus. A config that the user did not name may import nothing."""
        if not self.config.is_file():
            raise FndError("Say what to test on: --config RUN/config.yaml, or --input LABELLED_FILE.")
        if not _only_our_corpora(read_config(str(self.config)).get("data")):
            raise FndError(
                f"This run's corpus is not one of fnd's. If you trust it, add --config {self.config}."
            )
        return [f"--config={self.config}"]

    def _read(self, name: str) -> dict[str, Any]:
        path = self.path / name
        try:
            return dict(json.loads(path.read_bytes())) if path.is_file() else {}
        except (ValueError, TypeError) as error:
            raise FndError(f"{path} is damaged ({error}). Restore it, or use another --run_dir.") from error


def _only_our_corpora(section: Any) -> bool:
    if not isinstance(section, dict) or not str(section.get("class_path")).startswith("fnd.data."):
        return False
    arguments = section.get("init_args", {})
    if section.keys() - {"class_path", "init_args"} or not isinstance(arguments, dict):
        return False
    nested = [value for name, value in arguments.items() if name != "corpora" and "class_path" in str(value)]
    return not nested and all(map(_only_our_corpora, arguments.get("corpora", [])))
