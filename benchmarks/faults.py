"""Runs jobs on two workers while breaking everything around them, and checks that none is lost or finished twice.

Starts its own Redis, PostgreSQL and S3 servers on loopback: needs `redis-server`, `postgres` and `weed` on PATH.
"""

import argparse
import json
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
import psycopg
import redis

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from backing import postgres_server, redis_server, s3_server
from services import COMPUTE, Process, answers, client, decoct, free_port, points, submit, until, upload

LEASE_SECONDS = 4
JOBS_PER_FAULT = 10
MOST_SECONDS = 1800
SEEDS = 4

# The database itself notes each write that ends a job, or that touches one that has ended.
AUDIT = """
CREATE TABLE endings (id text, status text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO endings VALUES (NEW.id, NEW.status); RETURN NULL; END';
CREATE TRIGGER ended AFTER UPDATE ON jobs FOR EACH ROW
    WHEN (NEW.status NOT IN ('queued', 'running') OR OLD.status NOT IN ('queued', 'running')) EXECUTE FUNCTION note();
"""


def faults(
    api: Process, workers: list[Process], broker: Process, broker_url: str, work_left: Callable[[], bool]
) -> dict[str, Callable[[], None]]:
    def starts(worker: Process) -> int:
        return worker.log.read_text().count("job started")

    def busy() -> Process:
        """The next worker to start a job, so that the fault strikes one."""
        before = [(worker, starts(worker)) for worker in workers]
        return until(lambda: next((each for each, count in before if starts(each) > count or not work_left()), None))

    def restart(process: Process) -> None:
        process.kill()
        time.sleep(1)
        process.start()

    def freeze(process: Process) -> None:
        process.signal_all(signal.SIGSTOP)
        time.sleep(2 * LEASE_SECONDS)
        process.signal_all(signal.SIGCONT)

    def kill_part(module: str) -> None:
        for process in busy().running(module):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def flush() -> None:
        with redis.Redis.from_url(broker_url) as connection:
            connection.flushall()

    return {
        "API killed": lambda: restart(api),
        "Redis flushed": flush,
        "worker's machine killed": lambda: restart(busy()),
        "Redis restarted empty": lambda: restart(broker),
        "worker frozen": lambda: freeze(busy()),
        "Celery process killed": lambda: kill_part("decoct_worker.worker"),
        "Redis frozen": lambda: freeze(broker),
        "compute process killed": lambda: kill_part(COMPUTE),
    }


def submit_all(http: httpx.Client, dataset: str, count: int, released: Callable[[], int]) -> list[str]:
    """Repeats a request until it is answered, as a careful client would."""

    def accepted(index: int) -> str | None:
        request = {"dataset_id": dataset, "method": "bdc", "m": 9, "effort": "low", "evaluate": False}
        with suppress(httpx.TransportError):
            headers = {"Idempotency-Key": f"job {index}"}
            reply = http.post("/v1/jobs", json={**request, "seed": index % SEEDS}, headers=headers)
            return reply.raise_for_status().json()["id"]
        return None

    return [until(lambda index=index: index < released() and accepted(index)) for index in range(count)]


def run(count: int, folder: Path, stack: ExitStack) -> bool:
    servers = [stack.enter_context(server()) for server in (redis_server, postgres_server, s3_server)]
    variables = {name: value for _, each in servers for name, value in each.items()}
    variables |= {"DECOCT_LEASE_SECONDS": str(LEASE_SECONDS), "DECOCT_SWEEP_SECONDS": "1", "OMP_NUM_THREADS": "1"}
    port = free_port()
    api = stack.enter_context(decoct(folder / "api", "api", "--port", port, **variables))
    workers = [stack.enter_context(decoct(folder / name, "worker", **variables)) for name in ("one", "two")]
    http = stack.enter_context(client(port))
    until(lambda: answers(http, "/ready", api, *workers))
    dataset = upload(http)
    calm = [points(http, submit(http, dataset, seed=seed)) for seed in range(SEEDS)]
    database = stack.enter_context(psycopg.connect(variables["DECOCT_DATABASE_URL"], autocommit=True))
    database.execute(AUDIT)

    def ended() -> int:
        return len(database.execute("SELECT DISTINCT id FROM endings").fetchall())

    def released() -> int:
        """Jobs are held back, so that there are some left for every fault."""
        return min(count, JOBS_PER_FAULT * (done.total() + 2))

    began, done = time.monotonic(), Counter[str]()
    schedule = cycle(
        faults(api, workers, servers[0][0], variables["DECOCT_BROKER_URL"], lambda: ended() < released()).items()
    )
    with ThreadPoolExecutor(1) as pool:
        submitting = pool.submit(submit_all, http, dataset, count, released)
        while ended() < count and time.monotonic() < began + MOST_SECONDS:
            if submitting.done():
                submitting.result()
            if ended() >= JOBS_PER_FAULT * (done.total() + 1):
                name, fault = next(schedule)
                print(f"{time.strftime('%X')}, after {ended()} jobs: {name}", flush=True)
                fault()
                done[name] += 1
            time.sleep(0.02)
    jobs, seconds = submitting.result(), time.monotonic() - began
    until(lambda: answers(http, "/ready", api, *workers) and http.get("/ready").json()["workers"]["cpu"] == 2)

    endings = database.execute("SELECT id, status FROM endings").fetchall()
    succeeded = {id for id, status in endings if status == "succeeded"}
    wrong = {
        "lost or failed": len(set(jobs) - succeeded),
        "finished twice": len(endings) - len(dict(endings)),
        "made twice": len(database.execute("SELECT id FROM jobs").fetchall()) - SEEDS - count,
        "with another result": sum(points(http, id) != calm[i % SEEDS] for i, id in enumerate(jobs) if id in succeeded),
    }
    attempts = Counter(each for [each] in database.execute("SELECT attempts FROM jobs JOIN endings USING (id)"))
    shares = [worker.log.read_text().count("job succeeded") for worker in workers]
    print(json.dumps({"seconds": round(seconds), "faults": done, "by attempts": attempts, "by worker": shares}))
    print(f"Of {count} jobs: " + ", ".join(f"{number} {fate}" for fate, number in wrong.items()))
    return not any(wrong.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--logs", type=Path, help="a new folder in which to keep the processes' logs")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name, ExitStack() as stack:
        held = run(arguments.jobs, (arguments.logs or Path(name)).resolve(), stack)
    sys.exit(0 if held else 1)
