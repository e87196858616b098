"""The progress of a job that has not started."""

from dataclasses import dataclass

from decoct.progress import Progress


@dataclass(frozen=True)
class Queued(Progress):
    place: int  # 1 is next
