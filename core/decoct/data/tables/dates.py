"""Dates and times as people write them."""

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

_UNAMBIGUOUS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y")
_BY_ORDER = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}


def parse_dates(values: pa.Array, order: str | None) -> pa.Array:
    """Text as timestamps, in UTC if any has a zone, with null for what is not a date.

    Without an `order`, only spellings that need none are read.
    """
    found = pc.extract_regex(pc.ascii_lower(values), f"^{PATTERN}$")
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
    days = per_value(parts["date"].dictionary_encode(), lambda dates: _days(dates, order))
    zoned = pc.not_equal(parts["zone"], "").true_count
    return pc.add(days, pa.array(microseconds)).cast(pa.timestamp("us", "UTC" if zoned else None))


def _days(dates: pa.Array, order: str | None) -> pa.Array:
    words = pc.replace_substring_regex(dates, r"([0-9])(st|nd|rd|th)", r"\1")
    words = pc.replace_substring_regex(words, r"([a-z]{3})[a-z]*", r" \1 ")
    text = pc.replace_substring_regex(words, r"[-/., ]+", " ").to_pandas().str.strip()
    days = pd.Series(pd.NaT, text.index, "datetime64[us]")
    for spelling in (*_UNAMBIGUOUS, *_BY_ORDER.get(order or "", ())):
        if days.hasnans:
            days = days.fillna(pd.to_datetime(text[days.isna()], format=spelling, errors="coerce"))
    return pa.array(days, pa.timestamp("us"))
