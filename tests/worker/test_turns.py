import random

from backends import add_dataset, add_job, latest, succeed
from decoct_worker.records import JobRecord


def queue_up(backend, owners, **fields):
    datasets = {owner: add_dataset(backend, b"x", owner=owner) for owner in set(owners)}
    return [add_job(backend, datasets[owner], **fields) for owner in owners]


def drain(backend):
    return list(iter(lambda: backend.leases.claim("any"), None))


def test_owners_take_turns_and_a_newcomer_is_next(backend):
    jobs = queue_up(backend, "aaaa")
    assert backend.leases.claim("any").id == jobs[0].id
    jobs += queue_up(backend, "bbc")
    assert [latest(backend, job).place for job in jobs] == [None, 3, 5, 6, 1, 4, 2]
    assert "".join(job.owner for job in drain(backend)) == "bcabaa"


def test_places_foretell_the_order(backend):
    jobs = queue_up(backend, random.Random(0).choices("abcde", [5, 3, 1, 1, 1], k=30))
    first, _ = (backend.leases.claim("any") for _ in range(2))
    backend.leases.hand_back(first)
    for job in jobs[10:20:2]:
        backend.store(job.owner).cancel(job.id)
    places = {job.id: latest(backend, job).place for job in jobs}
    assert [places[job.id] for job in drain(backend)] == list(range(1, 25))


def test_deleting_finished_jobs_wins_no_turn(backend):
    queue_up(backend, "baba")
    succeed(backend)
    backend.delete("a", JobRecord, succeed(backend).id)
    assert [job.owner for job in drain(backend)] == ["b", "a"]


def test_each_queue_has_its_own_turns_and_places(backend):
    on_gpu, plain = queue_up(backend, "aa", queue="cuda"), queue_up(backend, "ab")
    backend.leases.claim("cuda")
    assert [latest(backend, job).place for job in on_gpu + plain] == [None, 1, 1, 2]
