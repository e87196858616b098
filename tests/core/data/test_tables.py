import csv
import datetime

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from decoct.data.decoded import exact_files, read_decoded, write_views
from decoct.data.fitting import fit_coder
from decoct.data.opening import open_source, read_rows
from decoct.data.roles import check_columns
from decoct.errors import InputError
from decoct.options import Options


@pytest.fixture
def mixed(rng):
    n = 3000
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**6, n), "s")
    return pd.DataFrame(
        {
            "price": rng.lognormal(0, 2, n).round(2),
            "small": rng.normal(size=n).round(2).astype(np.float32),
            "big": rng.integers(0, 5000, n) + 2**62,
            "gaps": pd.array(rng.choice([1, 2, 40, None], n), "Int8"),
            "flag": rng.random(n) < 0.2,
            "maybe": pd.array(rng.choice([True, False, None], n), "boolean"),
            "grade": pd.Categorical(rng.choice([3, 5], n)),
            "word": pd.array(rng.choice(["x", " y", "?", None], n), "str"),
            "product": [f"p{each % 900}" for each in rng.zipf(1.2, n)],
            "when": times.tz_localize("Asia/Tokyo"),
            "day": times.floor("D").as_unit("ns"),
            "clock": times.time,
            "wait": times - times[0],
            7: "same",
            "label": rng.integers(0, 3, n).astype(np.int16),
        }
    )


def snapped(domain, rows, rng):
    """Each number from some real row, and any category."""
    points, n = rng.permuted(rows, axis=0), len(rows)
    points[:, domain.one_hots[0].start :] = 0
    for span in domain.one_hots:
        points[np.arange(n), rng.integers(span.start, span.stop, n)] = 1
    for flag, (position, fill) in domain.empty_flags.items():
        points[points[:, flag] == 1, position] = fill
    return points


def test_real_rows_come_back_exactly(prepare, mixed):
    job = prepare(mixed, label="label")
    assert_frame_equal(job.rows, mixed)
    back = job.preparation.restore(job.numbers, job.source.labels)
    assert_frame_equal(back.drop(columns="product"), mixed.drop(columns="product"), check_exact=True)
    # The rare products share one number, which stands for one of them.
    common = mixed["product"].isin(mixed["product"].value_counts().index[:20])
    assert (back["product"] == mixed["product"])[common].all()
    assert back["product"].isin(mixed["product"]).all()
    assert job.preparation.width <= check_columns(job.source.summary, Options(method="bdc", label="label")).width


def test_snapped_points_survive_the_round_trip(prepare, mixed, rng):
    job = prepare(mixed, label="label")
    preparation, points = job.preparation, snapped(job.preparation.domain, job.numbers, rng)
    np.testing.assert_array_equal(preparation.apply(preparation.restore(points)), points)


def test_any_point_decodes_to_a_valid_row(prepare, mixed, rng):
    preparation = prepare(mixed, label="label").preparation
    rows = preparation.restore(rng.normal(size=(200, preparation.width)) * 4, rng.normal(size=200) * 3)
    assert list(rows) == list(mixed)
    assert list(map(str, rows.dtypes)) == list(map(str, mixed.dtypes))
    for name in ("price", "small", "big", "when", "wait"):
        assert rows[name].between(mixed[name].min(), mixed[name].max()).all()
    for name in ("gaps", "grade", "word", "product", "day", 7, "label"):
        assert rows[name].dropna().isin(mixed[name]).all()
    assert (rows["price"].round(2) == rows["price"]).all()
    assert (rows["when"].dt.microsecond == 0).all()


def test_numbers_are_standardised_and_categories_one_hot(prepare, sales):
    frame = sales[["amount", "kind"]]
    expected = np.c_[(frame.amount - frame.amount.mean()) / frame.amount.std(ddof=0), pd.get_dummies(frame.kind)]
    np.testing.assert_allclose(prepare(frame).numbers, expected, atol=1e-6)


def test_an_array_and_a_table_of_the_same_numbers_are_prepared_alike(prepare, rng):
    x = rng.lognormal(size=(500, 4)) * [1, 10, 100, 1000]
    np.testing.assert_allclose(prepare(pd.DataFrame(x)).numbers, prepare(x).numbers, atol=1e-5)


def test_idle_columns_are_named_do_not_steer_and_leak_nothing(prepare, sales, rng):
    n = len(sales)
    idle = {
        "row": rng.permutation(n) + 1,
        "customer_id": rng.choice(10**12, n, replace=False),
        "code": [f"A{each:x}" for each in rng.choice(10**9, n)],
        "remark": [f"this is remark number {each}" for each in range(n)],
        "constant": 4.5,
        "nothing": None,
    }
    job = prepare(sales.assign(**idle))
    np.testing.assert_array_equal(job.numbers, prepare(sales).numbers)
    assert all(repr(name) in job.notes for name in idle)
    rows = job.preparation.restore(job.numbers)
    assert rows[["row", "customer_id", "code", "remark", "nothing"]].isna().all(axis=None)
    assert (rows["constant"] == 4.5).all()


