import json
import pickle
from hashlib import blake2b
from types import SimpleNamespace

import pandas as pd
import pytest

from fnd.data.table import row_keys
from fnd.errors import FndError
from tests.data.invented import corpus, news, placed


def with_rows(frame, *rows):
    return pd.concat([frame, pd.DataFrame(rows)], ignore_index=True)


def flawed():
    frame = news(40)
    return with_rows(
        frame,
        {"text": " \u3000", "label": 1},
        {"text": None, "label": 0},
        {"text": f" {frame.text[0].replace(' ', '  ')}\r\n", "label": 1},
        {"text": frame.text[1], "label": 1},
    )


def test_unusable_rows_are_dropped_and_counted_per_class():
    record = corpus(flawed()).record()
    assert record["published"] == {"fake": 23, "real": 21}
    assert record["dropped"] == {
        "empty": {"fake": 1, "real": 1},
        "conflict": {"fake": 1, "real": 1},
        "repeat": {"fake": 1, "real": 0},
    }
    assert [sum(part[label] for part in record["rows"].values()) for label in ("fake", "real")] == [20, 19]
    assert json.loads(json.dumps(record)) == record


def test_official_keeps_its_rows_and_marks_the_leaked_ones():
    made = corpus(flawed().assign(part=["train"] * 30 + ["test"] * 14), split="official")
    test = made.rows("test")
    assert len(test) == 14
    assert made.record()["kept"]["conflict"] == {"fake": 1, "real": 1}
    assert set(test.id[made.leaked()]) == {"42", "43"}


def test_repeats_and_conflicts_are_judged_with_the_image():
    rows = [("one/a.jpg", 0), ("two/a.jpg", 1), ("two/b.jpg", 1), ("two/b.jpg", 1)]
    made = corpus(with_rows(news(40), *({"text": "a caption", "image": i, "label": y} for i, y in rows)))
    kept = placed(made).query("text == 'a caption'")
    assert made.record()["dropped"] == {"repeat": {"fake": 1, "real": 0}}
    assert (len(kept), kept.part.nunique()) == (3, 1)


def test_the_earliest_copy_is_kept():
    copies = ({"text": "a story", "label": 1, "date": pd.Timestamp(day)} for day in ("2021", "2019", "2020"))
    kept = placed(corpus(with_rows(news(40), *copies))).query("text == 'a story'")
    assert kept.date.dt.year.tolist() == [2019]


def test_row_keys_are_a_fixed_hash_of_the_content():
    rows = pd.DataFrame({"title": ["Café", "", ""], "text": ["shuts", "Cafe\u0301\r\nshuts ", "café shuts"]})
    expected = int.from_bytes(blake2b("Café shuts".encode(), digest_size=8).digest(), "little", signed=True)
    assert (row_keys(rows) == expected).tolist() == [True, True, False]


def test_the_fingerprint_follows_content_labels_and_parts_but_not_paths():
    def fingerprint(frame, **settings):
        return corpus(frame, **settings).record()["fingerprint"]

    frame = news(40, image=[f"/here/{row}.jpg" for row in range(40)])
    assert fingerprint(frame.assign(image=frame.image.str.replace("here", "there"))) == fingerprint(frame)
    changed = [frame.assign(label=1 - frame.label), frame.replace(frame.text[3], "edited"), frame[1:], frame]
    assert len({*map(fingerprint, changed), fingerprint(frame, split_seed=1)}) == 5


def test_raw_columns_come_only_by_name():
    made = corpus(news(40, **{"raw:subject": "politics"}))
    assert list(made.rows("train")) == ["id", "title", "text", "label"]
    assert set(made.rows("train", ["raw:subject"])["raw:subject"]) == {"politics"}
    assert set(made.rows("train", ["subject"])["subject"]) == {"politics"}
    with pytest.raises(FndError, match="Did you mean 'subject'"):
        made.rows("train", ["subjects"])


def test_trials_get_no_trace_of_the_test_rows():
    made = corpus(news(40))
    stored = pickle.dumps(made.without_test())
    copy = pickle.loads(stored)
    assert not any(text.encode() in stored for text in made.rows("test").text)
    assert copy.record() == made.record()
    pd.testing.assert_frame_equal(copy.rows("val"), made.rows("val"))
    with pytest.raises(FndError, match="cannot read the test split"):
        copy.rows("test")


def test_loaders_ask_the_detector_and_follow_fit_on_validation():
    made = corpus(news(100))
    detector = SimpleNamespace(
        extra_columns=(), training_columns=(), loader=lambda rows, train: (len(rows), train)
    )
    made.trainer = SimpleNamespace(lightning_module=detector)
    loaders = (made.train_dataloader, made.val_dataloader, made.test_dataloader)
    assert [loader() for loader in loaders] == [(70, True), (10, False), (20, False)]
    made.fit_on_validation = True
    assert [loader() for loader in loaders] == [(80, True), [], (20, False)]


def test_drop_containing_ignores_case_and_spacing():
    frame = with_rows(news(40), {"text": "Page\nNOT\u00a0found (404)", "label": 1})
    dropped = corpus(frame, drop_containing=["not  found (4", " "]).record()["dropped"]
    assert dropped == {"drop_containing": {"fake": 1, "real": 0}}


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (news(40).assign(label=1), "Only one class: the data has 40 fake and 0 real"),
        (news(40).assign(text=""), "No usable rows.*empty 20 fake, 20 real"),
        (news(40)[:0], "No usable rows"),
        (news(5), "Too few rows: 3 fake and 2 real"),
        (news(40).assign(label="fake"), "1 \\(fake\\) or 0"),
        (news(40).drop(columns="text"), "'text' column"),
        (news(40, part="dev"), "it gave 'dev'"),
    ],
)
def test_unusable_corpora_are_refused_with_the_cause(frame, message):
    with pytest.raises(FndError, match=message):
        corpus(frame).setup()


def test_max_rows_keeps_the_classes_in_proportion_whatever_the_order():
    frame = news(100).assign(label=[1] * 20 + [0] * 80)
    kept = corpus(frame, max_rows=50)
    assert kept.record()["dropped"] == {"max_rows": {"fake": 10, "real": 40}}
    assert set(corpus(frame[::-1], max_rows=50, split_seed=1).table["text"]) == set(kept.table["text"])
    assert len(corpus(frame, max_rows=500).table) == 100
    with pytest.raises(FndError, match="max_rows"):
        corpus(frame, max_rows=-1)
