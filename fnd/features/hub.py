"""Pretrained models from the Hugging Face hub or a folder. No code that comes with one is run."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from hashlib import file_digest
from pathlib import Path
from typing import Any, Self

import torch
from xxhash import xxh3_128

from fnd.errors import FndError

MODEL_FILES = (".json", ".txt", ".model", ".safetensors", ".bin")


@dataclass(frozen=True)
class Backbone:
    """One fixed state of a model: a hub name with a commit, or a folder with a hash of its files."""

    name: str
    revision: str

    @classmethod
    def find(cls, name: str, revision: str | None = None) -> Self:
        folder = Path(name).expanduser().absolute()
        if not (folder / "config.json").is_file():
            if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):
                raise FndError(
                    f"The backbone {name!r} is neither a folder with a config.json nor a hub name such as "
                    "FacebookAI/roberta-base. If a checkpoint's folder has moved, name it with --backbone "
                    "or --vision_backbone."
                )
            return cls(name, _commit(name, revision))
        files = sorted(path for path in folder.iterdir() if path.suffix in MODEL_FILES and path.is_file())
        found = _content(tuple((path, path.stat().st_ctime_ns, path.stat().st_size) for path in files))
        if revision not in (None, found):
            raise FndError(
                f"The files in {folder} are not those of revision {revision}. A checkpoint needs the "
                "backbone that it was trained on, so restore them. To train on them as they are, set the "
                "revision to null."
            )
        return cls(str(folder), found)

    def config(self) -> Any:
        with _explained(self.name):
            from transformers import AutoConfig

            config = AutoConfig.from_pretrained(self.name, **self._source)
        if getattr(config, "quantization_config", None):
            raise FndError(
                f"The backbone {self.name} is quantised, so it cannot be trained. Use its original."
            )
        # Either can name a kernel on the hub, which would be fetched and run.
        config._attn_implementation = config._experts_implementation = None
        return config

    def tokenizer(self) -> Any:
        with _explained(self.name):
            from transformers import AutoTokenizer

            tokenizer = AutoTokenizer.from_pretrained(self.name, **self._source)
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:  # what transformers makes of no files
            raise FndError(
                f"The backbone {self.name} has no tokenizer. Save one beside it with save_pretrained."
            )
        return tokenizer

    def image_processor(self) -> Any:
        with _explained(self.name):
            from transformers import AutoImageProcessor

            return AutoImageProcessor.from_pretrained(self.name, **self._source)

    def model(self, kind: str = "AutoModel") -> Any:
        """The weights in float32, loaded by the class of that name in transformers."""
        config = self.config()
        with _explained(self.name):
            import transformers

            model, report = getattr(transformers, kind).from_pretrained(
                self.name,
                config=config,
                dtype=torch.float32,
                use_kernels=False,  # else a machine with a GPU fetches kernels from the hub and runs them
                output_loading_info=True,
                **self._source,
            )
        if missing := sorted(name for name in report["missing_keys"] if "pooler" not in name):
            raise FndError(
                f"The backbone {self.name} lacks {len(missing)} of its weights, such as {missing[0]}. "
                "Fetch or save it again."
            )
        return model

    @property
    def _source(self) -> dict[str, Any]:
        return {"revision": self.revision, "trust_remote_code": False}


@cache
def _commit(name: str, revision: str | None) -> str:
    with _explained(name):
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(name, "config.json", revision=revision)).parent.name


@cache
def _content(files: tuple[tuple[Path, int, int], ...]) -> str:
    """Times and sizes only tell when to read again, so a copy of the folder has the same hash."""
    digest = xxh3_128()
    for path, *_ in files:
        with path.open("rb") as file:
            digest.update(path.name.encode() + file_digest(file, xxh3_128).digest())
    return f"files-{digest.hexdigest()}"


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Silence transformers' reports on unused heads, and turn its many kinds of failure into one."""
    from transformers.utils import logging as hub_logging

    level, bars = hub_logging.get_verbosity(), hub_logging.is_progress_bar_enabled()
    hub_logging.set_verbosity_error()
    if Path(name).is_dir():  # nothing to download
        hub_logging.disable_progress_bar()
    try:
        yield
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise FndError(f"The disk is too full for {name}. Set HF_HOME to a folder with room.") from error
        if "trust_remote_code" in str(error):
            raise FndError(
                f"The backbone {name} needs code of its own, which fnd never runs. Choose one that "
                "transformers supports."
            ) from error
        raise FndError(
            f"The backbone {name} cannot be loaded. Check its name, any `revision`, and the connection to "
            f"the Hugging Face hub, or give a folder that holds the model. ({type(error).__name__}: {cause})"
        ) from error
    finally:
        hub_logging.set_verbosity(level)
        if bars:
            hub_logging.enable_progress_bar()
