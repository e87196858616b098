"""What holds for every method: repeatability, progress, devices, and the inputs that break similar tools."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import gpytorch
import numpy as np
import pandas as pd
import pytest
import torch

import decoct
from answers import gaussian_mmd, random_rows_mmd

quick = partial(decoct.distill, effort="low", evaluate=False)
both_methods = pytest.mark.parametrize("method", ["ld", "bdc"])
RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 6))
Y = (X[:, 0] + X[:, 1] > 0).astype(int)
IMAGES = RNG.integers(0, 255, (400, 8, 8), np.uint8)
TABLE = pd.DataFrame({"a": X[:, 0], "b": np.where(X[:, 2] > 1, np.nan, X[:, 1]), "c": RNG.choice(list("xyz"), 400)})
JOBS = {
    "bdc": (X, None, {"method": "bdc", "p": 3, "encoder": "linear"}),
    "bdc autoencoder": (X, X[:, 0], {"method": "bdc", "p": 2, "encoder": "autoencoder", "kernel": "laplace"}),
    "bdc images": (IMAGES, Y, {"method": "bdc", "p": 2, "encoder": "autoencoder"}),
    "bdc rows": (X, Y, {"method": "bdc", "output": "rows"}),
    "bdc table": (TABLE, Y, {"method": "bdc"}),
    "bdc wide": (np.tile(X, 300), None, {"method": "bdc"}),
    "ld": (X, Y, {"method": "ld", "p": 4, "evaluate": True}),
    "ld many points": (X, Y, {"method": "ld", "m": 300}),
    "ld elbo": (X, Y, {"method": "ld", "objective": "elbo", "init": "dpp"}),
    "ld rows": (X, X[:, 0], {"method": "ld", "output": "rows"}),
    "ld table": (TABLE, Y, {"method": "ld"}),
    "ld many classes": (X, np.arange(400) % 40, {"method": "ld", "m": 300}),
    "ld supervised numbers": (X, X[:, 0], {"method": "ld", "encoder": "supervised"}),
    "ld convnet": (IMAGES[:30], Y[:30], {"method": "ld", "learner": "convnet"}),
    "bdc budget": (IMAGES, None, {"method": "bdc", "budget": 2_000}),
    "ld supervised": (IMAGES, Y, {"method": "ld", "encoder": "supervised"}),
}


def job(name, **more):
    x, y, options = JOBS[name]
    return quick(x, y, **{"m": 12, **options, **more})


@pytest.mark.parametrize("name", JOBS)
def test_a_seed_repeats_and_no_tensor_is_made_on_the_default_device(name):
    state = torch.get_rng_state()
    first = job(name, device="cpu")
    assert torch.equal(state, torch.get_rng_state())
    with torch.device("meta"), torch.no_grad():  # a tensor that would stay on the CPU in a CUDA job now has no values
        second = job(name, device="cpu")
    np.testing.assert_array_equal(first.points, second.points)
    assert first.diagnostics["dmmd"] == second.diagnostics["dmmd"]


@pytest.mark.gpu
@pytest.mark.parametrize("name", JOBS)
def test_cuda_repeats_and_agrees_with_the_cpu(name, tmp_path):
    cuda = job(name, device="cuda")
    np.testing.assert_array_equal(cuda.points, job(name, device="cuda").points)
    # The devices draw different random numbers, so their results can agree only as well as two seeds do.
    found = np.array(
        [[job(name, device=each, seed=seed).diagnostics["dmmd"] for seed in range(6)] for each in ("cpu", "cuda")]
    )
    gaps = found[1] - found[0]
    assert abs(gaps.mean()) < 4 * gaps.std(ddof=1) / 6**0.5 + 0.01 * found.mean()
    rows = JOBS[name][0][:20]
    np.testing.assert_allclose(decoct.load(cuda.save(tmp_path), "cpu").encode(rows), cuda.encode(rows), atol=1e-4)


@pytest.mark.gpu
@pytest.mark.parametrize("name", JOBS)
def test_recorded_steps_give_what_plain_ones_do(name, monkeypatch):
    recorded = job(name, device="cuda")
    monkeypatch.setattr("decoct.numerics.replay._Recorded", lambda step, generator: step)
    np.testing.assert_array_equal(job(name, device="cuda").points, recorded.points)


@pytest.mark.gpu
def test_the_cards_memory_does_not_grow_from_job_to_job():
    reserved = [job("ld") and torch.cuda.memory_reserved() for _ in range(8)]
    assert reserved[-1] <= max(reserved[:4])


@pytest.mark.gpu
def test_jobs_in_several_threads_share_a_card():
    names = ["ld", "bdc", "ld table", "bdc rows", "ld supervised", "bdc images"]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(job, names))
    for name, result in zip(names, together, strict=True):
        np.testing.assert_array_equal(result.points, job(name).points)


def test_a_fresh_command_line_gives_the_same_points(tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "stored")
    np.savez(tmp_path / "data.npz", x=IMAGES, y=Y)
    options = {"method": "ld", "model": "models/images", "m": 12, "p": 4, "effort": "low", "device": "cpu"}
    command = [sys.executable, "-m", "decoct_app.cli", "run", tmp_path / "data.npz", "--out", tmp_path / "out"]
    subprocess.run([*command, "--no-evaluate", *(f"--{name}={value}" for name, value in options.items())], check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "out/points.npy"), quick(IMAGES, Y, **options).points)


def test_scikit_learn_is_imported_by_one_thread_alone():
    """Its modules import each other, so two threads that start on it together fail now and then."""
    code = """
import sys, threading, numpy, decoct
threads = set()
class Watcher:
    def find_spec(name, *_):
        threads.update([threading.current_thread().name] * name.startswith(("sklearn", "scipy")))
