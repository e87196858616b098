import hashlib
import io
import zipfile
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from backends import keys
from services import npz, refusal, submit, upload

TABLE = b"size;town\n" + b"small;Oslo\nlarge;Bergen\nsmall;Bergen\n" * 10


def post(http, content, name="train.npz", headers=None, **query):
    return http.post("/v1/datasets", params={"name": name, **query}, content=content, headers=headers)


def test_an_upload_is_described_kept_and_deleted(either):
    http, content = either, npz(rows=50, width=4)
    reply = post(http, content, "Größe & 100%.npz")
    dataset = reply.json()
    assert (reply.status_code, dataset["name"], dataset["shape"]) == (201, "Größe & 100%.npz", [50, 4])
    assert (dataset["size"], dataset["sha256"]) == (len(content), hashlib.sha256(content).hexdigest())
    assert http.get(reply.headers["location"]).json() == dataset
    assert http.delete(reply.headers["location"]).status_code == 204
    refusal(http.get(reply.headers["location"]), 404, "not_found")
    assert keys(http.backend) == set()


def test_a_form_gives_the_same_as_a_raw_body(http):
    content = npz(rows=200_000)  # more than one batch
    dataset = http.post("/v1/datasets", files={"file": ("Größe.npz", content)}).json()
    assert (dataset["name"], dataset["sha256"]) == ("Größe.npz", hashlib.sha256(content).hexdigest())


def test_bad_forms_are_refused(http):
    file = ("train.npz", npz())
    assert "named file" in refusal(http.post("/v1/datasets", files={"data": file}), 422, "invalid_request")
    assert "query" in refusal(http.post("/v1/datasets", files={"file": file}, data={"a": "b"}), 422, "invalid_request")
    cut = b'--b\r\nContent-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\n' + TABLE
    for body, media_type in ((cut, "; boundary=b"), (b"no form", "; boundary=b"), (cut, "")):
        refusal(post(http, body, headers={"Content-Type": f"multipart/form-data{media_type}"}), 400, "bad_request")


def test_jobs_inherit_the_uploads_read_options_and_may_change_them(http):
    dataset = post(http, TABLE, "people.csv", separator=";", header=False).json()
    assert (dataset["read_options"], dataset["rows"]) == ({"separator": ";", "header": False}, 31)
    assert http.get(f"/v1/jobs/{submit(http, dataset['id'])}").json()["options"]["header"] is False
    request = {"dataset_id": dataset["id"], "method": "ld", "label": "town"}
    refusal(http.post("/v1/jobs", json=request), 422, "invalid_input")
    assert http.post("/v1/jobs", json={**request, "header": True}).json()["options"]["separator"] == ";"


def reread(http, dataset, **options):
    return http.put(f"/v1/datasets/{dataset}/read_options", json=options)


def test_a_stored_dataset_is_read_anew_with_options_that_replace_the_earlier(either):
    http = either
    dataset = upload(http, TABLE, "people.csv", header=False)
    earlier = submit(http, dataset)
    anew = reread(http, dataset, kinds={"town": "text"}, missing=[]).json()
    assert (anew["id"], anew["rows"], anew["columns"][1]["kind"]) == (dataset, 30, "text")
    assert anew["read_options"] == {"kinds": {"town": "text"}, "missing": []}
    assert "^" not in refusal(reread(http, dataset, separator="ab"), 422, "invalid_request")
    assert "'city'" in refusal(reread(http, dataset, kinds={"city": "text"}), 422, "invalid_input")
    assert (http.get(f"/v1/datasets/{dataset}").json(), len(keys(http.backend))) == (anew, 1)
    assert http.get(f"/v1/jobs/{earlier}").json()["options"]["header"] is False
    assert http.get(f"/v1/jobs/{submit(http, dataset)}").json()["options"]["missing"] == []


def test_a_test_set_is_not_read_anew_under_a_waiting_job(http):
    test = upload(http)
    job = submit(http, upload(http), test_dataset_id=test)
    assert job in refusal(reread(http, test, scale="common"), 409, "dataset_in_use")
    http.post(f"/v1/jobs/{job}/cancel")
    assert reread(http, test, scale="common").json()["read_options"] == {"scale": "common"}


def image_file(kind, images, labels):
    """A file's name and content."""
    file = io.BytesIO()
    pngs = [io.BytesIO() for _ in images]
    for image, png in zip(images, pngs, strict=True):
        Image.fromarray(image).save(png, "PNG")
    if kind == "zip":
        with zipfile.ZipFile(file, "w") as archive:
            for number, png in enumerate(pngs):
                archive.writestr(f"{labels[number]}/{number}.png", png.getvalue())
    elif kind == "parquet":
        pd.DataFrame({"image": [each.getvalue() for each in pngs], "label": labels}).to_parquet(file)
    else:
        x = {"floats": images.transpose(0, 3, 1, 2) / 255, "fortran": np.asfortranarray(images)}.get(kind, images)
        (np.savez if kind == "stored" else np.savez_compressed)(file, x=x, y=labels)
    return f"images.{kind if kind in ('zip', 'parquet') else 'npz'}", file.getvalue()


