"""The kind of a column: guessed, doubted, or given."""

import datetime
import re

import numpy as np
import pandas as pd
import pytest

import decoct
from decoct.data import describe
from decoct.data.opening import open_source, read_rows
from decoct.errors import InputError
from decoct.options import Options, ReadOptions

FRACTIONS = [f"{40 + 1.37 * each:.2f}" for each in range(60)]


@pytest.fixture
def column(saved):
    """A file with these cells beside a column of numbers that has nothing to do with them."""

    def save(cells, name="cell", file="table.csv"):
        noise = np.random.default_rng(1).random(len(cells))
        return saved(f"{name};z\n" + "".join(f"{cell};{z:.4f}\n" for cell, z in zip(cells, noise, strict=True)), file)

    return save


def cells_of(job):
    return [None if pd.isna(each) else each for each in job.rows.iloc[:, 0]]


def assert_same_numbers(job, raw):
    np.testing.assert_array_equal(job.preparation.apply(read_rows(raw, job.preparation)), job.numbers)


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["007", "120", "033"], "integer", [7, 120, 33]),
        (["71.25 p", "<0.5", "3", "4", "5*", "6"], "number", [71.25, 0.5, 3, 4, 5, 6]),
        (["5", "17", "5"], "category", [5, 17, 5]),
        (["1.1", "1.10", "01"], "category", ["1.1", "1.10", "01"]),
        (["2024-01-31", "2024-02-01"], "category", ["2024-01-31", "2024-02-01"]),
        (["20240131", "20231201"], "date", [pd.Timestamp("2024-01-31"), pd.Timestamp("2023-12-01")]),
        (["45322", "45322.5"], "date", [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-01-31 12:00")]),
        (["Yes", "no", "?"], "boolean", [True, False, None]),
        (["1", "0"], "boolean", [True, False]),
    ],
)
def test_a_given_kind_holds_for_the_file_and_for_new_data(prepare, column, cells, kind, expected):
    path = column(cells)
    job = prepare(path, kinds={"cell": kind})
    assert (job.kinds["cell"], cells_of(job)) == (kind, expected)
    assert_same_numbers(job, path)
    assert_same_numbers(job, pd.read_csv(path, sep=";", dtype=str))
    test = open_source(path, None, Options(method="bdc", kinds={"z": "number"}), like=job.preparation)
    assert test.summary.columns[0].kind == kind


@pytest.mark.parametrize(
    ("values", "kind", "width"),
    [
        (np.arange(100), "number", 1),
        (np.arange(100) % 5, "category", 5),
        (np.arange(100) % 5 / 2, "category", 5),
        (np.arange(100) % 5, "identifier", 0),
        (pd.Categorical(np.arange(100) % 5), "number", 1),
        (pd.Categorical(["1", "2"] * 50), "integer", 1),
        ([f"k{each}" for each in range(100)], "category", 64),
        (pd.to_datetime(["2024-01-01", "2024-03-01"] * 50), "category", 2),
        (20240101 + np.arange(100) % 28, "date", 1),
        (np.arange(100) % 2, "boolean", 2),
    ],
)
def test_a_given_kind_beats_a_dataframes_type(prepare, rng, values, kind, width):
    frame = pd.DataFrame({3: values, "z": rng.random(100)})
    job = prepare(frame, kinds={3: kind})
    assert (job.kinds["3"], job.preparation.width) == (kind, 1 + width)
    assert_same_numbers(job, frame)
    assert job.preparation.restore(job.numbers)[3].notna().all() == bool(width)


@pytest.mark.parametrize(
    ("cells", "kinds", "words"),
    [
        (["1", "2"], "cel=number", "kinds names 'cel', which is not a column. Did you mean 'cell'"),
        (["1", "deep"], "cell=number", "'cell' holds numbers, but data row 2 has 'deep'"),
        (["5 kg", "6 kg", "500 g"], "cell=number", "data row 3 has '500 g'"),
        (["1", "2.5"], "cell=integer", "'cell' holds integers, but data row 2 has 2.5"),
        (["20240131", "17"], "cell=date", "'cell' holds dates, but data row 2 has '17'"),
        (["yes", "maybe"], "cell=boolean", "data row 2 has 'maybe'"),
    ],
)
def test_an_impossible_kind_is_refused_by_its_cell(prepare, column, cells, kinds, words):
    with pytest.raises(InputError, match=words):
        prepare(column(cells), kinds=kinds)


