"""The order of a queue. Owners take turns, the one served longest ago first, and each one's jobs go oldest first."""

from contextlib import suppress

from sqlalchemy import Select, func, select
from sqlalchemy.orm import with_expression

from decoct_worker.database import Database
from decoct_worker.failures import OUTAGES
from decoct_worker.records import JobRecord, Queue, TurnRecord

_own_turn = select(TurnRecord.number).where(TurnRecord.queue == JobRecord.queue, TurnRecord.owner == JobRecord.owner)
_LAST_TURN = func.coalesce(_own_turn.scalar_subquery(), 0)


def next_in(queue: Queue) -> Select[str]:
    """The id of the job whose turn it is."""
    return select(JobRecord.id).filter_by(status="queued", queue=queue).order_by(_LAST_TURN, JobRecord.id).limit(1)


def take_turn(database: Database, job: JobRecord) -> None:
    """Sends the job's owner to the back."""
    number = select(func.coalesce(func.max(TurnRecord.number), 0) + 1).scalar_subquery()
    insert = database.upsert(TurnRecord).values(queue=job.queue, owner=job.owner, number=number)
    moved = insert.on_conflict_do_update(index_elements=["queue", "owner"], set_={"number": insert.excluded.number})
    with suppress(*OUTAGES), database.session() as session:  # a turn that goes uncounted must not cost the job
        session.execute(moved)


def _with_places() -> Select[JobRecord]:
    """An owner's nth job goes in the nth round, and each round has the order of the first."""
    own = (JobRecord.queue, JobRecord.owner)
    waiting = select(
        JobRecord.id,
        JobRecord.queue,
        func.row_number().over(partition_by=own, order_by=JobRecord.id).label("round"),
        _LAST_TURN.label("last_turn"),
        func.min(JobRecord.id).over(partition_by=own).label("oldest"),
    )
    jobs = waiting.where(JobRecord.status == "queued").subquery().c
    place = func.row_number().over(partition_by=jobs.queue, order_by=(jobs.round, jobs.last_turn, jobs.oldest))
    line = select(jobs.id, place.label("place")).subquery()
    placed = select(JobRecord).outerjoin(line, line.c.id == JobRecord.id)
    return placed.options(with_expression(JobRecord.place, line.c.place))


JOBS_WITH_PLACES = _with_places()
