import hashlib
import random

from backends import put, succeed
from services import refusal, submit, upload

CONTENT = random.Random(0).randbytes(3 * 2**20)
SIZE, ETAG = len(CONTENT), f'"{hashlib.sha256(CONTENT).hexdigest()}"'


def test_downloads(either):
    http = either
    job = submit(http, upload(http))
    url = f"/v1/jobs/{job}/artifacts/points.npy"
    refusal(http.get(url), 409, "job_not_succeeded")
    succeed(http.backend, **{"points.npy": CONTENT})
    assert http.get(f"/v1/jobs/{job}").json()["artifacts"][0]["url"] == url
    assert "points.npy" in refusal(http.get(url.replace("points", "other")), 404, "not_found")

    whole, head = http.get(url), http.head(url)
    assert (whole.content, whole.headers["etag"]) == (CONTENT, ETAG)
    assert (head.content, head.headers["content-length"]) == (b"", str(SIZE))
    assert http.get(url, headers={"If-None-Match": f'"other", {ETAG}'}).status_code == 304

    for span, start, end in [
        ("0-0", 0, 1),
        ("5-2000000", 5, 2_000_001),
        ("7-", 7, SIZE),
        ("-9", SIZE - 9, SIZE),
        ("9-99999999", 9, SIZE),
        ("-99999999", 0, SIZE),
    ]:
        part = http.get(url, headers={"Range": f"bytes={span}", "If-Range": ETAG})
        assert (part.status_code, part.headers["content-range"]) == (206, f"bytes {start}-{end - 1}/{SIZE}")
        assert part.content == CONTENT[start:end]
    for headers in ({"Range": "bytes=0-1", "If-Range": '"other"'}, {"Range": "bytes=0-1,5-6"}, {"Range": "rows=1-2"}):
        assert http.get(url, headers=headers).content == CONTENT
    beyond = http.get(url, headers={"Range": f"bytes={SIZE}-"})
    refusal(beyond, 416, "bad_range")
    assert beyond.headers["content-range"] == f"bytes */{SIZE}"


def test_a_downloads_name_tells_jobs_apart_and_stays_one_harmless_name(http):
    job = submit(http, upload(http))
    record = http.backend.leases.claim("any")
    put(http.backend, f"{record.prefix}/bundle.zip", b"")
    artifacts = [{"name": "bundle.zip", "size": 0, "sha256": ""}]
    http.backend.leases.succeed(record, {"data": 'Größe"; a=b.csv.gz', "m": 9}, artifacts, {})
    rest = f"e_a_b-bdc-9-{job[-6:]}-bundle.zip"
    assert http.head(f"/v1/jobs/{job}/artifacts/bundle.zip").headers["content-disposition"] == (
        f"attachment; filename=\"Gr__{rest}\"; filename*=UTF-8''Gr%C3%B6%C3%9F{rest}"
    )


def test_the_report_is_shown_in_a_sandbox_without_scripts(http):
    job = submit(http, upload(http))
    succeed(http.backend, **{"report.html": b"<p>report"})
    headers = http.get(f"/v1/jobs/{job}/artifacts/report.html").headers
    assert headers["content-type"].startswith("text/html")
    assert headers["content-disposition"].startswith("inline")
    assert {"sandbox", "default-src 'none'"} <= set(headers["content-security-policy"].split("; "))
