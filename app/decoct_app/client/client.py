"""Upload, submit, wait and download, one by one or in one call."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote
from uuid import uuid4

import httpx

from decoct.data.buckets import is_address
from decoct.data.files import Location, locate
from decoct.data.limits import Limits
from decoct.errors import Cancelled, InputError
from decoct.options import LAYOUT_OPTIONS, ReadOptions, parse_options, parse_test_options
from decoct.progress import Progress, Tick, silent
from decoct_app.client.connection import DEFAULT_URL, Connection
from decoct_app.client.errors import JobFailed, Refused, ServiceError
from decoct_app.client.packing import one_file
from decoct_app.client.queued import Queued
from decoct_app.client.transfer import receive_files, send_file
from decoct_app.schemas import Dataset, Job, Page

T = TypeVar("T")
Folder = str | PathLike[str]
Watcher = Callable[[Progress], None]

# A poll follows the last after a tenth of the time waited so far, within these bounds in seconds.
QUICKEST_POLL, SLOWEST_POLL = 0.05, 1.0


class Client:
    """A decoct server's HTTP API.

    A lost connection or a 502, 503 or 504 is retried for `patience` seconds. Uploads and submissions carry an
    idempotency key, so a retry never makes a second dataset or job.

    Each `progress` callback gets a `decoct.Progress`. Its fraction is of the upload, the job or the download, as its
    stage says.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        api_key: str | None = None,
        *,
        patience: float = 60.0,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._connection = Connection(url, api_key, patience, transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def distill(
        self,
        file: Location,
        out: Folder,
        *,
        test: Location | None = None,
        test_options: dict[str, Any] | None = None,
        progress: Watcher | None = None,
        **options: Any,
    ) -> Job:
        """Uploads `file`, runs a job with `options`, and downloads every artifact into the folder `out`.

        An s3:// address is registered instead of uploaded. `test_options` are the read options of the `test` file.
        Ctrl-C, or `decoct.Cancelled` from `progress`, cancels the job on the server too.
        """
        parse_options(options)  # before an upload that may be long
        parse_test_options(test_options, test)
        read_options = {name: options.pop(name) for name in ReadOptions.model_fields if name in options}
        # The job applies kinds to the test file, which need not have all of their columns.
        shared = {name: value for name, value in read_options.items() if name not in (*LAYOUT_OPTIONS, "kinds")}
        with ExitStack() as unless_submitted:

            def upload(each: Location, how: dict[str, Any]) -> str:
                if is_address(each):
                    dataset = self.register(str(each), **how)
                else:
                    dataset = self.upload(each, progress=progress, **how)
                unless_submitted.callback(_quietly, self.delete_dataset, dataset.id)
                return dataset.id

            dataset_id = upload(file, read_options)
            test_id = None if test is None else upload(test, shared | (test_options or {}))
            job = self.submit(dataset_id, test_dataset_id=test_id, **options)
            unless_submitted.pop_all()
        try:
            job = self.wait(job.id, progress=progress)
        except (KeyboardInterrupt, Cancelled):
            _quietly(self.cancel, job.id)
            raise
        self.download(job.id, out, progress=progress)
        return job

    def upload(self, file: Location, *, progress: Watcher | None = None, **read_options: Any) -> Dataset:
        """Streams a file to the server, or a folder, pattern or list as a zip. The answer says how it was read."""
        files = locate(file, Limits())
        with one_file(files) as path:
            return send_file(self._connection, path, read_options, _tick(progress, "upload"))

    def register(self, address: str, **read_options: Any) -> Dataset:
        """Has the server read an s3:// address itself, under a prefix that its operator allows."""
        body, headers = {"address": address, **read_options}, {"Idempotency-Key": uuid4().hex}
        answer = self._connection.call("POST", "/v1/datasets/register", json=body, headers=headers)
        return Dataset.model_validate_json(answer)

    def reread(self, dataset_id: str, **read_options: Any) -> Dataset:
        """Has the server read a dataset anew, with these options in place of all its earlier ones."""
        answer = self._connection.call("PUT", _path("datasets", dataset_id) + "/read_options", json=read_options)
        return Dataset.model_validate_json(answer)

    def submit(self, dataset_id: str, *, idempotency_key: str | None = None, **options: Any) -> Job:
        """Queues a job. Give an `idempotency_key` of your own to make a rerun of your whole program safe too."""
        body, headers = {"dataset_id": dataset_id, **options}, {"Idempotency-Key": idempotency_key or uuid4().hex}
        return Job.model_validate_json(self._connection.call("POST", "/v1/jobs", json=body, headers=headers))

    def wait(self, job_id: str, *, timeout: float | None = None, progress: Watcher | None = None) -> Job:
        """The job, once it has succeeded. Raises `JobFailed`, or `TimeoutError`, which leaves the job running."""
        began = time.monotonic()
        while not (job := self.job(job_id)).finished:
            if progress is not None:
                stage, fraction = job.progress.stage or job.status, job.progress.fraction
                progress(Progress(stage, fraction) if job.place is None else Queued(stage, fraction, job.place))
            waited = time.monotonic() - began
            if timeout is not None and waited >= timeout:
                raise TimeoutError(f"Job {job_id} is still {job.status} after {timeout:g} s.")
            time.sleep(min(max(waited / 10, QUICKEST_POLL), SLOWEST_POLL))
        if job.status != "succeeded":
            raise JobFailed(job)
        return job

    def download(
        self, job_id: str, out: Folder, *, names: Iterable[str] | None = None, progress: Watcher | None = None
    ) -> Path:
        """Saves a job's artifacts, or those in `names`, in the folder `out`, each checked against its SHA-256.

        As with `Result.save`, a whole result replaces an earlier one, and overwrites no other file.
        """
        job = self.job(job_id)
        if not job.finished:
            raise ServiceError(f"Job {job_id} is still {job.status}, and has nothing to download yet.")
        if job.status != "succeeded":
            raise JobFailed(job)
        artifacts = {each.name: each for each in job.artifacts}
        wanted = dict.fromkeys(artifacts if names is None else names)
        if unknown := [name for name in wanted if name not in artifacts]:
            raise InputError(f"The job has no artifact {unknown[0]!r}. It has {', '.join(artifacts)}.")
        chosen, tick = [artifacts[name] for name in wanted], _tick(progress, "download")
        receive_files(self._connection, _path("jobs", job_id), chosen, Path(out), tick, whole_result=names is None)
        return Path(out)

    def job(self, job_id: str) -> Job:
        return Job.model_validate_json(self._connection.call("GET", _path("jobs", job_id)))

    def jobs(self, *, dataset_id: str | None = None, status: str | None = None) -> Iterator[Job]:
        """Newest first, fetched a page at a time."""
        return self._listed("/v1/jobs", Page[Job], dataset_id=dataset_id, status=status)

    def cancel(self, job_id: str) -> Job:
        return Job.model_validate_json(self._connection.call("POST", _path("jobs", job_id) + "/cancel"))

    def delete_job(self, job_id: str) -> None:
        self._delete(_path("jobs", job_id))

    def dataset(self, dataset_id: str) -> Dataset:
        return Dataset.model_validate_json(self._connection.call("GET", _path("datasets", dataset_id)))

    def datasets(self) -> Iterator[Dataset]:
        """Newest first, fetched a page at a time."""
        return self._listed("/v1/datasets", Page[Dataset])

    def delete_dataset(self, dataset_id: str) -> None:
        self._delete(_path("datasets", dataset_id))

    def _delete(self, path: str) -> None:
        # Once it is known to exist, a 404 can only mean that a retry followed a deletion whose answer was lost.
        self._connection.call("GET", path)
        try:
            self._connection.call("DELETE", path)
        except Refused as refusal:
            if refusal.status != httpx.codes.NOT_FOUND:
                raise

    def _listed(self, path: str, page_type: type[Page[T]], **filters: str | None) -> Iterator[T]:
        query = {name: value for name, value in filters.items() if value is not None}
        while True:
            page = page_type.model_validate_json(self._connection.call("GET", path, params=query))
            yield from page.items
            if page.next is None:
                return
            query["after"] = page.next


def _path(collection: str, identifier: str) -> str:
    if not identifier.strip("."):  # would name the collection, or its parent
        raise InputError(f"{identifier!r} is not an id.")
    return f"/v1/{collection}/{quote(identifier, safe='')}"


def _tick(progress: Watcher | None, stage: str) -> Tick:
    return silent if progress is None else lambda fraction: progress(Progress(stage, fraction))


def _quietly(tidy: Callable[[str], object], identifier: str) -> None:
    """Tidies up after an error, which a second error would only hide."""
    with suppress(ServiceError):
        tidy(identifier)
