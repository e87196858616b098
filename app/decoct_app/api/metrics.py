"""Prometheus metrics, read from the database at each scrape."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from sqlalchemy import func, select

from decoct_worker.backend import Backend
from decoct_worker.broker import QUEUES
from decoct_worker.database import Now
from decoct_worker.records import Device, JobRecord, TallyRecord
from decoct_worker.status import ACTIVE
from decoct_worker.tallies import BOUNDS

# Each tally's metric: its name, its label, and what it means.
COUNTERS = {
    "finished": ("decoct_jobs_finished", "status", "Jobs that have ended."),
    "failure": ("decoct_job_failures", "code", "Jobs that have failed."),
    "retry": ("decoct_job_retries", "code", "Attempts that were lost, and their job queued again."),
}
HISTOGRAMS = {
    "wait": ("decoct_job_wait_seconds", "queue", "From submission to a job's first start."),
    "stage": ("decoct_job_stage_seconds", "stage", "Time in each stage of the jobs that succeeded."),
}


class Metrics(Collector):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def collect(self) -> Iterator[Metric]:
        yield from self._gauges()
        with self._backend.database.session() as session:
            tallies = session.scalars(select(TallyRecord)).all()
        for metric, (name, label, meaning) in COUNTERS.items():
            counter = CounterMetricFamily(name, meaning, labels=[label])
            for value, rows in _by_label(tallies, metric).items():
                counter.add_metric([value], sum(row.count for row in rows))
            yield counter
        for metric, (name, label, meaning) in HISTOGRAMS.items():
            histogram = HistogramMetricFamily(name, meaning, labels=[label])
            for value, rows in _by_label(tallies, metric).items():
                counts = {row.bucket: row.count for row in rows}
                totals = accumulate(counts.get(bucket, 0) for bucket in range(len(BOUNDS)))
                buckets = list(zip(map(floatToGoString, BOUNDS), totals, strict=True))
                histogram.add_metric([value], buckets, sum(row.seconds for row in rows))
            yield histogram

    def _gauges(self) -> Iterator[Metric]:
        groups = (JobRecord.status, JobRecord.queue)
        query = select(*groups, func.count(), Now() - func.min(JobRecord.created_at)).group_by(*groups)
        with self._backend.database.session() as session:
            rows = session.execute(query.where(JobRecord.status.in_(ACTIVE))).all()
        counts = {(status, queue): count for status, queue, count, _ in rows}
        ages = {queue: age for status, queue, _, age in rows if status == "queued"}
        devices = [worker.device for worker in self._backend.roster.alive()]
        depth = GaugeMetricFamily("decoct_queue_depth", "Jobs waiting.", labels=["queue"])
        oldest = GaugeMetricFamily("decoct_queue_oldest_seconds", "Age of the oldest waiting job.", labels=["queue"])
        running = GaugeMetricFamily("decoct_jobs_running", "Jobs running.", labels=["queue"])
        workers = GaugeMetricFamily("decoct_workers", "Live workers.", labels=["device"])
        for queue in QUEUES:
            depth.add_metric([queue], counts.get(("queued", queue), 0))
            oldest.add_metric([queue], ages.get(queue, 0))
            running.add_metric([queue], counts.get(("running", queue), 0))
        for device in get_args(Device):
            workers.add_metric([device], devices.count(device))
        yield from (depth, oldest, running, workers)


def _by_label(tallies: Sequence[TallyRecord], metric: str) -> dict[str, list[TallyRecord]]:
    groups: dict[str, list[TallyRecord]] = {}
    for row in tallies:
        if row.metric == metric:
            groups.setdefault(row.label, []).append(row)
    return groups
