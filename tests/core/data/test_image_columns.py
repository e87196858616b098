"""Tables with a column of image files, as Hugging Face writes them."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import decoct
from decoct.data import Limits, describe
from decoct.data.opening import read_rows
from decoct.errors import InputError, LimitError
from decoct.job.checks import check_job
from decoct.options import Options

NAMES = ["top", "middle", "bottom"]
CODES = np.arange(30) % 3
PIXELS = np.random.default_rng(0).integers(0, 50, (30, 6, 8), np.uint8)
PIXELS[np.arange(30), 2 * CODES] = 250


def as_file(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


FILES = [as_file(each) for each in PIXELS]
RECORDS = [{"bytes": each, "path": f"{row}.png"} for row, each in enumerate(FILES)]


def hub_table(images=RECORDS, codes=CODES, names=NAMES, **more):
    features = {"image": {"_type": "Image"}, "label": {"names": names, "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.table({"image": images, "label": codes, **more}, metadata=metadata)


@pytest.fixture
def written(tmp_path):
    def write(table, name="a.parquet"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pq.write_table(table, tmp_path / name, row_group_size=7)
        return tmp_path / name

    return write


@pytest.mark.parametrize("images", [RECORDS, FILES])
def test_the_images_are_the_data_and_classes_have_their_names(prepare, written, images):
    path = written(hub_table(images, np.r_[-1, CODES[1:]]))
    job = prepare(path, label="label")
    np.testing.assert_array_equal(job.rows, PIXELS[1:], strict=True)
    assert job.source.labels.tolist() == [NAMES[code] for code in CODES[1:]]
    assert "1 rows without a label" in job.notes
    assert prepare(path).source.labels is None


def test_shards_are_one_set_of_images(prepare, written, tmp_path):
    paths = [written(hub_table().slice(10 * part, 10), f"data/train-{part:05}-of-00003.parquet") for part in range(3)]
    for shards in (tmp_path / "data", paths, shutil.make_archive(tmp_path / "data", "zip", tmp_path / "data")):
        job = prepare(shards, label="label")
        np.testing.assert_array_equal(job.rows, PIXELS)
        assert job.source.labels.tolist() == [NAMES[code] for code in CODES]
        np.testing.assert_array_equal(read_rows(shards, job.preparation), PIXELS)


def test_each_shard_names_its_own_classes(prepare, written, tmp_path):
    written(hub_table(), "data/0.parquet")
    written(hub_table(codes=2 - CODES, names=NAMES[::-1]), "data/1.parquet")
    assert prepare(tmp_path / "data", label="label").source.labels.tolist() == [NAMES[code] for code in CODES] * 2


def test_an_uploads_summary_is_enough_to_check_a_job(prepare, written):
    path = written(hub_table())
    summary = describe(path).model_copy(update={"gallery": []})  # a job has no use for thumbnails
    assert (summary.kind, summary.shape, summary) == ("images", [30, 6, 8], prepare(path).source.summary)
    assert [(column.name, column.kind) for column in summary.columns] == [("image", "image"), ("label", "category")]
    check_job(Options(method="ld", label=-1, m=3, p=48), summary, Limits())
    for wrong, words in (({"label": "lable"}, "Did you mean 'label'"), ({"label": "label", "m": 2}, "3 classes")):
        with pytest.raises(InputError, match=words):
            check_job(Options(method="ld", task="classification", **wrong), summary, Limits())


def test_a_job_with_a_test_set_and_groups_predicts_from_every_form(written):
    path = written(hub_table(person=np.arange(30) // 2))
    result = decoct.distill(path, method="ld", label="label", group="person", m=6, effort="low", test=path)
    assert result.decoded.shape == (6, 6, 8)
    unlabelled = written(hub_table(codes=[-1] * 30), "test.parquet")
    for x in (unlabelled, pd.read_parquet(unlabelled), pq.read_table(unlabelled), PIXELS):
        assert result.predict(x).tolist() == [NAMES[code] for code in CODES]
    with pytest.raises(InputError, match=r"test\.parquet.*No row has a label"):
        decoct.distill(path, method="ld", label="label", m=6, test=unlabelled)


@pytest.mark.parametrize("images", [RECORDS, FILES])
@pytest.mark.parametrize("backend", [{}, {"dtype_backend": "pyarrow"}])
def test_a_dataframe_gives_the_same_images(prepare, written, images, backend):
    frame = pd.read_parquet(written(hub_table(images)), **backend)
    for job in (prepare(frame, label="label"), prepare(frame["image"], CODES)):
        np.testing.assert_array_equal(job.rows, PIXELS)
        np.testing.assert_array_equal(job.source.labels, CODES)


def test_weights_come_from_a_column_and_a_fault_in_another_does_not_matter(prepare):
    source = prepare(hub_table(w=1.0 + CODES, note=[np.inf] * 30), label="label", weight="w").source
    np.testing.assert_allclose(source.weights / source.weights[0], 1 + CODES)


def test_classes_that_share_a_name_stay_apart(prepare):
    labels = prepare(hub_table(names=["crane", "NA", "crane"]), label="label").source.labels
    assert labels[:3].tolist() == ["crane", "NA", "crane_2"]


def test_with_its_images_ignored_it_is_a_table(prepare, written):
    path = written(hub_table(price=np.linspace(0, 1, 30)))
    job = prepare(path, label="label", ignore="image")
    assert list(job.rows) == ["label", "price"]
    np.testing.assert_array_equal(job.preparation.apply(read_rows(path, job.preparation)), job.numbers)


def test_with_a_text_column_named_it_is_a_table_of_texts(prepare, written):
    captions = [f"a bar at the {NAMES[code]}" for code in CODES]
    path = written(hub_table(caption=captions))
    check_job(Options(method="ld", label="label", text="caption", m=6), describe(path), Limits())  # as a server does
    for x in (path, pd.read_parquet(path)):
        job = prepare(x, label="label", text="caption")
        assert job.preparation.texts(read_rows(x, job.preparation)) == captions
    with pytest.raises(InputError, match="text='image' names a column that holds no text"):
        prepare(path, text="image")


def test_other_bytes_are_no_images(written):
    assert describe(written(hub_table([{"bytes": b"RIFF\xff", "path": "a.wav"}] * 30))).kind == "table"


def test_a_path_in_a_cell_is_never_opened(prepare, saved):
    named = {"bytes": None, "path": str(saved(FILES[0], "there.png"))}
    for images, row in (([named] * 30, 0), ([*RECORDS[:29], named], 29)):
        with pytest.raises(InputError, match=f"no image in row {row} .*never opened"):
            prepare(hub_table(images))


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (hub_table([b"\xff", *FILES[1:]]), "row 0 .* is damaged"),
        (hub_table([[each] for each in RECORDS]), "lists of images"),
        (hub_table([[each] for each in RECORDS]).to_pandas(), "lists of images"),
        (hub_table(codes=CODES + 1), "beyond the 3 classes"),
        (hub_table().replace_schema_metadata({"huggingface": "["}), "metadata is damaged"),
        (pd.DataFrame({"image": pd.Series([Image.new("L", (5, 5))] * 3), "a": 1}), "Pillow images"),
    ],
)
def test_faults_are_refused_with_their_cause(prepare, table, words):
    with pytest.raises(InputError, match=words):
        prepare(table)


def test_the_limits_hold_for_images_in_cells(written):
    with pytest.raises(LimitError, match=r"row 0 .* has 48 pixels"):
        describe(written(hub_table()), limits=Limits(pixels=47))
