"""What kind each column is: the user's word, or else a guess from its values and its name."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decoct.data.roles import listed
from decoct.data.tables import cells
from decoct.data.tables.numbers import are_codes
from decoct.data.tables.profile import MOST_ONE_HOT, SAMPLED, WORDY, Profile
from decoct.data.tables.store import BatchStore
from decoct.options import ReadOptions

FEWEST_KEYS = 10  # fewer distinct values than these prove nothing about a column
ROWS_PER_KEY = 20  # a customer's key repeats up to this often. A shop's, with more rows, is a useful category.
PROSE = 5.0  # mean words in a cell of sentences
UNIX_TIMES = 10**9  # numbers from here up that count in steps of one are more often seconds than keys
SURE_SIGNAL = 4.0  # standard errors, which one unrelated column in 30,000 reaches
COMPARED_COLUMNS = 30

# These match a name as `_words` spells it.
KEY_NAME = re.compile(r"\b(id|uuid|guid|key)$|^(id |index$|unnamed)")
CODE_NAME = re.compile(r"\b(zone|zip|zipcode|postcode|code|district|region|(location|category|type) id)$")
MEASURE_NAME = re.compile(r"time|date|year|day|hour|second|stamp|epoch|\bage\b|\]$")
# The number of a row or of a person goes with other columns too, and a learner that used it would only learn by heart.
LEAKY_NAME = re.compile(
    r"^(\W*|n|i|id|key|uuid|guid|column \d+|\d+)$|\b(unnamed|index|idx|row|no|nr|num|number|serial|record|obs|instant|"
    r"case|sample|customer|client|user|member|person|patient|subject|participant|student|employee|account|session)"
    r"(s| ?id)?\b"
)


def settle_kinds(profiles: list[Profile], store: BatchStore, options: ReadOptions) -> list[str]:
    """Sets each profile's kind, and gives the notes on that."""
    head = store.take(slice(SAMPLED))  # neighbouring rows, since a sorted file keeps its repeats together
    for each in profiles:
        each.kind = _idle_kind(each) or options.kind_of(each.name) or _guess(each, head[each.name])
    guessed = [each for each in profiles if not options.kind_of(each.name)]
    others = [head[each.name] for each in profiles if each.gives_numbers]
    kept = [each for each in guessed if _may_be_a_feature(each) and _carries_signal(head[each.name], others)]
    for each in kept:
        each.kind = "category" if each.is_categorical else "integer"
    codes = [each for each in guessed if each.kind == "integer" and _names_codes(each.name)]
    for each in codes:
        each.kind = "category"
    for at, each in enumerate(profiles):
        if each.kind == "category" and not each.is_categorical:
            profiles[at] = replace(each, rows=0, missing=0, values=None, complete=True, as_codes=True)
            for batch in store:
                profiles[at].add(batch[at])
    notes = (
        ("Columns that look like identifiers, but were kept since other columns vary with them: {}.", kept),
        ("Whole numbers that are named like codes, and were read as categories: {}.", codes),
    )
    return [
        f"{note.format(listed([each.name for each in found]))} kinds overrules that." for note, found in notes if found
    ]


def may_hold_codes(name: str, head: set[str], options: ReadOptions) -> bool:
    """Whether a file's column, of which `head` is the start, is read as text to keep how its numbers are spelt."""
    if options.kind_of(name) in cells.WORD_KINDS or CODE_NAME.search(_words(name)):
        return True
    odd = any(len(cell) > 18 or (cell[:1] == "0" and cell[1:2].isdigit()) for cell in head)
    return odd and are_codes(pa.array(head, cells.TEXT))


def _names_codes(name: str) -> bool:
    """Whether whole numbers under this name stand for things rather than measure them."""
    return bool(CODE_NAME.search(words := _words(name)) or KEY_NAME.search(words)) and not re.search(
        r"\bof\b|\]$", words
    )


