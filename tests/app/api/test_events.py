"""An event stream that cannot see its job goes on when it can again, or else says why not."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from sqlalchemy.exc import OperationalError

from backends import succeed
from backing import postgres_server, require
from services import submit, until, upload


def test_a_stream_outlasts_a_restart_of_postgresql(start):
    require(shutil.which("postgres"), "needs postgres")
    with postgres_server() as (postgres, variables), ThreadPoolExecutor(1) as pool:
        http = start(**variables)
        job, lookups, outcomes = submit(http, upload(http)), http.app.state.jobs, []
        find = lookups.find

        async def watched(id):
            try:
                return await find(id)
            except OperationalError:
                outcomes.append("failed")
                raise
            finally:
                outcomes.append("looked")

        with mock.patch.object(lookups, "find", watched):
            stream = pool.submit(http.get, f"/v1/jobs/{job}/events")
            until(lambda: outcomes)
            postgres.process.send_signal(signal.SIGINT)
            postgres.process.wait()
            until(lambda: "failed" in outcomes)
            postgres.start()
            until(lambda: http.get("/v1/jobs").is_success)
            succeed(http.backend)
            events = [json.loads(each.removeprefix("data:")) for each in stream.result().text.strip().split("\n\n")]
    assert (events[0]["status"], events[-1]["status"]) == ("queued", "succeeded")


@pytest.mark.parametrize(("then", "code"), [(OperationalError("", {}, OSError()), "unavailable"), (None, "not_found")])
def test_a_stream_that_cannot_go_on_says_why(http, monkeypatch, then, code):
    job = submit(http, upload(http))
    monkeypatch.setattr("decoct_app.api.routes.jobs.OUTAGE_SECONDS", -1)
    monkeypatch.setattr(
        http.app.state.jobs, "find", mock.AsyncMock(side_effect=[http.backend.leases.claim("any"), then])
    )
    first, last = http.get(f"/v1/jobs/{job}/events").text.strip().split("\n\n")
    assert json.loads(first.removeprefix("data:"))["status"] == "running"
    assert json.loads(last.removeprefix("event: problem\ndata:"))["code"] == code
