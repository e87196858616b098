import hashlib
import subprocess
import sys

import httpx
import numpy as np
import pandas as pd
import pytest

from decoct import Cancelled, InputError
from decoct_app.client import ChecksumError, Client, JobFailed, Refused, ServiceError, Unreachable
from services import free_port

QUICK = {"method": "bdc", "m": 9, "effort": "low", "evaluate": False}
SLOW = {"method": "bdc", "m": 1500, "effort": "high"}


class Meddling(httpx.HTTPTransport):
    """Lets the real server answer, then lets `meddle(request, response)` replace the answer or lose it."""

    def __init__(self, meddle):
        super().__init__()
        self.meddle = meddle

    def handle_request(self, request):
        response = super().handle_request(request)
        response.read()
        return self.meddle(request, response) or response


@pytest.fixture
def meddled(keyed_server, api_key):
    return lambda meddle, **options: Client(keyed_server.url, api_key, transport=Meddling(meddle), **options)


def test_one_call_takes_a_file_to_a_result(sdk, plants_csv, tmp_path):
    seen = []
    job = sdk.distill(plants_csv, tmp_path / "out", label="species", progress=seen.append, **QUICK)

    saved = {each.name: hashlib.sha256(each.read_bytes()).hexdigest() for each in (tmp_path / "out").iterdir()}
    assert saved == {each.name: each.sha256 for each in job.artifacts}
    assert pd.read_csv(tmp_path / "out/decoded.csv").shape == (9, 4)
    assert max(each.fraction for each in seen if each.stage == "upload") == 1
    assert (seen[-1].stage, seen[-1].fraction) == ("download", 1)


def test_read_options_and_a_test_set_reach_the_server(sdk, plants_csv, tmp_path):
    plants_csv.write_text(plants_csv.read_text().replace("clay", "unknown"))
    options = {**QUICK, "label": "species", "missing": ["unknown", "none"]}
    job = sdk.distill(plants_csv, tmp_path / "out", test=plants_csv, **options)
    for each in (job.dataset_id, job.test_dataset_id):
        assert sdk.dataset(each).columns[2].missing > 100


def test_the_test_file_has_its_own_layout(sdk, plants_xlsx, tmp_path):
    options = {**QUICK, "label": "species", "sheet": "spring", "missing": ["clay"]}
    job = sdk.distill(plants_xlsx, tmp_path / "out", test=plants_xlsx, test_options={"sheet": "autumn"}, **options)
    test = sdk.dataset(job.test_dataset_id)
    assert (job.diagnostics["rows"], test.rows) == (200, 100)
    assert test.read_options == {"sheet": "autumn", "missing": ["clay"]}


def test_every_first_answer_may_be_lost_and_nothing_happens_twice(sdk, meddled, plants_csv, tmp_path):
    lost = set()

    def lose_each_once(request, _):
        if (request.method, request.url.path) not in lost:
            lost.add((request.method, request.url.path))
            raise httpx.ReadError("lost")

    with meddled(lose_each_once) as client:
        job = client.distill(plants_csv, tmp_path / "out", **QUICK)
        assert {("POST", "/v1/datasets"), ("POST", "/v1/jobs")} <= lost
        assert [each.id for each in sdk.jobs()] == [job.id]
        assert [each.id for each in sdk.datasets()] == [job.dataset_id]
        assert len(np.load(tmp_path / "out/points.npy")) == 9
        client.delete_job(job.id)
    assert list(sdk.jobs()) == []


def test_a_damaged_download_replaces_nothing(sdk, meddled, plants_csv, tmp_path):
    job = sdk.wait(sdk.submit(sdk.upload(plants_csv).id, **QUICK).id)
    (out := tmp_path / "out").mkdir()
    (out / "points.npy").write_text("earlier")

    def damage(request, response):
        if request.url.path.endswith("weights.npy"):
            return httpx.Response(200, content=response.content[::-1])
        return None

    with meddled(damage) as client, pytest.raises(ChecksumError, match=r"weights\.npy"):
        client.download(job.id, out, names=["points.npy", "weights.npy"])
    assert {each.name: each.read_text() for each in out.iterdir()} == {"points.npy": "earlier"}


def test_a_download_replaces_an_earlier_result_but_none_of_the_users_files(sdk, plants_csv, tmp_path):
    labelled = sdk.distill(plants_csv, tmp_path / "out", label="species", **QUICK)
    sdk.distill(plants_csv, tmp_path / "out", **QUICK)
    assert not (tmp_path / "out/labels.npy").exists()

    (tmp_path / "out/labels.npy").write_text("the user's own")
    with pytest.raises(InputError, match=r"would overwrite labels\.npy"):
        sdk.download(labelled.id, tmp_path / "out")
    assert (tmp_path / "out/labels.npy").read_text() == "the user's own"