def test_measurements_without_repeats_are_not_identifiers(prepare, rng):
    frame = pd.DataFrame(
        {"year": range(1900, 2000), "t": np.arange(100) + 1_700_000_000, "salary": rng.choice(10**6, 100, False)}
    )
    assert set(prepare(frame).kinds.values()) == {"integer"}


def test_new_data_may_be_reordered_relabelled_or_spelt_as_text(prepare, sales, saved):
    job = prepare(sales, label="kind")
    plain = sales.drop(columns="kind")
    for raw in (
        plain,
        sales.iloc[:, ::-1].assign(extra=1),
        sales.rename(columns=str.upper),
        sales.astype(str),
        plain.to_numpy(),
        plain.to_dict("records"),
        saved(sales.to_csv(index=False, sep=";", decimal=",")),
        saved(plain.to_csv(index=False, header=False), "bare.csv"),
    ):
        np.testing.assert_array_equal(job.preparation.apply(read_rows(raw, job.preparation)), job.numbers)


def test_unseen_categories_and_new_gaps_are_ordinary(prepare):
    job = prepare(pd.DataFrame({"n": [1, 2, 3], "c": ["a", "b", "a"]}))
    numbers = job.preparation.apply(pd.DataFrame({"n": [None, 3], "c": ["z", None]}))
    np.testing.assert_allclose(numbers, [[0, 0, 0], [1.5**0.5, 0, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: frame.drop(columns="town"), "lacks the training data's 'town'"),
        (lambda frame: frame.assign(amount="lots"), "'amount' holds numbers, but data row 1 has 'lots'"),
        (lambda frame: frame.assign(amount=np.inf), "'amount' holds infinity"),
        (lambda frame: frame.assign(day=3), "'day' held timestamp"),
    ],
)
def test_new_data_that_does_not_fit_is_refused(prepare, sales, change, words):
    with pytest.raises(InputError, match=words):
        prepare(sales).preparation.apply(change(sales))


def test_rows_without_a_label_are_counted_and_left_out(prepare, sales):
    job = prepare(sales.assign(kind=[np.nan, 1, 2, 2] * 20), label="kind")
    assert (job.source.rows, job.source.summary.rows, job.source.labels.dtype) == (60, 80, np.int64)
    assert "20 rows without a label" in job.notes
    assert job.rows["count"].tolist() == [each for row, each in enumerate(sales["count"]) if row % 4]


def test_a_separate_label_gets_a_column_and_is_not_aligned(prepare, sales):
    y = sales.pop("kind").set_axis(range(79, -1, -1))
    job = prepare(sales, y)
    for rows in (job.rows, job.preparation.restore(job.numbers, job.source.labels)):
        assert list(rows) == [*sales, "kind"]
        assert rows["kind"].tolist() == y.tolist()


def test_several_labels_and_ignored_columns(prepare, sales):
    job = prepare(sales, label=["count", "amount"], ignore=["town", 0])
    np.testing.assert_array_equal(job.source.labels, sales[["count", "amount"]])
    assert_frame_equal(job.preparation.restore(job.numbers, job.source.labels), sales.drop(columns=["town", "day"]))


def test_text_is_found_alone_by_name_or_in_a_list(prepare, sales):
    texts = [f"where is my parcel number {each}" for each in range(80)]
    for job, has_numbers in (
        (prepare(pd.DataFrame({"id": range(80), "say": texts, "y": [0, 1] * 40}), label="y"), False),
        (prepare(sales.assign(say=texts), text="say"), True),
        (prepare(texts, [0, 1] * 40), False),
    ):
        assert job.preparation.texts(job.source.take(np.array([5, 2]))) == [texts[5], texts[2]]
        assert job.preparation.texts(read_rows(["hello"], job.preparation)) == ["hello"]
        assert bool(job.preparation.width) == has_numbers
    assert prepare(["yes", "no", "yes"]).preparation.has_text


def test_vectors_and_records_become_columns(prepare):
    job = prepare(pd.DataFrame({"v": [[0.5, 1.0], [2.0, 3.0]], "r": [{"a": 1}, {"a": 2}]}))
    assert job.rows.to_dict("list") == {"v[0]": [0.5, 2.0], "v[1]": [1.0, 3.0], "r.a": [1, 2]}


