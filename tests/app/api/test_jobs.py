import json

import pytest

from backends import keys, succeed
from decoct.options import DEFAULT_TEXT_MODEL
from services import npz, refusal, submit, upload

TEXTS = b"message,topic\n" + b"".join(b"where is my card number %d now please,%d\n" % (i, i % 2) for i in range(60))


@pytest.fixture
def post(http):
    dataset = upload(http)
    return lambda headers=None, **options: http.post(
        "/v1/jobs", json={"dataset_id": dataset, "method": "bdc", **options}, headers=headers
    )


def test_a_submission_is_recorded_and_wakes_a_worker(http, post):
    reply = post(m=12)
    job = reply.json()
    assert (reply.status_code, job["status"], job["options"]["m"], job["artifacts"]) == (202, "queued", 12, [])
    assert http.get(reply.headers["location"]).json() == job
    assert http.backend.broker.size("any") >= 1


def test_what_cannot_work_is_refused_at_once_in_words(http, post):
    narrow = upload(http, npz(width=5))
    for options, status, code, words in [
        ({"m": 0}, 422, "invalid_request", "m=0"),
        ({"icp": 3}, 422, "invalid_request", "'ipc'"),
        ({"m": 9, "ipc": 3}, 422, "invalid_request", "both"),
        ({"m": 201}, 422, "invalid_input", "200 rows"),
        ({"p": 7}, 422, "invalid_input", "p=7"),
        ({"test_dataset_id": narrow}, 422, "invalid_input", "(5,)"),
        ({"test_dataset_id": "0" * 32}, 404, "not_found", "dataset"),
        ({"encoder_from": "/srv/results"}, 422, "invalid_request", "encoder_from"),
        ({"encoder_from": "0" * 32}, 404, "not_found", "job"),
        ({"previous": "/srv/results"}, 422, "invalid_request", "previous"),
        ({"device": "cuda:1"}, 422, "invalid_request", "one card"),
    ]:
        assert words in refusal(post(**options), status, code)
    assert http.get("/v1/jobs").json()["items"] == []


def test_bodies_that_are_no_request(http):
    as_json = {"Content-Type": "application/json"}
    assert "JSON" in refusal(http.post("/v1/jobs", content="{", headers=as_json), 422, "invalid_request")
    assert "Content-Type" in refusal(http.post("/v1/jobs", data={"method": "ld"}), 422, "invalid_request")
    refusal(http.post("/v1/jobs", content='{"\\ud800": NaN}', headers=as_json), 422, "invalid_request")
    for body in (b" " * 2**21, iter([b" " * 2**21])):
        refusal(http.post("/v1/jobs", content=body, headers=as_json), 413, "too_large")
    refusal(http.put("/v1/jobs"), 405, "method_not_allowed")
    refusal(http.get("/v1/nothing"), 404, "not_found")


def test_only_allowed_models_are_loaded(start):
    http = start(DECOCT_MODELS="org/one, org/two")
    request = {"dataset_id": upload(http, TEXTS, "texts.csv"), "method": "ld", "label": "topic", "text": "message"}
    assert DEFAULT_TEXT_MODEL in refusal(http.post("/v1/jobs", json=request), 422, "model_not_allowed")
    assert "org/two" in refusal(http.post("/v1/jobs", json={**request, "model": "/srv/m"}), 422, "model_not_allowed")
    assert http.post("/v1/jobs", json={**request, "model": "org/two"}).status_code == 202


def test_cuda_jobs_need_a_gpu_worker_and_wait_in_its_queue(http, post):
    backend = http.backend
    backend.roster.renew("a", "cpu", 2**34)
    refusal(post(device="cuda"), 422, "no_gpu_worker")
    backend.roster.renew("b", "cuda", 2**34)
    job = post(device="cuda").json()
    assert (backend.broker.size("any"), backend.leases.claim("any")) == (0, None)
    assert backend.broker.size("cuda") >= 1
    assert backend.leases.claim("cuda").id == job["id"]


def test_a_job_that_fits_no_worker_is_refused_with_the_estimate(http, post):
    http.backend.roster.renew("a", "cpu", 2**27)
    assert "GiB" in refusal(post(), 422, "limit_exceeded")


def test_a_repeat_gives_the_first_job_even_once_its_dataset_is_gone(http, post):
    key = {"Idempotency-Key": "a"}
    job = post(key, m=9).json()
    refusal(post(key, m=10), 422, "idempotency_mismatch")
    http.post(f"/v1/jobs/{job['id']}/cancel")
    http.delete(f"/v1/datasets/{job['dataset_id']}").raise_for_status()
    assert post(key, m=9).json()["id"] == job["id"]


def test_a_wait_that_runs_out_still_accepts(post):
    reply = post({"Prefer": "respond-async, wait=0"})
    assert (reply.status_code, reply.headers["preference-applied"]) == (202, "wait=0")


def test_cancelling_and_deleting(http, post):
    done, job = (f"/v1/jobs/{post().json()['id']}" for _ in range(2))
    succeed(http.backend, points=b"x")
    refusal(http.post(f"{done}/cancel"), 409, "job_finished")
    refusal(http.delete(job), 409, "job_active")
    assert [http.post(f"{job}/cancel").json()["status"] for _ in range(2)] == ["cancelled"] * 2
    assert json.loads(http.get(f"{job}/events").text.removeprefix("data:"))["status"] == "cancelled"
    assert [http.delete(each).status_code for each in (job, done, done)] == [204, 204, 404]
    refusal(http.get(f"{job}/events"), 404, "not_found")
    assert not any(key.startswith("jobs") for key in keys(http.backend))


@pytest.mark.parametrize("option", ["encoder_from", "previous"])
def test_an_earlier_job_must_have_succeeded_and_then_stays(http, post, option):
    lender = post().json()["id"]
    refusal(post(**{option: lender}), 409, "job_not_succeeded")
    succeed(http.backend)
    assert post(**{option: lender}).json()["options"][option] == lender
    refusal(http.delete(f"/v1/jobs/{lender}"), 409, "job_in_use")


def test_lists_filter_by_dataset_and_status(either):
    http = either
    one, other = upload(http), upload(http)
    a, b, c = submit(http, one), submit(http, other), submit(http, one)
    succeed(http.backend)

    def listed(**query):
        return [job["id"] for job in http.get("/v1/jobs", params=query).json()["items"]]

    assert (listed(), listed(dataset_id=one), listed(status="queued")) == ([c, b, a], [c, a], [c, b])
    assert (listed(dataset_id=one, status="succeeded"), listed(after=c, limit=1)) == ([a], [b])
