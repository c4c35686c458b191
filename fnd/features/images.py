"""Reading, checking and augmenting the images of posts."""

import io
import logging
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter, ImageOps
from xxhash import xxh3_128_intdigest

from fnd.errors import FndError

log = logging.getLogger(__name__)

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")  # told by content; EPS would start a program
MAX_PIXELS, MAX_BYTES = 120_000_000, 200_000_000


class Picture(NamedTuple):
    """A file that can be read, and a hash of its content."""

    path: str
    digest: int


class Augmentation(NamedTuple):
    flip: bool = False
    jpeg_quality: int | None = None
    blur: float | None = None

    @classmethod
    def of(cls, picture: Picture, view: int) -> "Augmentation":
        """View 0 is the image itself. The others are drawn by its content, so every run can reuse them."""
        if not view:
            return cls()
        rng = np.random.default_rng([picture.digest, view])
        flip, jpeg, blur = (rng.random(3) < (0.5, 0.1, 0.1)).tolist()
        return cls(flip, int(rng.integers(30, 101)) if jpeg else None, rng.uniform(0.1, 3) if blur else None)

    def __call__(self, image: Image.Image) -> Image.Image:
        if self.flip:
            image = ImageOps.mirror(image)
        if self.jpeg_quality:
            image.save(compressed := io.BytesIO(), "JPEG", quality=self.jpeg_quality)
            image = Image.open(compressed)
        return image.filter(ImageFilter.GaussianBlur(self.blur)) if self.blur else image


def read_image(path: str | Path, side: int) -> Image.Image:
    """A square RGB image, upright and on white, as a viewer would show it."""
    too_large = FndError(
        f"The image {str(path)!r} is over the limit of {MAX_PIXELS // 10**6} megapixels or "
        f"{MAX_BYTES // 10**6} MB. Scale it down, or empty its cell."
    )
    if Path(path).stat().st_size > MAX_BYTES:
        raise too_large
    try:
        with Image.open(path, formats=FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise too_large
            file.draft(None, (side, side))  # a large JPEG is decoded at a fraction of its size
            image = ImageOps.exif_transpose(file)
    except Image.DecompressionBombError:
        raise too_large from None
    if image.mode.startswith("I"):  # converting 16 bits clips them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image = image.resize((side, side), Image.Resampling.BICUBIC).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def find_pictures(paths: Sequence[str]) -> tuple[list[Picture | None], str]:
    """Each row's picture, or None for an empty path or a bad file, and a count of the bad ones in words."""
    named = [path for path in dict.fromkeys(paths) if path]
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor() as pool:
        found = dict(zip(named, pool.map(_picture, named), strict=True))
    faults = [f"{path!r} {fault}" for path, fault in found.items() if isinstance(fault, str)]
    count = f"{len(faults):,} of {len(named):,} images are missing or broken: {faults[0]}." if faults else ""
    return [picture if isinstance(picture := found.get(path), Picture) else None for path in paths], count


def usable_pictures(paths: Sequence[str], advice: str) -> list[Picture | None]:
    """Where most rows have a bad file, the paths must be wrong. A few are judged by their text."""
    pictures, count = find_pictures(paths)
    if (
        sum(bool(path and not picture) for path, picture in zip(paths, pictures, strict=True))
        > len(paths) / 2
    ):
        raise FndError(f"{count} Mend the paths, or {advice}.")
    if count:
        log.warning("%s Their rows are judged by the text alone.", count)
    return pictures


def _picture(path: str) -> Picture | str:
    try:
        if not (file := Path(path).expanduser()).is_file():
            return "is an address, and fnd fetches none" if "://" in path else "does not exist"
        return _checked(file, file.stat().st_ctime_ns, file.stat().st_size)
    except FndError:
        raise
    except (OSError, ValueError, SyntaxError, EOFError):  # Pillow's decoders raise all four
        return "is no whole image (a cut download, or a Git LFS pointer?)"


@lru_cache(maxsize=2**20)
def _checked(file: Path, *state: int) -> Picture:
    """A file is decoded once, and again only if its time or size changes."""
    read_image(file, 1)
    return Picture(str(file), xxh3_128_intdigest(file.read_bytes()))
