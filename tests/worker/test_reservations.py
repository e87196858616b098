from contextlib import ExitStack

import pytest
from sqlalchemy import update

from backends import MODES, OWNER, prepared
from decoct_worker.backend import Backend
from decoct_worker.failures import Refusal
from decoct_worker.records import ReservationRecord
from decoct_worker.sweeper import sweep_jobs


@pytest.fixture(params=MODES)
def backend(request, tmp_path):
    with prepared(tmp_path, request.param, DECOCT_API_KEYS=f"{OWNER}:{'s' * 16}", DECOCT_KEY_BYTES="100") as backend:
        yield backend


@pytest.fixture
def begin(backend):
    """Starts an upload that lasts until the test ends, and says whether it got its room."""
    with ExitStack() as uploads:

        def begin(size, key=None, through=backend):
            try:
                uploads.enter_context(through.reservations.for_upload(OWNER, key))(size)
            except Refusal:
                return False
            return True

        yield begin


def test_a_repeat_shares_its_first_attempts_room_but_only_once(begin):
    assert [begin(60, key) for key in ("a", "b", None, "a", "a")] == [True, False, False, True, False]


def test_room_is_held_across_processes_until_its_holder_falls_silent(backend, begin):
    killed = Backend(backend.settings)
    assert [begin(50), begin(50, through=killed), begin(1)] == [True, True, False]
    with backend.database.session() as session:
        session.execute(update(ReservationRecord).values(lease_until=0))
    backend.reservations.renew()
    sweep_jobs(backend)
    assert [begin(51), begin(50)] == [False, True]
