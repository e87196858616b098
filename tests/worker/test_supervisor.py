import os
from unittest import mock

import pytest

from decoct_worker.settings import Settings
from decoct_worker.supervisor import plan


def places(**variables):
    with mock.patch.dict(os.environ, variables, clear=True):
        return [
            (
                each.device,
                each.environment.get("CUDA_VISIBLE_DEVICES"),
                each.environment["OMP_NUM_THREADS"],
                each.memory_bytes,
            )
            for each in plan(Settings(), cores=8, memory_bytes=64)
        ]


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, [("auto", None, "8", 64)]),
        ({"DECOCT_CPU_WORKERS": "4"}, [("cpu", "", "2", 16)] * 4),
        ({"DECOCT_CPU_WORKERS": "16"}, [("cpu", "", "1", 4)] * 16),
        ({"DECOCT_GPUS": "0, 3"}, [("cuda", "0", "4", 32), ("cuda", "3", "4", 32)]),
        ({"DECOCT_GPUS": "1", "DECOCT_CPU_WORKERS": "1"}, [("cuda", "1", "4", 32), ("cpu", "", "4", 32)]),
        ({"OMP_NUM_THREADS": "3", "DECOCT_JOB_MEMORY_BYTES": "5"}, [("auto", None, "3", 5)]),
    ],
)
def test_workers_take_a_card_each_and_split_the_machine(variables, expected):
    assert places(**variables) == expected
