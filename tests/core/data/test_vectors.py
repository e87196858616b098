import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from decoct.data.opening import read_rows
from decoct.errors import InputError

GRIDS = np.random.default_rng(0).integers(0, 256, (40, 2, 3))
FLAT = GRIDS.reshape(40, 6)


def in_parquet(cells, path, kind=None):
    pq.write_table(pa.table({"v": pa.array(cells, kind)}), path / "a.parquet")
    return path / "a.parquet"


def in_json_lines(cells, path):
    pd.DataFrame({"v": cells}).to_json(path / "a.jsonl", orient="records", lines=True)
    return path / "a.jsonl"


def in_frame(cells, path):
    return pd.DataFrame({"v": cells})


def read_by_pandas(cells, path):
    return pd.read_parquet(in_parquet(cells, path))


@pytest.mark.parametrize("holder", [in_parquet, in_json_lines, in_frame, read_by_pandas])
@pytest.mark.parametrize("vectors", [FLAT, GRIDS, FLAT / 4], ids=["integers", "nested", "floats"])
@pytest.mark.parametrize("gap", [[], None])
def test_lists_of_numbers_are_numbers(prepare, tmp_path, holder, vectors, gap):
    data = holder([gap, *vectors.tolist()], tmp_path)
    job = prepare(data)
    np.testing.assert_array_equal(job.rows[1:].to_numpy(float), vectors.reshape(40, 6))
    assert job.rows[:1].isna().all(axis=None)
    assert not job.preparation.has_text
    np.testing.assert_array_equal(job.preparation.apply(read_rows(data, job.preparation)), job.numbers)
    np.testing.assert_array_equal(job.preparation.apply(in_frame([gap], tmp_path)), job.numbers[:1])


@pytest.mark.parametrize("cells", [list(GRIDS), list(torch.from_numpy(GRIDS))], ids=["arrays", "tensors"])
def test_cells_of_several_dimensions(prepare, cells):
    rows = prepare(pd.DataFrame({"v": pd.Series(cells, dtype=object)})).rows
    assert list(rows)[:4] == ["v[0][0]", "v[0][1]", "v[0][2]", "v[1][0]"]
    np.testing.assert_array_equal(rows, FLAT)


@pytest.mark.parametrize("kind", [pa.list_(pa.list_(pa.uint8(), 3), 2), pa.large_list(pa.large_list(pa.int16()))])
def test_parquets_other_lists(prepare, tmp_path, kind):
    np.testing.assert_array_equal(prepare(in_parquet(GRIDS.tolist(), tmp_path, kind)).rows, FLAT)


def test_shorter_lists_have_gaps_in_whichever_batch(prepare, monkeypatch):
    monkeypatch.setattr("decoct.data.tables.frames.batch_rows", lambda columns: 2)
    rows = prepare(pd.DataFrame({"v": [[], [], [1], [2, 3], [4], [5]]})).rows
    assert rows.fillna(0).to_dict("list") == {"v[0]": [0, 0, 1, 2, 4, 5], "v[1]": [0, 0, 0, 3, 0, 0]}


def test_a_vectors_name_stands_for_its_columns(prepare):
    frame = pd.DataFrame({"v": FLAT.tolist(), "tags": (FLAT[:, :2] % 2).tolist(), "x": FLAT[:, 0] / 2})
    job = prepare(frame, label="tags", ignore="v")
    assert (job.preparation.width, job.source.labels.tolist()) == (1, (FLAT[:, :2] % 2 == 1).tolist())


@pytest.mark.parametrize("cells", [list(map(str, FLAT.tolist())), FLAT.astype(str).tolist()], ids=["whole", "each"])
def test_lists_of_numbers_spelt_as_text_are_not_embedded_as_sentences(prepare, cells):
    with pytest.raises(InputError, match="'v' holds lists of numbers as text"):
        prepare(pd.DataFrame({"v": cells}))


def test_lists_that_do_not_fit_are_refused(prepare):
    with pytest.raises(InputError, match="'v' holds lists of very different lengths"):
        prepare(pd.DataFrame({"v": [*[[1]] * 99, [1] * 5000]}))
    with pytest.raises(InputError, match=r"lacks the training data's 'v\[5\]'"):
        prepare(pd.DataFrame({"v": FLAT.tolist()})).preparation.apply(pd.DataFrame({"v": FLAT[:, :5].tolist()}))
