import os
import re
import shutil
import socket
from unittest import mock

from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from backends import succeed
from backing import redis_server, require
from decoct_app.api.app import create_app
from decoct_worker.failures import Failure
from decoct_worker.settings import Settings
from services import environment, free_port, refusal, submit, upload


def test_ready_needs_a_worker(either):
    http = either
    assert refusal(http.get("/ready"), 503, "not_ready").startswith("No worker")
    http.backend.roster.renew("a", "cuda", 2**30)
    assert http.get("/ready").json() == {"workers": {"cpu": 0, "cuda": 1}}


def test_without_its_broker_the_api_says_so_and_still_accepts_jobs(start):
    http = start(DECOCT_BROKER_URL=f"redis://127.0.0.1:{free_port()}/0")
    assert "broker" in refusal(http.get("/ready"), 503, "not_ready")
    assert http.get(f"/v1/jobs/{submit(http, upload(http))}").json()["status"] == "queued"


def test_a_frozen_broker_does_not_hold_a_submission_for_good(start):
    require(shutil.which("redis-server"), "needs redis-server")
    with redis_server() as (redis, variables):
        http = start(**variables)
        dataset = upload(http)
        submit(http, dataset)
        redis.process.suspend()
        assert http.get(f"/v1/jobs/{submit(http, dataset)}").json()["status"] == "queued"


def test_without_its_database_and_storage_the_api_says_so(tmp_path):
    with socket.socket() as closed:  # bound and not listening, so that connecting is refused
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        variables = environment(
            DECOCT_DATA_DIR=str(tmp_path),
            DECOCT_DATABASE_URL=f"postgresql://decoct:hidden@{address}/decoct",
            DECOCT_STORAGE_URL="s3://bucket",
            AWS_ENDPOINT_URL=f"http://{address}",
            AWS_ACCESS_KEY_ID="key",
            AWS_SECRET_ACCESS_KEY="hidden",
        )
        with mock.patch.dict(os.environ, variables, clear=True):
            http = TestClient(create_app(Settings()), base_url="http://localhost")
            detail = refusal(http.get("/ready"), 503, "not_ready")
            assert detail == "The database does not answer. The storage does not answer."
            assert address not in refusal(http.get("/v1/jobs"), 503, "unavailable")
            assert http.get("/health").status_code == 200


def test_metrics_count_what_happened_even_to_deleted_jobs(either):
    http, backend = either, either.backend
    dataset = upload(http)
    jobs = [submit(http, dataset) for _ in range(7)]
    for _ in range(2):
        succeed(backend)
    backend.leases.fail(backend.leases.claim("any"), Failure(code="time_limit", detail=""))
    backend.leases.claim("any")
    http.post(f"/v1/jobs/{jobs[-1]}/cancel")
    http.delete(f"/v1/jobs/{jobs[0]}")
    families = text_string_to_metric_families(http.get("/metrics").text)
    samples = {(each.name, *sorted(each.labels.values())): each.value for f in families for each in f.samples}
    expected = {
        ("decoct_queue_depth", "any"): 2,
        ("decoct_jobs_running", "any"): 1,
        ("decoct_jobs_finished_total", "succeeded"): 2,
        ("decoct_jobs_finished_total", "cancelled"): 1,
        ("decoct_job_failures_total", "time_limit"): 1,
        ("decoct_job_wait_seconds_count", "any"): 4,
        ("decoct_job_stage_seconds_sum", "compress"): 4.0,
        ("decoct_job_stage_seconds_bucket", "1.0", "compress"): 0,
        ("decoct_job_stage_seconds_bucket", "3.0", "compress"): 2,
        ("decoct_job_stage_seconds_bucket", "+Inf", "compress"): 2,
    }
    assert {key: samples.get(key) for key in expected} == expected


def test_the_docs_need_no_other_host(http):
    links = re.findall(r'(?:href|src)="([^"]+)"', http.get("/docs").text)
    assert links
    assert all(link.startswith("/") and http.get(link).is_success for link in links)
