"""`Files`: a user's tables and folders, as they are really saved."""

import csv
import gzip
import io
import json
import logging
import pickle
import zipfile
from datetime import datetime

import pandas as pd
import pytest
import xlsxwriter
from jsonargparse import ArgumentParser

from fnd.data import Corpus, Files
from fnd.data.reading import cells, sources
from fnd.errors import FndError

HEADER = ["title", "text", "label"]
ROWS = [
    ["Bridge opens", "The mayor opened a bridge, a café and more.", "real"],
    ["Aliens land", 'He said "they came"\nat night; really', "fake"],
    ["NA", "007", "real"],
]
EXPECTED = [[title, text, int(label == "fake")] for title, text, label in ROWS]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(RECORDS)


def table(rows=(HEADER, *ROWS), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return stream.getvalue()


@pytest.fixture
def save(tmp_path):
    def write(files, name="news.csv"):
        for path, content in (files if isinstance(files, dict) else {name: files}).items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path if isinstance(files, dict) else tmp_path / name

    return write


def read(path, *columns, **settings):
    return Files(path, **settings).read()[list(columns or ("text", "label"))].to_numpy().tolist()


SAME = {
    "plain.csv": table(),
    "semicolons.csv": table(delimiter=";"),
    "tabs.csv": table(delimiter="\t"),
    "bars.csv": table(delimiter="|", quoting=csv.QUOTE_ALL),
    "CAPITALS.TSV": table(delimiter="\t"),
    "mark.csv": table().encode("utf-8-sig"),
    "unicode text.txt": table(delimiter="\t").encode("utf-16"),
    "own names.txt": table([["Headline", "Inhalt", "Urteil"], *ROWS], delimiter="\t"),
    "old mac.csv": table(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "title [1].csv": "News\n\n" + table(),
    "details.csv": "sep=,\nSource,Our desk\nDate,2024-01-01\n" + table(),
    "groups.csv": "Content,,Verdict\n" + table(),
    "gaps.csv": table([HEADER, ROWS[0], [], ["  "], ["", "", ""], *ROWS[1:], []]),
    "spaces.csv": table([["Title ", "TEXT", "Label "], *([*row[:2], f" {row[2].upper()} "] for row in ROWS)]),
    "padded.csv": "".join(
        ", ".join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n" for row in [HEADER, *ROWS]
    ),
    "trailing.csv": table([[*row, ""] for row in [HEADER, *ROWS]]),
    "short rows.csv": table([[*HEADER, "note"], *ROWS]),
    "index.csv": FRAME.to_csv(),
    "own names.csv": table([["Headline", "Inhalt", "Urteil"], *ROWS]),
    "packed.csv.gz": gzip.compress(table().encode()),
    "array.json": json.dumps(RECORDS),
    "envelope.json": json.dumps({"message": "ok", "data": RECORDS}),
    "by id.json": json.dumps({f"n{number}": record for number, record in enumerate(RECORDS)}),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    **{f"{shape}.json": FRAME.to_json(orient=shape) for shape in ("columns", "index", "split", "table")},
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True).replace("}\n", "}\r\n\r\n"),
    "news.parquet": FRAME.to_parquet(),
    "news.xlsx": workbook(Notes=[["Source"], ["Our desk"]], Data=[["Export"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("name", SAME)
def test_every_way_of_saving_gives_the_same_rows(save, name):
    assert read(save(SAME[name], name), *HEADER) == EXPECTED


REFUSED = {
    "latin.csv": (table().encode("cp1252"), "`encoding`"),
    "unmarked.csv": ("text,label\na,fake\n".encode("utf-16-le"), "`encoding`"),
    "pointer.parquet": ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS"),
    "pointer.zip": ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS"),
    "empty.csv": ("\n", "empty"),
    "empty.json": ("[]", "empty"),
    "empty.xlsx": ("", "empty"),
    "header.csv": ("text,label\n", "no rows"),
    "headless.csv": ("The mayor opened a new bridge,real\nLemons cure all known ills,fake\n", "no header"),
    "numbers.csv": ("post_id,rating\n1,true\n2,false\n", "no text column"),
    "two texts.csv": ("a,b,label\none two three four,five six seven eight,fake\n", "`text_column`"),
    "two labels.csv": ("text,label,verdict\na,fake,real\n", r"'label', 'verdict'.*`label_column`"),
    "same labels.csv": ("text,label,label\na,fake,real\n", "`label_column`"),
    "fake_news.csv": ("text\nsome words\n", "no label column"),
    "comma.csv": ("text,label\nfine,real\nHello, world,fake\n", "Line 3 .* 3 cells"),
    "break.csv": ("id,text,label\n1,Hello\nworld,fake\n", "Line 3 .* line break"),
    "open quote.csv": ('text,label\n"Hello, world,fake\n"Next, one",real\n', "Line 2 .* quote"),
    "late damage.csv": ("text,label\n" + "fine,real\n" * 40 + "a,b,fake\n", "Line 42"),
    "broken.jsonl": ('{"text": "a"}\n{"text": }\n', "line 2"),
    "numbers.json": ("[1, 2]", "Record 1"),
    "broken.xlsx": ("no workbook", "workbook"),
    "broken.parquet": ("no table", "Parquet"),
    "broken.zip": ("no zip", "Cannot open"),
    "broken.csv.gz": ("no gzip", "Cannot read"),
    "sheets.xlsx": (workbook(A=[HEADER, *ROWS], B=[HEADER, *ROWS]), "`sheet`"),
    "news.docx": ("x", "format"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_cannot_be_read_right_is_refused_with_the_cause(save, name):
    content, cause = REFUSED[name]
    with pytest.raises(FndError, match=cause):
        read(save(content, name))


def test_settings_decide_what_is_ambiguous(save):
    assert read(save(REFUSED["latin.csv"][0]), *HEADER, encoding="cp1252") == EXPECTED
    assert read(save(REFUSED["two labels.csv"][0]), label_column="Verdict") == [["a", 0]]
    assert read(save(REFUSED["sheets.xlsx"][0], "a.xlsx"), *HEADER, sheet="b") == EXPECTED
    assert read(save("Our export\nx,y\nhi,fake\n"), text_column="x") == [["hi", 1]]
    with pytest.raises(FndError, match="Did you mean 'text'"):
        read(save(table()), text_column="txet")
    with pytest.raises(FndError, match="`encoding`"):
        read(save(table()), encoding="no-such")


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(FndError, match=r"no file or folder .*absent"):
        read(tmp_path / "absent.csv")
    with pytest.raises(FndError, match="holds no file"):
        read(tmp_path)
    with pytest.raises(FndError, match="needs a `path`"):
        read(None)


@pytest.mark.parametrize("separator", ["\t", ","])
def test_stray_quotes_merge_no_rows(save, separator):
    texts = ['"Opens and never closes', "plain", 'ends in 5"', '"Quoted" then more', '"last']
    lines = [
        f"id{separator}text{separator}label",
        *(f"{n}{separator}{text}{separator}fake" for n, text in enumerate(texts)),
    ]
    assert read(save("\n".join(lines), "news.tsv")) == [[text, 1] for text in texts]


def test_stray_quotes_in_neighbouring_rows_merge_nothing(save):
    content = 'text\tlabel\n"Opens\tfake\nends in 5"\treal\n'
    assert read(save(content, "a.tsv")) == [['"Opens', 1], ['ends in 5"', 0]]


def test_a_value_that_is_a_usual_name_is_no_header(save):
    rows = [["Inhalt", "Ressort", "Urteil"], ["Der Bürgermeister eröffnet eine Brücke", "news", "real"]]
    assert read(save(table(rows))) == [[rows[1][0], 0]]


def test_long_fields_are_read_up_to_the_limit(save):
    text = "x" * cells.MAX_CHARACTERS
    assert read(save(f"text,label\n{text},fake\n")) == [[text, 1]]
    with pytest.raises(FndError, match=r"Row 1 .* limit"):
        read(save(f"text,label\n{text}x,fake\n"))


@pytest.mark.parametrize("name", ["a.zip", "a.csv.gz", "a.xlsx", "a.parquet"])
def test_the_limit_counts_unpacked_bytes(save, monkeypatch, name):
    monkeypatch.setattr(sources, "MAX_BYTES", 20_000)
    rows, packed = [["text", "label"], ["x" * 30_000, "fake"]], io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", table(rows))
    content = {
        "a.zip": packed.getvalue(),
        "a.csv.gz": gzip.compress(table(rows).encode()),
        "a.xlsx": workbook(A=rows),
        "a.parquet": pd.DataFrame(rows[1:], columns=rows[0]).to_parquet(),
    }[name]
    assert len(content) < 20_000
    with pytest.raises(FndError, match="limit"):
        read(save(content, name))


def test_typed_cells(save):
    lines = '{"id": 1234567890123456789, "text": ["One.", "Two \\ud83d"], "is_fake": true}\n'
    lines += '{"text": 7, "is_fake": 0.0}'
    assert read(save(lines, "a.jsonl"), "id", "text", "label") == [
        ["1234567890123456789", "One.\nTwo ?", 1],
        ["", "7", 0],
    ]
    book = workbook(A=[["id", "text", "label"], [1, "a", 1], [2, "b", 0]])
    assert read(save(book, "a.xlsx"), "id", "label", fake_label=1) == [["1", 1], ["2", 0]]


def test_optional_columns_and_the_rest(save, tmp_path):
    path = save(
        "Tweet,Class,Lang,Thread ID,Publisher,Topic,Image,Date,desk\n"
        "hi there,fake,en,7,bbc,sport,pics\\a.jpg,31/01/2024,x\n"
    )
    assert Files(path).read().to_dict("records") == [
        {
            "text": "hi there",
            "label": 1,
            "language": "en",
            "group": "7",
            "source": "bbc",
            "domain": "sport",
            "image": f"{tmp_path}/pics/a.jpg",
            "date": datetime(2024, 1, 31),
            "raw:desk": "x",
        }
    ]
    rows = Files(path, group_column="desk", source_column="").read()
    assert (rows["group"][0], rows["raw:Publisher"][0], "source" in rows) == ("x", "bbc", False)


def test_unclear_dates_stop_only_a_run_that_uses_them(save, caplog):
    path = save("text,label,date\na,fake,01/02/2024\n")
    assert "date" not in Files(path).read()
    assert "`day_first`" in caplog.text
    for settings in ({"split": "chronological"}, {"date_column": "date"}):
        with pytest.raises(FndError, match=r"01/02/2024.*`day_first`"):
            read(path, **settings)
    assert Files(path, day_first=True).read()["date"][0] == datetime(2024, 2, 1)


def test_ignored_and_blank_labels_are_dropped_and_counted():
    frame = pd.DataFrame(
        {"text": list("abcde"), "label": ["fake", None, "Satire", " ", "real"]}, index=[9] * 5
    )
    files = Files(frame, ignore_labels="satire")
    assert files.read()[["text", "label"]].to_numpy().tolist() == [["a", 1], ["e", 0]]
    assert {reason: counts["unlabelled"] for reason, counts in files.dropped.items()} == {
        "ignored label": 1,
        "blank label": 2,
    }
    assert list(frame) == ["text", "label"]


def test_the_notice_shows_the_choice_with_harmless_samples(save, caplog):
    with caplog.at_level(logging.INFO, "fnd"):
        read(save("body,y\n\x1b[31mred alert,0\nsecond one,0\nthird one,0\ncalm day,1\n"), fake_label=0)
    assert "text = 'body', label = 'y'" in caplog.text
    assert (
        "fake (0): 3 rows\n    [31mred alert\n    second one\n  real (1): 1 rows\n    calm day" in caplog.text
    )


LAYOUTS = {
    "pair": {
        "Fake.csv": "text\nlie\n",
        "True.csv": "TEXT\nfact\n",
        "README.txt": "about",
        "log.csv": "n\n1\n",
    },
    "long names": {
        "fake_news/site_fake.csv": "title,label\nlie,0\n",
        "fake_news/site_real.csv": "title,label\nfact,1\n",
    },
    "folders": {
        "fake/real-madrid.txt": "lie\n",
        "real/1.txt": "fact",
        "notes.txt": "about",
        "fake/.hidden.txt": "x",
    },
    "nested": {"fakeNewsDataset/fake/real_estate/1.txt": "lie", "fakeNewsDataset/legit/a/1.txt": "fact"},
    "with an index": {"fake/1.txt": "lie", "real/1.txt": "fact", "index.csv": "title\nx\n"},
    "file names": {"biz01.fake.txt": "lie", "biz01.legit.txt": "fact"},
    "lines": {"fake.txt": "lie\n", "real.txt": "\nfact\n"},
    "negation": {"a/rumours_rumor/1.txt": "lie", "b/non-rumor/1.txt": "fact"},
    "objects": {"fake/1.json": '{"text": "lie"}', "real/1.json": '{"text": "fact"}'},
    "shards": {"1.csv": "text,label\nlie,fake\n", "2.jsonl": '{"Label": "real", "Text": "fact"}'},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_in_a_folder_and_in_a_zip(save, tmp_path_factory, name):
    packed = tmp_path_factory.mktemp("zip") / "fake.zip"
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in LAYOUTS[name].items():
            archive.writestr(f"export/{path}", content)
            archive.writestr(f"__MACOSX/export/{path}", b"\xff")
    assert read(save(LAYOUTS[name])) == read(packed) == [["lie", 1], ["fact", 0]]


def test_a_list_and_a_glob(save):
    folder = save(LAYOUTS["shards"])
    assert read([str(folder / "1.csv"), str(folder / "[12].*")]) == [["lie", 1], ["fact", 0]]


def test_one_class_is_readable(save):
    folder = save({"Fake.csv": "text\nlie\n", "real/1.txt": "fact", "zeros.csv": "text,label\nfact,0\n"})
    assert read(folder / "Fake.csv") == [["lie", 1]]
    assert read(folder / "real") == read(folder / "zeros.csv", fake_label=1) == [["fact", 0]]


def test_a_label_column_counts_for_more_than_the_name_of_a_lone_file(save):
    assert read(save(table(), "fake.csv"), *HEADER) == EXPECTED
    assert read(save("text,label\na,1\nb,0\n", "1.csv"), fake_label=1) == [["a", 1], ["b", 0]]


def test_a_third_folder_must_be_placed(save):
    folder = save({"fake/1.txt": "lie", "real/1.txt": "fact", "satire/1.txt": "joke"})
    with pytest.raises(FndError, match=r"satire.*`ignore_labels`"):
        read(folder)
    assert read(folder, ignore_labels="satire") == [["lie", 1], ["fact", 0]]
    assert read(folder, fake_label=["satire"]) == [["lie", 1], ["fact", 0], ["joke", 1]]


def test_numbered_folders_need_fake_label(save):
    folder = save({"0/1.txt": "lie", "1/0.txt": "fact"})
    with pytest.raises(FndError, match="`fake_label`"):
        read(folder)
    assert read(folder, fake_label=0) == [["lie", 1], ["fact", 0]]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"Fake.csv": "text,label\na,real\n", "True.csv": "text,label\nb,real\n"}, "contradicts"),
        (
            {"Fake.csv": "text\na\n", "True.csv": "text\nb\n", "more.csv": "text\nc\n"},
            "more.csv shows no class",
        ),
        ({"train.csv": table(), "test.csv": table(), "all.csv": table()}, "all.csv is no train"),
        ({"train.csv": table(), "test.csv": "title,label\na,fake\n"}, "no column 'text'"),
        ({"train.csv": table(), "val.csv": "text\na\n"}, "no column 'label'"),
        (
            {
                "fake_train.csv": "text,type\na,bias\nb,hate\nc,satire\n",
                "fake_test.csv": "text,type\nd,bias\n",
            },
            "mean real",
        ),
    ],
)
def test_files_that_do_not_fit_together(save, files, cause):
    with pytest.raises(FndError, match=cause):
        read(save(files))


def posts(part, count):
    return [
        ["text", "label"],
        *([f"{part}{n} {part}{n}x", "fake" if n % 2 else "real"] for n in range(count)),
    ]


def test_given_parts_are_the_official_split_and_validation_is_cut_from_train(save):
    files = Files(
        save({"train.csv": table(posts("a", 60)), "test.csv": table([row[::-1] for row in posts("b", 10)])})
    )
    assert files.default_split() == "official"
    assert set(files.rows("test")["text"]) == {text for text, _ in posts("b", 10)[1:]}
    assert len(files.rows("val")) > 0
    assert len(files.rows("train")) + len(files.rows("val")) == 60
    assert pickle.loads(pickle.dumps(files)).record() == files.record()


def test_parts_from_folders_and_columns(save):
    folder = save(
        {"a/train/fake/1.txt": "a", "a/dev/real/test.txt": "b", "b.csv": "text,label,split\nc,fake,Valid\n"}
    )
    assert read(folder / "a", "text", "part") == [["a", "train"], ["b", "val"]]
    assert read(folder / "b.csv", "part") == [["val"]]


def test_an_unlabelled_test_file_is_left_to_predict(save, caplog):
    folder = save({"train.csv": table(), "test.csv": "text\nnew\n", "submit.csv": "id,label\n1,0\n"})
    assert read(folder, "part") == [["train"]] * 3
    assert "fnd predict" in caplog.text
    assert Files(folder / "train.csv").default_split() == "grouped"


def test_a_title_that_only_one_class_has_is_not_used(save):
    assert "title" not in Files(save({"Fake.csv": "title,text\nA,lie\n", "True.csv": "text\nfact\n"})).read()


@pytest.mark.parametrize("separator", ["\t", ","])
def test_quoted_lines_that_look_like_rows_stay_one_text(save, separator):
    rows = [["label", "text"], ["fake", f"One.\n{separator}Two"], ["real", "It cost 1,000\nor 2,000"]]
    assert read(save(table(rows, delimiter=separator))) == [[rows[1][1], 1], [rows[2][1], 0]]
    for text in (rows[2][1], f"a{separator}b\nc{separator}d"):
        assert read(save(table([["id", "text", "label"], ["1", text, "real"]], delimiter=separator))) == [
            [text, 0]
        ]


def test_a_date_line_in_a_text_is_no_row(save):
    rows = [["id", "text", "label"], ["1", "May 8, 2016\nSun, then rain", "0"], ["2", "Lie", "1"]]
    assert read(save(table(rows)), fake_label=1) == [[rows[1][1], 0], ["Lie", 1]]


def test_headline_in_one_file_is_title_in_another(save):
    folder = save({"Fake.csv": "title,text\nA,lie\n", "True.csv": "headline,text\nB,fact\n"})
    assert read(folder, "title") == [["A"], ["B"]]


@pytest.mark.parametrize(
    ("values", "setting"),
    [
        ("1 0", "1"),
        ("0 1", "0"),
        ("yes no", "yes"),
        ("no yes", "no"),
        ("FALSE TRUE", "false"),
        ("a b", "[a, c]"),
        ("-1 1", "-1"),
        ("01 02", "01"),
    ],
)
def test_fake_label_on_the_command_line(save, values, setting):
    path = save("text,label\nlie,{}\nfact,{}\n".format(*values.split()))
    parser = ArgumentParser(exit_on_error=False)
    parser.add_subclass_arguments(Corpus, "data")
    config = parser.parse_args(
        ["--data=fnd.data.Files", f"--data.path={path}", f"--data.fake_label={setting}"]
    )
    again = parser.parse_string(parser.dump(config))
    assert parser.instantiate(again).data.read()["label"].tolist() == [1, 0]
