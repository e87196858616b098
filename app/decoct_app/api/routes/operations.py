"""/health, /ready and /metrics"""

import asyncio
import logging
from collections.abc import Callable
from typing import TypeVar, get_args

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from decoct_app.api.caller import Caller
from decoct_app.api.metrics import Metrics
from decoct_app.api.problems import documented
from decoct_app.schemas import Readiness
from decoct_worker.failures import Refusal
from decoct_worker.records import Device

log = logging.getLogger(__name__)
router = APIRouter(tags=["operations"])

T = TypeVar("T")
PROBE_SECONDS = 4


@router.get("/health")
async def health() -> dict[str, str]:
    """The API process is alive."""
    return {"status": "ok"}


@router.get("/ready", responses=documented("not_ready"))
async def ready(caller: Caller) -> Readiness:
    """A job could run now. If not, the answer names what is missing."""
    backend, missing = caller.backend, []

    async def probe(part: str, ask: Callable[[], T]) -> T | None:
        try:
            # Not on the routes' threads, which probes of a hung server would use up.
            return await asyncio.wait_for(asyncio.to_thread(ask), PROBE_SECONDS)
        except Exception as error:
            log.warning("not ready", extra={"part": part, "cause": repr(error)})
            missing.append(f"The {part} does not answer.")
            return None

    workers, *_ = await asyncio.gather(
        probe("database", backend.roster.alive),
        probe("broker", lambda: backend.broker.size("any")),
        probe("storage", backend.blobs.check),
    )
    if workers is not None and not workers:
        missing.append("No worker is running, or none has warmed up yet.")
    if missing or not workers:
        raise Refusal("not_ready", " ".join(sorted(missing)))
    return Readiness(workers={device: sum(each.device == device for each in workers) for device in get_args(Device)})


@router.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}, **documented("unauthorized")},
)
def metrics(caller: Caller) -> Response:
    """For Prometheus. Every API process gives the same figures, those of the whole service."""
    return Response(generate_latest(Metrics(caller.backend)), media_type=CONTENT_TYPE_LATEST)
