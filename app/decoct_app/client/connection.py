"""Requests to one server, repeated while their failure may pass."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx

from decoct.errors import InputError
from decoct_app.client.errors import Refused, Unreachable
from decoct_app.schemas import Problem

T = TypeVar("T")

DEFAULT_URL = "http://127.0.0.1:8000"
PASSING_STATUSES = (502, 503, 504)
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 3.0
STRANGER_PATIENCE = 2.0  # seconds for a server that has never answered, since its address is probably wrong
# The answer to an upload comes only once the server has read and stored the whole file.
TIMEOUT = httpx.Timeout(600.0, connect=10.0)


class Connection:
    def __init__(self, url: str, api_key: str | None, patience: float, transport: httpx.BaseTransport | None) -> None:
        if not url.startswith(("http://", "https://")):
            raise InputError(f"The server's address {url!r} should start with http:// or https://.")
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise InputError("The API key holds a line break or another character that no key has. Copy it again.")
        headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        try:
            self._http = httpx.Client(base_url=url, headers=headers, timeout=TIMEOUT, transport=transport)
        except httpx.InvalidURL as error:
            raise InputError(f"The server's address {url!r} is not valid: {error}.") from None
        self._patience = patience
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def stream(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        """One attempt. Raises `Refused` for any answer but a success."""
        with self._http.stream(method, path, **request) as response:
            self._has_answered = True
            if not response.is_success:
                raise _refusal(response)
            yield response

    def once(self, method: str, path: str, **request: Any) -> bytes:
        with self.stream(method, path, **request) as response:
            return response.read()

    def call(self, method: str, path: str, **request: Any) -> bytes:
        return self.retrying(lambda: self.once(method, path, **request))

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Repeats `attempt`, which must be safe to repeat, until it works or patience runs out."""
        waited, pause = 0.0, FIRST_PAUSE
        while True:
            try:
                return attempt()
            except Refused as refusal:
                if refusal.status not in PASSING_STATUSES or waited >= self._patience:
                    raise
            except httpx.TransportError as error:
                if waited >= (self._patience if self._has_answered else min(self._patience, STRANGER_PATIENCE)):
                    address = self._http.base_url.copy_with(userinfo=b"")
                    raise Unreachable(f"No answer from {address} ({error}). Is decoct serving there?") from error
            time.sleep(pause)
            waited, pause = waited + pause, min(2 * pause, LONGEST_PAUSE)


def _refusal(response: httpx.Response) -> Refused:
    if response.headers.get("Content-Type", "").startswith("application/problem+json"):
        problem = Problem.model_validate_json(response.read())
        return Refused(problem.detail, problem.status, problem.code)
    # From a proxy, or from a server that is not decoct.
    answer = f"{response.status_code} {response.reason_phrase}"
    return Refused(f"The server answered {answer} to {response.url.path}.", response.status_code, "http_error")