def _words(name: str) -> str:
    """DOLocationID as `do location id`."""
    return re.sub(r"[\s_.:-]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name).lower().strip()


def _idle_kind(column: Profile) -> str | None:
    if column.missing == column.rows:
        return "empty"
    return "constant" if column.distinct == 1 and not column.missing else None


def _guess(column: Profile, sample: pa.ChunkedArray) -> str:
    if column.type == pa.bool_():
        return "boolean"
    if column.is_categorical:
        return _kind_of_text(column) if cells.is_text(column.type) else "category"
    if pa.types.is_temporal(column.type):
        return "date"
    if not column.whole or max(-column.low, column.high) >= 2**64:
        return "number"
    return "identifier" if _is_key(column, sample.drop_null()) else "integer"


def _kind_of_text(column: Profile) -> str:
    assert column.values is not None and column.counts is not None
    values = column.values[:SAMPLED]
    # In scripts without spaces, a word is about two characters.
    unspaced = pc.mean(pc.count_substring_regex(values, r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{2}")).as_py()
    column.words = 1 + pc.mean(pc.count_substring(values, " ")).as_py() + unspaced
    distinct, counted = len(column.values), column.counts.sum()
    unrepeated = distinct >= FEWEST_KEYS and 2 * (column.counts == 1).sum() > counted
    if unrepeated or not column.complete or (column.words >= PROSE and distinct > MOST_ONE_HOT):
        return "text" if column.words >= WORDY else "identifier"
    return "identifier" if _is_repeated_key(column.name, distinct, counted) else "category"


def _is_key(column: Profile, sample: pa.ChunkedArray) -> bool:
    """Whether whole numbers only tell rows apart: by the column's name, or by counting rows off without a repeat."""
    if column.distinct is not None and column.distinct < max(FEWEST_KEYS, column.rows / ROWS_PER_KEY):
        return False
    distinct, words = pc.count_distinct(sample).as_py(), _words(column.name)
    if KEY_NAME.search(words):
        return 0 < distinct == len(sample) or _is_repeated_key(column.name, distinct, len(sample))
    if not distinct or distinct < len(sample) or column.high - column.low > 4 * column.rows:
        return False
    low, high = pc.min_max(sample).as_py().values()
    counts_rows = len(sample) ** 2 / (2 * (high - low + 1)) >= FEWEST_KEYS  # the repeats that chance would bring
    return counts_rows and column.low < UNIX_TIMES and not MEASURE_NAME.search(words)


def _is_repeated_key(name: str, distinct: int, rows: int) -> bool:
    is_key = KEY_NAME.search(words := _words(name)) and not CODE_NAME.search(words)
    return bool(is_key) and distinct > MOST_ONE_HOT and ROWS_PER_KEY * distinct >= rows


def _may_be_a_feature(column: Profile) -> bool:
    """An identifier by its name alone, whose values repeat; or by its values alone, which may measure something."""
    if column.kind != "identifier" or LEAKY_NAME.search(_words(column.name)):
        return False
    if not _names_codes(column.name):
        return not column.is_categorical
    return column.distinct is not None and 2 * column.distinct <= column.rows - column.missing


def _carries_signal(column: pa.ChunkedArray, others: list[pa.ChunkedArray]) -> bool:
    """Whether rows that are neighbours in this column are more alike in some other one than chance allows."""
    # Shuffled, or ties would keep the file's order.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(column.is_valid()))
    rows = rows[np.argsort(_ranks(column)[rows], kind="stable")]
    for other in others[-COMPARED_COLUMNS:] if len(rows) else ():
        ranks = _ranks(other)[rows]
        ranks -= ranks.mean()
        if ranks[1:] @ ranks[:-1] * np.sqrt(len(ranks)) > SURE_SIGNAL * (ranks @ ranks):
            return True
    return False


def _ranks(column: pa.ChunkedArray) -> np.ndarray:
    return pc.rank(cells.plain(cells.joined(column)), tiebreaker="min").to_numpy().astype(np.float64)
