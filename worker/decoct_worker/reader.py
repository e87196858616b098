"""Describes datasets in child processes, so that no file can crash or swell the API."""

import logging
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, Full, LifoQueue
from typing import Any

from pydantic import BaseModel

from decoct.data.buckets import list_objects
from decoct.data.limits import Limits
from decoct.data.summary import Summary
from decoct.options import ReadOptions
from decoct_worker.child import Child, Died, Message, Parent
from decoct_worker.failures import Refusal
from decoct_worker.settings import Settings
from decoct_worker.sources import BucketSource

log = logging.getLogger(__name__)

IDLE_CHILDREN = 3  # kept warm; the caller limits how many work at once
KEPT_BYTES = 300 * 2**20  # a child that holds more after a file is ended; a fresh one starts in under a second


class BucketReading(BaseModel):
    summary: Summary
    source: BucketSource
    sha256: str


class Reader:
    def __init__(self, settings: Settings) -> None:
        self._seconds, self._limits = settings.job_seconds, settings.limit.model_dump()
        self._idle: LifoQueue[Child] = LifoQueue(IDLE_CHILDREN)

    def describe(self, file: Path, read_options: dict[str, Any]) -> Summary:
        """`file` lies in a subfolder of a scratch folder. Raises `Refusal` if it cannot be read."""
        return Summary(**self._read(file.name, file.parent.parent, read_options, file=str(file))["summary"])

    def describe_bucket(self, address: str, scratch: Path, read_options: dict[str, Any]) -> BucketReading:
        return BucketReading(**self._read(address, scratch, read_options, address=address))

    def _read(self, name: str, scratch: Path, read_options: dict[str, Any], **place: str) -> Message:
        answer = self._ask({"scratch": str(scratch), "read_options": read_options, "limits": self._limits, **place})
        if answer is None:
            raise Refusal("limit_exceeded", f"Reading {name} took over the limit of {self._seconds:g} s.")
        if failure := answer.get("failure"):
            if failure["trace"]:
                log.error("a dataset could not be read", extra=failure)
            raise Refusal(failure["code"], failure["detail"])
        return answer["result"]

    def _ask(self, order: Message) -> Message | None:
        child = self._warm_child() or Child(__name__)
        with ExitStack() as unless_kept:
            unless_kept.callback(child.kill)
            try:
                child.send(order)
                answer = child.receive(self._seconds)
            except Died as death:
                return {"failure": death.failure.model_dump()}
            if answer is not None and child.memory_bytes() <= KEPT_BYTES:
                with suppress(Full):
                    self._idle.put_nowait(child)
                    unless_kept.pop_all()
            return answer

    def _warm_child(self) -> Child | None:
        with suppress(Empty):
            while not (child := self._idle.get_nowait()).alive:
                child.kill()
            return child
        return None

    def close(self) -> None:
        while child := self._warm_child():
            child.kill()


def main() -> None:
    parent = Parent()
    from decoct.data import describe
    from decoct.data.files import fetch

    def work(order: Message) -> Message:
        options, limits = ReadOptions(**order["read_options"]), Limits(**order["limits"])
        if "file" in order:
            return {"summary": describe(Path(order["file"]), options, limits).model_dump(mode="json")}
        listing = list_objects(order["address"], limits)
        files = fetch(listing, Path(order["scratch"], "dataset"))
        summary, source = describe(files, options, limits), BucketSource.of(listing)
        return BucketReading(summary=summary, source=source, sha256=files.sha256()).model_dump(mode="json")

    parent.serve(work)


if __name__ == "__main__":
    main()
