"""/v1/jobs/{id}/artifacts"""

import re
from pathlib import PurePath
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import StreamingResponse

from decoct_app.api.caller import Caller
from decoct_app.api.problems import documented, problem
from decoct_app.api.routes.jobs import Found
from decoct_worker.failures import Refusal
from decoct_worker.records import JobRecord

router = APIRouter(prefix="/v1/jobs/{job_id}/artifacts", tags=["artifacts"])

MEDIA_TYPES = {".html": "text/html", ".json": "application/json", ".csv": "text/csv", ".zip": "application/zip"}
# The report quotes users' text. Sandboxed, it has an origin of its own, runs no script and loads nothing.
POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_FILE = {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}

Optional = Annotated[str | None, Header()]


@router.head("/{name}", include_in_schema=False)
@router.get(
    "/{name}",
    response_class=Response,
    responses={
        200: {"description": "The file. Its ETag is its SHA-256.", **_FILE},
        206: {"description": "The bytes that `Range` names.", **_FILE},
        304: {"description": "`If-None-Match` names the file's ETag."},
        **documented("not_found", "job_not_succeeded", "bad_range"),
    },
)
async def download_artifact(
    request: Request,
    caller: Caller,
    job: Found,
    name: str,
    range: Optional = None,
    if_range: Optional = None,
    if_none_match: Optional = None,
) -> Response:
    if job.status != "succeeded":
        raise Refusal("job_not_succeeded", f"Job {job.id} is {job.status}. Only a succeeded job has artifacts.")
    artifacts = {each["name"]: each for each in job.artifacts}
    if name not in artifacts:
        raise Refusal("not_found", f"The job has no artifact {name!r:.80}. It has {', '.join(artifacts)}.")
    size, etag, suffix = artifacts[name]["size"], f'"{artifacts[name]["sha256"]}"', PurePath(name).suffix
    headers = {"ETag": etag, "Accept-Ranges": "bytes", "Cache-Control": "private, no-cache"}
    if if_none_match and (if_none_match == "*" or etag in if_none_match):
        return Response(status_code=304, headers=headers)
    span = _span(range, size) if range and if_range in (None, etag) else None
    start, end = span or (0, size)
    if span and start >= end:
        return problem("bad_range", f"{name} has {size:,} bytes.", {"Content-Range": f"bytes */{size}"})
    headers |= {
        "Content-Length": str(end - start),
        "Content-Disposition": f"{'inline' if suffix == '.html' else 'attachment'}; {_file_names(job, name)}",
        "Content-Security-Policy": POLICY,
        "X-Content-Type-Options": "nosniff",
        **({"Content-Range": f"bytes {start}-{end - 1}/{size}"} if span else {}),
    }
    chunks = () if request.method == "HEAD" else await caller.backend.blobs.stream(f"{job.prefix}/{name}", span)
    return StreamingResponse(chunks, 206 if span else 200, headers, MEDIA_TYPES.get(suffix, "application/octet-stream"))


def _file_names(job: JobRecord, artifact: str) -> str:
    """A name that tells jobs apart, such as wine-ld-50-3d1e54-bundle.zip: in ASCII, and then in full (RFC 6266)."""
    diagnostics = job.diagnostics or {}
    data = re.sub(r"\W+", "_", (diagnostics.get("data") or "").partition(".")[0])[:40].strip("_")
    name = "-".join(
        str(each) for each in (data, job.options["method"], diagnostics.get("m"), job.id[-6:], artifact) if each
    )
    return f"filename=\"{re.sub('[^ -~]', '_', name)}\"; filename*=UTF-8''{quote(name)}"


def _span(header: str, size: int) -> tuple[int, int] | None:
    """The start and end of a single range. RFC 9110 lets a server answer any other with the whole file."""
    match = re.fullmatch(r"bytes=([0-9]{0,18})-([0-9]{0,18})", header)
    if match is None or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return max(0, size - int(last)), size
    return int(first), min(size, int(last) + 1) if last else size
