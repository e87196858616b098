"""A data folder that a release's server left behind is served whole, and its waiting job runs."""

import hashlib
import json
import zipfile
from pathlib import Path

import pytest

from services import serving, wait

STORED = sorted(Path(__file__).parent.glob("*/service.zip"))


def fields_of(old, new):
    """`new` without the fields that were added since `old`, at any depth."""
    if isinstance(old, dict):
        return {name: fields_of(each, new[name]) for name, each in old.items()}
    return [fields_of(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


@pytest.mark.parametrize("archive", STORED, ids=lambda path: path.parent.name)
def test_a_stored_database_is_served_whole(archive, tmp_path):
    zipfile.ZipFile(archive).extractall(tmp_path)
    listed = json.loads((tmp_path / "listed.json").read_text())
    waiting, *ended = listed["jobs"]
    with serving(tmp_path, DECOCT_SWEEP_SECONDS="0.2") as server:
        for kind, records in (("datasets", listed["datasets"]), ("jobs", ended)):
            for record in records:
                found = server.http.get(f"/v1/{kind}/{record['id']}").json()
                assert fields_of(record, found) == record
        artifacts = [each for job in ended for each in job["artifacts"]]
        assert len(artifacts) > 20
        for each in artifacts:
            assert hashlib.sha256(server.http.get(each["url"]).content).hexdigest() == each["sha256"]
        job = wait(server.http, waiting["id"])  # it reuses a stored job's encoder
        assert (job["status"], job["error"]) == ("succeeded", None)
        assert job["diagnostics"]["m"] == 12
