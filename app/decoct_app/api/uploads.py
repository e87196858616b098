"""A request's body to a file, in one pass and in little memory."""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from decoct_worker.failures import Refusal
from decoct_worker.reservations import Reserve

BATCH_BYTES = 4 * 2**20  # handed to a thread at once: hashing and writing must not hold up other requests
FORM_BYTES = 2**16  # allowed beyond the file, for a form's boundaries and headers
STALL_SECONDS = 120
NAME_BYTES = 255  # the most that file systems take


@dataclass(frozen=True)
class Upload:
    file: Path  # bears the user's name for it, which tells the format and appears in messages
    size: int
    sha256: str


async def receive(request: Request, name: str | None, scratch: Path, most: int, reserve: Reserve) -> Upload:
    """Writes the body, or its multipart field `file`, to a subfolder of `scratch`."""
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    form = _Form(parameters.get(b"boundary")) if media_type == b"multipart/form-data" else None
    if form is None or name is not None:
        _check_name(name)
    too_large = Refusal("too_large", f"The file is over this server's limit of {most:,} bytes.")
    wrapping = FORM_BYTES if form else 0
    if (announced := int(request.headers.get("content-length", 0)) - wrapping) > most:
        raise too_large
    await run_in_threadpool(reserve, announced)
    chunks = _body(request, most + wrapping, too_large)
    partial, digest, batch = scratch / "partial", hashlib.sha256(), bytearray()
    with partial.open("wb") as file:

        def flush() -> None:
            reserve(file.tell() + len(batch))
            digest.update(batch)
            file.write(batch)
            batch.clear()

        async for chunk in chunks:
            batch += form.content(chunk) if form else chunk
            if len(batch) >= BATCH_BYTES:
                await run_in_threadpool(flush)
        await run_in_threadpool(flush)
        size = file.tell()
    if size > most:
        raise too_large
    own_name = form.finish() if form else None
    (scratch / "upload").mkdir()
    return Upload(partial.rename(scratch / "upload" / _check_name(name or own_name)), size, digest.hexdigest())


async def _body(request: Request, most: int, too_large: Refusal) -> AsyncIterator[bytes]:
    stream, size = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout(STALL_SECONDS):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise Refusal("upload_stalled", f"Nothing arrived for {STALL_SECONDS} s. Upload it again.") from None
        if chunk is None:
            return
        if (size := size + len(chunk)) > most:
            raise too_large
        yield chunk


def _check_name(name: str | None) -> str:
    if not name:
        raise Refusal("invalid_request", "name is required, since it tells the file's format: add ?name=train.csv.")
    if re.search(r"[/\\\x00-\x1f\x7f]", name) or name in (".", "..") or len(name.encode()) > NAME_BYTES:
        rule = f"should be a file's own name, without folders, in at most {NAME_BYTES} bytes"
        raise Refusal("invalid_request", f"name={name!r:.80}: {rule}.")
    return name


class _Form:
    """Picks the field `file` out of a multipart body as it arrives. The framework's forms would write it twice."""

    def __init__(self, boundary: bytes | None) -> None:
        if not boundary:
            raise Refusal("bad_request", "The Content-Type multipart/form-data names no boundary.")
        self._content, self._header, self._value = bytearray(), bytearray(), bytearray()
        self._parts, self._ended = 0, False
        self._name: str | None = None
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                    "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                    "on_header_end": self._read_header,
                    "on_part_data": lambda data, start, end: self._content.extend(data[start:end]),
                    "on_part_begin": self._begin_part,
                    "on_end": self._end,
                },
            )
        except FormParserError as error:
            raise _malformed(error) from None

    def content(self, chunk: bytes) -> bytearray:
        """The file's bytes within `chunk`, valid until the next call."""
        self._content.clear()
        try:
            self._parser.write(chunk)
        except FormParserError as error:
            raise _malformed(error) from None
        return self._content

    def finish(self) -> str:
        """The name that the form gives the file."""
        if not self._ended:
            raise _malformed("it ends before its last boundary")
        if self._name is None:
            raise _other_fields()
        return self._name

    def _begin_part(self) -> None:
        self._parts += 1
        if self._parts > 1:
            raise _other_fields()

    def _read_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            parameters = parse_options_header(bytes(self._value))[1]
            if parameters.get(b"name") != b"file":
                raise _other_fields()
            self._name = parameters.get(b"filename", b"").decode(errors="replace")
        self._header.clear()
        self._value.clear()

    def _end(self) -> None:
        self._ended = True


def _malformed(cause: object) -> Refusal:
    return Refusal("bad_request", f"The multipart body is malformed: {cause}.")


def _other_fields() -> Refusal:
    return Refusal("invalid_request", "The form should have one field, named file. Options go in the query string.")
