"""Each column's distribution, in the data and in the decoded points."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype

from decoct.data.arrays import dense
from decoct.data.disclosure import MANY_ROWS, carried_range
from decoct.data.source import Raw
from decoct.evaluation.wording import figure
from decoct.result.report.charts import evenly

MOST_COLUMNS = 60
BINS = 12
MOST_CATEGORIES = 5
TAILS = (0.005, 0.995)  # values beyond these quantiles count in the end bins, so that a heavy tail flattens nothing
SHOWN_ROWS, SHOWN_COLUMNS = 8, 30


@dataclass(frozen=True)
class Distribution:
    """Shares of the rows in each bin or category, scaled so that the largest is 1."""

    name: str
    before: list[float]
    after: list[float]
    labels: list[str]  # of each category, or of a histogram's two ends
    is_histogram: bool


def distributions(real: Raw, decoded: Raw, distinct: np.ndarray | None = None) -> list[Distribution]:
    """For the first columns. Those with nothing to compare, such as identifiers and free text, are left out.

    A weighted row's copies, which follow the `distinct` one, do not make its values common enough to print.
    """
    before, after = _first_columns(real), _first_columns(decoded)
    before = before.set_axis(np.arange(len(before)) if distinct is None else distinct.cumsum())
    found = (_compare(str(name), before[name].dropna(), after[name].dropna()) for name in after if name in before)
    return [each for each in found if each is not None]


def shown_rows(decoded: Raw) -> tuple[list[str], list[list[str]]]:
    """The header and a few rows of a decoded table, as text."""
    sample = decoded.iloc[evenly(np.arange(len(decoded)), SHOWN_ROWS), :SHOWN_COLUMNS]
    return list(map(str, sample.columns)), [list(map(_cell, row)) for row in sample.itertuples(index=False)]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.8g}"
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def _first_columns(rows: Raw) -> pd.DataFrame:
    if isinstance(rows, pd.DataFrame):
        return rows.iloc[:, :MOST_COLUMNS]
    return pd.DataFrame(dense(rows.reshape(rows.shape[0], -1)[:, :MOST_COLUMNS])).add_prefix("column ")


def _compare(name: str, before: pd.Series, after: pd.Series) -> Distribution | None:
    if before.empty or after.empty:
        return None
    once = ~before.index.duplicated()
    if is_datetime64_any_dtype(before) and is_datetime64_any_dtype(after):
        seconds = [each.dt.as_unit("s").astype("int64").to_numpy(float) for each in (before, after)]
        shares, ends = _histogram(seconds[0], seconds[1], once)
        return _scaled(name, shares, [str(np.datetime64(int(end), "s"))[:7] for end in ends], is_histogram=True)
    distinct = before.nunique()
    if all(is_numeric_dtype(each) and not is_bool_dtype(each) for each in (before, after)):
        if max(distinct, after.nunique()) > MOST_CATEGORIES:
            shares, ends = _histogram(before.to_numpy(float), after.to_numpy(float), once)
            return _scaled(name, shares, [figure(end) for end in ends], is_histogram=True)
    elif distinct > max(once.sum() / 2, MOST_CATEGORIES):
        return None
    return _scaled(name, *_categories(before, after, once), is_histogram=False)


def _histogram(before: np.ndarray, after: np.ndarray, once: np.ndarray) -> tuple[np.ndarray, tuple[float, float]]:
    low, high = np.quantile(before, TAILS, method="nearest")
    if low == high:
        low, high = min(before.min(), after.min()), max(before.max(), after.max())
    whole = (before % 1 == 0).all()
    # The ends are printed, so they are rounded outwards unless they are common.
    low, high = map(float, carried_range(low, high, before[once], after))
    # A short run of whole numbers gets a bin each: with any other count, some bins would always be empty.
    is_short_run = high - low < 2 * BINS and whole
    bins = int(high - low) + 1 if is_short_run else BINS
    places = [((each - low) / ((high - low) or 1) * bins).clip(0, bins - 1).astype(int) for each in (before, after)]
    return np.array([np.bincount(each, minlength=bins) / len(each) for each in places]), (low, high)


def _categories(before: pd.Series, after: pd.Series, once: np.ndarray) -> tuple[np.ndarray, list[str]]:
    real, decoded = (each.value_counts(normalize=True).to_dict() for each in (before, after))
    rows = before[once].value_counts().to_dict()
    named = [each for each in real if each in decoded or rows[each] >= MANY_ROWS][:MOST_CATEGORIES]
    shares = np.array([[each.get(value, 0.0) for value in named] for each in (real, decoded)])
    if len(real) == len(named):
        return shares, list(map(_cell, named))
    return np.column_stack([shares, 1 - shares.sum(1)]), [*map(_cell, named), "all others"]


def _scaled(name: str, shares: np.ndarray, labels: list[str], *, is_histogram: bool) -> Distribution:
    before, after = (shares.clip(0) / shares.max()).round(3).tolist()
    return Distribution(name, before, after, labels, is_histogram)
