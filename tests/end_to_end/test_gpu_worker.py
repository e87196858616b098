import io

import numpy as np
import pytest

import decoct
from services import npz, serving, submit, upload, wait


@pytest.mark.gpu
def test_a_gpu_worker_gives_the_librarys_points_after_a_cancelled_job(tmp_path):
    (tmp_path / "data.npz").write_bytes(content := npz(rows=20_000))
    options = {"method": "ld", "m": 30, "effort": "low", "device": "cuda"}
    with serving(tmp_path) as server:
        http, dataset = server.http, upload(server.http, content)
        cancelled = submit(http, dataset, method="ld", m=2000, effort="high")
        wait(http, cancelled, ["running"])
        http.post(f"/v1/jobs/{cancelled}/cancel").raise_for_status()
        assert wait(http, cancelled)["status"] == "cancelled"
        job = wait(http, submit(http, dataset, **options, evaluate=True))
        assert job["status"] == "succeeded"
        points = np.load(io.BytesIO(http.get(f"/v1/jobs/{job['id']}/artifacts/points.npy").content))
    np.testing.assert_array_equal(points, decoct.distill(tmp_path / "data.npz", **options).points)
