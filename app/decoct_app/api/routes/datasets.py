"""/v1/datasets"""

import logging
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import contextmanager_in_threadpool

from decoct.data.summary import ImageClass, Summary
from decoct.options import ReadOptions
from decoct_app.api.access import JSON_BYTES
from decoct_app.api.caller import PAGE_SIZE, After, Caller, IdempotencyKey, Limit, fingerprint
from decoct_app.api.departures import Check, while_connected
from decoct_app.api.problems import documented
from decoct_app.api.submissions import read_anew, readable
from decoct_app.api.uploads import Upload, receive
from decoct_app.schemas import Dataset, Page, Registration, UploadQuery
from decoct_worker.failures import Refusal
from decoct_worker.records import DatasetRecord, new_id
from decoct_worker.scratch import scratch_folder
from decoct_worker.sources import allowed_address

log = logging.getLogger(__name__)
router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_BINARY = {"type": "string", "format": "binary"}
_BODIES = {
    "application/octet-stream": {"schema": _BINARY},
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}},
}


@router.post(
    "",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
    responses=documented(
        *("bad_request", "upload_stalled", "too_large", "storage_quota", "out_of_disk"),
        *("invalid_request", "invalid_input", "limit_exceeded", "out_of_memory", "idempotency_mismatch"),
    ),
)
async def upload_dataset(
    request: Request,
    response: Response,
    caller: Caller,
    query: Annotated[UploadQuery, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Dataset:
    """The body is the file. The answer says what was understood of it."""
    backend = caller.backend
    read_options = query.for_reading().model_dump(exclude_defaults=True)
    async with (
        contextmanager_in_threadpool(backend.reservations.for_upload(caller.owner, idempotency_key)) as reserve,
        contextmanager_in_threadpool(scratch_folder(backend.settings)) as scratch,
    ):
        upload = await receive(request, query.name, scratch, backend.settings.limit.upload_bytes, reserve)
        async with while_connected(request) as check:
            record = await caller.lanes.run(caller.owner, _keep, caller, upload, read_options, idempotency_key, check)
    response.headers["Location"] = f"{router.prefix}/{record.id}"
    return _view(record)


@router.post(
    "/register",
    status_code=201,
    max_body_size=JSON_BYTES,
    responses=documented(
        *("bad_request", "too_large", "storage_quota", "out_of_disk", "address_not_allowed"),
        *("invalid_request", "invalid_input", "limit_exceeded", "out_of_memory", "idempotency_mismatch"),
    ),
)
async def register_dataset(
    response: Response, caller: Caller, registration: Registration, idempotency_key: IdempotencyKey = None
) -> Dataset:
    """The data is read through, and stays in its bucket. Jobs are refused once it has changed."""
    record = await caller.lanes.run(caller.owner, _register, caller, registration, idempotency_key)
    response.headers["Location"] = f"{router.prefix}/{record.id}"
    return _view(record)


@router.get("", responses=documented("invalid_request"))
def list_datasets(caller: Caller, after: After = None, limit: Limit = PAGE_SIZE) -> Page[Dataset]:
    records, cursor = caller.store.page(DatasetRecord, after, limit)
    return Page(items=[_view(record) for record in records], next=cursor)


@router.get("/{dataset_id}", responses=documented("not_found"))
def get_dataset(caller: Caller, dataset_id: str) -> Dataset:
    return _view(caller.store.get(DatasetRecord, dataset_id))


@router.get("/{dataset_id}/gallery", responses=documented("not_found"))
def get_gallery(caller: Caller, dataset_id: str) -> list[ImageClass]:
    """The classes of a dataset of images, with thumbnails as JPEG files in base64. Empty for other data."""
    return Summary(**caller.store.get(DatasetRecord, dataset_id).summary).gallery


@router.put(
    "/{dataset_id}/read_options",
    max_body_size=JSON_BYTES,
    responses=documented(
        *("bad_request", "not_found", "dataset_in_use", "too_large", "out_of_disk"),
        *("source_changed", "address_not_allowed"),
        *("invalid_request", "invalid_input", "limit_exceeded", "out_of_memory"),
    ),
)
async def reread_dataset(request: Request, caller: Caller, dataset_id: str, options: ReadOptions) -> Dataset:
    """Reads the dataset anew, with these options in place of all its earlier ones. A refusal changes nothing."""
    async with while_connected(request) as check:
        return _view(await caller.lanes.run(caller.owner, _reread, caller, dataset_id, options, check))


@router.delete("/{dataset_id}", status_code=204, responses=documented("not_found", "dataset_in_use"))
def delete_dataset(caller: Caller, dataset_id: str) -> None:
    """Its finished jobs keep their results."""
    caller.backend.delete(caller.owner, DatasetRecord, dataset_id)


def _keep(
    caller: Caller, upload: Upload, read_options: dict[str, Any], idempotency_key: str | None, check: Check
) -> DatasetRecord:
    record = DatasetRecord(
        id=new_id(),
        name=upload.file.name,
        size=upload.size,
        sha256=upload.sha256,
        read_options=read_options,
        idempotency_key=idempotency_key,
        fingerprint=fingerprint([upload.file.name, upload.sha256, read_options]),
    )
    if earlier := caller.store.earlier(DatasetRecord, idempotency_key, record.fingerprint):
        return earlier
    record.summary = caller.reader.describe(upload.file, read_options).model_dump()
    caller.backend.blobs.put(record.key, upload.file)
    try:
        if idempotency_key is None:  # with one, a caller that was cut off comes back for the dataset
            check()
        kept = caller.store.add(record)  # if a repeat got there first, the sweeper takes this copy
    except Refusal:
        caller.backend.blobs.delete(record.prefix)
        raise
    log.info("dataset stored", extra={"dataset_id": kept.id, "owner": caller.owner, "size": kept.size})
    return kept


def _reread(caller: Caller, dataset_id: str, options: ReadOptions, check: Check) -> DatasetRecord:
    read_options = options.model_dump(exclude_defaults=True)
    summary = read_anew(caller, readable(caller, dataset_id), read_options)
    check()
    return caller.store.reread(dataset_id, read_options, summary.model_dump())


def _register(caller: Caller, registration: Registration, idempotency_key: str | None) -> DatasetRecord:
    address = allowed_address(registration.address, caller.backend.settings)
    read_options = registration.for_reading().model_dump(exclude_defaults=True)
    mark = fingerprint([str(address), read_options])
    if earlier := caller.store.earlier(DatasetRecord, idempotency_key, mark):
        return earlier
    with scratch_folder(caller.backend.settings) as scratch:
        reading = caller.reader.describe_bucket(str(address), scratch, read_options)
    fields = {"read_options": read_options, "idempotency_key": idempotency_key, "fingerprint": mark}
    kept = caller.store.add(DatasetRecord(name=address.name, **reading.model_dump(), **fields))
    log.info("dataset registered", extra={"dataset_id": kept.id, "owner": caller.owner, "address": str(address)})
    return kept


def _view(record: DatasetRecord) -> Dataset:
    fields = {name: getattr(record, name) for name in ("id", "name", "size", "sha256", "read_options", "created_at")}
    if record.source:  # the record's own size is what the server stores
        fields |= {"address": record.source["address"], "size": record.source["size"]}
    return Dataset(**record.summary, **fields)
