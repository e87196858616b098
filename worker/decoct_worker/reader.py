"""Describes uploads in child processes, so that no file can crash or swell the API."""

import logging
from pathlib import Path
from queue import LifoQueue
from typing import Any

from decoct.data.limits import Limits
from decoct.data.summary import Summary
from decoct.options import ReadOptions
from decoct_worker.child import Child, Died, Message, Parent
from decoct_worker.failures import Refusal
from decoct_worker.settings import Settings

log = logging.getLogger(__name__)

CHILDREN = 3  # so that small uploads pass a large one
KEPT_BYTES = 300 * 2**20  # a child that holds more after a file is ended; a fresh one starts in under a second


class Reader:
    def __init__(self, settings: Settings) -> None:
        self._seconds, self._limits = settings.job_seconds, settings.limit.model_dump()
        # Last in, first out: a further child starts only when those before it are busy.
        self._idle: LifoQueue[Child | None] = LifoQueue()
        for _ in range(CHILDREN):
            self._idle.put(None)

    def describe(self, file: Path, read_options: dict[str, Any]) -> Summary:
        """`file` lies in a subfolder of a scratch folder. Raises `Refusal` if it cannot be read."""
        order = {"file": str(file), "read_options": read_options, "limits": self._limits}
        answer = self._ask({"scratch": str(file.parent.parent), **order})
        if answer is None:
            raise Refusal("limit_exceeded", f"Reading {file.name} took over the limit of {self._seconds:g} s.")
        if failure := answer.get("failure"):
            if failure["trace"]:
                log.error("an upload could not be read", extra=failure)
            raise Refusal(failure["code"], failure["detail"])
        return Summary(**answer["result"])

    def _ask(self, order: Message) -> Message | None:
        child = self._idle.get()
        try:
            if child is None or not child.alive:
                child = Child(__name__)
            child.send(order)
            answer = child.receive(self._seconds)
            if answer is None or child.memory_bytes() > KEPT_BYTES:
                child.kill()
            return answer
        except Died as death:
            return {"failure": death.failure.model_dump()}
        finally:
            self._idle.put(child)

    def close(self) -> None:
        while not self._idle.empty():
            if child := self._idle.get():
                child.kill()


def main() -> None:
    parent = Parent()
    from decoct.data import describe

    def work(order: Message) -> Message:
        summary = describe(Path(order["file"]), ReadOptions(**order["read_options"]), Limits(**order["limits"]))
        return summary.model_dump(mode="json")

    parent.serve(work)


if __name__ == "__main__":
    main()
