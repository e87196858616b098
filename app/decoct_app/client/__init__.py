"""The Python client of a decoct server. Needs no torch."""

from decoct_app.client.client import Client
from decoct_app.client.connection import DEFAULT_URL
from decoct_app.client.errors import ChecksumError, JobFailed, Refused, ServiceError, Unreachable
from decoct_app.client.queued import Queued

__all__ = ["DEFAULT_URL", "ChecksumError", "Client", "JobFailed", "Queued", "Refused", "ServiceError", "Unreachable"]