@pytest.mark.parametrize("kind", ["zip", "parquet", "stored", "floats", "fortran"])
def test_images_have_a_gallery_of_their_classes(http, kind):
    channels = np.array([2, 0] * 20 + [0] * 5)
    images = np.broadcast_to(255 * np.eye(3, dtype=np.uint8)[channels, None, None], (45, 8, 6, 3))
    name, content = image_file(kind, images, np.where(channels, "blue", "red"))
    dataset = post(http, content, name).json()
    gallery = http.get(f"/v1/datasets/{dataset['id']}/gallery").json()
    assert [(each["name"], each["count"]) for each in gallery] == [("blue", 20), ("red", 25)]
    for each, channel in zip(gallery, (2, 0), strict=True):
        shown = np.array([Image.open(io.BytesIO(b64decode(one))) for one in each["thumbnails"]])
        assert shown.shape == (15, 48, 36, 3)
        assert (shown.argmax(3) == channel).all()
    assert "gallery" not in dataset


def test_an_unreadable_upload_names_its_cause_and_leaves_nothing(http):
    holes, pickled = io.BytesIO(), io.BytesIO()
    np.save(holes, np.array([[1.0, 2.0], [3.0, np.nan]]))
    np.save(pickled, np.array([{}, {}], dtype=object))
    assert "nan" in refusal(post(http, holes.getvalue(), "holes.npy"), 422, "invalid_input").lower()
    assert "pickle" in refusal(post(http, pickled.getvalue(), "objects.npy"), 422, "invalid_input").lower()
    settings = http.backend.settings
    for name in ("a.npz", "a.npy", "a.csv.gz", "a.parquet", "a.xlsx", "a.zip", "a.jsonl", "a"):
        for content in (b"", b"\x00\xff not what its name says"):
            assert str(settings.data_dir) not in refusal(post(http, content, name), 422, "invalid_input")
    assert (keys(http.backend), list(settings.scratch_dir.iterdir())) == (set(), [])
    assert http.get("/v1/datasets").json() == {"items": [], "next": None}


def test_a_name_is_never_a_path(http):
    for name in ("", "../up.npz", "/tmp/a.npz", "c:\\a.npz", "s3://bucket/a.npz", "..", "a\0.npz", "é" * 130 + ".npz"):
        assert "name" in refusal(post(http, npz(), name), 422, "invalid_request")
    assert "seperator" in refusal(post(http, TABLE, "t.csv", seperator=";"), 422, "invalid_request")


@pytest.mark.parametrize("body", [bytes, lambda content: iter([content])], ids=["announced", "chunked"])
def test_limits_come_from_variables(start, body):
    http = start(DECOCT_LIMIT_UPLOAD_BYTES="20000", DECOCT_LIMIT_ROWS="250")
    assert "20,000" in refusal(post(http, body(npz(rows=1000))), 413, "too_large")
    assert "250" in refusal(post(http, body(npz(rows=251))), 422, "limit_exceeded")
    assert post(http, body(npz(rows=250))).status_code == 201


def test_a_repeated_upload_makes_one_dataset(http):
    first, again = (post(http, npz(), headers={"Idempotency-Key": "a"}).json() for _ in range(2))
    assert first == again
    refusal(post(http, npz(seed=1), headers={"Idempotency-Key": "a"}), 422, "idempotency_mismatch")
    assert len(keys(http.backend)) == 1


def test_a_dataset_that_a_job_needs_cannot_be_deleted(http):
    train, test = upload(http), upload(http)
    job = submit(http, train, test_dataset_id=test)
    for dataset in (train, test):
        assert job in refusal(http.delete(f"/v1/datasets/{dataset}"), 409, "dataset_in_use")
    http.post(f"/v1/jobs/{job}/cancel")
    assert [http.delete(f"/v1/datasets/{dataset}").status_code for dataset in (train, test)] == [204, 204]
    assert http.get(f"/v1/jobs/{job}").json()["status"] == "cancelled"


def test_paging_survives_deleting_the_cursor(either):
    http = either
    ids = [upload(http) for _ in range(4)][::-1]
    first = http.get("/v1/datasets", params={"limit": 2}).json()
    http.delete(f"/v1/datasets/{first['next']}")
    second = http.get("/v1/datasets", params={"limit": 2, "after": first["next"]}).json()
    assert [each["id"] for each in first["items"] + second["items"]] == ids
    assert second["next"] is None
