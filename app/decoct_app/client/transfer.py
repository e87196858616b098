"""Files on their way up and down: streamed, counted and checked against the server's hash."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from decoct.progress import Tick, part
from decoct.result.artifacts import replace_result
from decoct_app.client.connection import Connection
from decoct_app.client.errors import ChecksumError, ServiceError
from decoct_app.schemas import Artifact, Dataset

CHUNK_BYTES = 2**20


def send_file(connection: Connection, path: Path, read_options: dict[str, Any], tick: Tick) -> Dataset:
    size = path.stat().st_size
    headers = {"Content-Length": str(size), "Content-Type": "application/octet-stream", "Idempotency-Key": uuid4().hex}
    query: dict[str, Any] = {"name": path.name} | {
        name: value for name, value in read_options.items() if value is not None
    }
    # A query string holds neither an object nor an empty list.
    if isinstance(kinds := query.get("kinds"), dict):
        query["kinds"] = [f"{name}={kind}" for name, kind in kinds.items()]
    if query.get("missing") in ([], ()):
        query["missing"] = ""

    def attempt() -> Dataset:
        digest = hashlib.sha256()

        def chunks() -> Iterator[bytes]:
            with path.open("rb") as file:
                while chunk := file.read(min(CHUNK_BYTES, size - file.tell())):
                    digest.update(chunk)
                    yield chunk
                    tick(file.tell() / size)

        answer = connection.once("POST", "/v1/datasets", params=query, headers=headers, content=chunks())
        dataset = Dataset.model_validate_json(answer)
        if dataset.sha256 != digest.hexdigest():
            raise ChecksumError(f"The server's copy of {path.name} (dataset {dataset.id}) differs. Upload it again.")
        return dataset

    return connection.retrying(attempt)


def receive_files(
    connection: Connection, job_path: str, artifacts: list[Artifact], folder: Path, tick: Tick, *, whole_result: bool
) -> None:
    """Nothing in `folder` is replaced until every file has arrived intact."""
    for artifact in artifacts:
        if Path(artifact.name).name != artifact.name or artifact.name in ("", ".."):
            raise ServiceError(f"The server names an artifact {artifact.name!r}, which is not a plain file name.")
    folder.mkdir(parents=True, exist_ok=True)
    total, done = sum(each.size for each in artifacts) or 1, 0
    with TemporaryDirectory(prefix=".partial-", dir=folder) as partial:
        for artifact in artifacts:
            share = part(tick, done / total, (done := done + artifact.size) / total)
            _receive(connection, job_path, artifact, Path(partial, artifact.name), share)
        if whole_result:
            replace_result(Path(partial), [each.name for each in artifacts], folder)
        else:
            for artifact in artifacts:
                Path(partial, artifact.name).replace(folder / artifact.name)


def _receive(connection: Connection, job_path: str, artifact: Artifact, target: Path, tick: Tick) -> None:
    def attempt() -> str:
        digest = hashlib.sha256()
        with (
            connection.stream("GET", f"{job_path}/artifacts/{quote(artifact.name)}") as response,
            target.open("wb") as file,
        ):
            for chunk in response.iter_bytes(CHUNK_BYTES):
                digest.update(chunk)
                file.write(chunk)
                tick(file.tell() / max(artifact.size, 1))
        return digest.hexdigest()

    if connection.retrying(attempt) != artifact.sha256:
        raise ChecksumError(f"{artifact.name} arrived with the wrong SHA-256, and was not kept. Download it again.")
