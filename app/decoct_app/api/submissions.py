"""A job request to a queued job, refusing all that can be known to fail."""

import logging
from typing import Any

from fastapi.concurrency import run_in_threadpool

from decoct.data.roles import check_columns
from decoct.data.summary import Summary
from decoct.errors import InputError
from decoct.job.checks import check_job
from decoct.job.memory import check_memory
from decoct.options import DEFAULT_IMAGE_MODEL, DEFAULT_TEXT_MODEL, Options, layered, parse_options
from decoct_app.api.caller import Caller, fingerprint
from decoct_app.schemas import JobRequest
from decoct_worker.failures import Refusal
from decoct_worker.records import DatasetRecord, JobRecord, Queue
from decoct_worker.scratch import scratch_folder
from decoct_worker.sources import BucketSource, allowed_address

log = logging.getLogger(__name__)

_NOT_OPTIONS = set(JobRequest.model_fields) - set(Options.model_fields)


async def submit(caller: Caller, request: JobRequest, idempotency_key: str | None) -> JobRecord:
    """Only a request that must read data waits behind its owner's other reading."""
    if await run_in_threadpool(_reads_data, caller, request):
        return await caller.lanes.run(caller.owner, _submit, caller, request, idempotency_key)
    return await run_in_threadpool(_submit, caller, request, idempotency_key)


def _reads_data(caller: Caller, request: JobRequest) -> bool:
    """Whether checking it takes a bucket's listing, or a file read with other options."""
    try:
        datasets = [caller.store.get(DatasetRecord, id) for id in (request.dataset_id, request.test_dataset_id) if id]
        read_options = _read_options(_options(request, datasets[0]))
    except (Refusal, InputError):  # `_submit` says so, unless the request is a repeat
        return False
    return read_options != datasets[0].read_options or any(each.source for each in datasets)


def _submit(caller: Caller, request: JobRequest, idempotency_key: str | None) -> JobRecord:
    """Commits the job's row, and only then wakes a worker."""
    store, mark = caller.store, fingerprint(request.model_dump(exclude_defaults=True))
    if earlier := store.earlier(JobRecord, idempotency_key, mark):
        return earlier
    dataset = readable(caller, request.dataset_id)
    options = _options(request, dataset)
    test = None if request.test_dataset_id is None else readable(caller, request.test_dataset_id)
    summary = _summary(caller, dataset, options)
    check_job(options, summary, caller.backend.settings.limit)
    if test is not None:
        _check_test(test, summary)
    for name, id in (("encoder_from", request.encoder_from), ("previous", request.previous)):
        if id is not None and (status := store.get(JobRecord, id).status) != "succeeded":
            raise Refusal("job_not_succeeded", f"{name} needs a job that has succeeded, and that one is {status}.")
    if request.encoder_from is None:
        _check_model(options, summary, caller.backend.settings.models)
    job = JobRecord(
        dataset_id=dataset.id,
        test_dataset_id=request.test_dataset_id,
        encoder_from=request.encoder_from,
        previous=request.previous,
        options=options.model_dump(mode="json"),
        queue=_queue(caller, options, summary),
        idempotency_key=idempotency_key,
        fingerprint=mark,
    )
    job = store.add(job)
    log.info("job queued", extra={"job_id": job.id, "dataset_id": dataset.id, "owner": caller.owner})
    caller.backend.broker.wake(job.queue)
    return job


def readable(caller: Caller, dataset_id: str) -> DatasetRecord:
    dataset, settings = caller.store.get(DatasetRecord, dataset_id), caller.backend.settings
    if dataset.source:
        source = BucketSource(**dataset.source)
        allowed_address(source.address, settings)  # the operator may have withdrawn its prefix
        source.unchanged(settings.limit)
    return dataset


def _options(request: JobRequest, dataset: DatasetRecord) -> Options:
    return parse_options(layered(dataset.read_options, request.model_dump(exclude=_NOT_OPTIONS, exclude_defaults=True)))


def _read_options(options: Options) -> dict[str, Any]:
    return options.for_reading().model_dump(exclude_defaults=True)


def _summary(caller: Caller, dataset: DatasetRecord, options: Options) -> Summary:
    """The dataset as this job will read it."""
    read_options = _read_options(options)
    if read_options == dataset.read_options:
        return Summary(**dataset.summary)
    return read_anew(caller, dataset, read_options)


def read_anew(caller: Caller, dataset: DatasetRecord, read_options: dict[str, Any]) -> Summary:
    with scratch_folder(caller.backend.settings) as scratch:
        if dataset.source:
            return caller.reader.describe_bucket(dataset.source["address"], scratch, read_options).summary
        file = caller.backend.blobs.fetch(dataset.key, scratch / "dataset" / dataset.name)
        return caller.reader.describe(file, read_options)


def _check_test(test: DatasetRecord, summary: Summary) -> None:
    other = Summary(**test.summary)
    if summary.kind == other.kind == "array" and summary.shape[1:] != other.shape[1:]:
        shapes = f"{tuple(other.shape[1:])}, and the dataset's {tuple(summary.shape[1:])}"
        raise Refusal("invalid_input", f"The rows of {test.name} have the shape {shapes}. They should be the same.")


def _check_model(options: Options, summary: Summary, allowed: list[str]) -> None:
    model = options.model
    # An update has a text column only if the previous job had one, and then uses that job's model.
    if model is None and options.previous is None and check_columns(summary, options).has_text:
        model = DEFAULT_TEXT_MODEL
    elif model is None and options.encoder == "pretrained":
        model = DEFAULT_IMAGE_MODEL
    if model is not None and model not in allowed:
        choices = f"Give one of these as model: {', '.join(allowed)}." if allowed else "It allows none."
        raise Refusal("model_not_allowed", f"This server does not allow the model {model!r:.80}. {choices}")


def _queue(caller: Caller, options: Options, summary: Summary) -> Queue:
    """Where the job waits. Refuses one that none of the workers serving there could take."""
    if options.device.startswith("cuda:"):
        raise Refusal("invalid_request", f"device={options.device!r}: each worker has one card, so give 'cuda'.")
    queue: Queue = "cuda" if options.device == "cuda" else "any"
    workers = [worker for worker in caller.backend.roster.alive() if queue in ("any", worker.device)]
    if workers and options.previous is None:  # an update's size is known to the worker, which checks it
        check_memory(options, summary, max(worker.memory_bytes for worker in workers))
    if not workers and queue == "cuda":
        raise Refusal("no_gpu_worker", "device='cuda' needs a GPU worker, and none is running. Leave device out.")
    return queue
