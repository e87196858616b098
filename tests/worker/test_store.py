from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from backends import MODES, OWNER, add_dataset, add_job, prepared
from decoct_worker.backend import Backend
from decoct_worker.failures import Refusal
from decoct_worker.records import DatasetRecord, JobRecord, Record


def race(*calls):
    """Each call's result, or the code of its refusal."""

    def outcome(call):
        try:
            return call()
        except Refusal as refusal:
            return refusal.code

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(outcome, calls))


def test_the_migrations_make_the_tables_that_the_records_describe(backend):
    with backend.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Record.metadata) == []


def test_processes_may_migrate_at_once(backend):
    Record.metadata.drop_all(backend.database.engine)
    with backend.database.session() as session:
        session.execute(text("DROP TABLE alembic_version"))
    race(*(Backend(backend.settings).prepare for _ in range(4)))
    assert add_dataset(backend).owner == OWNER


def test_a_transaction_that_fails_leaves_nothing(backend):
    dataset = add_dataset(backend)
    with pytest.raises(KeyError), backend.database.locked(OWNER) as session:
        session.execute(text("DELETE FROM datasets"))
        raise KeyError
    assert backend.store(OWNER).get(DatasetRecord, dataset.id).name == dataset.name


def test_racing_repeats_make_one_job(backend):
    dataset = add_dataset(backend)
    jobs = race(*[lambda: add_job(backend, dataset, idempotency_key="once")] * 8)
    assert len({job.id for job in jobs}) == 1


@pytest.mark.parametrize("mode", MODES)
def test_racing_requests_cannot_pass_a_cap(tmp_path, mode):
    caps = {"DECOCT_API_KEYS": f"{OWNER}:{'s' * 16}", "DECOCT_KEY_JOBS": "3", "DECOCT_KEY_BYTES": "45"}
    with prepared(tmp_path, mode, **caps) as backend:
        dataset = add_dataset(backend, b"ten bytes.")
        assert race(*[lambda: add_job(backend, dataset)] * 8).count("job_quota") == 5
        assert race(*[lambda: add_dataset(backend, b"ten bytes.")] * 8).count("storage_quota") == 5


def test_no_job_is_accepted_on_a_dataset_that_is_being_deleted(backend):
    for _ in range(15):
        dataset = add_dataset(backend, b"x")
        job, deletion = race(
            lambda dataset=dataset: add_job(backend, dataset),
            lambda dataset=dataset: backend.delete(OWNER, DatasetRecord, dataset.id),
        )
        assert deletion == ("dataset_in_use" if isinstance(job, JobRecord) else None)
