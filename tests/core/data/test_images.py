"""Image files of every depth and orientation, in folders of every usual shape."""

import io
import struct
import unicodedata
import zipfile
import zlib
from base64 import b64decode

import numpy as np
import pytest
from PIL import ExifTags, Image

from decoct.data import describe
from decoct.data.decoded import write_views
from decoct.data.formats.pictures.folders import sort_into_classes
from decoct.data.opening import open_source, read_rows
from decoct.errors import InputError
from decoct.options import Options
from decoct.result.report.gallery import gallery


def save_all(folder, images, extension, **how):
    folder.mkdir(parents=True, exist_ok=True)
    for number, pixels in enumerate(images):
        Image.fromarray(pixels).save(folder / f"{number}.{extension}", **how)
    return folder


def png(values, colour_type, after_the_pixels=()):
    """Written from the specification, since Pillow writes no 16-bit colour."""
    big_endian = values.astype(values.dtype.newbyteorder(">"))
    header = struct.pack(">IIBBBBB", values.shape[1], values.shape[0], 8 * values.itemsize, colour_type, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + line.tobytes() for line in big_endian))
    chunks = [(b"IHDR", header), (b"IDAT", pixels), *after_the_pixels, (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + tag + body + struct.pack(">I", zlib.crc32(tag + body)) for tag, body in chunks
    )


@pytest.mark.parametrize(
    ("dtype", "low", "high", "extension"),
    [
        ("float32", 0, 1, "tif"),
        ("float32", -3e-4, 2e-4, "tif"),
        ("int32", -1000, 3000, "tif"),
        ("uint16", 0, 4095, "png"),
        ("uint16", 100, 180, "tif"),
        ("uint16", 0, 900, "pgm"),
        ("uint8", 3, 40, "png"),
    ],
)
def test_pixels_are_scaled_by_their_own_range_and_written_back_in_it(
    prepare, tmp_path, rng, dtype, low, high, extension
):
    x = rng.uniform(low, high, (4, 6, 8)).astype(dtype)
    job = prepare(save_all(tmp_path / "in", x, extension))
    np.testing.assert_array_equal(job.rows, x, strict=True)
    assert job.numbers.min() < 0.05 and job.numbers.max() > 0.95

    decoded = job.preparation.restore(job.numbers)
    np.testing.assert_allclose(decoded, x, atol=1e-6 * (high - low))
    write_views(decoded, None, job.preparation, tmp_path)
    with zipfile.ZipFile(tmp_path / "images.zip") as archive:
        np.testing.assert_array_equal([Image.open(archive.open(name)) for name in archive.namelist()], decoded)
    (strip,) = gallery(job.preparation.apply(decoded).reshape(4, 6, 8, 1), None, None)
    assert Image.open(io.BytesIO(b64decode(strip.png))).getextrema()[0][1] > 240


def test_an_array_of_floats_still_comes_back_as_ordinary_pngs(prepare, tmp_path, rng):
    x = rng.random((2, 6, 8), np.float32)
    write_views(x, None, prepare(x).preparation, tmp_path)
    with zipfile.ZipFile(tmp_path / "images.zip") as archive:
        np.testing.assert_array_equal(Image.open(archive.open("1.png")), np.rint(255 * x[1]))


@pytest.mark.parametrize(("colour_type", "bands"), [(2, [0, 1, 2]), (6, [0, 1, 2, 3]), (4, [0, 3])])
def test_dim_colours_keep_all_16_bits(prepare, tmp_path, rng, colour_type, bands):
    x = rng.integers(0, 300, (2, 6, 8, 4), np.uint16)
    x[..., 3] = 65535
    (tmp_path / "in").mkdir()
    for number, pixels in enumerate(x):
        (tmp_path / f"in/{number}.png").write_bytes(png(pixels[..., bands], colour_type))
    job = prepare(tmp_path / "in")
    np.testing.assert_array_equal(job.rows, x[..., [0, 0, 0] if colour_type == 4 else [0, 1, 2]], strict=True)
    write_views(job.rows, None, job.preparation, tmp_path)
    np.testing.assert_array_equal(prepare(tmp_path / "images.zip").rows, job.rows, strict=True)


def tiff(values, packed, white_at_zero=False):
    """One strip in the values' own type and byte order, few of which Pillow writes."""
    order, (height, width, bands) = ">" if values.dtype.byteorder == ">" else "<", np.atleast_3d(values).shape
    strip = zlib.compress(values.tobytes()) if packed else values.tobytes()
    tags = {256: width, 257: height, 258: 8 * values.itemsize, 259: 8 if packed else 1, 262: 1 + (bands > 1), 273: 8}
    tags |= {277: bands, 279: len(strip), 339: 1 + "uif".index(values.dtype.kind)}
    tags |= {262: 0} if white_at_zero else {}
    entries = b"".join(struct.pack(f"{order}HHIHxx", tag, 3, 1, value) for tag, value in tags.items())
    header = (b"MM" if order == ">" else b"II") + struct.pack(f"{order}HI", 42, 8 + len(strip))
    return header + strip + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("dtype", ["i1", "<i2", ">i2", ">i4", ">f4", "<u4", "<u2", ">u2"])
def test_tiffs_of_any_sign_and_byte_order_keep_their_values(prepare, saved, tmp_path, rng, dtype, packed):
    x = rng.integers(0 if "u" in dtype else -100, 100, (6, 8, 3) if "u2" in dtype else (6, 8)).astype(dtype)
    saved(tiff(x, packed), "a.tif")
    np.testing.assert_array_equal(prepare(tmp_path).rows[0], x)


@pytest.mark.parametrize("packed", [False, True])
def test_white_at_zero_is_white_at_any_depth(prepare, saved, tmp_path, rng, packed):
    x = rng.integers(0, 256, (6, 8), np.uint8)
    saved(tiff(x, packed, white_at_zero=True), "a.tif")
    saved(tiff(257 * x.astype("<u2"), packed, white_at_zero=True), "b.tif")
    np.testing.assert_array_equal(prepare(tmp_path).rows, [255 - x, 255 - x])
    saved(tiff(x.astype("<f4"), packed, white_at_zero=True), "c.tif")
    with pytest.raises(InputError, match=r"c\.tif.* white at zero"):
        prepare(tmp_path)


@pytest.mark.parametrize("values", [np.full((5, 5), 2**31, "u4"), np.ones((5, 5), "f8"), np.ones((5, 5, 3), "f4")])
def test_other_tiffs_are_refused_with_a_remedy(prepare, saved, tmp_path, values):
    saved(tiff(values, packed=False), "a.tif")
    with pytest.raises(InputError, match=r"'a\.tif'.*as an array"):
        prepare(tmp_path)


def test_a_dim_colour_ppm_keeps_all_16_bits(prepare, saved, tmp_path, rng):
    x = rng.integers(0, 200, (6, 8, 3)).astype(">u2")
    saved(b"P6 8 6 65535 " + x.tobytes(), "a.ppm")
    np.testing.assert_array_equal(prepare(tmp_path).rows[0], x)


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_resizing_keeps_the_depth_and_range(prepare, tmp_path, dtype):
    halves = np.repeat([[10, 3000]] * 20, 10, axis=1).astype(dtype)
    (rows,) = prepare(save_all(tmp_path, [halves], "tif"), image_size=8).rows
    assert (rows.dtype, rows.min(), rows.max(), rows[0, 0], rows[0, -1]) == (dtype, 10, 3000, 10, 3000)


def test_where_depths_meet_white_stays_white(prepare, tmp_path, rng):
    x = rng.integers(0, 256, (3, 6, 8), np.uint8)
    save_all(tmp_path / "all/a", x, "png")
    deep = save_all(tmp_path / "all/b", x[:2].astype(np.uint16) * 257, "png")
    floats = save_all(tmp_path / "all/c", x[:1] / np.float32(255), "tif")
    job = prepare(tmp_path / "all")
    np.testing.assert_array_equal(job.rows, np.r_[x, x[:2], x[:1]], strict=True)
    assert "3 images of another depth" in job.notes
    for folder in (deep, floats):
        trained = prepare(folder)
        found = trained.preparation.apply(read_rows(tmp_path / "all/a", trained.preparation))
        np.testing.assert_allclose(found[0], trained.numbers[0], atol=0.005)


def test_depths_that_cannot_be_matched_are_refused(prepare, tmp_path, rng):
    ordinary = save_all(tmp_path / "a", rng.integers(0, 256, (3, 6, 8), np.uint8), "png")
    twelve_bits = save_all(tmp_path / "b", rng.integers(0, 4096, (2, 6, 8), np.uint16), "png")
    with pytest.raises(InputError, match=r"'b/0\.png'.*one depth"):
        prepare(tmp_path)
    with pytest.raises(InputError, match="training data"):
        read_rows(ordinary, prepare(twelve_bits).preparation)


def test_a_pixel_that_is_nan_names_its_file(prepare, tmp_path):
    with pytest.raises(InputError, match=r"'1\.tif' has pixels that are NaN"):
        prepare(save_all(tmp_path, np.float32([np.ones((5, 5)), np.full((5, 5), np.nan)]), "tif"))


def test_further_pages_are_noted(tmp_path):
    Image.new("L", (5, 5)).save(tmp_path / "a.tif", save_all=True, append_images=[Image.new("L", (5, 5))])
    assert "only the first was read" in describe(tmp_path).notes[0]


UPRIGHT = np.kron([[0, 50], [100, 150], [200, 250]], np.ones((8, 8))).astype(np.uint8)
STORED_AS = {
    2: np.fliplr(UPRIGHT),
    3: np.rot90(UPRIGHT, 2),
    5: UPRIGHT.T,
    6: np.rot90(UPRIGHT),
    8: np.rot90(UPRIGHT, 3),
}


@pytest.mark.parametrize("orientation", STORED_AS)
@pytest.mark.parametrize("form", ["JPEG", "MPO", "PNG", "WEBP", "TIFF", "PNG with its EXIF last"])
def test_turned_images_are_set_upright_and_not_cropped(prepare, tmp_path, form, orientation):
    exif, image = Image.Exif(), Image.fromarray(STORED_AS[orientation]).convert("RGB")
    exif[ExifTags.Base.Orientation] = orientation
    if form == "PNG with its EXIF last":
        (tmp_path / "a.png").write_bytes(png(np.asarray(image), 2, [(b"eXIf", exif.tobytes()[6:])]))
    else:
        more = {"save_all": True, "append_images": [image]} if form == "MPO" else {"lossless": True}
        image.save(tmp_path / f"a.{form.replace('MPO', 'jpg')}", form, exif=exif, **more)
    job = prepare(tmp_path)
    np.testing.assert_allclose(job.rows[0, ..., 0], UPRIGHT, atol=3)
    assert not job.notes


@pytest.mark.parametrize(
    "classes",
    [
        {"cat/part_0": "cat", "cat/part_1": "cat", "dog/part_0": "dog"},
        {"cat": "cat", "cat/more": "cat", "dog": "dog"},
        {"set/train/cat/images": "cat", "set/train/dog/images": "dog", "set/val/images": "left out"},
        {"train/cat": "cat", "train/dog": "dog", "unlabelled": "left out", "Test/cat": "left out"},
        {"seg_train/seg_train/sea": "sea", "seg_train/seg_train/sky": "sky", "seg_test/seg_test/sea": "left out"},
        {"cat/train": "cat", "dog/train": "dog", "cat/test": "left out", "dog/test": "left out"},
        {"train": None, "test": "left out"},
        {"test/train/cat": "cat", "test/train/dog": "dog", "test/test/cat": "left out"},
        {"images/train2017": None, "images/val2017": "left out"},
        {"val": None, "test": None},
        {"val/cat": "cat", "test/dog": "dog"},
        {"train": "train", "bus": "bus"},
        {"train/train": "train", "train/bus": "bus", "test/train": "left out"},
        {"bullet_train": "bullet_train", "test_tube": "test_tube"},
        {"valid": "valid", "invalid": "invalid"},
        {"set": None, "set/images/cat": "cat", "set/images/dog": "dog"},
        {"photos": None, "photos/more": None},
        {unicodedata.normalize("NFD", "élan"): "élan", "elk": "elk"},
    ],
)
def test_the_class_is_the_top_folder_below_the_split(classes):
    expected = {f"{folder}/1.png": label for folder, label in classes.items() if label != "left out"}
    found = sort_into_classes([f"{folder}/1.png" for folder in classes], one_class_will_do=False)
    assert found.names == list(expected)
    assert found.labels == (list(expected.values()) if any(expected.values()) else None)


@pytest.mark.parametrize(("folder", "labels"), [("test/cat", ["cat"]), ("cat", ["cat"]), ("test", None)])
def test_a_test_set_may_have_one_class(folder, labels):
    assert sort_into_classes([f"{folder}/1.png"], one_class_will_do=True).labels == labels


@pytest.mark.parametrize(("splits", "read"), [(["train", "val", "test"], 2), (["train", "valid"], 1), (["train"], 0)])
def test_a_test_set_is_the_held_back_split(prepare, tmp_path, splits, read):
    for shade, split in enumerate(splits):
        for name in ("cat", "dog"):
            save_all(tmp_path / split / name, shade + 9 * np.eye(5, dtype=np.uint8)[None], "png")
    like, options = prepare(tmp_path).preparation, Options(method="bdc")
    test = open_source(tmp_path, None, options, like=like, own_layout=True)
    assert (test.take(slice(None))[:, 0, 1].tolist(), test.labels.tolist()) == ([read, read], ["cat", "dog"])
    assert open_source(tmp_path, None, options, like=like).take(slice(None))[:, 0, 1].tolist() == [0, 0]


def test_linked_folders_are_followed_but_not_in_a_circle(prepare, tmp_path):
    x = np.zeros((2, 5, 5), np.uint8)
    save_all(tmp_path / "set/cat", x, "png")
    (tmp_path / "set/dog").symlink_to(save_all(tmp_path / "elsewhere", x, "png"))
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "set")
    (tmp_path / "set/cat/up").symlink_to(tmp_path)
    assert prepare(tmp_path / "set").source.labels.tolist() == ["cat", "cat", "dog", "dog"]


def test_names_in_a_zip_that_lacks_the_utf8_flag(prepare, saved):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in ("AAA/1.png", "BBB/1.png"):
            archive.writestr(name, png(np.zeros((5, 5), np.uint8), 0))
    content = file.getvalue().replace(b"AAA", "猫".encode()).replace(b"BBB", "Bär".encode("cp437"))
    assert prepare(saved(content, "a.zip")).source.labels.tolist() == ["Bär", "猫"]
