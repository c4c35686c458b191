"""The outputs of frozen layers, kept on disk."""

import errno
import logging
import math
import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from xxhash import xxh3_64_digest, xxh3_128_hexdigest

from fnd.errors import FndError
from fnd.storage import atomic, cache_dir

log = logging.getLogger(__name__)

FOLDER, FORMAT = "frozen", 1
GB, BLOCK, CHECKSUM = 10**9, 4096, 8
REPORT_SECONDS = 60

Compute = Callable[[np.ndarray], Sequence[Tensor]]


class Cache:
    """One file for each input, holding a matrix `width` wide and a checksum.

    A file's name is a hash of the input and of `identity`, which names all else that the output depends on.
    So nothing goes stale, and any run that needs the same output finds it. An input is given as bytes, and
    `compute` makes the outputs for the inputs at the given places.
    """

    def __init__(self, identity: str, width: int, limit_gb: float) -> None:
        self.identity, self.width, self.limit = f"{FORMAT} {identity} ".encode(), width, limit_gb * GB

    def fetch(self, inputs: Sequence[bytes], compute: Compute) -> list[Tensor]:
        """The outputs, read where they are stored and whole, else computed. Nothing is written."""
        folder = cache_dir(FOLDER, create=False) if self.limit else None
        found = {
            at: self._read(folder / self._name(each)) if folder else None for at, each in enumerate(inputs)
        }
        if missing := [at for at, output in found.items() if output is None]:
            found |= dict(zip(missing, compute(np.array(missing)), strict=True))
        return [output for output in found.values() if output is not None]

    def fill(self, inputs: Sequence[bytes], heights: np.ndarray, compute: Compute, batch_size: int) -> None:
        """Store the outputs, of `heights` rows each, as far as they fit under the limit."""
        if not self.limit:
            return
        folder = cache_dir(FOLDER)
        names = np.array([self._name(each) for each in inputs])
        sizes = _on_disk(heights * self.width * 4 + CHECKSUM)
        distinct = np.unique(names, return_index=True)[1]
        wanted = distinct[sizes[distinct].cumsum() <= self.limit]
        if len(wanted) < len(distinct):
            log.warning(
                f"The cache holds {len(wanted):,} of {len(distinct):,} inputs, and the others are computed "
                f"each time. For all, set `cache_gb` to {math.ceil(sizes[distinct].sum() / GB)}."
            )
        missing = np.array([at for at in wanted if not _touch(folder / names[at])], dtype=int)
        kept, needed = set(names[wanted]), sizes[missing].sum()
        _evict(folder, self.limit - needed, kept)
        if not needed:
            return
        if needed > shutil.disk_usage(folder).free:
            raise _disk_full(folder, needed)

        log.info(
            "Caching the frozen layers' outputs for %d inputs: %.2f GB in %s.",
            len(missing),
            needed / GB,
            folder,
        )
        batches = np.array_split(missing[heights[missing].argsort()], -(-len(missing) // batch_size))
        reported = time.monotonic()
        # In an order of its own, so that the workers of a search share the pass and do not each repeat it.
        for done, turn in enumerate(np.random.default_rng().permutation(len(batches)), start=1):
            if batch := [at for at in batches[turn] if not (folder / names[at]).exists()]:
                for name, output in zip(names[batch], compute(np.array(batch)), strict=True):
                    self._write(folder / name, output, needed)
            if time.monotonic() - reported > REPORT_SECONDS:
                log.info("Cached %d%%.", 100 * done // len(batches))
                reported = time.monotonic()
        _evict(folder, self.limit, kept)  # other runs may have written meanwhile

    def _name(self, given: bytes) -> str:
        return xxh3_128_hexdigest(self.identity + given)

    def _read(self, path: Path) -> Tensor | None:
        try:
            stored = np.fromfile(path, np.uint8)
        except OSError:
            return None
        values, checksum = stored[:-CHECKSUM], stored[-CHECKSUM:]
        if checksum.tobytes() != _checksum(path, values):
            path.unlink(missing_ok=True)  # so that the next pass stores it again
            return None
        return torch.from_numpy(values.view(np.float32)).view(-1, self.width)

    def _write(self, path: Path, output: Tensor, needed: float) -> None:
        values = output.float().cpu().contiguous().numpy()
        try:
            with (
                suppress(FileNotFoundError),
                atomic(path) as scratch,
            ):  # another run may evict the scratch file
                scratch.write_bytes(values.tobytes() + _checksum(path, values))
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise _disk_full(path.parent, needed) from error


def _checksum(path: Path, values: np.ndarray) -> bytes:
    return xxh3_64_digest(values.data, seed=int(path.name[:16], 16))


def _on_disk(size: np.ndarray) -> np.ndarray:
    return -(-size // BLOCK) * BLOCK


def _touch(path: Path) -> bool:
    """Mark a file as just used, if it exists."""
    with suppress(FileNotFoundError):
        os.utime(path)
        return True
    return False


def _evict(folder: Path, limit: float, kept: set[str]) -> None:
    """Delete the files that were used longest ago, until the folder is within the limit."""
    files = []
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):
            files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.name))
    total = _on_disk(np.array([size for _, size, _ in files])).sum()
    for _, size, name in sorted(files):
        if total > limit and name not in kept:
            (folder / name).unlink(missing_ok=True)
            total -= _on_disk(np.array(size))


def _disk_full(folder: Path, needed: float) -> FndError:
    return FndError(
        f"The disk of {folder} has no room for {needed / GB:.2f} GB of cached outputs. Lower the detector's "
        "`cache_gb` (0 turns the cache off), or set FND_CACHE to a folder on a larger disk."
    )
