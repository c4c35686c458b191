"""DGM4 (Shao, Wu and Liu, 2023)."""

from pathlib import Path

import pandas as pd

from fnd.data.corpora.published import Published
from fnd.data.reading.cells import as_prose, as_text
from fnd.data.reading.sources import File
from fnd.data.table import PARTS

_COLUMNS = ("id", "image", "text", "fake_cls")


class DGM4(Published):
    """News photographs with captions, pristine or with the face, the text or both manipulated."""

    layout = (
        "the folder DGM4 with metadata/{train,val,test}.json and, for image models, origin/ and "
        "manipulation/, from https://huggingface.co/datasets/rshaojimmy/DGM4; or FKA-Owl's "
        "metadata_split/<source>/{train,val,test}.json."
    )

    def read(self) -> pd.DataFrame:
        root = self.root().absolute()
        paths = [root] if root.is_file() else _metadata(root)
        if not paths:
            raise self.wrong(f"{root} has no train.json, val.json or test.json.")
        rows = pd.concat([self._rows(path) for path in paths], ignore_index=True)
        # Only the path of the pristine image names the publisher, and its manipulations share its id.
        rows["source"] = rows.pop("publisher").groupby(rows["group"]).transform("first")
        return rows if rows["part"].isin(PARTS).all() else rows.drop(columns="part")

    def _rows(self, path: Path) -> pd.DataFrame:
        table = self.load(File(path), *_COLUMNS)
        ids, images, kinds = (as_text(table[name]) for name in ("id", "image", "fake_cls"))
        if (kinds == "").any():
            raise self.wrong(f"Record {(kinds == '').argmax() + 1} of {path} has no fake_cls.")
        # Image paths start with DGM4/, but the user's folder may have another name.
        home = next(
            (folder.parent for folder in path.parents if folder.name.startswith("metadata")), path.parent
        )
        home = home / "DGM4" if (home / "DGM4").is_dir() else home
        return pd.DataFrame(
            {
                "id": ids + "-" + kinds,
                "text": as_prose(table["text"], path),
                "label": (kinds != "orig").astype("int64"),
                "group": ids,
                "image": f"{home}/" + images.str.removeprefix("DGM4/"),
                "publisher": images.str.extract(r"origin/([^/]+)/")[0],
                "part": path.stem,
            }
        )


def _metadata(root: Path) -> list[Path]:
    for folder in ("metadata", "DGM4/metadata", "metadata_split/*", "DGM4/metadata_split/*", ".", "*"):
        if paths := [path for part in PARTS for path in sorted(root.glob(f"{folder}/{part}.json"))]:
            return paths
    return []
