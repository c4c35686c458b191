"""`read_texts` and `write_table`."""

import csv
import io
import json
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fnd.data import check_writable, read_texts, write_table
from fnd.errors import FndError

SUFFIXES = [".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet"]


def test_the_original_keeps_its_cells_and_order(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("Zip,Body,n,n,date\n007, two words ,1.50,NA,01/02/2024\n008,,2,,\n007, two words ,3,,\n")
    original, rows = read_texts(path)
    assert list(original) == ["Zip", "Body", "n", "n (2)", "date"]
    assert original.iloc[0].tolist() == ["007", " two words ", "1.50", "NA", "01/02/2024"]
    assert rows.to_dict("list") == {"text": [" two words ", "", " two words "], "title": [""] * 3}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("one column.csv", 'text\nFirst, with a comma\n"Second; it is news"\n'),
        ("titled.csv", "Export\n\nText\nFirst, with a comma\nSecond; it is news\n"),
        ("own name.csv", 'Inhalt\n"First, with a comma"\nSecond; it is news\n'),
        ("headlines.tsv", "id\theadline\n1\tFirst, with a comma\n2\tSecond; it is news\n"),
        ("lines.txt", "First, with a comma\r\n\r\nSecond; it is news"),
        ("excel.txt", 'text\n"First, with a comma"\nSecond; it is news\n'),
        ("strings.json", '["First, with a comma", "Second; it is news"]'),
    ],
)
def test_texts_without_labels(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert read_texts(tmp_path / name)[1]["text"].tolist() == ["First, with a comma", "Second; it is news"]


def test_a_first_text_is_never_taken_for_a_header(tmp_path):
    (tmp_path / "a.csv").write_text("Aliens land\nThe mayor opened a new bridge\n")
    with pytest.raises(FndError, match="no header"):
        read_texts(tmp_path / "a.csv")


def test_quotes_that_join_the_lines_of_one_column_are_reported(tmp_path, caplog):
    (tmp_path / "a.tsv").write_text('text\n"One\ntwo"\n')
    assert read_texts(tmp_path / "a.tsv")[1]["text"].tolist() == ["One\ntwo"]
    assert "first at line 2" in caplog.text


def test_an_empty_text_in_one_column_keeps_its_row(tmp_path):
    pd.DataFrame({"text": ["a", "", "b"]}).to_csv(tmp_path / "a.csv", index=False)
    assert read_texts(tmp_path / "a.csv")[1]["text"].tolist() == ["a", "", "b"]


def test_a_folder_of_texts(tmp_path):
    (tmp_path / "a.txt").write_text("One\ntext")
    (tmp_path / "b.txt").write_text("Another")
    original, rows = read_texts(tmp_path)
    assert original["id"].tolist() == [str(tmp_path / "a.txt"), str(tmp_path / "b.txt")]
    assert rows["text"].tolist() == ["One\ntext", "Another"]


def test_chosen_columns(tmp_path):
    (tmp_path / "a.csv").write_text("a,b,text\nx,y,z\n")
    assert read_texts(tmp_path / "a.csv", "b", "A")[1].to_dict("records") == [{"title": "x", "text": "y"}]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_what_is_written_reads_back(tmp_path, suffix):
    texts = ['Two\nlines, "quoted"\tand 汉字', "<r>tags</r>", "http://example.org", "back\rslash\\"]
    frame = pd.DataFrame(
        {"id": ["007", "-1", "", "1e5"], "text": texts, "p_fake": np.float32([0.25, 1, 0, 0.5])}
    )
    path = tmp_path / "new" / f"out{suffix}"
    write_table(frame, path)
    reader = {
        ".xlsx": lambda path: pd.read_excel(path, engine="calamine", dtype=str),
        ".parquet": pd.read_parquet,
    }.get(suffix, lambda path: read_texts(path)[0])
    back = reader(path).fillna("")
    assert back[["id", "text"]].to_numpy().tolist() == frame[["id", "text"]].to_numpy().tolist()
    assert back["p_fake"].astype(float).tolist() == [0.25, 1, 0, 0.5]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cells_of_any_type_can_be_written(tmp_path, suffix):
    cells = [
        2**70,
        None,
        {"a": [1]},
        datetime(2024, 1, 31),
        "half \ud83d",
        True,
        float("inf"),
        np.arange(2),
        {},
    ]
    frame = pd.DataFrame(
        {"text": "some words", "odd": pd.Series(cells, dtype=object), "empty": [{}] * len(cells)}
    )
    write_table(frame, tmp_path / f"out{suffix}")
    odd = read_texts(tmp_path / f"out{suffix}")[0]["odd"]
    assert (len(odd), str(odd[0])) == (len(cells), str(2**70))


def test_json_keeps_types(tmp_path):
    records = [
        {"id": 1234567890123456789, "text": "=a", "tags": ["x"]},
        {"id": None, "text": "b", "tags": []},
    ]
    (tmp_path / "in.json").write_text(json.dumps(records))
    write_table(read_texts(tmp_path / "in.json")[0], tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == records


def test_no_cell_becomes_a_formula(tmp_path, capsys):
    frame = pd.DataFrame({"=head": ["=1+1", " @SUM(A1)", "-2+3", "+cmd", "-1.5", "a=b", "{=A1}"]})
    write_table(frame, None)
    assert capsys.readouterr().out == "'=head\n'=1+1\n' @SUM(A1)\n'-2+3\n'+cmd\n-1.5\na=b\n{=A1}\n"
    write_table(frame, tmp_path / "out.xlsx")
    assert b"<f" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert pd.read_excel(tmp_path / "out.xlsx", engine="calamine", dtype=str).equals(frame)


def test_a_refused_table_leaves_the_old_file(tmp_path):
    (tmp_path / "out.xlsx").write_text("old")
    with pytest.raises(FndError, match="32,767"):
        write_table(pd.DataFrame({"text": ["x" * 40_000]}), tmp_path / "out.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_bad_output_is_refused_early(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    (tmp_path / "file").touch()
    for name, cause in [
        ("out.doc", "must end in"),
        ("folder.csv", "Cannot write"),
        ("file/out.csv", "Cannot write"),
    ]:
        with pytest.raises(FndError, match=cause):
            check_writable(tmp_path / name)


@given(st.lists(st.text('ab ,;\t"\n\ré', max_size=12), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_any_text_survives_a_csv_writer(tmp_path_factory, texts, separator):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows(
        [("id", "text", "note"), *((n, text, "x") for n, text in enumerate(texts))]
    )
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(stream.getvalue().encode())
    assert read_texts(path)[1]["text"].tolist() == texts
