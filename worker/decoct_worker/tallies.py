"""Counts and durations of what has happened to jobs, summed over every process."""

from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from decoct_worker.database import Database
from decoct_worker.failures import OUTAGES
from decoct_worker.records import TallyRecord

Metric = Literal["finished", "failure", "retry", "wait", "stage"]

BOUNDS = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1_000, 3_000, 10_000, float("inf"))  # each bucket's most seconds


def tally(database: Database, events: Iterable[tuple[Metric, str, float]]) -> None:
    """Counts each (metric, label, seconds)."""
    rows = [
        {"metric": metric, "label": label, "bucket": bisect_left(BOUNDS, seconds), "count": 1, "seconds": seconds}
        for metric, label, seconds in sorted(events)  # in one order everywhere, so that two writers cannot deadlock
    ]
    insert = database.upsert(TallyRecord).values(rows)
    sums = {"count": TallyRecord.count + 1, "seconds": TallyRecord.seconds + insert.excluded.seconds}
    with suppress(*OUTAGES), database.session() as session:  # a lost count must not fail what it counts
        session.execute(insert.on_conflict_do_update(index_elements=["metric", "label", "bucket"], set_=sums))
