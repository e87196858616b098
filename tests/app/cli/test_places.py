"""The command line shows a queued job's place. The server is made up, so that the job stays where it is."""

from unittest import mock

import httpx
import pytest
from click.testing import CliRunner

from decoct_app.cli.main import main
from decoct_app.client import Client

JOB = {
    **dict.fromkeys(("test_dataset_id", "diagnostics", "error", "started_at", "finished_at")),
    **{"id": "a", "dataset_id": "b", "status": "queued", "place": 7, "options": {"method": "ld"}, "attempts": 0},
    **{"progress": {"stage": None, "fraction": 0}, "artifacts": [], "created_at": 0},
}


@pytest.mark.parametrize(
    ("arguments", "answers"),
    [
        (["show", "a"], [JOB]),
        (["list"], [{"items": [JOB], "next": None}]),
        (["download", "a"], [JOB, {**JOB, "status": "cancelled", "place": None}]),
    ],
)
def test_a_queued_job_shows_its_place(arguments, answers):
    replies = (httpx.Response(200, json=each) for each in answers)
    client = Client(transport=httpx.MockTransport(lambda _: next(replies)))
    with mock.patch("decoct_app.cli.remote.connect", return_value=client), mock.patch("rich.progress.Progress") as bar:
        printed = CliRunner().invoke(main, ["jobs", *arguments], catch_exceptions=False).output
    assert "queued, place 7" in printed + str(bar.mock_calls)
