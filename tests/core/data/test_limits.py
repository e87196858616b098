import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

from decoct.data import describe
from decoct.data.limits import Limits
from decoct.errors import InputError, LimitError

FRAME = pd.DataFrame(np.arange(200).reshape(50, 4) % 7, columns=list("abcd"))
ARFF_HEADER = "".join(f"@attribute {name} real\n" for name in FRAME) + "@data\n"


def save_images(path):
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(50):
            with archive.open(f"{number % 2}/{number}.png", "w") as file:
                Image.new("L", (10, 10), number).save(file, "PNG")


SAVERS = {
    "a.npy": lambda path: np.save(path, FRAME),
    "a.npz": lambda path: np.savez_compressed(path, x=FRAME),
    "a.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "a.parquet": FRAME.to_parquet,
    "a.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "a.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "a.arff": lambda path: path.write_text(ARFF_HEADER + FRAME.to_csv(index=False, header=False)),
    "a.svm": lambda path: path.write_text("1 1:2 4:1\n" * 50),
    "a.zip": save_images,
}


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize(
    ("limit", "value"), [("rows", 49), ("columns", 3), ("upload_bytes", 9), ("unpacked_bytes", 99)]
)
def test_every_format_keeps_to_the_limits(prepare, tmp_path, name, limit, value):
    SAVERS[name](tmp_path / name)
    for attempt in (describe, prepare):
        with pytest.raises(LimitError, match=f"the limit is {value}. .* the {limit} limit"):
            attempt(tmp_path / name, limits=Limits(**{limit: value}))


@pytest.mark.parametrize("name", SAVERS)
def test_input_at_the_limit_is_read(tmp_path, name):
    SAVERS[name](tmp_path / name)
    limits = Limits(rows=50, columns=100 if name == "a.zip" else 4, pixels=100)
    assert describe(tmp_path / name, limits=limits).rows == 50


@pytest.mark.parametrize("name", SAVERS)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(prepare, tmp_path, rng, name):
    SAVERS[name](tmp_path / name)
    sound, refused = (tmp_path / name).read_bytes(), 0
    for attempt in range(30):
        content = np.frombuffer(sound, np.uint8).copy()
        content[rng.integers(len(content), size=3)] = rng.integers(256, size=3)
        (tmp_path / name).write_bytes(content[: rng.integers(len(content)) if attempt % 5 == 0 else None].tobytes())
        try:
            prepare(tmp_path / name)
        except InputError:
            refused += 1
    assert refused


def test_data_in_memory_keeps_to_the_limits(prepare):
    for x, limits in ((FRAME, Limits(rows=9)), (np.eye(5), Limits(columns=4)), (np.ones((2, 5, 5)), Limits(pixels=24))):
        with pytest.raises(LimitError):
            prepare(x, limits=limits)


def test_an_image_is_refused_by_its_header(tmp_path):
    save_images(tmp_path / "a.zip")
    with pytest.raises(LimitError, match=r"'0/0\.png' has 100 pixels"):
        describe(tmp_path / "a.zip", limits=Limits(pixels=99))


def test_a_gzip_bomb_is_refused_long_before_it_is_unpacked(saved, monkeypatch):
    monkeypatch.setattr("decoct.data.formats.text.PROJECT_AFTER", 2**22)
    path = saved(gzip.compress(b"a,b\n1,2\n") + gzip.compress(b"\n" * 2**24) * 1000, "a.csv.gz")
    with pytest.raises(LimitError, match="rate at which it unpacks"):
        describe(path, limits=Limits(unpacked_bytes=2**32))


def test_a_bomb_within_the_limits_is_refused_too(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2**25))
    with pytest.raises(LimitError, match="times its size"):
        describe(tmp_path / "a.xlsx")


def test_a_header_that_claims_more_than_the_file_holds_is_refused(saved):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**7, 10**5)})
    with pytest.raises(InputError, match="cut short"):
        describe(saved(file.getvalue(), "a.npy"))


def test_a_cell_in_a_sheets_far_corner_is_reported(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "b"], [1, 2], [3, 4]]:
        book.active.append(row)
    book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="Row 1048576 has a cell outside"):
        describe(tmp_path / "a.xlsx")


def test_pickles_are_refused(prepare, tmp_path):
    objects = np.array([{"a": 1}, None])
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", x=np.eye(2), y=objects)
    FRAME.to_pickle(tmp_path / "a.pkl")
    for name in ("a.npy", "a.npz", "a.pkl"):
        with pytest.raises(InputError, match="pickle"):
            prepare(tmp_path / name)


@pytest.mark.parametrize("member", ["../a.png", "/a.png", "cat/../../a.png", "..\\a.png", "C:\\a.png"])
@pytest.mark.parametrize("name", ["a.zip", "a.npz", "a.xlsx"])
def test_archive_paths_that_leave_their_folder_are_refused(tmp_path, member, name):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr(member, "x")
    with pytest.raises(InputError, match="leaves its folder"):
        describe(tmp_path / name)
