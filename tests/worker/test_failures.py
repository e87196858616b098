import pytest
import torch

from decoct.errors import Diverged, InputError, Unavailable
from decoct_worker.failures import failure_of


def test_messages_name_the_users_file_and_no_server_path(tmp_path):
    stored, link = tmp_path / "files" / "data", tmp_path / "scratch" / "x" / "my sales.csv"
    link.parent.mkdir(parents=True)
    link.symlink_to(stored)
    failure = failure_of(InputError(f"{link} is empty, and so is {stored}."), tmp_path / "scratch")
    assert failure.detail == "my sales.csv is empty, and so is my sales.csv."


def test_a_fit_that_diverged_gives_its_cause(tmp_path):
    failure = failure_of(Diverged("The fit diverged."), tmp_path)
    assert (failure.code, failure.detail, failure.retry) == ("diverged", "The fit diverged.", False)


def test_an_outage_of_the_model_hub_is_tried_again(tmp_path):
    failure = failure_of(Unavailable("The model hub could not be reached."), tmp_path)
    assert (failure.code, failure.detail, failure.retry) == ("unavailable", "The model hub could not be reached.", True)


@pytest.mark.parametrize(
    ("work", "code"),
    [
        (lambda: bytearray(2**60), "out_of_memory"),
        (lambda: torch.empty(2**58, dtype=torch.uint8), "out_of_memory"),
        (lambda: {}["/srv/secret"], "internal_error"),
    ],
)
def test_other_errors_keep_their_details_for_the_log(tmp_path, work, code):
    with pytest.raises(Exception) as raised:
        work()
    failure = failure_of(raised.value, tmp_path)
    assert (failure.code, failure.retry) == (code, False)
    assert "/" not in failure.detail
    assert __file__ in failure.trace