def test_dates_and_times_in_one_column_keep_their_times(prepare):
    cells = [datetime.date(2024, 1, 1), datetime.datetime(2024, 1, 2, 10, 30)]
    assert prepare(pd.DataFrame({"at": cells})).rows["at"].tolist() == list(map(pd.Timestamp, cells))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"label": "knid"}, "label='knid' is not a column. Did you mean 'kind'"),
        ({"ignore": ["day", "TOWN"]}, "Did you mean 'town'"),
        ({"text": "zzz"}, "The choices are 'day', 'amount'"),
        ({"label": 7}, "positions run from 0 to 6"),
        ({"label": "kind", "ignore": -1}, "'kind' is named by more than one"),
        ({"label": 0, "ignore": [1, 2, 3, 4, 5, 6]}, "no column"),
    ],
)
def test_columns_are_checked_from_the_summary(prepare, sales, options, words):
    with pytest.raises(InputError, match=words):
        check_columns(prepare(sales).source.summary, Options(method="bdc", **options))


@pytest.mark.parametrize(("label", "classes"), [("kind", 3), ("paid", 2), ("amount", None), ("-1", 3)])
def test_the_summary_knows_the_classes(prepare, sales, label, classes):
    assert check_columns(prepare(sales).source.summary, Options(method="bdc", label=label)).classes == classes


def test_a_test_file_takes_the_date_order_of_the_training_file(prepare, saved):
    job = prepare(saved("day,y\n31/01/2024,a\n02/01/2024,b\n"), label="y")
    test = open_source(saved("y,day\nb,02/01/2024\n"), None, Options(method="bdc", label="y"), like=job.preparation)
    np.testing.assert_array_equal(job.preparation.apply(test.take(slice(None))), job.numbers[1:])


def test_ignored_columns_stay_out_when_a_preparation_is_reused(prepare, sales):
    job, options = prepare(sales, ignore="town"), Options(method="bdc", ignore="town")
    for data in (sales, sales.drop(columns="town")):
        assert_frame_equal(open_source(data, None, options, like=job.preparation).whole_rows(np.arange(80)), job.rows)


def test_rows_are_taken_in_any_order_from_a_table_on_disk(prepare, sales, saved, small_chunks, rng):
    job = prepare(saved(sales.to_csv(index=False)))
    assert len(job.source.table.store) > 5
    for index in (slice(7, 61), slice(0, 0), rng.permutation(80)[:30], np.array([3, 3, 79])):
        assert job.source.take(index)["count"].tolist() == sales["count"].to_numpy()[index].tolist()


def test_parquet_is_exact(mixed, tmp_path):
    (tmp_path / "decoded.parquet").write_bytes(exact_files(mixed)["decoded.parquet"])
    assert_frame_equal(read_decoded(tmp_path), mixed)


def test_formulas_stay_text_in_the_csv(prepare, tmp_path):
    cells = ["=1+1", "+A1", "-A1", "@SUM(1)", " =1", "\t=1", "a\r=1", "-3", "<=50K", "é"]
    frame = pd.DataFrame({"=name": cells, "kind": pd.Categorical(cells), "n": -1.5})
    write_views(frame, None, prepare(frame.assign(n=range(10))).preparation, tmp_path)
    with (tmp_path / "decoded.csv").open(newline="", encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "kind", "n"]
    assert rows == [[cell, cell, "-1.5"] for cell in [*(f"'{each}" for each in cells[:6]), *cells[6:]]]


@pytest.mark.parametrize("gaps", [False, True], ids=["whole", "with gaps"])
def test_every_kind_of_cell_comes_back_exactly_through_the_coder(prepare, mixed, rng, gaps):
    n = len(mixed)
    rows = mixed.assign(
        fine=pd.Timestamp("2021-05-01").as_unit("ns") + pd.to_timedelta(rng.integers(10**13, size=n), "ns"),
        old=pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(10**9, size=n), "s"),
        date=mixed.day.dt.date,
        computed=rng.normal(size=n) * 1e-30,
        unsigned=rng.integers(900, size=n).astype(np.uint64) + np.uint64(2**63),
    )
    for name in ("price", "when", "fine", "wait", "product", "grade") * gaps:
        rows[name] = rows[name].mask(rng.random(n) < 0.1)
    job = prepare(rows, label="label")
    coder = fit_coder(job.preparation, job.rows)
    assert_frame_equal(coder.write(coder.read(job.rows), job.source.labels), job.rows, check_exact=True)


def test_the_coder_reads_the_hour_in_the_columns_own_zone(prepare, mixed):
    job = prepare(mixed)
    coder = fit_coder(job.preparation, job.rows)
    cells = dict(zip((each.name for each in coder.headings), coder.read(job.rows).T, strict=True))
    np.testing.assert_array_equal(cells["hour of when"], mixed.when.dt.hour)
    np.testing.assert_array_equal(cells["weekday of day"], mixed.day.dt.day_of_week)
    assert "hour of day" not in cells