def test_an_upload_with_an_unknown_column_in_kinds_is_refused(column):
    with pytest.raises(InputError, match="Did you mean 'cell'"):
        describe(column(["1", "2"]), ReadOptions(kinds=["z=number", "cel=number"]))


@pytest.mark.parametrize(("values", "kind", "task"), [(40, "category", "classification"), (2, "number", "regression")])
def test_a_labels_kind_says_the_task(column, values, kind, task):
    quick = {"method": "bdc", "m": 40, "effort": "low", "evaluate": False}
    result = decoct.distill(column(np.arange(160) % values), label="cell", kinds={"cell": kind}, **quick)
    assert result.options["task"] == task


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        ([each + " p" * (at % 4 == 3) for at, each in enumerate(FRACTIONS)], "row 4 has '44.11 p'"),
        ([f"{at % 30}{' e' * (at % 7 == 6)}" for at in range(300)], "row 7 has '6 e'"),
        ([*(f"{each} kg" for each in FRACTIONS), "500 g"], "row 61 has '500 g'"),
        ([*(f"{each} m" for each in FRACTIONS), "500 mm"], "row 61 has '500 mm'"),
        ([f"{each}{('kg', 'g', 'lb')[at % 3]}" for at, each in enumerate(FRACTIONS)], "row 1 has '40.00kg'"),
        ([*FRACTIONS, *"abcdefghijkl"], "row 61 has 'a'"),
        ([f"0{each}" for each in FRACTIONS], "row 1 has '040.00'"),
        ([*"12345" * 20, "five"], "row 101 has 'five'"),
        ([f"[{each}, 1.0, 2.0]" for each in FRACTIONS], "'[40.00, 1.0, 2.0]' in data row 1"),
    ],
)
def test_measurements_that_came_out_as_words_are_a_problem(prepare, column, cells, stray):
    path = column(cells)
    assert stray in describe(path).columns[0].problem
    with pytest.raises(InputError, match=f"{re.escape(stray)}.*kinds="):
        prepare(path)
    assert prepare(path, kinds={"cell": "category"}).kinds["cell"] == "category"


@pytest.mark.parametrize(
    "cells",
    [
        [*"0123" * 50, "4+"],
        [*"123" * 20, *["other"] * 9],
        [f"{row}{seat}" for row in range(1, 30) for seat in "ABC"],
        [f"{7000 + 13 * at}-VHV{chr(65 + at % 26)}" for at in range(60)],
        [f"{1011 + at} A{chr(65 + at % 26)}" for at in range(60)],
        [f"10.0.{at}.{at}" for at in range(60)],
        [f"{at} High Street" for at in range(60)],
        [f"+44 20 7946 {at:04}" for at in range(60)],
        [f"{at * 104729:x}" for at in range(900, 960)],
        [*(str(113000 + 7 * at) for at in range(60)), *(f"PC {17000 + at}" for at in range(20))],
    ],
)
def test_other_words_with_digits_are_no_problem(column, cells):
    summary = describe(column(cells), ReadOptions(separator=";")).columns[0]
    assert (summary.problem, summary.kind in ("category", "identifier", "text")) == (None, True)


@pytest.mark.parametrize("spelling", ["%Y-%m", "%m/%Y", "%b %Y", "%B-%Y", "%YM%m", "%YQ%q", "Q%q %Y"])
def test_months_and_quarters_are_dates(prepare, column, spelling):
    quarters = pd.period_range("2001Q1", periods=40, freq="Q").asfreq("M", "start")
    assert cells_of(prepare(column(quarters.strftime(spelling)))) == quarters.to_timestamp().tolist()


def test_a_stray_word_in_a_later_file_is_not_taken_for_a_gap(prepare, column):
    job, later = prepare(column(FRACTIONS)), column([*FRACTIONS, "lots"], file="later.csv")
    with pytest.raises(InputError, match="data row 61 has 'lots'"):
        read_rows(later, job.preparation)
    with pytest.raises(InputError, match="data row 61 has 'lots'"):
        open_source(later, None, Options(method="bdc"), like=job.preparation)


@pytest.mark.parametrize(
    "codes", [["0117", "0331", "3893"], ["018.82", "003.20", "345.1"], ["0117", "3893", ""], ["None", "Brick", "Tile"]]
)
def test_codes_are_categories_that_match_after_pandas_has_read_them(prepare, column, codes):
    path = column(codes * 20)
    job = prepare(path)
    assert cells_of(job)[:3] == [each or None for each in codes]
    assert_same_numbers(job, pd.read_csv(path, sep=";"))


