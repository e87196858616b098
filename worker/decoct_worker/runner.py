"""Takes one job at a time through a warm child, and keeps its row true meanwhile."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path

from decoct.machine import memory_kills
from decoct_worker.backend import Backend
from decoct_worker.child import Child, Died, Message
from decoct_worker.failures import OUTAGES, SMALLER, Failure, Refusal, failure_of
from decoct_worker.head_start import let_gpus_go_first
from decoct_worker.records import DatasetRecord, Device, JobRecord, Queue, new_id
from decoct_worker.scratch import scratch_folder

log = logging.getLogger(__name__)

WATCH_SECONDS = 0.1  # between looks at the clock and at the child's memory
BEAT_SECONDS = 0.4  # between writes of lease and progress, each of which also finds out whether the job was cancelled
GRACE_SECONDS = 1.5  # for a child to stop by itself and stay warm; with BEAT_SECONDS, well within the promised 3 s
KEPT_BYTES = 2**30  # a child that has grown by more than this after a job is replaced


class Runner:
    def __init__(self, backend: Backend, memory_bytes: int, stopping: threading.Event) -> None:
        self._backend, self._memory_bytes, self._stopping = backend, memory_bytes, stopping
        self._child: Child
        self._warm_bytes = 0
        self.id = new_id()
        self.device: Device = "cpu"
        self._start_child()

    def run_next(self, queue: Queue) -> None:
        """Runs the next job in `queue`, if there is one."""
        self._keep_warm()
        if self.device == "cpu":
            let_gpus_go_first(self._backend)
        if self._stopping.is_set():
            self._backend.broker.wake(queue)  # the message was meant for a worker that stays
        elif job := self._backend.leases.claim(queue, self.id):
            try:
                self._record(job, self._attempt(job))
            except OUTAGES as error:  # if the outcome was not written, the lease runs out and the job is run again
                log.warning("run not wound up", extra={"job_id": job.id, "cause": repr(error)})
            self._keep_warm()  # before the next message is taken, which another worker may serve sooner

    def close(self) -> None:
        self._child.kill()

    def _start_child(self) -> None:
        """Raises `Died` if the child cannot warm up."""
        self._child = Child("decoct_worker.compute")
        while not self._stopping.is_set():
            if ready := self._child.receive(WATCH_SECONDS):
                self.device, self._warm_bytes = ready["device"], self._child.memory_bytes()
                return

    def _keep_warm(self) -> None:
        spoilt = not self._child.alive or self._child.memory_bytes() > self._warm_bytes + KEPT_BYTES
        if spoilt and not self._stopping.is_set():
            self._child.kill()
            self._start_child()

    def _attempt(self, job: JobRecord) -> Message | Failure | None:
        """The result, or why there is none. None if the job was cancelled or taken, or if this worker stops."""
        kills = memory_kills()
        try:
            with scratch_folder(self._backend.settings) as scratch:
                self._child.send(self._order(job, scratch))
                try:
                    return self._watch(job)
                except Exception:
                    self._child.kill()  # it may still be at work
                    raise
        except Died as death:
            # A job that ran into the cgroup's limit would do so again.
            final = death.failure.code == "out_of_memory" and memory_kills() > kills
            return death.failure.model_copy(update={"retry": not final})
        except Refusal:  # the job was cancelled and its input deleted, all since the claim
            return None
        except Exception as error:
            return failure_of(error, self._backend.settings.scratch_dir)

    def _order(self, job: JobRecord, scratch: Path) -> Message:
        store, files, sources, options = self._backend.store(job.owner), {}, {}, dict(job.options)
        for role, id in (("x", job.dataset_id), ("test", job.test_dataset_id)):
            if id is not None:
                dataset = store.get(DatasetRecord, id)
                if dataset.source:
                    sources[role] = dataset.source
                else:
                    files[role] = (dataset.key, dataset.name)
                if role == "test":
                    options["test_options"] = dataset.read_options
        for role, id in (("encoder_from", job.encoder_from), ("previous", job.previous)):
            if id is not None:
                files[role] = (f"{store.get(JobRecord, id).prefix}/bundle.zip", "bundle.zip")
        return {"scratch": str(scratch), "files": files, "sources": sources, "options": options, "prefix": job.prefix}

    def _watch(self, job: JobRecord) -> Message | Failure | None:
        began = beat = time.monotonic()
        progress: Message = {"stage": None, "fraction": 0.0}
        while not self._stopping.is_set():
            message = self._child.receive(WATCH_SECONDS) or progress
            if "stage" not in message:
                return Failure(**message["failure"]) if "failure" in message else message["result"]
            progress, now = message, time.monotonic()
            if self._child.memory_bytes() > self._memory_bytes:
                self._child.kill()
                detail = f"The job needed more than the {self._memory_bytes / 2**30:.1f} GiB of memory it may use."
                return Failure(code="out_of_memory", detail=f"{detail} {SMALLER}")
            if now > began + (seconds := self._backend.settings.job_seconds):
                self._interrupt()
                return Failure(code="time_limit", detail=f"The job ran past its limit of {seconds:g} s. {SMALLER}")
            if now >= beat:
                beat = now + BEAT_SECONDS
                if not self._renew(job, progress):
                    break
        self._interrupt()
        return None

    def _renew(self, job: JobRecord, progress: Message) -> bool:
        try:
            return self._backend.leases.renew(job, **progress)
        except OUTAGES as error:
            # The work goes on: if the database is back within the lease, nothing is lost.
            log.warning("database unreachable", extra={"job_id": job.id, "cause": repr(error)})
            return True

    def _interrupt(self) -> None:
        """Asks the child to drop its order, and kills it if it does not."""
        deadline = time.monotonic() + GRACE_SECONDS
        with suppress(Died):
            self._child.send({"stop": True})
            while message := self._child.receive(max(0, deadline - time.monotonic())):
                if "stage" not in message:
                    return
        self._child.kill()

    def _record(self, job: JobRecord, outcome: Message | Failure | None) -> None:
        leases, again = self._backend.leases, False
        if isinstance(outcome, dict):
            if leases.succeed(job, **outcome):
                return
        elif outcome is None:
            again = leases.hand_back(job)
        else:
            again = leases.fail(job, outcome) and outcome.retry
        if again:
            self._backend.broker.wake(job.queue)
        log.info("run ended without a result", extra={"job_id": job.id, "run": job.run})
        self._backend.blobs.delete(job.prefix)
