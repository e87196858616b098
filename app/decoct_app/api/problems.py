"""Every error as `application/problem+json` (RFC 9457)."""

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from decoct.errors import DecoctError
from decoct.options import explain
from decoct_app.schemas import Problem
from decoct_worker.failures import OUTAGES, Refusal, failure_of

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
MOST_FAULTS = 10  # worded in one answer
STATUSES = {
    "bad_request": 400,
    "unauthorized": 401,
    "foreign_host": 403,
    "foreign_origin": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "upload_stalled": 408,
    "dataset_in_use": 409,
    "job_in_use": 409,
    "job_active": 409,
    "job_finished": 409,
    "job_not_succeeded": 409,
    "source_changed": 409,
    "too_large": 413,
    "storage_quota": 413,
    "bad_range": 416,
    "invalid_request": 422,
    "invalid_input": 422,
    "limit_exceeded": 422,
    "out_of_memory": 422,
    "model_not_allowed": 422,
    "address_not_allowed": 422,
    "no_gpu_worker": 422,
    "idempotency_mismatch": 422,
    "job_quota": 429,
    "internal_error": 500,
    "crashed": 500,
    "unavailable": 503,
    "not_ready": 503,
    "out_of_disk": 507,
}
_FRAMEWORK_CODES = {404: "not_found", 405: "method_not_allowed", 413: "too_large"}


def problem_body(code: str, detail: str) -> Problem:
    status = HTTPStatus(STATUSES[code])
    return Problem(title=status.phrase, status=status, code=code, detail=detail)


def problem(code: str, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(problem_body(code, detail).model_dump()), STATUSES[code], headers, MEDIA_TYPE)


def documented(*codes: str) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`, for the errors that it can give."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status: {"description": ", ".join(f"`{c}`" for c in codes if STATUSES[c] == status), "content": content}
        for status in sorted({STATUSES[code] for code in codes})
    }


def answer_with_problems(app: FastAPI) -> None:
    async def answer(request: Request, error: Exception) -> Response:
        match error:
            case Refusal():
                return problem(error.code, error.detail)
            case RequestValidationError():
                return problem("invalid_request", " ".join(map(_words, error.errors()[:MOST_FAULTS])))
            case HTTPException():
                return problem(_FRAMEWORK_CODES.get(error.status_code, "bad_request"), error.detail, error.headers)
            case ClientDisconnect():
                return problem("bad_request", "The connection closed before the body had arrived.")
        failure = failure_of(error, request.app.state.backend.settings.scratch_dir)
        if failure.trace:
            log.error("request failed", extra={"path": request.url.path, "code": failure.code, "trace": failure.trace})
        return problem(failure.code, failure.detail)

    expected = (Refusal, RequestValidationError, HTTPException, ClientDisconnect, DecoctError, OSError, *OUTAGES)
    for kind in (*expected, Exception):  # the handler for Exception alone would also close the connection
        app.add_exception_handler(kind, answer)


def _words(error: dict[str, Any]) -> str:
    if error["type"] == "json_invalid":
        return f"The body is not valid JSON: {error['ctx']['error']}."
    if error["loc"] == ("body",) and error["type"] != "value_error":
        return "The body should be a JSON object, sent with Content-Type: application/json."
    return explain({**error, "loc": error["loc"][1:]})
