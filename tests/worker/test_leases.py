from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from backends import OWNER, add_dataset, add_job, backdate, latest
from decoct_worker.failures import Failure, Refusal

BAD_INPUT = Failure(code="invalid_input", detail="No.")


@pytest.fixture
def job(backend):
    return add_job(backend, add_dataset(backend))


def lose(backend, run):
    backdate(backend, run, lease_until=3600)
    assert [each.id for each in backend.leases.expire()] == [run.id]


def test_racing_workers_claim_each_job_once(backend):
    dataset = add_dataset(backend)
    jobs = [add_job(backend, dataset).id for _ in range(40)]

    def drain(_):
        return [job.id for job in iter(lambda: backend.leases.claim("any"), None)]

    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(drain, range(6)))
    assert sorted(id for each in claims for id in each) == jobs
    assert all(each == sorted(each) for each in claims)


def test_a_cuda_job_is_only_in_the_cuda_queue(backend):
    job = add_job(backend, add_dataset(backend), queue="cuda")
    assert backend.leases.claim("any") is None
    assert backend.leases.claim("cuda").id == job.id


def test_a_renewed_lease_does_not_expire(backend, job):
    run = backend.leases.claim("any")
    backdate(backend, run, lease_until=3600)
    assert backend.leases.renew(run, "compress", 0.5)
    assert backend.leases.expire() == []
    now = latest(backend, job)
    assert (now.status, now.stage, now.fraction) == ("running", "compress", 0.5)


@pytest.mark.parametrize("ending", [lose, lambda backend, run: backend.leases.hand_back(run)])
def test_a_stale_worker_can_write_nothing(backend, job, ending):
    leases = backend.leases
    stale = leases.claim("any")
    ending(backend, stale)
    current = leases.claim("any")
    assert current.prefix != stale.prefix
    assert not leases.renew(stale, "read", 0.1)
    assert not leases.succeed(stale, {"from": "stale"}, [], {})
    assert not leases.fail(stale, BAD_INPUT)
    assert not leases.hand_back(stale)
    assert leases.succeed(current, {"from": "current"}, [], {})
    assert not leases.fail(current, BAD_INPUT)
    assert latest(backend, job).diagnostics == {"from": "current"}


def test_a_job_that_keeps_losing_its_worker_fails_on_the_fifth_attempt(backend, job):
    for _ in range(5):
        assert latest(backend, job).status == "queued"
        lose(backend, backend.leases.claim("any"))
    ended = latest(backend, job)
    assert (ended.status, ended.error["code"]) == ("failed", "worker_lost")
    assert "5 times" in ended.error["detail"]


def test_handing_back_uses_no_attempt(backend, job):
    for _ in range(7):
        assert backend.leases.hand_back(backend.leases.claim("any"))
    assert (latest(backend, job).status, latest(backend, job).attempts) == ("queued", 0)


def test_bad_input_is_not_tried_again(backend, job):
    backend.leases.fail(backend.leases.claim("any"), BAD_INPUT)
    assert latest(backend, job).error == {"code": "invalid_input", "detail": "No."}
    assert backend.leases.claim("any") is None


def test_of_cancelling_and_succeeding_at_once_exactly_one_wins(backend):
    dataset = add_dataset(backend)

    def cancel(id):
        with suppress(Refusal):
            return backend.store(OWNER).cancel(id)

    with ThreadPoolExecutor(2) as pool:
        for _ in range(15):
            add_job(backend, dataset)
            run = backend.leases.claim("any")
            cancelled, succeeded = pool.submit(cancel, run.id), pool.submit(backend.leases.succeed, run, {}, [], {})
            assert bool(cancelled.result()) != succeeded.result()
            assert latest(backend, run).status == ("succeeded" if succeeded.result() else "cancelled")
