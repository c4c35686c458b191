from datetime import datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fnd.data.reading.dates import parse_dates
from fnd.data.reading.labels import BLANK, IGNORED, Labels
from fnd.errors import FndError


def labels(values, column="label", **options):
    return Labels(**options).read(pd.Series(values, dtype=object), column)[0].tolist()


@pytest.mark.parametrize(
    ("values", "column", "options", "expected"),
    [
        ([" FAKE", "Real.", "ｆａｋｅ", "not_fake", "谣言"], "label", {}, [1, 0, 1, 0, 1]),
        (["Fake", "True"], "label", {}, [1, 0]),
        ([True, False], "Rating", {}, [0, 1]),
        ([True, False], "is_fake", {}, [1, 0]),
        (["yes", "no", 1, "0.0"], "Is Fake?", {}, [1, 0, 1, 0]),
        (["yes", "no"], "isReal", {}, [0, 1]),
        ([1, 0], "is_fake", {"fake": 0}, [0, 1]),
        ([1.0, 0.0, None], "label", {"fake": "1"}, [1, 0, BLANK]),
        ([1, -1], "label", {"real": 1}, [0, 1]),
        (["yes", "no"], "label", {"fake": False}, [0, 1]),
        (["fake", "real"], "label", {"fake": "real"}, [0, 1]),
        (["fake", "", "N/A", "nan"], "label", {"fake": "fake"}, [1, BLANK, BLANK, BLANK]),
        (
            ["Pants-Fire", "false", "half true", "true"],
            "rating",
            {"fake": "pants fire", "ignore": "half-true"},
            [1, 1, IGNORED, 0],
        ),
        (["a", "b", "c", "d"], "label", {"fake": ["a", "b"], "real": ["c", "d"]}, [1, 1, 0, 0]),
    ],
)
def test_labels(values, column, options, expected):
    assert labels(values, column, **options) == expected


@pytest.mark.parametrize(
    ("values", "column", "options", "cause"),
    [
        ([0, 1], "label", {}, "'0', '1'.*`fake_label`"),
        ([0, 1], "rating", {}, "`fake_label`"),
        ([True, False], "label", {}, "`fake_label`"),
        (["yes", "no"], "verdict", {}, "`fake_label`"),
        (["fake", "true", "false"], "label", {}, "`fake_label`"),
        (["fake", "real", "satire"], "label", {"fake": "fake"}, "'satire'.*`ignore_labels`"),
        (["fake", "unknown"], "label", {"fake": "fake"}, "'unknown'"),
        ([0, 1, 2], "label", {"fake": 1}, "'0', '2'"),
        (["lie"], "label", {"fake": "lei"}, "'lie'"),
        ([0, 1], "label", {"fake": 1, "real": "1.0"}, "more than one"),
    ],
)
def test_labels_are_never_guessed(values, column, options, cause):
    with pytest.raises(FndError, match=cause):
        labels(values, column, **options)


def dates(*values, **options):
    return parse_dates(pd.Series(values, dtype=object, name="date"), **options).tolist()


FORMS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y%m%d",
    "%d.%m.%Y",
    "%m/%d/%y",
    "%d %b %Y",
    "%B %d, %Y ",
    "%d-%b-%y",
    "%Y年%m月%d日",
]
FORMS += [
    "%Y-%m-%dT%H:%M:%SZ",
    "%a %b %d %H:%M:%S +0000 %Y",
    "%m/%d/%Y %I:%M %p",
    "%a, %d %b %Y %H:%M:%S GMT",
]


@settings(max_examples=80)
@given(
    st.sampled_from(FORMS),
    st.lists(st.dates(datetime(1990, 1, 1).date(), datetime(2035, 1, 1).date()), max_size=4),
)
def test_any_spelling_gives_the_date(form, days):
    moments = [*(datetime(day.year, day.month, day.day) for day in days), datetime(2024, 1, 31)]
    assert dates(*(moment.strftime(form) for moment in moments)) == moments


def test_numbers_zones_and_spellings_in_one_column():
    day = datetime(2024, 1, 31)
    spellings = [
        45322,
        1706659200,
        "1706659200.0",
        1706659200000,
        "{'$date': 1706659200000}",
        day,
        day.date(),
    ]
    assert dates(*spellings, "2024-01-31T02:00+02:00", "Jan 31, 2024", "31st January 2024") == [day] * 10
    assert dates(45322.5) == [day + timedelta(hours=12)]


def test_what_is_no_date_is_missing():
    junk = [
        "",
        None,
        "today",
        "May",
        "7",
        "https://example.org/2024",
        "2024-13-45",
        "99999999999999999999",
        "٣/٤/٢٠٢٤",
    ]
    assert all(map(pd.isna, dates(*junk)))


def test_day_and_month():
    assert (
        dates("01/02/2024", "13/02/2024")[0] == dates("01/02/2024", day_first=True)[0] == datetime(2024, 2, 1)
    )
    assert (
        dates("01/02/2024", "2/13/2024")[0] == dates("01/02/2024", day_first=False)[0] == datetime(2024, 1, 2)
    )
    for values, options, cause in [
        (["01/02/2024"], {}, "cannot be told apart"),
        (["24-01-31"], {}, "four digits"),
        (["13/02/2024", "02/13/2024"], {}, "one way"),
        (["13/02/2024"], {"day_first": False}, "13/02/2024"),
    ]:
        with pytest.raises(FndError, match=cause):
            dates(*values, **options)