sys.meta_path.insert(0, Watcher)
x = numpy.random.default_rng(0).normal(size=(300, 4))
for y in (x[:, 0] > 0, x[:, 0]):
    decoct.distill(x, y, method="bdc", m=9, effort="low")
assert threads == {"MainThread"}, threads
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("x", [X, X.round()], ids=["by L-BFGS", "by Adam"])
def test_a_fit_that_diverges_fails_with_its_cause(x):
    class Cusp(gpytorch.kernels.Kernel):  # finite, but its slope at distance 0 is not
        def forward(self, a, b, **_):
            return (-(a[:, None] - b).square().sum(-1).sqrt()).exp()

    with pytest.raises(decoct.Diverged, match="gradient was not finite"):
        quick(x, method="bdc", m=12, kernel=Cusp())


def test_the_callers_own_arithmetic_has_no_say_and_is_put_back(request):
    usual, cudnn, matmul = job("bdc images"), torch.backends.cudnn, torch.backends.cuda.matmul
    for owner, name in ((cudnn, "benchmark"), (matmul, "allow_tf32")):
        request.addfinalizer(partial(setattr, owner, name, False))
        setattr(owner, name, True)
    np.testing.assert_array_equal(job("bdc images").points, usual.points)
    assert (cudnn.benchmark, cudnn.deterministic, cudnn.allow_tf32, matmul.allow_tf32) == (True, False, True, True)


def test_another_seed_gives_other_points():
    assert not np.allclose(job("bdc").points, job("bdc", seed=1).points)


def test_progress_rises_through_the_stages_to_one():
    seen = []
    job("ld", progress=seen.append)
    fractions = [each.fraction for each in seen]
    assert list(dict.fromkeys(each.stage for each in seen)) == [
        "read",
        "prepare",
        "encode",
        "compress",
        "measure",
        "evaluate",
    ]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_the_callback_cancels():
    def stop(progress):
        if progress.fraction > 0.5:
            raise decoct.Cancelled

    with pytest.raises(decoct.Cancelled):
        job("ld", progress=stop)


def test_tensors_and_files_give_the_arrays_result(tmp_path):
    np.savez(tmp_path / "data.npz", x=X, y=Y)
    inputs = [(X, Y), (torch.tensor(X, requires_grad=True), torch.tensor(Y)), (tmp_path / "data.npz",)]
    first, *others = (quick(*each, method="bdc", m=10).points for each in inputs)
    assert all(np.array_equal(first, each) for each in others)


@both_methods
@pytest.mark.parametrize(
    "x",
    [
        X[:, :1],
        np.where(X[:, :1] > 0, X, 0),
        np.ones((400, 3)),
        np.repeat(X[:4], 100, 0) + 1e-7 * X,
        X[:2],
        X * 1e-20,
        X * 1e20,
    ],
    ids=["one column", "zero rows", "all equal", "near duplicates", "two rows", "tiny", "huge"],
)
def test_degenerate_data_gives_finite_results(method, x, tmp_path):
    result = quick(x, np.arange(len(x)) % 2, method=method, evaluate=True)
    json.dumps(result.diagnostics, allow_nan=False)
    assert np.isfinite(result.points).all()
    assert (x.min(0) <= result.decoded).all()
    assert (result.decoded <= x.max(0)).all()
    assert result.weights.sum() == pytest.approx(1)
    assert set(decoct.load(result.save(tmp_path)).predict(x)) <= {0, 1}


@both_methods
@pytest.mark.parametrize("m", [2, 400])
def test_the_smallest_and_the_largest_m(method, m):
    assert quick(X, Y, method=method, m=m, p=1, evaluate=True).points.shape == (m, 1)


@both_methods
def test_units_and_offsets_do_not_hide_a_column(method):
    x = X * [1e-3, 1, 1e5, 1, 1, 1] + [0, 1.7e12, 0, 0, 0, 0]
    result = quick(x, Y, method=method, m=30)
    assert np.mean(result.predict(x) == Y) > 0.93
    assert np.mean((result.decoded[:, 0] * 1e3 + result.decoded[:, 1] - 1.7e12 > 0) == result.labels) > 0.85


def test_a_sorted_file_is_as_good_as_a_shuffled_one():
    x = np.sort(RNG.normal(size=(6000, 2)), axis=0)
    assert gaussian_mmd(x[::3], quick(x, method="bdc", m=30).decoded, 1) < 0.2 * random_rows_mmd(x[::3], 30, 1)


def test_rows_beside_a_mass_of_identical_ones_are_represented():
    x = np.concatenate([np.zeros((3600, 6)), X + 5])
    result = quick(x, method="bdc", m=50)
    assert result.diagnostics["bandwidth"]["data"] > 0
    assert (result.decoded.mean(1) > 3).sum() == 5


@both_methods
def test_a_class_with_fewer_rows_than_ipc_keeps_them(method):
    y = np.where(np.arange(400) < 2, "rare", np.where(Y, "up", "down"))
    result = quick(X + 8 * (y == "rare")[:, None], y, method=method, ipc=5)
    assert dict(zip(*np.unique(result.labels, return_counts=True), strict=True)) == {"down": 5, "rare": 2, "up": 5}
    assert any("'rare'" in note for note in result.diagnostics["notes"])
    assert result.predict(X[:2] + 8).tolist() == ["rare", "rare"]


def test_nan_is_refused_with_its_place():
    x = X.copy()
    x[123, 4] = np.nan
    with pytest.raises(decoct.InputError, match=r"(?i)row 123.*column 4"):
        quick(x, method="bdc")
