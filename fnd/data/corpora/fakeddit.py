"""Fakeddit (Nakamura, Levy and Wang, 2020)."""

from pathlib import Path

import pandas as pd

from fnd.data.corpora.published import Published
from fnd.data.reading.cells import as_prose, as_text
from fnd.data.reading.columns import raw
from fnd.data.reading.dates import parse_dates
from fnd.data.reading.sources import File

_PARTS = {"train": "train", "validate": "val", "test_public": "test"}
_USED = ("id", "clean_title", "created_utc", "2_way_label", "3_way_label", "6_way_label", "official_split")


class Fakeddit(Published):
    """Reddit titles with images, labelled by subreddit. `path` is the corpus's folder, or one table."""

    layout = (
        "a folder with multimodal_only_samples/multimodal_{train,validate,test_public}.tsv and, for image "
        "models, images/<id>.jpg or public_image_set/<id>.jpg. https://github.com/entitize/Fakeddit links "
        "to both."
    )

    def read(self) -> pd.DataFrame:
        root = self.root().absolute()
        if root.is_file():
            return self._rows(root)
        folder = root / "multimodal_only_samples" if (root / "multimodal_only_samples").is_dir() else root
        paths = {part: folder / f"multimodal_{name}.tsv" for name, part in _PARTS.items()}
        if missing := [path.name for path in paths.values() if not path.is_file()]:
            raise self.wrong(f"{folder} has no {' or '.join(missing)}.")
        return pd.concat(
            [self._rows(path).assign(part=part) for part, path in paths.items()], ignore_index=True
        )

    def _rows(self, path: Path) -> pd.DataFrame:
        table = self.load(File(path), "id", "clean_title", "2_way_label")
        rows = raw(table, [*_USED, *(name for name in table if name.startswith("Unnamed"))])
        rows["id"], rows["text"] = as_text(table["id"]), as_prose(table["clean_title"], path)
        rows["label"] = self.labels(table["2_way_label"], {"0": 1, "1": 0}, path)  # 0 is fake here
        rows["image"] = f"{_images(path)}/" + rows["id"] + ".jpg"
        if "hasImage" in table:
            rows["image"] = rows["image"].where(as_text(table["hasImage"]).str.lower() != "false")
        if "created_utc" in table:
            rows["date"] = parse_dates(table["created_utc"])
        if "linked_submission_id" in table:  # edits of one photograph stay with the post that they answer
            parent = as_text(table["linked_submission_id"])
            rows["group"] = parent.where(parent != "", rows["id"])
        if "official_split" in table and (parts := table["official_split"].map(_PARTS)).notna().all():
            rows["part"] = parts
        return rows


def _images(table: Path) -> Path:
    root = table.parent.parent if table.parent.name.endswith("_samples") else table.parent
    folders = [folder / name for folder in (root, table.parent) for name in ("images", "public_image_set")]
    return next(filter(Path.is_dir, folders), folders[0])
