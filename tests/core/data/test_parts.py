import gzip
import io
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal
from PIL import Image

from decoct.data import Limits, describe
from decoct.data.formats.parts import Part, join_parts
from decoct.data.opening import names_files, read_rows
from decoct.data.tables.table import Batches
from decoct.errors import InputError, LimitError
from decoct.options import ReadOptions

WRITERS = {
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "json": lambda frame, path: frame.to_json(path, orient="records", date_format="iso", indent=2),
}


def write_parts(frame, folder, extension, size=7):
    """Numbered without padding, so that the alphabet would put them out of order."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"part-{number}.{extension}" for number in range(-(-len(frame) // size))]
    for number, path in enumerate(paths):
        WRITERS[extension](frame[size * number : size * (number + 1)], path)
    return paths


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, content in files.items():
            (path := tmp_path / "table" / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, dict):
                pd.DataFrame(content).to_parquet(path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "table"

    return write


def cells_of(rows):
    return rows.astype(object).where(rows.notna(), None).to_dict("list")


@pytest.mark.parametrize("extension", WRITERS)
@pytest.mark.parametrize("size", [1, 7])
def test_parts_give_the_single_files_table(prepare, sales, tmp_path, extension, size):
    write_parts(sales, tmp_path / "parts", extension, size)
    WRITERS[extension](sales, tmp_path / f"whole.{extension}")
    parts, whole = prepare(tmp_path / "parts"), prepare(tmp_path / f"whole.{extension}")
    assert_frame_equal(parts.rows, sales)
    np.testing.assert_array_equal(parts.numbers, whole.numbers)
    assert parts.source.summary == whole.source.summary


def test_large_parts_come_in_many_chunks(prepare, sales, tmp_path, small_chunks, monkeypatch):
    monkeypatch.setattr("decoct.data.formats.parts.SMALL_BYTES", 1500)
    monkeypatch.setattr("decoct.data.formats.parts.JOINED_BYTES", 1000)
    write_parts(sales, tmp_path / "parts", "csv", 35)
    assert_frame_equal(prepare(tmp_path / "parts").rows, sales)


def test_every_way_of_naming_the_parts_gives_the_same_rows(prepare, sales, tmp_path, monkeypatch):
    paths = write_parts(sales, tmp_path / "parts", "parquet")
    for name in ("_SUCCESS", ".part-0.parquet.crc", "part-99.parquet"):
        (tmp_path / "parts" / name).touch()
    packed = shutil.make_archive(tmp_path / "parts", "zip", tmp_path, "parts")
    monkeypatch.chdir(tmp_path)
    preparation = prepare(sales).preparation
    for source in ("parts", "parts/*", "**/part-*.parquet", tmp_path / "part?", paths, [*map(str, paths)], packed):
        assert_frame_equal(prepare(source).rows, sales)
        np.testing.assert_array_equal(preparation.apply(read_rows(source, preparation)), prepare(sales).numbers)


def test_a_list_keeps_its_order_and_names_each_file_once(prepare, folder):
    table = folder({"a.csv": "n\n1\n2\n", "b/c.csv": "n\n3\n"})
    assert prepare([table / "b", table / "a.csv"]).rows["n"].tolist() == [3, 1, 2]
    assert prepare([table / "b", table / "a.csv"]).source.sha256() != prepare(table).source.sha256()
    with pytest.raises(InputError, match=r"names 'a\.csv' twice"):
        describe([table, table / "a.csv"])
    with pytest.raises(InputError, match=r"no file '.*d\.csv'"):
        prepare([str(table / "a.csv"), str(table / "d.csv")])


def test_texts_stay_texts(prepare):
    texts = prepare(["see a.csv", "what is *?", "s3://bucket/key is down"])
    assert texts.kinds == {"text": "text"}
    assert not names_files(["a.csv", "s3://bucket/a.csv"], texts.preparation)


@pytest.mark.parametrize("extension", ["parquet", "csv", "jsonl"])
def test_partitions_are_columns(prepare, tmp_path, extension):
    places = ["year=2023/zip=01234/town=S%C3%A3o%2FPaulo", "year=2024/zip=99999/town=__HIVE_DEFAULT_PARTITION__"]
    for number, place in enumerate(places):
        write_parts(pd.DataFrame({"x": [number + 0.5]}), tmp_path / "hive" / place, extension)
    expected = {"x": [0.5, 1.5], "year": [2023, 2024], "zip": ["01234", "99999"], "town": ["São/Paulo", None]}
    packed = shutil.make_archive(tmp_path / "hive", "zip", tmp_path / "hive")
    for source in (tmp_path / "hive", packed, sorted((tmp_path / "hive").rglob(f"*.{extension}"))):
        assert cells_of(prepare(source).rows) == expected
    assert describe(tmp_path / "hive/year=2024").sample == [[1.5, 2024, 99999, None]]


def test_a_partition_that_the_file_holds_too_is_one_column(prepare, folder):
    table = folder({"k=1/a.parquet": {"k": [1], "x": [5]}, "k=2/a.parquet": {"k": [2], "x": [6]}})
    assert cells_of(prepare(table).rows) == {"k": [1, 2], "x": [5, 6]}


@pytest.mark.parametrize(
    "files",
    [
        {"1.csv": "a,b\n1,x\n", "2.csv": "b,a\ny,2.5\n"},
        {"1.csv": "January\n\na,b\n1,x\n", "2.csv": "February, so far\n\n\na,b\n2.5,y"},
        {"0.csv": "\n", "1.csv": "a,b\n", "2.csv": "a,b\r\n1,x", "3.csv": "\n", "4.csv": "\ufeffa,b\n2.5,y\n"},
        {"1.csv": "a,b\n1,x\n1,Total\n", "2.csv": "a,b\n2.5,y\n2.5,Total\n"},
        {"1.csv": "a,b\n1,x\n".encode("utf-16"), "2.csv.gz": gzip.compress(b"a,b\n2.5,y\n")},
        {"part-0": "a,b\n1,x\n", "part-1": "a,b\n2.5,y\n", "_temporary/part-2": "a,b\n3,z\n"},
        {"1.parquet": {"a": [1], "b": ["x"]}, "2.parquet": {"b": pd.Categorical(["y"]), "a": [2.5]}},
    ],
)
def test_parts_may_differ_in_what_does_not_matter(prepare, folder, files):
    assert cells_of(prepare(folder(files)).rows) == {"a": [1, 2.5], "b": ["x", "y"]}


def test_a_column_is_typed_by_all_parts(prepare, folder):
    table = folder({"1.csv": "v,day\n90210,01/02/2024\n", "2.csv": "v,day\n00501,13/02/2024\n"})
    expected = {"v": ["90210", "00501"], "day": [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-02-13")]}
    assert cells_of(prepare(table).rows) == expected


def test_parts_without_headers_keep_their_first_rows(folder):
    assert describe(folder({"1.csv": "1,x\n5,y\n2,x\n", "2.csv": "1,x\n7,y\n", "3.csv": "4,y\n"})).rows == 6


def test_json_parts_may_leave_out_their_gaps(prepare, folder):
    table = folder({"1.jsonl": '{"a": 1}\n', "2.jsonl": '{"a": 2, "b": "x"}\n{"a": 3}\n'})
    assert cells_of(prepare(table).rows) == {"a": [1, 2, 3], "b": [None, "x", None]}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"1.csv": "a,b\n1,2\n", "2.csv": "a,c\n1,2\n"}, "'2.csv': It lacks 'b' and adds 'c', compared with '1"),
        ({"1.csv": "a,b\n1,2\n", "2.csv": "a;b\n1;2\n"}, "'2.csv': It lacks 'a', 'b' and adds 'a;b'"),
        ({"1.csv": "a,b\n1,2\n", "2.csv": "3,4\n5,6\n"}, "'2.csv': It lacks 'a', 'b'"),
        ({"1.csv": "a,b\n1,2\n", "2.csv": "3,4\n"}, "'2.csv': It lacks 'a', 'b'"),
        ({"1.csv": "a,b\n1,2\n", "2.csv": "a,b\n1,2\n3,4,5\n"}, "part '2.csv': Line 3 has 3 cells"),
        ({"1.parquet": {"a": [1]}, "2.parquet": {"a": [1], "b": [2]}}, "'2.parquet': It adds 'b'"),
        ({"1.parquet": {"a": [1]}, "2.parquet": {"a": ["x"]}}, "'2.parquet': It has text in 'a', for numbers in '1"),
        ({"1.parquet": {"a": [1]}, "2.parquet": "cut short"}, "part '2.parquet': The file is not a readable"),
        ({"k=1/1.parquet": {"a": [1]}, "z.parquet": {"a": [1]}}, "'z.parquet': It lacks 'k'"),
        ({"1.jsonl": '{"a": 1, "b": 2}', "2.jsonl": '{"a": 1}'}, "'2.jsonl': It lacks 'b', which is in every row"),
        ({"1.csv": "a\n1\n", "2.csv.gz": gzip.compress(b"a\n1\n")[:-9]}, "part '2.csv.gz': The file is damaged"),
        ({"1.csv": "a\n1\n", "2.parquet": {"a": [1]}}, "several formats, such as '1.csv', '2.parquet'"),
        ({"1.npy": "x", "2.npy": "x"}, "Only Parquet, CSV and JSON"),
        ({"1.parquet": {"a": [1]}, "_delta_log/0.json": "{}"}, "also hold deleted rows"),
        ({"_SUCCESS": ""}, "no files with data"),
        ({"1.csv": "", "2.csv": ""}, "all empty"),
        ({"1.csv": "a,b\n", "2.csv": "a,b\n"}, "no rows"),
    ],
)
def test_parts_that_do_not_fit_are_refused_by_name(folder, files, words):
    with pytest.raises(InputError, match=words):
        describe(folder(files))


def test_the_notes_name_what_was_left_out_and_what_looks_like_a_test_set(folder):
    files = {"train-0.parquet": {"a": [1]}, "test-0.parquet": {"a": [2]}, "README.md": "x", "info.json": "{}"}
    left_out, included = describe(folder(files)).notes
    assert "'README.md', 'info.json'" in left_out
    assert "includes 'test-0.parquet'" in included


def test_images_with_files_of_labels_beside_them_are_images(folder):
    album = folder({"labels.csv": "a\n1\n", "0.json": "{}", "1.json": "{}"})
    for number in range(2):
        Image.new("L", (8, 8)).save(album / f"{number}.png")
    assert describe(album).shape == [2, 8, 8]


@pytest.mark.parametrize(("limit", "value"), [("rows", 79), ("upload_bytes", 2000), ("unpacked_bytes", 2000)])
def test_the_limits_hold_for_the_parts_together(sales, tmp_path, limit, value):
    write_parts(sales, tmp_path / "parts", "csv")
    with pytest.raises(LimitError, match=f"the {limit} limit"):
        describe(tmp_path / "parts", limits=Limits(**{limit: value}))


def test_a_zip_of_many_small_bombs_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("decoct.data.formats.archives.check_inflation.__defaults__", (2**21,))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(8):
            archive.writestr(f"{number}.csv", bytes(2**20))
    with pytest.raises(LimitError, match="times its size"):
        describe(tmp_path / "a.zip")


def test_few_parts_are_held_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr("decoct.data.formats.parts.MOST_JOINED", 10)
    opened, rows = [], 0

    def read(path):
        opened.append(path)
        return Batches([pa.record_batch({"a": [1]})], typed=True)

    for batch in join_parts([Part(f"{number}", tmp_path) for number in range(300)], read, ReadOptions()).batches:
        rows += len(batch)
        assert len(opened) - rows < 20
    assert rows == 300


def test_a_json_array_is_read_piece_by_piece(prepare, saved, monkeypatch):
    monkeypatch.setattr("decoct.data.formats.text.TextFile.pieces.__defaults__", (16,))
    records = [{"n": number % 7, "at": {"town": 'Zürich "}, {"'}} for number in range(30)]
    rows = prepare(saved(json.dumps(records, ensure_ascii=False).encode("utf-8-sig"), "a.json")).rows
    assert cells_of(rows) == {"n": [number % 7 for number in range(30)], "at.town": ['Zürich "}, {"'] * 30}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('[{"a": 1}, 2]', "Item 2 of"),
        ('[{"a": 1}, {"a": ', "Item 2 of"),
        ('[{"a": 1}', "Item 2 of"),
        ('[{"a": 1}] [{"a": 2}]', "Item 2 of"),
        (" [ ] ", "no rows"),
    ],
)
def test_a_faulty_json_array_is_refused(saved, content, words):
    with pytest.raises(InputError, match=words):
        describe(saved(content, "a.json"))


def test_parts_with_a_column_of_images_give_images_and_each_its_own_class_names(prepare, tmp_path, rng):
    pixels = rng.integers(0, 256, (6, 8, 8), dtype=np.uint8)
    for number, classes in enumerate([["cat", "dog"], ["cat", "dog"], ["dog", "cat"]]):
        files = []
        for each in pixels[2 * number : 2 * number + 2]:
            Image.fromarray(each).save(file := io.BytesIO(), "PNG")
            files.append({"bytes": file.getvalue(), "path": None})
        declared = {"info": {"features": {"label": {"_type": "ClassLabel", "names": classes}}}}
        table = pa.table({"image": files, "label": [0, 1]}, metadata={"huggingface": json.dumps(declared)})
        pq.write_table(table, tmp_path / f"train-{number}.parquet")
    job = prepare(tmp_path, label="label")
    np.testing.assert_array_equal(job.rows, pixels)
    assert job.source.labels.tolist() == ["cat", "dog", "cat", "dog", "dog", "cat"]


def test_leading_zeros_may_first_appear_far_down(prepare, folder, small_chunks):
    table = folder({"1.csv": "v,n\n" + "90210,1000\n" * 300, "2.csv": "v,n\n" + "10001,999\n00501,5\n"})
    (table.parent / "whole.csv").write_text("v,n\n" + "90210,1000\n" * 300 + "10001,999\n00501,5\n")
    for source in (table, table.parent / "whole.csv"):
        assert cells_of(prepare(source).rows[-3:]) == {"v": ["90210", "10001", "00501"], "n": [1000, 999, 5]}


def test_small_parts_with_titles_of_their_own_have_one_header(folder):
    files = {f"{day}.csv": f"Mushrooms\nDay {day}\n\ncap,smell\n" + "x,p\nb,a\n" * 3 for day in range(5)}
    summary = describe(folder(files))
    assert ([column.name for column in summary.columns], summary.rows) == (["cap", "smell"], 30)
