"""The API in the test's own process, with no worker: a test takes jobs through their states itself."""

from contextlib import ExitStack, closing
from unittest import mock

import pytest
from fastapi.testclient import TestClient

from backends import MODES, prepared
from decoct_app.api.app import create_app
from decoct_worker.reader import Reader
from decoct_worker.settings import Settings


@pytest.fixture(scope="session")
def warm_reader():
    with closing(Reader(Settings.model_construct())) as reader:
        yield reader


@pytest.fixture
def start(tmp_path, warm_reader):
    """Starts the API with the given variables, and gives a client whose `backend` is the API's."""
    with ExitStack() as stack:

        def start(mode="embedded", **variables):
            backend = stack.enter_context(prepared(tmp_path / "data", mode, **variables))
            http = stack.enter_context(TestClient(create_app(backend.settings), base_url="http://127.0.0.1:8000"))
            http.backend = http.app.state.backend
            stack.callback(http.backend.database.engine.dispose)
            if not any("LIMIT" in name for name in variables):  # saves starting a process for each test
                stack.enter_context(mock.patch.object(http.app.state, "reader", warm_reader))
            return http

        yield start


@pytest.fixture
def http(start):
    return start()


@pytest.fixture(params=MODES)
def either(start, request):
    return start(request.param)
