import os
import time

import pytest

from backends import MODES, OWNER, add_dataset, add_job, backdate, keys, latest, prepared, put, succeed
from decoct_worker.records import DatasetRecord, JobRecord, new_id
from decoct_worker.scratch import scratch_folder, sweep_scratch
from decoct_worker.sweeper import sweep_after_restart, sweep_expired, sweep_jobs, sweep_storage

YEAR = 365 * 86_400


def test_lost_messages_are_made_up_for_once(backend):
    dataset = add_dataset(backend)
    for queue in ("any", "any", "cuda"):
        add_job(backend, dataset, queue=queue)
    for _ in range(3):
        sweep_jobs(backend)
    assert (backend.broker.size("any"), backend.broker.size("cuda")) == (2, 1)


def test_a_silent_workers_job_is_queued_again(backend):
    job = add_job(backend, add_dataset(backend))
    backdate(backend, backend.leases.claim("any"), lease_until=3600)
    sweep_jobs(backend)
    assert (latest(backend, job).status, backend.broker.size("any")) == ("queued", 1)


def test_only_old_files_that_no_row_points_to_are_swept(backend, monkeypatch):
    dataset = add_dataset(backend)
    add_job(backend, dataset)
    stale = backend.leases.claim("any")
    backend.leases.hand_back(stale)
    succeed(backend, points=b"kept")
    add_job(backend, dataset)
    put(backend, f"{backend.leases.claim('any').prefix}/points", b"still being stored")
    put(backend, "datasets/notes.txt", b"not the service's")
    kept = keys(backend)
    put(backend, f"{stale.prefix}/points", b"from a stale run")
    put(backend, f"datasets/{new_id()}/data", b"its row was never written")

    sweep_storage(backend)
    assert len(keys(backend) - kept) == 2
    later = time.time() + backend.settings.orphan_seconds + 60
    monkeypatch.setattr("decoct_worker.sweeper.time", type("Later", (), {"time": lambda: later}))
    sweep_storage(backend)
    assert keys(backend) == kept


def test_scratch_folders_are_swept_unless_in_use(tmp_path):
    with prepared(tmp_path) as backend, scratch_folder(backend.settings) as busy:
        abandoned, new = busy.with_name("abandoned"), busy.with_name("new")
        for folder in (abandoned, new):
            folder.mkdir()
            (folder / "partial").write_bytes(b"half an upload")
        for folder in (busy, abandoned):
            os.utime(folder, (0, 0))
        sweep_scratch(backend.settings)
        assert set(busy.parent.iterdir()) == {busy, new}


def test_a_folder_that_only_its_own_machine_sees_locked_is_kept(tmp_path, monkeypatch):
    with prepared(tmp_path) as backend, scratch_folder(backend.settings) as busy:
        for _ in range(20):  # half an hour, in which no file is added to it
            os.utime(busy, (earlier := busy.stat().st_mtime - 90, earlier))
            with monkeypatch.context() as elsewhere:
                elsewhere.setattr("fcntl.flock", lambda *_: None)
                sweep_scratch(backend.settings)
            assert busy.exists()
            sweep_scratch(backend.settings)


def test_a_restart_frees_at_once_what_the_last_server_held(tmp_path):
    caps = {"DECOCT_API_KEYS": f"{OWNER}:{'s' * 16}", "DECOCT_KEY_BYTES": "10"}
    with prepared(tmp_path, **caps) as backend, backend.reservations.for_upload(OWNER, None) as reserve:
        reserve(10)
        (backend.settings.scratch_dir / "left").mkdir()
        sweep_after_restart(backend)
        assert list(backend.settings.scratch_dir.iterdir()) == []
        with backend.reservations.for_upload(OWNER, None) as reserve_anew:
            reserve_anew(10)


def test_results_stay_without_a_retention_time(backend):
    add_job(backend, add_dataset(backend))
    job = succeed(backend, points=b"kept")
    backdate(backend, job, finished_at=YEAR)
    sweep_expired(backend)
    assert latest(backend, job).status == "succeeded"


@pytest.mark.parametrize("mode", MODES)
def test_retention_deletes_what_is_old_and_no_longer_needed(tmp_path, mode):
    with prepared(tmp_path, mode, DECOCT_RETENTION_SECONDS="3600") as backend:
        spent, shared, new = (add_dataset(backend) for _ in range(3))
        for dataset in (spent, shared, shared):
            add_job(backend, dataset)
        old, lender, recent = (succeed(backend, points=b"x") for _ in range(3))
        borrower = add_job(backend, shared, encoder_from=lender.id)
        for record in (spent, shared):
            backdate(backend, record, created_at=YEAR)
        for record in (old, lender):
            backdate(backend, record, finished_at=YEAR)
        sweep_expired(backend)
        left = {each.id for kind in (DatasetRecord, JobRecord) for each in backend.store(OWNER).page(kind, None, 9)[0]}
        assert left == {shared.id, new.id, lender.id, recent.id, borrower.id}
        assert {key.split("/")[1] for key in keys(backend)} == left - {borrower.id}
