"""/v1/jobs"""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent

from decoct_app.api.access import JSON_BYTES
from decoct_app.api.caller import PAGE_SIZE, After, Caller, IdempotencyKey, Limit
from decoct_app.api.problems import documented, problem_body
from decoct_app.api.submissions import submit
from decoct_app.schemas import ID_PATTERN, Artifact, Job, JobProgress, JobRequest, Page
from decoct_worker.failures import OUTAGES, UNAVAILABLE, Refusal
from decoct_worker.records import JobRecord
from decoct_worker.status import Status

log = logging.getLogger(__name__)
router = APIRouter(prefix="/v1/jobs", tags=["jobs"], max_body_size=JSON_BYTES)

MOST_WAIT_SECONDS = 60
OUTAGE_SECONDS = 120  # that a watcher waits for the database: enough for a restart or a failover
# Between looks at a watched job: short at first, for the sake of quick jobs, and growing slowly.
FIRST_PAUSE, GROWTH, LONGEST_PAUSE = 0.02, 1.02, 0.25
_COPIED = [name for name in Job.model_fields if name not in ("progress", "artifacts")]


async def _found(caller: Caller, job_id: str) -> JobRecord:
    return caller.store.own(JobRecord, job_id, await caller.jobs.find(job_id))


Found = Annotated[JobRecord, Depends(_found)]


@router.post(
    "",
    status_code=202,
    response_description="Accepted. `Location` names the job.",
    responses={200: {"model": Job, "description": "The job ended within the time that `Prefer` gave."}}
    | documented(
        *("bad_request", "not_found", "job_not_succeeded", "too_large", "storage_quota", "job_quota"),
        *("source_changed", "address_not_allowed"),
        *("invalid_request", "invalid_input", "limit_exceeded", "model_not_allowed", "no_gpu_worker"),
        *("idempotency_mismatch", "out_of_disk"),
    ),
)
async def submit_job(
    request: JobRequest,
    response: Response,
    caller: Caller,
    idempotency_key: IdempotencyKey = None,
    prefer: Annotated[str, Header(description="`wait=N` waits up to N seconds (at most 60) for the job's end.")] = "",
) -> Job:
    record = await submit(caller, request, idempotency_key)
    response.headers["Location"] = f"{router.prefix}/{record.id}"
    job = _view(record)
    if wait := re.search(r'(?:^|,)\s*wait\s*=\s*"?([0-9]{1,9})', prefer, re.IGNORECASE):
        seconds = min(int(wait[1]), MOST_WAIT_SECONDS)
        with suppress(TimeoutError, Refusal):  # the job is accepted, whatever becomes of the wait
            async with asyncio.timeout(seconds):
                async for state in _states(caller, record):
                    job = state
        response.headers["Preference-Applied"] = f"wait={seconds}"
        response.status_code = 200 if job.finished else 202
    return job


@router.get("", responses=documented("invalid_request"))
def list_jobs(
    caller: Caller,
    dataset_id: Annotated[str | None, Query(pattern=ID_PATTERN)] = None,
    status: Status | None = None,
    after: After = None,
    limit: Limit = PAGE_SIZE,
) -> Page[Job]:
    records, cursor = caller.store.page(JobRecord, after, limit, dataset_id=dataset_id, status=status)
    return Page(items=[_view(record) for record in records], next=cursor)


@router.get("/{job_id}", responses=documented("not_found"))
async def get_job(record: Found) -> Job:
    return _view(record)


@router.delete("/{job_id}", status_code=204, responses=documented("not_found", "job_active", "job_in_use"))
def delete_job(caller: Caller, job_id: str) -> None:
    """Deletes a finished job and its artifacts."""
    caller.backend.delete(caller.owner, JobRecord, job_id)


@router.post("/{job_id}/cancel", responses=documented("not_found", "job_finished"))
def cancel_job(caller: Caller, job_id: str) -> Job:
    """The job is cancelled at once, and its work stops within three seconds."""
    record = caller.store.cancel(job_id)
    log.info("job cancelled", extra={"job_id": record.id})
    return _view(record)


@router.get("/{job_id}/events", response_class=EventSourceResponse, responses=documented("not_found"))
async def follow_job(caller: Caller, record: Found) -> AsyncIterable[Job]:
    """Sends the job now and whenever it changes, as server-sent events, until it has ended.

    If the job can be followed no further, the last event is named `problem`, and holds a `Problem`.
    """
    try:
        async for job in _states(caller, record):
            yield job
    except Refusal as refusal:
        yield ServerSentEvent(event="problem", data=problem_body(refusal.code, refusal.detail))  # type: ignore[misc]


async def _states(caller: Caller, record: JobRecord) -> AsyncIterator[Job]:
    job, pause = _view(record), FIRST_PAUSE
    yield job
    while not job.finished:
        await asyncio.sleep(pause)
        pause = min(pause * GROWTH, LONGEST_PAUSE)
        if (latest := _view(await _found_patiently(caller, record.id))) != job:
            yield (job := latest)


async def _found_patiently(caller: Caller, job_id: str) -> JobRecord:
    deadline = time.monotonic() + OUTAGE_SECONDS
    while True:
        with suppress(*OUTAGES):
            return await _found(caller, job_id)
        if time.monotonic() > deadline:
            raise Refusal("unavailable", f"{UNAVAILABLE} The job is not lost: ask for it again later.")
        await asyncio.sleep(LONGEST_PAUSE)


def _view(record: JobRecord) -> Job:
    url = f"{router.prefix}/{record.id}/artifacts"
    return Job(
        **{name: getattr(record, name) for name in _COPIED},
        progress=JobProgress(stage=record.stage, fraction=record.fraction),
        artifacts=[Artifact(**each, url=f"{url}/{each['name']}") for each in record.artifacts],
    )
