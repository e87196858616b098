"""The client's exceptions."""

from decoct.errors import DecoctError
from decoct_app.schemas import Job


class ServiceError(DecoctError):
    """Base of what can go wrong between the client and a server."""


class Unreachable(ServiceError):
    """The server did not answer, however often it was asked."""


class Refused(ServiceError):
    """The server answered with an error. The message is its own."""

    def __init__(self, detail: str, status: int, code: str) -> None:
        super().__init__(detail)
        self.status = status
        self.code = code


class JobFailed(ServiceError):
    """The job ended without a result: it failed, or was cancelled."""

    def __init__(self, job: Job) -> None:
        super().__init__(job.error.detail if job.error else f"Job {job.id} was cancelled.")
        self.job = job


class ChecksumError(ServiceError):
    """A file changed on its way to or from the server."""
