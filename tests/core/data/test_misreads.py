"""Tables that could be read wrongly without a word: each is read rightly, or refused with its cause."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from decoct.data import describe
from decoct.data.opening import open_source, read_rows
from decoct.errors import InputError
from decoct.options import Options


def names_in(source):
    return [column.name for column in describe(source).columns]


def as_test(x, job, **options):
    return open_source(x, None, Options(method="bdc", **options), like=job.preparation, own_layout=True)


@pytest.mark.parametrize("keys", [["ay", "aby"], ["by", "ay", "aby"], ["ay", "ab", "aby"], ["ay", "by"]])
def test_a_key_keeps_its_place_whichever_records_lack_it(prepare, saved, keys):
    records = [dict.fromkeys(each, row) for row, each in enumerate(keys)]
    assert names_in(saved("\n".join(map(json.dumps, records)), "lines.jsonl")) == ["a", "b", "y"]
    assert names_in(saved(json.dumps(records), "array.json")) == ["a", "b", "y"]
    assert list(prepare(records).rows) == ["a", "b", "y"]


def test_a_key_or_a_longer_vector_may_first_appear_in_a_later_part(saved, tmp_path):
    saved('{"v": [1], "y": 1}\n', "1.jsonl")
    saved('{"v": [1, 2], "b": 1, "y": 2}\n{"v": [3], "y": 3}\n', "2.jsonl")
    assert names_in(tmp_path) == ["v[0]", "v[1]", "b", "y"]


def test_parts_with_columns_of_one_type_may_order_them_differently(prepare, tmp_path):
    pd.DataFrame({"a": [1, 2], "b": [10, 20]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"b": [30], "a": [3]}).to_parquet(tmp_path / "2.parquet")
    assert prepare(tmp_path).rows.to_dict("list") == {"a": [1, 2, 3], "b": [10, 20, 30]}


@pytest.mark.parametrize("separator", [";", ",", "|", "\t"])
@pytest.mark.parametrize(
    "above", ["", "name;place\n", "full name;home town\n", "Who lives in which road\nname;place\n"]
)
def test_spaces_within_cells_do_not_split_them(saved, separator, above):
    content = above + "".join(f"Flat {n} A;Road {n % 3} North\n" for n in range(30))
    summary = describe(saved(content.replace(";", separator)))
    assert (summary.rows, summary.sample[0]) == (30, ["Flat 0 A", "Road 0 North"])


@pytest.mark.parametrize(
    ("header", "row", "first"),
    [
        ("", "{n},5 2,5 a", [0.5, 2.5, "a"]),
        ("x y tags\n", "{n} 2 a;b", [0, 2, "a;b"]),
        ("", '{n} "Paris, Texas" 2', [0, "Paris, Texas", 2]),
        ("", "{n} 2\ta", [0, 2, "a"]),
        ("", 'a   {n}\t"old car"', ["a", 0, "old car"]),
    ],
)
def test_spaces_still_split_cells_that_hold_another_separator(saved, header, row, first):
    assert describe(saved(header + "".join(row.format(n=n) + "\n" for n in range(30)), "t.txt")).sample[0] == first


@pytest.mark.parametrize(
    ("usual", "late"),
    [(["250", "251"], "018"), (["250.10", "199.5"], "018.82"), ([""], "0180"), (["1234", "56789"], "01234")],
)
def test_one_leading_zero_far_down_makes_codes(prepare, saved, usual, late):
    codes = [*usual * 9_001, late, *usual * 9]
    rows = prepare(saved("v,n\n" + "".join(f"{code},{at % 3}\n" for at, code in enumerate(codes)))).rows
    assert rows.v.fillna("").tolist() == codes


def test_a_code_after_chunks_of_fractions_is_a_problem(prepare, saved, small_chunks):
    path = saved("v,n\n" + "250.10,1\n250.1,2\n" * 150 + "018.82,3\n")
    with pytest.raises(InputError, match=r"'v' .* '018\.82'.* kinds"):
        prepare(path)
    assert set(prepare(path, kinds={"v": "category"}).rows.v) == {"250.10", "250.1", "018.82"}
    assert set(prepare(path, kinds={"v": "number"}).rows.v) == {250.1, 18.82}


def masses(beside="", above="", rows=30):
    return f"mass,n\n{above}" + "".join(f"{n}.5{beside},{n % 3}\n" for n in range(rows))


@pytest.mark.parametrize("trained", [masses(" kg"), masses(above="[kg],\n")])
@pytest.mark.parametrize("new", [masses(" g"), masses(" g", rows=2), masses(above="g,\n")])
def test_new_data_in_another_unit_is_refused(prepare, saved, trained, new):
    job, path = prepare(saved(trained)), saved(new, "new.csv")
    for rows in (lambda: read_rows(path, job.preparation), lambda: as_test(path, job).take(slice(None))):
        with pytest.raises(InputError, match="'mass' is in 'g' here, but was in 'kg'"):
            job.preparation.apply(rows())
    for same in (masses(" kg"), masses(above="kg,\n"), masses()):
        numbers = job.preparation.apply(read_rows(saved(same, "same.csv"), job.preparation))
        np.testing.assert_array_equal(numbers, job.numbers)


def test_units_are_compared_in_labels_frames_sheets_and_parts(prepare, saved, tmp_path):
    kilograms, grams = saved(masses(above="kg,\n"), "1.csv"), saved(masses(above="g,\n"), "2.csv")
    with pytest.raises(InputError, match=r"2\.csv.* 'mass' in 'g'"):
        describe(tmp_path)
    with pytest.raises(InputError, match="in 'g'"):
        as_test(grams, prepare(kilograms, label="mass"), label="mass")
    preparation, book = prepare(kilograms).preparation, openpyxl.Workbook()
    for row in (["mass", "n"], ["g", "count"], *([n, n] for n in range(9))):
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    for x in (tmp_path / "book.xlsx", pd.DataFrame({"mass": ["500 g"], "n": [1]})):
        with pytest.raises(InputError, match="in 'g'"):
            preparation.apply(read_rows(x, preparation))


def test_a_no_break_space_is_a_space(prepare, saved):
    towns = ["New York", "New\N{NO-BREAK SPACE}York", "New\N{NARROW NO-BREAK SPACE}York", "Bern"]
    job = prepare(saved("town,n\n" + "".join(f"{town},1\n" for town in towns)))
    assert job.rows.town.tolist() == [*["New York"] * 3, "Bern"]
    np.testing.assert_array_equal(job.preparation.apply(pd.DataFrame({"town": towns})), job.numbers)


def test_test_parts_beside_training_parts_are_refused(prepare, saved, tmp_path):
    job, test = prepare(saved(masses(), "train.csv")), saved(masses(rows=5), "test.csv")
    with pytest.raises(InputError, match=r"includes 'train\.csv'"):
        as_test(tmp_path, job)
    assert as_test([test, saved(masses(rows=5), "more.csv")], job).rows == 10
