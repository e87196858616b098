import subprocess
import sys

import numpy as np
import pytest

import decoct

X, Y = np.random.default_rng(0).normal(size=(60, 5)), np.arange(60) % 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "method is required"),
        ({"method": "dbc"}, "method='dbc'.*'ld' or 'bdc'"),
        ({"method": "ld", "icp": 3}, "'icp'.*Did you mean 'ipc'"),
        ({"method": "bdc", "m": 0}, "m=0"),
        ({"method": "bdc", "p": "wide"}, "p='wide'.*whole number"),
        ({"method": "ld", "m": 9, "ipc": 3}, "both set"),
        ({"method": "ld", "kernel": "imq"}, "does not apply to ld"),
        ({"method": "bdc", "init": "dpp"}, "does not apply to bdc"),
        ({"method": "bdc", "bandwidth": [1, -1]}, "bandwidth"),
        ({"method": "bdc", "bandwidth": float("nan")}, "bandwidth"),
        ({"method": "bdc", "kernel": len}, "gpytorch"),
        ({"method": "ld", "ipc": 3, "task": "regression"}, "no classes"),
        ({"method": "bdc", "m": 61}, "60 rows"),
        ({"method": "ld", "m": 2}, "3 classes"),
        ({"method": "bdc", "p": 6}, "5 numbers"),
        ({"method": "bdc", "encoder": "pretrained"}, "images or text"),
        ({"method": "bdc", "encoder": "linear", "model": "a/b"}, "model does not apply"),
        ({"method": "bdc", "device": "cuda:99"}, "not available"),
        ({"method": "bdc", "encoder_from": "nowhere"}, "does not exist"),
        ({"method": "bdc", "m": 30, "limits": decoct.Limits(m=20)}, "limit of 20"),
        ({"method": "ld", "test": X}, "test set cannot be used. It has no labels"),
        ({"method": "ld", "test": (X, Y.astype(str))}, "labels '0', '1', '2', which the training data lacks"),
        ({"method": "ld", "m": 9, "keep": 0.9}, "both set the number"),
        ({"method": "ld", "keep": 0.9}, "keep needs 30 independent validation rows"),
        ({"method": "ld", "metric": "r2"}, "r2"),
        ({"method": "ld", "metric": "auc"}, "auc"),
        ({"method": "ld", "metric": "log_loss", "learner": "svm"}, "no probabilities"),
        ({"method": "ld", "kinds": {"a": "numbre"}}, "the kind of 'a' should be one of number"),
        ({"method": "ld", "kinds": "number"}, "depth=number"),
        ({"method": "ld", "kinds": {0: "category"}}, "kinds needs a table"),
        ({"method": "ld", "test_options": {"sheet": "b"}}, "Give test too"),
    ],
)
def test_a_bad_option_is_refused_with_its_cause(options, words):
    with pytest.raises(decoct.InputError, match=words):
        decoct.distill(X, Y, **options)


@pytest.mark.parametrize(
    "options", [{"method": "ld"}, {"method": "bdc", "ipc": 2}, {"method": "bdc", "encoder": "supervised"}]
)
def test_options_that_need_labels_say_so(options):
    with pytest.raises(decoct.InputError, match="needs labels"):
        decoct.distill(X, **options)


def test_ld_refuses_a_single_class():
    with pytest.raises(decoct.InputError, match="same label"):
        decoct.distill(X, np.zeros(60, int), method="ld")


def test_a_job_too_large_for_the_machine_is_refused_with_the_estimate(monkeypatch):
    monkeypatch.setattr("decoct.job.read.machine_bytes", lambda: 2**20)
    with pytest.raises(decoct.InputError, match=r"needs about 0\.\d GiB.*Lower m"):
        decoct.distill(X, method="bdc")


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (Y, "classification"),
        (Y > 0, "classification"),
        (Y * 1.0, "classification"),
        (X[:, 0], "regression"),
        (X[:, :2], "regression"),
    ],
)
def test_the_task_follows_from_the_labels_and_is_noted(labels, task):
    result = decoct.distill(X, labels, method="bdc", m=np.int64(6), effort="low")
    assert result.options["task"] == task
    assert any(f"task is {task}" in note for note in result.diagnostics["notes"])
    assert result.labels.dtype == labels.dtype


def test_options_and_checks_load_without_torch():
    code = "import sys, decoct.job.checks, decoct.job.memory, decoct.options; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
