"""Dates in their many spellings, as UTC without a zone."""

import warnings
from contextlib import suppress

import pandas as pd

from fnd.data.reading.cells import as_text
from fnd.errors import FndError

_NUMERIC = r"^([0-9]{1,2})[./-] ?([0-9]{1,2})[./-] ?([0-9]{4}|[0-9]{2})\b"
_SPELLED = r"(?i)^.{0,20}\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).{0,12}\d\d|^\d{4}\D\d"


def parse_dates(cells: pd.Series, day_first: bool | None = None) -> pd.Series:
    """A date or NaT for each cell. The order of day and month must show in the column, or be given."""
    codes, values = as_text(cells).str.strip().factorize()
    texts = pd.Series(values, dtype="str").str.replace(
        r"^(\d{4})年(\d+)月(\d+)日 ?", r"\1-\2-\3 ", regex=True
    )
    texts = texts.str.replace(
        r"^\{.\$date.: *|\}$", "", regex=True
    )  # a MongoDB export's {"$date": milliseconds}
    number = texts.str.fullmatch(r"([0-9]{5,7}|[0-9]{9,19})(\.[0-9]+)?")
    dates = _from_numbers(texts[number].astype("float64")).reindex(texts.index)
    left = _year_first(texts[~number], day_first, cells.name).str.strip()
    left = left[(left.str.len() < 60) & (left.str.contains(_SPELLED) | left.str.fullmatch(r"\d{4}|\d{8}"))]

    # Each format is fast over a whole column, and "mixed" is slow, so it gets only what the others leave.
    for attempt in range(8):
        if left.empty:
            break
        with warnings.catch_warnings(action="ignore"), suppress(ValueError, OverflowError):
            form = {0: "ISO8601", 7: "mixed"}.get(attempt) or pd.tseries.api.guess_datetime_format(
                left.iloc[0]
            )
            parsed = pd.to_datetime(left, format=form or "mixed", errors="coerce", utc=True).dt.tz_localize(
                None
            )
            parsed = parsed[parsed.dt.year.between(1700, 2200)]
            dates[parsed.index] = parsed.dt.as_unit("us")
            left = left.drop(parsed.index) if form else left[:0]
    return dates.take(codes).set_axis(cells.index)


def _from_numbers(numbers: pd.Series) -> pd.Series:
    """A spreadsheet's days since 1899-12-30, or Unix time in seconds or a finer unit."""
    seconds = numbers.where(numbers > 1e8, (numbers.where(numbers < 80_000) - 25_569) * 86_400)
    for _ in range(3):
        seconds = seconds.where(seconds < 1e11, seconds / 1000)
    return pd.to_datetime(seconds.where(seconds < 7e9).round(), unit="s").dt.as_unit("us")


def _year_first(texts: pd.Series, day_first: bool | None, column: object) -> pd.Series:
    """Rewrite 31/01/2024 or 1/31/24 as 2024-01-31."""
    numeric = texts[texts.str.match(_NUMERIC)]
    if numeric.empty:
        return texts
    first, second = (numeric.str.replace(_NUMERIC + ".*", rf"\{n}", regex=True) for n in (1, 2))
    first, second = pd.to_numeric(first, errors="coerce"), pd.to_numeric(second, errors="coerce")
    days, months = numeric[first > 12], numeric[second > 12]
    if day_first is None:
        if numeric.str.match(r"[0-9]{2}-(0[1-9]|1[0-2])-([0-2][0-9]|3[01])\b").all():
            raise FndError(
                f"Day and year cannot be told apart in {column!r}, as in {numeric.iloc[0]!r}. "
                "If the year is last, set `day_first`; otherwise write it with four digits."
            )
        if len(days) and len(months):
            raise FndError(
                f"The dates in {column!r} have the day first ({days.iloc[0]!r}) and the month first "
                f"({months.iloc[0]!r}). Write them one way, best as 2024-01-31."
            )
        if days.empty and months.empty and len(unclear := numeric[first != second]):
            raise FndError(
                f"Day and month cannot be told apart in {column!r}, as in {unclear.iloc[0]!r}. "
                "Set `day_first` to true or false."
            )
        day_first = months.empty
    elif len(wrong := months if day_first else days):
        raise FndError(
            f"`day_first` is {day_first}, but {column!r} has the date {wrong.iloc[0]!r}. Change it."
        )
    numeric = numeric.str.replace(_NUMERIC, r"\3-\2-\1" if day_first else r"\3-\1-\2", regex=True)
    # Two-digit years turn at 69, as in POSIX.
    numeric = numeric.str.replace(r"^(69|[7-9]\d)-", r"19\1-", regex=True).str.replace(
        r"^(\d\d)-", r"20\1-", regex=True
    )
    return pd.concat([texts.drop(numeric.index), numeric])
