"""Who may ask. This is settled from the headers alone, before any of a body is read."""

import hashlib
import re

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from decoct_app.api.problems import problem
from decoct_worker.settings import Settings

LOCAL_OWNER = "local"  # of all that is made without keys; a key of this name later takes it over
PRIVATE = ("/v1/", "/metrics")
JSON_BYTES = 2**20  # the most for any body but an upload's
_LOOPBACK = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?", re.IGNORECASE)


def is_loopback(host: str) -> bool:
    """Whether `host`, as a URL would spell it, can only mean this machine."""
    return _LOOPBACK.fullmatch(host) is not None


class Guard:
    """Middleware that refuses a request, or else sets its `state.owner`."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        # Looked up by hash, so that the time taken says nothing of a secret.
        self._owners = {_digest(secret): name for secret, name in settings.owners.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, path, owner = Headers(scope=scope), scope["path"], None
        if self._owners:
            scheme, _, secret = headers.get("authorization", "").partition(" ")
            owner = self._owners.get(_digest(secret.strip())) if scheme.lower() == "bearer" else None
            if owner is None and path.startswith(PRIVATE):
                detail = "This server needs a valid API key, sent as Authorization: Bearer KEY."
                return problem("unauthorized", detail, {"WWW-Authenticate": "Bearer"})
        # Without keys, any web page could post here from a browser, or read answers by rebinding its own name.
        elif not is_loopback(host := headers.get("host", "")):
            return problem("foreign_host", "Without API keys, this server answers only as localhost or 127.0.0.1.")
        elif headers.get("origin") not in (None, f"http://{host}"):
            return problem("foreign_origin", "Without API keys, this server answers no web page but its own.")
        # The framework's own refusal by Content-Length would be plain text.
        if path != "/v1/datasets" and int(headers.get("content-length", 0)) > JSON_BYTES:
            return problem("too_large", f"The body is over {JSON_BYTES:,} bytes. Files go to /v1/datasets.")
        scope.setdefault("state", {})["owner"] = owner if self._owners else LOCAL_OWNER
        return None


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
