"""`decoct serve` on a small disk in memory, which only the test's own processes see."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from services import (
    COMPUTE,
    Process,
    answers,
    client,
    decoct,
    free_port,
    npz,
    refusal,
    submit,
    until,
    upload,
    wait,
)


@pytest.fixture
def small_disk(tmp_path):
    """The command prefix under which `tmp_path/data` is 48 MiB, and that folder as seen from outside."""
    (data := tmp_path / "data").mkdir()
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs -o size=48m tmpfs "$0" && exec "$@"']
    if not shutil.which("unshare") or subprocess.run([*mount, data, "true"], capture_output=True).returncode:
        pytest.skip("needs Linux's user namespaces")
    with Process([*mount, data, "sleep", "infinity"], tmp_path / "mount.log") as holder:
        until(lambda: holder.process.name() == "sleep")
        inside = Path(f"/proc/{holder.process.pid}/root{data}")
        assert shutil.disk_usage(inside).total == 48 * 2**20
        yield ["nsenter", "--user", "--mount", "--preserve-credentials", f"--target={holder.process.pid}"], inside


def fill(folder):
    with suppress(OSError), (folder / "filler").open("ab", buffering=0) as file:
        for _ in range(2**10):
            file.write(os.urandom(2**16))


def test_on_a_full_disk_jobs_fail_the_server_restarts_and_deleting_makes_room(small_disk, tmp_path):
    (prefix, disk), port = small_disk, free_port()
    (disk / "filler").write_bytes(bytes(44 * 2**20))  # with no room to warm up, the worker starts sooner
    with decoct(tmp_path, "serve", "--port", port, prefix=prefix) as server, client(port) as http:
        until(lambda: answers(http, "/ready", server))
        (disk / "filler").unlink()
        small, large = upload(http), upload(http, npz(rows=50_000, width=32))
        [compute] = server.running(COMPUTE)
        compute.suspend()
        job = wait(http, submit(http, small), ["running"])["id"]
        fill(disk)
        compute.resume()
        assert wait(http, job)["error"]["code"] == "out_of_disk"
        refusal(http.post("/v1/datasets?name=a.npz", content=npz()), 507, "out_of_disk")
        fill(disk)
        assert http.delete(f"/v1/jobs/{job}").status_code == 204

        server.process.terminate()
        server.process.wait()
        fill(disk)
        server.start()
        until(lambda: answers(http, "/ready", server))
        assert wait(http, submit(http, small))["error"]["code"] == "out_of_disk"
        fill(disk)
        assert http.delete(f"/v1/datasets/{large}").status_code == 204
        assert http.post("/v1/datasets?name=a.npz", content=npz()).status_code == 201
