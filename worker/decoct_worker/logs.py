"""Logs as JSON lines on standard error. Whatever a call passes as `extra` becomes fields."""

import logging

from pythonjsonlogger.json import JsonFormatter

from decoct_worker.settings import Settings


def configure_logs(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        JsonFormatter(
            ["levelname", "name", "process", "message"],
            rename_fields={"levelname": "level", "name": "logger"},
            timestamp=True,
        )
    )
    # Libraries speak only of trouble: Celery would log each wake-up, and Alembic each start.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("decoct_worker", "decoct_app"):
        logging.getLogger(name).setLevel(settings.log_level)
