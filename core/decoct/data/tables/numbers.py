"""Numbers as people write them: 1,234.5 and 1.234,5, (12) and 12-, $3 and 4 kg."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.tables.cells import blank_out


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}([{thousands} '][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?([{thousands}][0-9]{{2}})+[{thousands}][0-9]{{3}}"
    digits = rf"([0-9]+|{grouped}|{lakhs})([{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return rf"[+-]?(({digits})([eE][+-]?[0-9]+)?|(?i:inf|infinity))"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}  # by decimal mark
SYMBOLS = r"[\p{Sc}%]"  # currencies and percent
DIGITS = r"^[0-9]+(\.[0-9]+)?$"  # as a code may be spelt
SHORTEST_CODE = 3  # characters. Months, days and hours are padded too.
PADDED = r"^0[0-9]"  # a zero that a number would not keep
_MARKS = r"^[<>~≈≤≥]=? ?|( \pL{1,3}| ?[*+†]+| ?\(\pL+\)| ?\[\w+\])$"  # a bound, or a footnote's flag
_UNIT = r"^[^\pL]*[0-9] ?(?P<unit>[\pL°][\pL°/]{0,7}[23]?)$"


def unit_of(values: pa.Array) -> str:
    """The one unit, such as kg or $, that is typed beside most of `values`; or nothing."""
    for pattern in (_UNIT, f"(?P<unit>{SYMBOLS})"):
        units = pc.extract_regex(_usual_forms(values), pattern).drop_null()
        for unit, count in Counter(units.field("unit").to_pylist()).most_common(1):
            if 2 * count > len(values):
                return unit
    return ""


def bare(values: pa.Array, unit: str = "") -> pa.Array:
    """`values` without their unit, and with any sign as a plain minus in front."""
    values = _usual_forms(values)
    if unit:
        values = pc.replace_substring_regex(values, rf" ?\Q{unit}\E ?", "", max_replacements=1)
    if pc.match_substring_regex(values, r"[)-]$").true_count:
        values = pc.replace_substring_regex(values, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    return values


def without_marks(values: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(values, _MARKS, "")


def fits(values: pa.Array, decimal: str) -> pa.Array:
    """Which of the `bare` values are numbers under the mark `decimal`."""
    return pc.match_substring_regex(values, f"^{PATTERNS[decimal]}$")


def parse_numbers(values: pa.Array, decimal: str, unit: str = "") -> pa.Array:
    """Text as int64 if it is all whole, else as float64, with null for what is not a number."""
    values = bare(values, unit)
    values = blank_out(values, pc.invert(fits(values, decimal)))
    values = pc.replace_substring_regex(values, r"^\+|[, ']" if decimal == "." else r"^\+|[. ']", "")
    try:
        return values.cast(pa.int64())
    except pa.ArrowInvalid:
        return pc.replace_substring(values, ",", ".").cast(pa.float64())


def are_codes(values: pa.Array) -> bool:
    """Whether `values` are digits that a number would not keep: 00501 or 018.82, or very long keys."""
    if not len(values) or pc.match_substring_regex(values, DIGITS).false_count:
        return False
    shortest, longest = pc.min_max(pc.utf8_length(values)).as_py().values()
    too_long = longest > 19 and not pc.ascii_is_decimal(values).false_count
    return bool(too_long or (shortest >= SHORTEST_CODE and pc.match_substring_regex(values, PADDED).true_count))


def _usual_forms(values: pa.Array) -> pa.Array:
    if not pc.string_is_ascii(values).false_count:
        return values
    values = pc.replace_substring(pc.utf8_normalize(values, "NFKC"), "\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return pc.replace_substring_regex(values, "[\N{MINUS SIGN}\N{EN DASH}]", "-")
