"""Tells a unit, such as kg or m/s, from other words that may stand above a column of numbers."""

import re
import unicodedata

_PREFIXED = (
    "[pnu\N{GREEK SMALL LETTER MU}mcdhkMGT]?(?:[mgslLtAVWJNKB\N{GREEK CAPITAL LETTER OMEGA}]|Pa|Hz|Wh|bar|mol|cal|eV)"
)
_WORDS = (
    "h|d|y|a|hr|yr|sec|min|second|minute|hour|day|week|month|year|deg ?[cf]?|degree|rad|celsius|percent|pct|ppm|ppb|"
    "in|inch|inches|ft|feet|yd|mi|mile|mph|kph|kn|knot|lb|oz|gal|psi|atm|mmhg|hp|rpm|bpm|db|ha|acre|ton|tonne|volt|"
    "watt|met(?:er|re)|lit(?:er|re)|(?:kilo)?gram|count|unit|pc|piece|people|person|thousand|million|"
    "eur|euro|usd|dollar|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|pln|brl"
)
_ONE = rf"(?:{_PREFIXED}|(?i:(?:{_WORDS})s?)|[CF])\.?(?:\^?-?[1-3])?"
_UNIT = re.compile(rf"\[.+\]|\(.+\)|.*[%‰°$€£¥].*|(?:1/)?{_ONE}(?:(?: per |[ /*·]){_ONE})*")


def is_unit(cell: str) -> bool:
    return len(cell) < 40 and _UNIT.fullmatch(unicodedata.normalize("NFKC", cell)) is not None


def units_by_name(names: list[str], row: list[str]) -> dict[str, str]:
    """From a row of units, spelt as they would be beside a number."""
    pairs = zip(names, row, strict=False)
    return {name: unicodedata.normalize("NFKC", cell).strip("[()] ") for name, cell in pairs if is_unit(cell)}
