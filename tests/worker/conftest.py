import pytest

from backends import MODES, prepared


@pytest.fixture(params=MODES)
def backend(request, tmp_path):
    with prepared(tmp_path, request.param) as backend:
        yield backend
