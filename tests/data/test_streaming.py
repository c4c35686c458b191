"""Reading and writing in chunks, here of three rows, gives what one piece would."""

import gzip
import json
import tracemalloc
import zipfile
from datetime import date, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fnd.data import Files, read_texts, write_table
from fnd.data.reading import cells, chunks, lines, records, sources
from fnd.data.reading.formats import read_chunks
from fnd.data.reading.sources import File
from fnd.data.reading.texts import open_texts
from fnd.data.reading.writing import write_chunks
from fnd.errors import FndError

TABLE = pd.DataFrame({"id": [f"{n:03}" for n in range(8)], "text": [f'Line {n},\n"two"' for n in range(8)]})


@pytest.fixture(autouse=True, scope="module")
def small_chunks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "ROWS", 3)
        patch.setattr(records, "BLOCK", 4)
        yield


def copy(source, target):
    with open_texts(source, {}) as texts:
        write_chunks((table for table, _ in texts), target)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet"])
@pytest.mark.parametrize("packing", ["", ".gz", ".zip"])
def test_each_format_passes_through_in_chunks(tmp_path, suffix, packing):
    write_table(TABLE, plain := tmp_path / f"in{suffix}")
    path = tmp_path / f"in{suffix}{packing}"
    if packing == ".gz":
        path.write_bytes(gzip.compress(plain.read_bytes()))
    elif packing:
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(plain, plain.name)
    with open_texts(path, {}) as texts:
        assert [len(table) for table, _ in texts] == [3, 3, 2]
    copy(path, tmp_path / f"out{suffix}")
    assert read_texts(tmp_path / f"out{suffix}")[0].to_dict("list") == TABLE.to_dict("list")


SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text('a"\\\n😀]', max_size=30)
)


@given(st.lists(SCALARS | st.lists(SCALARS, max_size=2), min_size=2, max_size=7), st.booleans())
def test_json_is_read_as_the_standard_library_reads_it(tmp_path_factory, values, array):
    written = [{"text": "a", "x": value} for value in values]
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text(json.dumps(written, indent=1) if array else "\n".join(map(json.dumps, written)))
    assert [cell for chunk in read_chunks(File(path), None) for cell in chunk["x"]] == values


@pytest.mark.parametrize("fault", ['{"text": x}]', '{"text": "a"} {}]', '{"text": "a', "]", ""])
def test_a_fault_in_json_is_placed_as_the_standard_library_places_it(tmp_path, fault):
    text = "[" + '{"text": "some words"},\n' * 9 + f"  {fault}"
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(json.JSONDecodeError) as expected:
        json.loads(text)
    with pytest.raises(FndError, match=f"line {expected.value.lineno} "):
        read_texts(tmp_path / "a.json")


def test_columns_and_types_are_those_of_the_whole_file(tmp_path):
    early = {"text": "a", "number": 1, "mixed": 1, "long": 2**60, "nested": {}, "tags": []}
    last = {
        "text": "b",
        "number": 0.5,
        "mixed": "007",
        "long": 0.5,
        "nested": {"k": 1},
        "tags": ["x"],
        "late": 7,
    }
    (tmp_path / "in.json").write_text(json.dumps([early] * 6 + [last]))
    copy(tmp_path / "in.json", tmp_path / "out.parquet")
    first, *_, final = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert first == early | {"mixed": "1", "long": str(2**60), "nested": {"k": None}, "late": None}
    assert final == last | {"long": "0.5"}


def test_parquet_keeps_its_types_where_only_one_chunk_has_a_gap(tmp_path):
    times = [datetime(2024, 1, 31)] * 3 + [datetime(2024, 1, 31, 12)]
    table = pa.table(
        {"text": list("abcd"), "id": [2**60 + 1] * 3 + [None], "at": times, "ok": [None] * 3 + [True]}
    )
    pq.write_table(table, tmp_path / "in.parquet")
    copy(tmp_path / "in.parquet", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == table.to_pylist()
    copy(tmp_path / "in.parquet", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[3:] == [
        f"c,{2**60 + 1},2024-01-31 00:00:00,",
        "d,,2024-01-31 12:00:00,True",
    ]


def test_dates_beside_times_lose_nothing(tmp_path):
    write_table(
        pd.DataFrame({"at": [date(2024, 1, 31), datetime(2024, 1, 31, 12)]}), tmp_path / "out.parquet"
    )
    assert pd.read_parquet(tmp_path / "out.parquet")["at"].tolist() == ["2024-01-31", "2024-01-31 12:00:00"]


def test_the_last_row_can_decide_on_a_column(tmp_path):
    body = "01/02/2024,,,\n" * 6 + "31/01/2024,The mayor opened a new bridge,kept,\n"
    (tmp_path / "a.csv").write_text("date,Inhalt,,\n" + body)
    table, rows = read_texts(tmp_path / "a.csv", extra=["date"])
    assert list(table) == ["date", "Inhalt", ""]
    assert rows["text"].iloc[-1].startswith("The mayor")
    assert rows["date"].tolist() == [datetime(2024, 2, 1)] * 6 + [datetime(2024, 1, 31)]


def test_files_with_different_columns(tmp_path):
    (tmp_path / "a.csv").write_text("text,shares\nOne,007\n")
    (tmp_path / "b.csv").write_text("text\n")
    (tmp_path / "c.csv").write_text("title,text\nHead,Two\n")
    table, rows = read_texts(tmp_path, extra=["shares"])
    assert table.fillna("").to_numpy().tolist() == [["One", "007", ""], ["Two", "", "Head"]]
    assert rows[["title", "shares"]].to_numpy().tolist() == [["", "007"], ["Head", ""]]


def test_limits(tmp_path, monkeypatch):
    (path := tmp_path / "a.csv").write_text("id,text\n" + "1,short\n" * 7 + "2,a longer text\n")
    monkeypatch.setattr(sources, "MAX_BYTES", 10)  # which is for what is held in memory
    assert len(read_texts(path)[0]) == 8
    monkeypatch.setattr(cells, "MAX_CHARACTERS", 10)
    with pytest.raises(FndError, match=r"Row 8 .* limit"):
        read_texts(path)
    monkeypatch.setattr(sources, "MAX_ROW", 10)
    with pytest.raises(FndError, match=r"Line 9 .* limit"):
        read_texts(path)


@pytest.mark.parametrize(
    ("name", "head", "row", "tail"),
    [
        ("a.csv", 'id,text\n0,"never closed\n', "1,{}\n", ""),
        ("a.txt", "", "{}\n", ""),
        ("a.jsonl", "", '{{"text": "{}"}}\n', ""),
        ("a.json", "[", '"{}",', '""]'),
    ],
)
def test_reading_holds_a_small_part_of_a_file(tmp_path, monkeypatch, name, head, row, tail):
    monkeypatch.setattr(lines, "MAX_ROW", 100_000)
    (tmp_path / name).write_text(head + row.format("word " * 4000) * 300 + tail)
    tracemalloc.start()
    try:
        assert sum(map(len, read_chunks(File(tmp_path / name)))) >= 300
        assert tracemalloc.get_traced_memory()[1] < (tmp_path / name).stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_the_reader_notes_what_a_corpus_calls_its_classes(news):
    labels = news["label"].map({"fake": "Pants-Fire", "real": "TRUE"}).tolist()
    labels[:3] = "pants fire", "false", " TRUE"
    corpus = Files(news.assign(label=labels), fake_label=["pants-fire", "false"], real_label=True)
    corpus.read()
    assert corpus.reader.label_values == {"fake": ["Pants-Fire", "false"], "real": ["TRUE"]}
