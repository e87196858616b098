"""Serves the page and its assets. They hold no data, so they need no key."""

from importlib.resources import files
from pathlib import PurePath
from typing import Any, get_args

from fastapi import APIRouter, HTTPException, Response

from decoct.evaluation.wording import LOWER_IS_BETTER, METRIC_NAMES
from decoct.options import Kind, ReadOptions
from decoct_app.schemas import JobRequest

MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
PAGE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
# A report brings its own styles and pictures. It is put into this empty frame, so the page need not allow those.
FRAME = "frame.html"
FRAME_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'self'"

_ASSETS = {each.name: each.read_bytes() for each in (files(__package__) / "assets").iterdir()}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> Response:
    return await asset("index.html")


@router.get("/assets/options.json")
async def option_schemas() -> dict[str, Any]:
    """What the page builds its forms from, so that a new option, kind or metric appears there by itself."""
    fields = JobRequest.model_json_schema()["properties"]
    read = {name: fields.pop(name) for name in ReadOptions.model_fields}
    metrics = {each: {"name": name, "lower_is_better": each in LOWER_IS_BETTER} for each, name in METRIC_NAMES.items()}
    return {"read": read, "job": fields, "kinds": get_args(Kind), "metrics": metrics}


@router.get("/assets/{name}")
async def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404, "The page has no such file.")
    headers = {
        "Content-Security-Policy": FRAME_POLICY if name == FRAME else PAGE_POLICY,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-cache",
    }
    return Response(_ASSETS[name], headers=headers, media_type=MEDIA_TYPES.get(PurePath(name).suffix))
