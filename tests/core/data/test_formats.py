import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from PIL import Image

from decoct.data import describe
from decoct.data.decoded import write_views
from decoct.data.opening import read_rows
from decoct.errors import InputError
from decoct.options import ReadOptions


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("names", [("x", "y"), ("X_train", "y_train"), ("images", "labels"), ("arr_0", "arr_1")])
def test_npz_files(prepare, tmp_path, rng, save, names, monkeypatch):
    monkeypatch.setattr("decoct.data.arrays.IN_MEMORY_BYTES", 100)
    x, y = np.asfortranarray(rng.normal(size=(30, 4))), np.array(["a", "b", "c"] * 10)
    save(tmp_path / "a.npz", **dict(zip(names, (x, y), strict=True)))
    job, summary = prepare(tmp_path / "a.npz"), describe(tmp_path / "a.npz")
    np.testing.assert_array_equal(job.rows, x)
    np.testing.assert_array_equal(job.source.labels, y)
    assert (summary.shape, summary.labelled, summary.classes) == ([30, 4], True, 3)


def test_an_npz_files_test_rows_are_left_out(prepare, tmp_path):
    np.savez(tmp_path / "a.npz", x_test=np.ones((2, 3)), y_test=[0, 1], x_train=np.eye(3), y_train=[0, 1, 2])
    job = prepare(tmp_path / "a.npz")
    assert job.source.rows == 3
    assert "'x_test', 'y_test' left out" in job.notes


@pytest.mark.parametrize("order", "CF")
def test_an_upload_with_nan_is_refused_with_its_place(tmp_path, order):
    x = np.ones((9, 4), order=order)
    x[7, 2] = np.nan
    np.save(tmp_path / "a.npy", x)
    with pytest.raises(InputError, match="NaN at row 7, column 2"):
        describe(tmp_path / "a.npy")


def test_an_npy_file_is_mapped_and_sampled(prepare, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(20).reshape(10, 2))
    assert not prepare(tmp_path / "a.npy").source.take(slice(3)).flags.writeable
    assert describe(tmp_path / "a.npy").sample[:2] == [[0, 1], [2, 3]]


def titled_workbook(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["See the next sheet"]}).to_excel(book, sheet_name="notes", index=False)
        frame.to_excel(book, sheet_name="data", index=False, startrow=3, startcol=2)
        book.sheets["data"]["C1"] = "Sales"


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.parquet", lambda frame, path: frame.set_axis(frame["count"].to_numpy()).to_parquet(path)),
        ("a.xlsx", lambda frame, path: frame.to_excel(path, index=False)),
        ("a.XLSX", titled_workbook),
        ("a.jsonl.gz", lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso")),
        ("a.csv.zip", lambda frame, path: frame.to_csv(path, index=False)),
    ],
)
def test_table_formats_give_the_same_table(prepare, sales, tmp_path, name, save):
    save(sales, tmp_path / name.lower())
    path = (tmp_path / name.lower()).rename(tmp_path / name)
    assert_frame_equal(prepare(path).rows, sales)
    assert describe(path).shape == [80, 7]


def test_a_sheet_is_chosen_by_name(sales, tmp_path):
    titled_workbook(sales, tmp_path / "a.xlsx")
    assert describe(tmp_path / "a.xlsx", ReadOptions(sheet="notes")).shape[1] == 1
    with pytest.raises(InputError, match="Did you mean 'data'"):
        describe(tmp_path / "a.xlsx", ReadOptions(sheet="dta"))


def test_json_objects_may_nest_and_differ(prepare, saved):
    rows = prepare(saved('{"a": 1, "b": {"c": "x"}}\n\n{"d": true, "a": "2"}\n', "a.jsonl")).rows
    assert rows.astype(object).where(rows.notna(), None).to_dict("list") == {
        "a": [1, 2],
        "b.c": ["x", None],
        "d": [None, True],
    }


ARFF = """% A comment
@RELATION shop
@attribute 'the size' REAL
@attribute kind{0, 1}
@attribute note string
@attribute day date "yyyy-MM-dd"
@DATA
1.5, 1, 'a, \\'b\\'', 2024-01-31
% Another
?,0,"c",?
{1 1, 2 'd, e'}
"""


def test_arff_files_dense_and_sparse(prepare, saved):
    expected = {
        "the size": [1.5, np.nan, 0],
        "kind": ["1", "0", "1"],
        "note": ["a, 'b'", "c", "d, e"],
        "day": pd.to_datetime(["2024-01-31", None, None]),
    }
    assert_frame_equal(prepare(saved(ARFF, "a.arff")).rows, pd.DataFrame(expected))


@pytest.mark.parametrize("row", ["1,'a % b',yes % checked", "1 'a % b' yes%checked", "{0 1,1 'a % b'} % it's sparse"])
def test_an_arff_row_may_have_spaces_and_a_comment(prepare, saved, row):
    head = "@relation r\n@attribute n real % cm\n@attribute s string\n@attribute c {yes no} % {or not}\n@data\n"
    rows = prepare(saved(f"{head}{row}\n2,50% New York,no\n", "a.arff")).rows
    assert rows.to_dict("list") == {"n": [1, 2], "s": ["a % b", "50% New York"], "c": ["yes", "no"]}