def test_an_artifact_cannot_leave_the_folder(sdk, meddled, plants_csv, tmp_path):
    job = sdk.wait(sdk.submit(sdk.upload(plants_csv).id, **QUICK).id)

    def rename(_, response):
        return httpx.Response(200, content=response.content.replace(b'"points.npy"', b'"../points.npy"'))

    with meddled(rename) as client, pytest.raises(ServiceError, match="not a plain file name"):
        client.download(job.id, tmp_path / "out")


def test_a_damaged_upload_is_noticed(meddled, plants_csv):
    def other_hash(_, response):
        return httpx.Response(201, json={**response.json(), "sha256": "0" * 64})

    with meddled(other_hash) as client, pytest.raises(ChecksumError, match=r"plants\.csv"):
        client.upload(plants_csv)


def test_a_refusal_has_the_servers_words_and_leaves_no_upload(sdk, plants_csv, tmp_path):
    with pytest.raises(Refused, match="Did you mean 'species'") as refusal:
        sdk.distill(plants_csv, tmp_path / "out", method="ld", label="specie")
    assert refusal.value.status == 422
    assert list(sdk.datasets()) == []
    assert not (tmp_path / "out").exists()


def test_a_wrong_key_is_refused(keyed_server):
    with Client(keyed_server.url, "not-one-of-its-keys") as client, pytest.raises(Refused) as refusal:
        next(client.jobs())
    assert (refusal.value.status, refusal.value.code) == (401, "unauthorized")


def test_the_callback_cancels_the_job_on_the_server(sdk, slow_npz, tmp_path):
    def stop(progress):
        if progress.stage != "upload":
            raise Cancelled

    with pytest.raises(Cancelled):
        sdk.distill(slow_npz, tmp_path / "out", progress=stop, **SLOW)
    assert [job.status for job in sdk.jobs()] == ["cancelled"]


def test_a_timeout_leaves_the_job_running(sdk, slow_npz, tmp_path):
    job = sdk.submit(sdk.upload(slow_npz).id, **SLOW)
    with pytest.raises(TimeoutError):
        sdk.wait(job.id, timeout=0)
    with pytest.raises(ServiceError, match="nothing to download yet"):
        sdk.download(job.id, tmp_path)
    sdk.cancel(job.id)
    with pytest.raises(JobFailed, match="was cancelled"):
        sdk.wait(job.id)


def test_lists_follow_the_pages(keyed_server, api_key, plants_csv):
    class SmallPages(httpx.HTTPTransport):
        def handle_request(self, request):
            if request.method == "GET":
                request.url = request.url.copy_set_param("limit", 2)
            return super().handle_request(request)

    with Client(keyed_server.url, api_key, transport=SmallPages()) as client:
        uploaded = [client.upload(plants_csv).id for _ in range(5)]
        assert [each.id for each in client.datasets()] == uploaded[::-1]


@pytest.mark.parametrize(("status", "is_retried"), [(503, True), (502, True), (500, False), (429, False)])
def test_only_passing_failures_are_retried(status, is_retried):
    requests = []

    def answer(request):
        requests.append(request)
        return httpx.Response(status, text="<html>a proxy's page</html>")

    client = Client(patience=0.1, transport=httpx.MockTransport(answer))
    with pytest.raises(Refused, match=f"answered {status}"):
        client.job("any")
    assert (len(requests) > 1) == is_retried


def test_no_server_is_said_in_words():
    url = f"http://127.0.0.1:{free_port()}"
    with Client(url, patience=0) as client, pytest.raises(Unreachable, match=url):
        client.job("any")


def test_slips_are_refused_before_any_request(tmp_path, plants_csv):
    client = Client(transport=httpx.MockTransport(pytest.fail))
    with pytest.raises(InputError, match="Did you mean 'ipc'"):
        client.distill(plants_csv, tmp_path, method="ld", icp=3)
    with pytest.raises(InputError, match="test_options: shet"):
        client.distill(plants_csv, tmp_path, method="ld", test=plants_csv, test_options={"shet": "autumn"})
    with pytest.raises(InputError, match="There is no file"):
        client.upload(tmp_path / "*.parquet")
    with pytest.raises(InputError, match="not an id"):
        client.delete_job("..")
    with pytest.raises(InputError, match="should start with http"):
        Client("localhost:8000")


def test_the_client_loads_no_torch():
    code = "import sys, decoct_app.client; assert not {'torch', 'fastapi', 'celery'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_dataset_is_read_anew_without_a_second_upload(sdk, plants_xlsx):
    dataset = sdk.upload(plants_xlsx)
    anew = sdk.reread(dataset.id, sheet="autumn")
    assert (dataset.rows, anew.rows, anew.read_options) == (200, 100, {"sheet": "autumn"})
    assert list(sdk.datasets()) == [anew]
