"""Celery, whose messages only wake a worker. One that is lost or repeated costs nothing but time."""

import logging
import socket
import ssl
import sys
from typing import get_args

from celery import Celery
from kombu import Queue as CeleryQueue
from kombu.transport.sqlalchemy import Transport as SqlTransport
from sqlalchemy import URL, text

from decoct_worker.records import Queue
from decoct_worker.settings import Settings

log = logging.getLogger(__name__)

TASK = "decoct.run_next"
QUEUES: tuple[Queue, ...] = get_args(Queue)
TIMEOUT_SECONDS = 3  # without one, publishing to a frozen Redis blocks for good
REDIS_OPTIONS = {
    "socket_timeout": TIMEOUT_SECONDS,
    "socket_connect_timeout": TIMEOUT_SECONDS,
    # An idle worker only listens, and would otherwise never learn that Redis's machine has gone.
    "socket_keepalive": True,
    "socket_keepalive_options": {socket.TCP_KEEPIDLE: 30} if sys.platform == "linux" else {},
}
# Left alone, kombu accepts any certificate. `ssl_*` in the address replaces these with redis-py's, which check too.
TLS_OPTIONS = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}

# How soon an idle embedded worker sees a job. As a transport option it would be passed on to SQLAlchemy, and fail.
SqlTransport.polling_interval = 0.05


class Broker:
    def __init__(self, settings: Settings) -> None:
        self._embedded = settings.broker_url is None
        url = settings.broker_url or str(URL.create("sqla+sqlite", database=str(settings.data_dir / "broker.db")))
        self.app = Celery("decoct", broker=url, set_as_current=False)
        self.app.conf.update(
            task_queues=[CeleryQueue(celery_name(queue), routing_key=celery_name(queue)) for queue in QUEUES],
            task_default_queue=celery_name("any"),
            task_ignore_result=True,
            task_publish_retry=False,
            broker_use_ssl=TLS_OPTIONS if url.startswith("rediss://") else False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_transport_options={"max_retries": 0, **({} if self._embedded else REDIS_OPTIONS)},
            # No limit: under one, an acknowledgement lost with Redis takes up the worker's only place for good.
            # Nothing is fetched ahead all the same, since a solo worker does not listen while it works.
            worker_prefetch_multiplier=0,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
        )

    def prepare(self) -> None:
        """Makes the embedded broker's tables, which two processes must not do at once."""
        if self._embedded:
            for queue in QUEUES:
                self.size(queue)
            self._execute("PRAGMA journal_mode=WAL")

    def wake(self, queue: Queue, count: int = 1, among: Queue | None = None) -> None:
        """Asks for `count` of `queue`'s jobs to be run. If that fails, the sweeper asks again.

        `among` asks only the workers that also serve that queue.
        """
        try:
            for _ in range(count):
                self.app.send_task(TASK, [queue], queue=celery_name(among or queue))
        except Exception as error:
            log.warning("broker unreachable", extra={"cause": repr(error)})

    def size(self, queue: Queue) -> int:
        """How many messages wait. Raises if the broker does not answer."""
        with self.app.pool.acquire(block=True, timeout=TIMEOUT_SECONDS) as connection:
            return connection.default_channel.queue_declare(celery_name(queue)).message_count

    def prune(self) -> None:
        """The embedded broker keeps every message that it has delivered."""
        if self._embedded:
            self._execute("DELETE FROM kombu_message WHERE NOT visible")

    def _execute(self, statement: str) -> None:
        with self.app.pool.acquire(block=True, timeout=TIMEOUT_SECONDS) as connection:
            session = connection.default_channel.session
            session.execute(text(statement))
            session.commit()


def celery_name(queue: Queue) -> str:
    return f"decoct.{queue}"
