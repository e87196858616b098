"""What the routes take from a request."""

import hashlib
import json
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request

from decoct_app.api.lanes import Lanes
from decoct_app.api.lookups import JobLookups
from decoct_app.schemas import ID_PATTERN
from decoct_worker.backend import Backend
from decoct_worker.reader import Reader
from decoct_worker.store import Store


@dataclass(frozen=True)
class _Caller:
    backend: Backend
    reader: Reader
    lanes: Lanes
    jobs: JobLookups
    owner: str
    store: Store


async def _caller(request: Request) -> _Caller:
    shared, owner = request.app.state, request.state.owner
    return _Caller(shared.backend, shared.reader, shared.lanes, shared.jobs, owner, shared.backend.store(owner))


Caller = Annotated[_Caller, Depends(_caller)]
After = Annotated[str | None, Query(pattern=ID_PATTERN, description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=200)]
IdempotencyKey = Annotated[
    str | None,
    Header(pattern=r"^[ -~]{1,255}$", description="Any unique text. A repeat gives what the first request made."),
]
PAGE_SIZE = 50


def fingerprint(request: Any) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
