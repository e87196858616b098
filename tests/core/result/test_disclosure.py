"""A result carries no real value that its rows do not show, unless many rows share it."""

import re

import numpy as np
import pandas as pd
import pytest

import decoct

RNG = np.random.default_rng(0)
STAFF = pd.DataFrame(
    {
        "salary": RNG.integers(20_000, 90_000, 3000) + 0.37,
        "badge": RNG.choice(RNG.integers(10**6, 10**7, 700), 3000),
        "country": RNG.choice(["Peru", "Chad", "Laos"], 3000),
        "born": pd.Timestamp("1950-01-01") + pd.to_timedelta(RNG.integers(18_000, size=3000), "D"),
        "bonus": RNG.integers(10_000, 50_000, 3000) + 0.11,
    }
)
STAFF.loc[7, ["salary", "country", "bonus"]] = 1_234_567.37, "Tuvalu", 987_654.11
NUMBERS = STAFF[["salary", "badge", "bonus"]]


def texts(result, folder):
    return "\n".join((result.save(folder) / name).read_text() for name in ("manifest.json", "diagnostics.json"))


@pytest.mark.parametrize("method", ["ld", "bdc"])
@pytest.mark.parametrize("data", [STAFF, NUMBERS.to_numpy()], ids=["table", "array"])
def test_rare_values_stay_out_of_the_files(data, method, tmp_path):
    result = decoct.distill(data, label=-1, method=method, m=12, effort="low")
    text, shown = texts(result, tmp_path), set(np.ravel(result.decoded)) | set(result.labels)
    carried = {float(each) for each in re.findall(r"\d+\.?\d*", text + result.report.replace(",", ""))}
    rare = {value for name in NUMBERS for value, count in NUMBERS[name].value_counts().items() if count < 10}
    assert not carried & rare - shown
    assert ("Tuvalu" in text + result.report) == ("Tuvalu" in shown)


@pytest.mark.parametrize("dtype", ["float64", "float32", "int32"])
def test_the_points_still_decode_to_the_rows_that_were_clipped_to_a_range(dtype):
    x = (1000 * RNG.normal(size=(300, 400))).astype(dtype)
    result = decoct.distill(x, method="bdc", m=50, p=2, effort="low")
    assert np.isclose(result.decoded, x.min(0)).any()
    np.testing.assert_allclose(result.decode(result.points), result.decoded, rtol=1e-6)


def test_a_hidden_category_is_encoded_as_an_unknown_one_and_never_decoded(tmp_path):
    result = decoct.load(decoct.distill(STAFF, method="bdc", m=12, effort="low", evaluate=False).save(tmp_path))
    rows = STAFF[:9]
    np.testing.assert_array_equal(result.encode(rows), result.encode(rows.replace("Tuvalu", "Atlantis")))
    assert set(result.decode(RNG.normal(size=(200, result.points.shape[1])))["country"]) == {"Peru", "Chad", "Laos"}
    assert result.decode(result.encode(rows))["country"].drop(7).equals(rows["country"].drop(7))