def test_codes_that_pandas_merged_are_refused_while_a_file_keeps_them_apart(prepare, column):
    path = column(["018.82", "345.1", "345.10"] * 20)
    job = prepare(path)
    with pytest.raises(InputError, match=r"345\.1, which may be any of .* '345\.1', '345\.10'"):
        job.preparation.apply(pd.read_csv(path, sep=";"))
    later = read_rows(column(["345.10", "345.1"], file="later.csv"), job.preparation)
    assert job.preparation.apply(later)[:, 1:].tolist() == [[0, 0, 1], [0, 1, 0]]


def test_a_postcodes_leading_zero_may_come_late(prepare, column):
    assert cells_of(prepare(column([*["90210", "10001"] * 200, "00501"], "zip")))[-1] == "00501"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "category") for name in ("zone", "DOLocationID", "store_id", "Postal Code")),
        *((name, "integer") for name in ("ozone", "lines_of_code", "paid")),
    ],
)
def test_whole_numbers_named_like_codes_are_categories(prepare, rng, name, kind):
    frame = pd.DataFrame({name: rng.choice([4, 74, 236], 200), "z": rng.random(200)})
    job = prepare(frame)
    assert job.kinds[name] == kind
    assert job.preparation.restore(job.numbers)[name].equals(frame[name])


@pytest.mark.parametrize(
    ("name", "repeats", "related", "kind"),
    [
        ("depth", 1, True, "integer"),
        ("depth", 1, False, "identifier"),
        ("row_no", 1, True, "identifier"),
        ("trip_id", 1, True, "identifier"),
        ("stop_id", 3, True, "category"),
        ("stop_id", 3, False, "identifier"),
        ("patient_id", 3, True, "identifier"),
        ("DOLocationID", 3, False, "category"),
    ],
)
def test_what_looks_like_an_identifier_is_kept_where_it_carries_signal(prepare, rng, name, repeats, related, kind):
    values = rng.permutation(300) // repeats
    effect = np.sin(values / 20) if repeats == 1 else rng.normal(size=300)[values]
    job = prepare(pd.DataFrame({name: values, "z": related * effect + 0.5 * rng.normal(size=300)}))
    assert job.kinds[name] == kind
    assert repr(name) in job.notes


@pytest.mark.parametrize("option", [{"missing": []}, {"missing": ""}, {"kinds": {"land": "category"}}])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.xlsx"])
def test_na_can_be_a_word_while_it_is_a_gap_among_numbers(prepare, tmp_path, option, name):
    frame = pd.DataFrame({"land": ["ZA", "NA", None, "BW"], "n": ["1", "2", "3", "NA"]})
    save = {"csv": frame.to_csv, "xlsx": frame.to_excel}.get(name[2:])
    save(tmp_path / name, index=False) if save else frame.to_json(tmp_path / name, orient="records", lines=True)
    job = prepare(tmp_path / name, **option)
    assert (cells_of(job), job.rows["n"].isna().tolist()) == (["ZA", "NA", None, "BW"], [False] * 3 + [True])
    assert cells_of(prepare(tmp_path / name))[1] is None


@pytest.mark.parametrize("missing", [-200, "-200", ["-200,0", "unknown"]])
def test_a_number_that_stands_for_a_gap_matches_by_value(prepare, column, missing):
    path = column(["2,5", "-200", "-200,0", "-200,00", "3,25"])
    path.write_text(path.read_text().replace(".", ","))
    job = prepare(path, missing=missing)
    assert cells_of(job) == [2.5, None, None, None, 3.25]
    assert_same_numbers(job, pd.read_csv(path, sep=";", decimal=","))


@pytest.mark.parametrize("ahead", [range(-95, -18), range(-99, 1), range(-3, 9), range(2, 5), range(-60, -40)])
def test_two_digit_years_get_a_century_that_fits(prepare, column, ahead):
    days = [pd.Timestamp(datetime.date.today().year + each, 3, 25) for each in ahead]
    cells = [each.strftime("%d/%m/%y") for each in days]
    job = prepare(column(cells))
    assert cells_of(job) == days
    assert f"read as {days[0].year} to {days[-1].year}" in job.notes
    for row in (0, len(days) - 1):  # alone, it would not show its century
        alone = job.preparation.apply(pd.DataFrame({"cell": [cells[row]], "z": 0.5}))
        assert alone[0, 0] == job.numbers[row, 0]


def test_last_year_says_the_century(prepare, column):
    assert [each.year for each in cells_of(prepare(column(["25/03/10", "25/03/11"]), last_year=1910))] == [1910, 1811]