@pytest.mark.parametrize(
    ("declared", "cell", "expected"),
    [
        ("yyyy-dd-MM", "2024-01-02", "2024-02-01"),
        ("MM/dd/yy", "01/02/03", "2003-01-02"),
        ("yyyyMMdd'T'HHmm", "20240102T0930", "2024-01-02 09:30"),
        ("d MMM yyyy h:mm a Z", "'2 Jan 2024 1:05 PM +0100'", "2024-01-02 12:05Z"),
    ],
)
def test_an_arff_files_dates_are_read_as_declared(prepare, saved, declared, cell, expected):
    head = f'@relation r\n@attribute n real\n@attribute day date "{declared}"\n@data\n'
    assert prepare(saved(f"{head}1,{cell}\n2,?\n", "a.arff")).rows["day"][0] == pd.Timestamp(expected)
    with pytest.raises(InputError, match="Line 6 has 'soon'"):
        prepare(saved(f"{head}1,{cell}\n2,soon\n", "a.arff"))


def test_libsvm_files_and_their_narrower_test_files(prepare, saved):
    path = saved("# made by hand\n+1 1:0.5 3:2\r\n-1 2:1 \n-1\n", "a.t")
    job = prepare(path)
    assert job.rows.toarray().tolist() == [[0.5, 0, 2], [0, 1, 0], [0, 0, 0]]
    assert job.source.labels.tolist() == [1, -1, -1]
    assert describe(path) == job.source.summary
    assert read_rows(saved("1 2:7\n", "b.t"), job.preparation).toarray().tolist() == [[0, 7, 0]]
    from_zero = prepare(saved("1 0:1 1:2\n0 1:3\n", "c.svm")).preparation
    assert read_rows(saved("1 1:7\n", "d.svm"), from_zero).toarray().tolist() == [[0, 7]]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.jsonl", '{"a": 1}\n\n{"a": \n', "Line 3 is not"),
        ("a.json", "[1, 2]", "Item 1 of the array is not"),
        ("a.arff", ARFF + "1,0\n", "Line 12 has 2 cells"),
        ("a.arff", ARFF + "big,0,a,?\n", "Line 12 has 'big'"),
        ("a.arff", "a,b\n1,2\n", "Line 1 is not"),
        ("a.svm", "1 1:1\n" * 6 + "1 2:1 1:1\n" + "1 1:1\n", "Line 7 is not"),
        ("a.parquet", "a,b\n1,2\n", "not a readable Parquet"),
        ("a.xlsx", "a,b\n1,2\n", "not what its extension says"),
        ("a.npy", "a,b\n1,2\n", "not a NumPy array"),
        ("a.xls", "anything", "Save it as .xlsx"),
    ],
)
def test_faulty_files_are_refused_with_their_cause(saved, name, content, words):
    with pytest.raises(InputError, match=words):
        describe(saved(content, name))


def picture(pixels, form="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, form)
    return file.getvalue()


@pytest.fixture
def zipped(tmp_path):
    def pack(files):
        with zipfile.ZipFile(tmp_path / "pictures.zip", "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return tmp_path / "pictures.zip"

    return pack


def test_images_in_a_zip_or_a_folder(prepare, zipped, tmp_path, rng):
    x = rng.integers(0, 256, (4, 6, 8, 3), dtype=np.uint8)
    names = ["set/train/cat/1.png", "set/train/cat/2.PNG", "set/train/dog/1.png", "set/test/dog/1.png"]
    clutter = {"__MACOSX/set/._1.png": "x", "set/.DS_Store": "x", "set/README.txt": "x"}
    path = zipped(dict(zip(names, map(picture, x), strict=True)) | clutter)
    with zipfile.ZipFile(path) as archive:
        archive.extractall(tmp_path / "folder")
    for each in (path, tmp_path / "folder"):
        job = prepare(each)
        np.testing.assert_array_equal(job.rows, x[:3])
        assert job.source.labels.tolist() == ["cat", "cat", "dog"]
        assert "README.txt" in job.notes
        assert describe(each).model_copy(update={"gallery": []}) == job.source.summary


def test_images_of_different_sizes_and_modes_are_made_alike(prepare, zipped):
    files = {
        "a.png": picture(np.full((8, 8), 100, np.uint8)),
        "b.png": picture(np.full((8, 8), 200 * 256, np.uint16)),
        "c.png": picture(np.zeros((8, 8, 4), np.uint8)),
        "d.bmp": picture(np.full((30, 20, 3), 7, np.uint8), "BMP"),
    }
    job = prepare(zipped(files))
    assert (job.rows.shape, job.source.labels) == ((4, 8, 8, 3), None)
    assert job.rows.mean(axis=(1, 2, 3)).tolist() == [100, 200, 255, 7]
    small = prepare(zipped(files), image_size=5).preparation
    assert read_rows(zipped(files), small).shape == (4, 5, 5, 3)


def test_a_damaged_image_is_named(prepare, zipped, rng):
    good = picture(rng.integers(0, 256, (20, 20), dtype=np.uint8))
    with pytest.raises(InputError, match=r"'b/2\.png' is damaged"):
        prepare(zipped({"a/1.png": good, "b/2.png": good[:200]}))


def test_images_come_back_as_pngs_in_harmless_folders(prepare, tmp_path, rng):
    x = rng.integers(0, 256, (5, 3, 6, 8), dtype=np.uint8)
    labels = np.array(["../up", "Cat", "cat", "con", ".."])
    write_views(x, labels, prepare(x).preparation, tmp_path)
    with zipfile.ZipFile(tmp_path / "images.zip") as archive:
        assert archive.namelist() == ["_up/0.png", "Cat/1.png", "cat_3/2.png", "_con/3.png", "_/4.png"]
        np.testing.assert_array_equal(Image.open(archive.open("Cat/1.png")), x[1].transpose(1, 2, 0))
