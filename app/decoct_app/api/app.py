"""Puts the API together."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from decoct_app import web
from decoct_app.api.access import PRIVATE, Guard
from decoct_app.api.lanes import Lanes
from decoct_app.api.lookups import JobLookups
from decoct_app.api.problems import MEDIA_TYPE, answer_with_problems, documented
from decoct_app.api.routes import artifacts, datasets, jobs, operations
from decoct_app.schemas import Problem
from decoct_worker.backend import Backend
from decoct_worker.logs import configure_logs
from decoct_worker.reader import Reader
from decoct_worker.settings import Settings
from decoct_worker.sweeper import repeat, start_sweeping

SUMMARY = "Upload a data set, distil it into a few hundred points, and download them with a report."


def create_app(settings: Settings | None = None) -> FastAPI:
    """The tables must exist already: see `Backend.prepare`."""
    if settings is None:  # called by uvicorn, perhaps in a new process
        configure_logs(settings := Settings())
    app = FastAPIOffline(  # FastAPI, with /docs served from here and not from a CDN
        title="decoct",
        summary=SUMMARY,
        version=version("decoct"),
        redoc_url=None,
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend, app.state.reader = Backend(settings), Reader(settings)
    app.state.jobs, app.state.lanes = JobLookups(app.state.backend.database), Lanes()
    app.add_middleware(Guard, settings=settings)
    answer_with_problems(app)
    for resource in (jobs, artifacts, datasets):
        app.include_router(resource.router, responses=documented("unauthorized", "unavailable"))
    app.include_router(operations.router)
    app.include_router(web.router)
    _finish_schema(app.openapi())
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    backend, stopping = app.state.backend, threading.Event()
    start_sweeping(backend, stopping, storage=True)
    repeat(backend.reservations.renew, backend.settings.lease_seconds / 4, stopping)
    yield
    stopping.set()
    app.state.reader.close()


def _finish_schema(schema: dict[str, Any]) -> None:
    """Adds what the routes cannot tell FastAPI: the guard's keys, and that every error is a `Problem`."""
    components = schema["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    components["schemas"]["Problem"] = Problem.model_json_schema()
    del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
    for path, methods in schema["paths"].items():
        for operation in methods.values():
            if path.startswith(PRIVATE):
                operation["security"] = [{"key": []}, {}]
            if MEDIA_TYPE not in operation["responses"].get("422", {}).get("content", ()):
                operation["responses"].pop("422", None)  # assumed of every route that has a parameter
