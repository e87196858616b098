"""The states of a job. Clients import this too, so it depends on nothing."""

from typing import Literal

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]

ACTIVE: tuple[Status, ...] = ("queued", "running")
FINAL: tuple[Status, ...] = ("succeeded", "failed", "cancelled")
