import pandas as pd
import pytest

from fnd.data import Files, read_texts
from fnd.errors import FndError


@pytest.mark.parametrize(
    ("header", "asked", "cell"),
    [
        ("Share Count", "share_count", "007"),
        ("Publisher", "publisher", "bbc"),  # which the reader renames
        ("source", "source", ""),
        ("replies", "replies", "a long thread " * 40),
    ],
)
def test_a_column_is_the_same_in_training_and_in_prediction(news, tmp_path, header, asked, cell):
    news.assign(**{header: cell}).to_csv(path := tmp_path / "news.csv", index=False)
    trained, (_, judged) = Files(path, split="random").rows("train", [asked]), read_texts(path, extra=[asked])
    assert set(trained[asked]) == set(judged[asked]) == {cell.strip()}


def test_a_table_gives_numbers_as_a_file_does(news):
    corpus = Files(news.assign(likes=pd.Series([3.0, None] * 40)), split="random")
    assert set(corpus.rows("train", ["likes"])["likes"]) == {"3", ""}


@pytest.mark.parametrize(
    ("extra", "message"), [(["like"], "Did you mean 'likes'"), ("likes", "list"), (["label"], "predicts")]
)
def test_wrong_names_are_refused(news, extra, message):
    with pytest.raises(FndError, match=message):
        Files(news.assign(likes=1), split="random").rows("train", extra)
