"""Dates and times as people write them."""

import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.tables.cells import blank_out, per_value

ORDERS = ("dmy", "mdy", "ymd")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:[0-9]{4}|[0-9]{2})"
_DATE = "|".join(
    [
        r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}",
        rf"[0-9]{{1,2}}[-/][0-9]{{1,2}}[-/]{_YEAR}",
        r"[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}",  # but not 1.2.10, a version
        rf"{_DAY}[-/ ]?{_MONTH}[-/, ]*{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}[-/, ]+{_YEAR}",
    ]
)
_TIME = (
    r"(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|(?:utc|gmt)?(?:(?P<sign>[+-])(?P<hours>[0-9]{2}):?(?P<minutes>[0-9]{2})?)?)"
)
PATTERN = rf"{_WEEKDAY}(?P<date>{_DATE})(?:(?:t|,? +){_TIME})?"  # for lower-case text

# Months and quarters are no part of PATTERN, since a header often names its columns so.
_FULL_YEAR = r"(?:1[89]|20)[0-9]{2}"
_PERIOD = "|".join(
    [
        rf"{_FULL_YEAR}(?:[-/]|-?m)[01][0-9]",
        rf"[01]?[0-9][-/]{_FULL_YEAR}",
        rf"{_FULL_YEAR}[- ]?(?:q[1-4]|{_MONTH})",
        rf"(?:q[1-4]|{_MONTH})[-/, ]*{_FULL_YEAR}",
    ]
)
_DATE_OR_PERIOD = f"^{PATTERN.replace(_DATE, f'{_DATE}|{_PERIOD}')}$"

SERIAL_OF_1970 = 25_569
YEARS_AHEAD = 15  # which dates such as a card's expiry may reach
UNUSED_YEARS = 10  # between these and the first of the last century's

_UNAMBIGUOUS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %m", "%m %Y", "%b %Y", "%Y %b")
_BY_ORDER = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}


def parse_dates(values: pa.Array, order: str | None, last_year: int = 2099) -> pa.Array:
    """Text as timestamps, in UTC if any has a zone, with null for what is not a date.

    Without an `order`, only spellings that need none are read. A two-digit year is at most `last_year`.
    """
    found = pc.extract_regex(pc.ascii_lower(values), _DATE_OR_PERIOD)
    parts = dict(zip((field.name for field in found.type), found.flatten(), strict=True))

    def number(name: str) -> pa.Array:
        text = blank_out(parts[name], pc.equal(parts[name], ""))
        return pc.replace_substring(text, ",", ".").cast(pa.float64()).fill_null(0).to_numpy()

    def spelt(name: str, word: str) -> pa.Array:
        return pc.equal(parts[name], word).fill_null(False).to_numpy(zero_copy_only=False)

    hour = number("hour")
    hour = hour + 12 * (spelt("half", "pm") & (hour < 12)) - 12 * (spelt("half", "am") & (hour == 12))
    offset = (60 * number("hours") + number("minutes")) * (1 - 2 * spelt("sign", "-"))
    microseconds = (1e6 * (60 * (60 * hour + number("minute") - offset) + number("second"))).round().astype("m8[us]")
    days = per_value(parts["date"].dictionary_encode(), lambda dates: _days(dates, order, last_year))
    zoned = pc.not_equal(parts["zone"], "").true_count
    return pc.add(days, pa.array(microseconds)).cast(pa.timestamp("us", "UTC" if zoned else None))


def from_digits(values: pa.Array) -> pa.Array:
    """Dates that pass for numbers, spelt as dates: 20240131, 202401, 2024, and a spreadsheet's serial 45322.5."""
    if (serial := pc.match_substring_regex(values, r"^[0-9]{5}(\.[0-9]+)?$")).true_count:
        days = pc.subtract(blank_out(values, pc.invert(serial)).cast(pa.float64()), SERIAL_OF_1970)
        moments = pc.round(pc.multiply(days, 86_400)).cast(pa.int64()).cast(pa.timestamp("s"))
        values = pc.coalesce(moments.cast(values.type), values)
    for digits, date in (("(..)(..)", r"\2-\3"), ("(..)", r"\2-01"), ("", "01-01")):
        values = pc.replace_substring_regex(values, f"^([0-9]{{4}}){digits.replace('.', '[0-9]')}$", rf"\1-{date}")
    return values


def short_years(values: pa.Array, order: str | None) -> set[int]:
    """The years that are written with two digits."""
    values = values.filter(pc.invert(pc.match_substring_regex(values, "^[0-9]{4}")))
    one, other = (pc.year(parse_dates(values, order, last)) for last in (2099, 2199))
    return {year % 100 for year in one.filter(pc.not_equal(one, other)).to_pylist()}


def fitting_last_year(years: set[int]) -> int:
    """Two-digit `years` lie in the past, but for a few ahead that stand well apart from the last century's."""
    now = datetime.date.today().year
    ends = range(now + YEARS_AHEAD, now, -1)
    return next((end for end in ends if not any(0 < (year - end) % 100 <= UNUSED_YEARS for year in years)), now)


def _days(dates: pa.Array, order: str | None, last_year: int) -> pa.Array:
    words = pc.replace_substring_regex(dates, r"([0-9])(?:st|nd|rd|th|-?m([0-9]))", r"\1 \2")
    for quarter, month in enumerate(("jan", "apr", "jul", "oct"), 1):
        words = pc.replace_substring(words, f"q{quarter}", month)
    words = pc.replace_substring_regex(words, r"([a-z]{3})[a-z]*", r" \1 ")
    text = pc.replace_substring_regex(words, r"[-/., ]+", " ").to_pandas().str.strip()
    days = pd.Series(pd.NaT, text.index, "datetime64[us]")
    for spelling in (*_BY_ORDER.get(order or "", ()), *_UNAMBIGUOUS):
        if days.hasnans:
            found = pd.to_datetime(text[days.isna()], format=spelling, errors="coerce").dropna()
            if "%y" in spelling and len(found):
                year = last_year - (last_year - found.dt.year) % 100
                parts = pd.DataFrame({"year": year, "month": found.dt.month, "day": found.dt.day})
                found = pd.to_datetime(parts, errors="coerce")
            days = days.fillna(found)
    return pa.array(days, pa.timestamp("us"))
