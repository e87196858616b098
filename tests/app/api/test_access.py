import pytest

from backends import MODES, succeed
from services import npz, refusal, submit, upload

ANN, ANN_NEW, BOB = "a" * 16, "n" * 16, "b" * 16
KEYS = f"ann:{ANN},ann:{ANN_NEW},bob:{BOB}"


def use(http, secret):
    http.headers["Authorization"] = f"Bearer {secret}"


def test_a_key_is_checked_before_the_body_is_read(start):
    http = start(DECOCT_API_KEYS=KEYS)

    def body():
        pytest.fail("the body was read")
        yield b""

    for value in ("", "Bearer", "Bearer wrong", f"Basic {ANN}", f"Bearer ann:{ANN}"):
        for path in ("/v1/datasets?name=a.csv", "/v1/jobs"):
            reply = http.post(path, content=body(), headers={"Authorization": value})
            refusal(reply, 401, "unauthorized")
            assert reply.headers["www-authenticate"] == "Bearer"
    refusal(http.get("/metrics"), 401, "unauthorized")
    for path in ("/", "/health", "/docs", "/openapi.json"):
        assert http.get(path, headers={"Host": "decoct.example"}).status_code == 200


@pytest.mark.parametrize("mode", MODES)
def test_a_key_sees_only_its_own(start, mode):
    http = start(mode, DECOCT_API_KEYS=KEYS)
    use(http, ANN)
    dataset = upload(http)
    request = {"dataset_id": dataset, "method": "bdc"}
    job = http.post("/v1/jobs", json=request, headers={"Idempotency-Key": "a"}).json()["id"]
    succeed(http.backend, points=b"x")

    use(http, BOB)
    assert [http.get(f"/v1/{kind}").json()["items"] for kind in ("datasets", "jobs")] == [[], []]
    for method, path in [
        *((method, path) for method in ("GET", "DELETE") for path in (f"datasets/{dataset}", f"jobs/{job}")),
        ("GET", f"datasets/{dataset}/gallery"),
        ("GET", f"jobs/{job}/events"),
        ("GET", f"jobs/{job}/artifacts/points"),
        ("POST", f"jobs/{job}/cancel"),
    ]:
        refusal(http.request(method, f"/v1/{path}"), 404, "not_found")
    refusal(http.put(f"/v1/datasets/{dataset}/read_options", json={}), 404, "not_found")
    own = {**request, "dataset_id": upload(http)}
    for borrowed in (
        request,
        {**own, "test_dataset_id": dataset},
        {**own, "encoder_from": job},
        {**own, "previous": job},
    ):
        refusal(http.post("/v1/jobs", json=borrowed, headers={"Idempotency-Key": "a"}), 404, "not_found")

    use(http, ANN_NEW)
    assert http.get(f"/v1/jobs/{job}/artifacts/points").content == b"x"


@pytest.mark.parametrize("mode", MODES)
def test_each_key_has_its_own_caps(start, mode):
    size = len(npz())
    http = start(mode, DECOCT_API_KEYS=KEYS, DECOCT_KEY_JOBS="1", DECOCT_KEY_BYTES=str(size + 100))
    for secret in (ANN, BOB):
        use(http, secret)
        first, repeat = (
            http.post("/v1/datasets?name=a.npz", content=npz(), headers={"Idempotency-Key": "a"}) for _ in range(2)
        )
        assert first.json() == repeat.json()
        refusal(http.post("/v1/datasets?name=a.npz", content=npz()), 413, "storage_quota")
        request = {"dataset_id": first.json()["id"], "method": "bdc"}
        job = submit(http, request["dataset_id"])
        refusal(http.post("/v1/jobs", json=request), 429, "job_quota")
        succeed(http.backend, points=b"x" * 100)
        refusal(http.post("/v1/jobs", json=request), 413, "storage_quota")
        http.delete(f"/v1/jobs/{job}")
        assert http.post(f"/v1/jobs/{submit(http, request['dataset_id'])}/cancel").is_success


def test_without_keys_no_other_site_can_drive_the_server(http):
    for host in ("localhost", "localhost:8000", "127.0.0.1:9", "[::1]:8000"):
        assert http.get("/v1/jobs", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200
    for host in ("site.example", "localhost.site.example", "127.0.0.1.site.example:8000", "localhost@site.example"):
        refusal(http.get("/v1/jobs", headers={"Host": host}), 403, "foreign_host")
    for origin in ("http://site.example", "null", "http://127.0.0.1:3000"):
        refusal(http.post("/v1/datasets?name=a.npz", content=npz(), headers={"Origin": origin}), 403, "foreign_origin")
