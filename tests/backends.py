"""The service's parts inside the test's own process, on SQLite and a folder or on the real servers."""

import hashlib
import os
import shutil
from contextlib import contextmanager, nullcontext
from unittest import mock

from sqlalchemy import update

from backing import fresh
from decoct_worker.backend import Backend
from decoct_worker.records import DatasetRecord, JobRecord, new_id
from decoct_worker.scratch import scratch_folder
from decoct_worker.settings import Settings
from services import environment, npz

MODES = ("embedded", "fleet")
OWNER = "local"


@contextmanager
def prepared(folder, mode="embedded", **variables):
    """A new backend. Its variables stay set meanwhile, for the sake of child processes."""
    with fresh() if mode == "fleet" else nullcontext({}) as servers:
        variables = environment(DECOCT_DATA_DIR=str(folder), **servers, **variables)
        with mock.patch.dict(os.environ, variables, clear=True):
            backend = Backend(Settings())
            backend.prepare()
            yield backend
            backend.broker.app.close()
            backend.database.engine.dispose()
            shutil.rmtree(backend.settings.spare_dir, ignore_errors=True)  # pytest keeps the folders of past runs


def put(backend, key, content):
    with scratch_folder(backend.settings) as scratch:
        (scratch / "file").write_bytes(content)
        backend.blobs.put(key, scratch / "file")


def keys(backend):
    return {key for folder in ("datasets", "jobs") for key, _ in backend.blobs.list(folder)}


def add_dataset(backend, content=None, name="train.npz", owner=OWNER):
    content = npz() if content is None else content
    fields = {"name": name, "size": len(content), "sha256": "", "read_options": {}, "summary": {}, "fingerprint": ""}
    dataset = DatasetRecord(id=new_id(), **fields)
    put(backend, dataset.key, content)
    return backend.store(owner).add(dataset)


def add_job(backend, dataset, options=None, **fields):
    options = {"method": "bdc", "m": 9, "effort": "low", "evaluate": False, **(options or {})}
    return backend.store(dataset.owner).add(JobRecord(dataset_id=dataset.id, options=options, fingerprint="", **fields))


def latest(backend, job):
    return backend.store(job.owner).get(JobRecord, job.id)


def backdate(backend, record, **seconds):
    """Moves the named times into the past, as if that long had gone by."""
    kind = type(record)
    earlier = {name: getattr(kind, name) - amount for name, amount in seconds.items()}
    with backend.database.session() as session:
        session.execute(update(kind).filter_by(id=record.id).values(earlier))


def succeed(backend, **files):
    """Takes the next queued job through to success as a worker would, with `files` as its artifacts."""
    job = backend.leases.claim("any")
    for name, content in files.items():
        put(backend, f"{job.prefix}/{name}", content)
    artifacts = [{"name": n, "size": len(c), "sha256": hashlib.sha256(c).hexdigest()} for n, c in files.items()]
    assert backend.leases.succeed(job, {"rows": 1}, artifacts, {"compress": 2.0})
    return latest(backend, job)
