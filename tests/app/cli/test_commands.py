import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import decoct
from decoct_app.cli.main import main
from services import environment, free_port, until

COMMAND = [sys.executable, "-m", "decoct_app.cli"]
QUICK = ["--method", "bdc", "--m", "9", "--effort", "low"]
SLOW = ["--method", "bdc", "--m", "1500", "--effort", "high"]


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DECOCT_SERVER", raising=False)

    def run(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def remote(cli, keyed_server, api_key, monkeypatch):
    monkeypatch.setenv("DECOCT_SERVER", keyed_server.url)
    monkeypatch.setenv("DECOCT_API_KEY", api_key)
    return cli


def test_help_loads_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert "demo" in imports.stdout
    loaded = {line.rpartition("|")[2].strip() for line in imports.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"torch", "numpy", "pandas", "httpx", "fastapi", "celery", "sqlalchemy", "sklearn"}


def test_every_option_is_a_flag(cli):
    words = cli("run", "--help").stdout.split()
    assert {f"--{name.replace('_', '-')}" for name in decoct.Options.model_fields} <= set(words)


def test_run_saves_a_result_and_summarises_it(cli, plants_csv):
    printed = cli("run", plants_csv, *QUICK, "--label", "species").stdout
    result = decoct.load("plants-bdc")
    assert result.diagnostics["verdict"] in " ".join(printed.split())
    assert "plants-bdc/report.html" in printed
    assert pd.read_csv("plants-bdc/decoded.csv").shape == (9, 4)


def test_flags_keep_their_meaning_and_an_earlier_result_stays(cli, plants_csv):
    Path("plants-bdc").mkdir()
    flags = ["--label", "-1", "--ignore", "soil", "--ignore", "1", "--bandwidth", "0.5", "--bandwidth", "2"]
    answer = json.loads(cli("run", plants_csv, *QUICK, *flags, "--no-evaluate", "--test", plants_csv, "--json").stdout)
    result = decoct.load(answer["out"])
    assert answer["out"] == "plants-bdc-2"
    assert list(result.decoded) == ["height", "species"]
    assert result.options["bandwidth"] == [0.5, 2]
    assert not answer["diagnostics"].get("scores")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--method", "ld", "--label", "specie"], "Did you mean 'species'?"),
        (["--method", "bdc", "--m", "many"], "m='many'"),
        (["--method", "bdc", "--m", "3", "--ipc", "3"], "Give one of them"),
        (["--method", "bdc", "--max-rows", "100"], "limit is 100"),
        (["--method", "bdc", "--max-rows", "0"], "rows='0'"),
        (["--method", "bdc", "--out", "plants.csv/inside"], "Cannot save in"),
        ([], "--method"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(cli, plants_csv, flags, words):
    result = cli("run", plants_csv, *flags, code=2)
    assert words in result.stderr
    assert result.stdout == ""
    assert list(Path().iterdir()) == [Path("plants.csv")]


def test_a_jobs_life_on_a_server(remote, pictures_zip):
    job = json.loads(remote("run", pictures_zip, *QUICK, "--out", "first", "--json").stdout)["job_id"]
    assert np.load("first/decoded.npy").shape == (9, 8, 8, 3)

    assert remote("jobs", "list").stdout.splitlines()[1].split()[::3][:2] == [job, "succeeded"]
    assert json.loads(remote("jobs", "list", "--status", "failed", "--json").stdout) == []
    assert "These 9 points" in remote("jobs", "show", job).stdout
    remote("jobs", "download", job, "points.npy", "--out", "second")
    assert [each.read_bytes() for each in Path("second").iterdir()] == [Path("first/points.npy").read_bytes()]
    assert "It has" in remote("jobs", "download", job, "pionts.npy", code=2).stderr

    remote("jobs", "delete", job)
    remote("jobs", "show", job, code=1)
    (dataset,) = json.loads(remote("datasets", "list", "--json").stdout)
    remote("datasets", "delete", dataset["id"])
    assert "pictures.zip" not in remote("datasets", "list").stdout


@pytest.mark.parametrize("where", ["cli", "remote"])
def test_a_workbooks_second_sheet_is_the_test_set(where, request, plants_xlsx):
    run, flags = request.getfixturevalue(where), [*QUICK, "--label", "species", "--test-sheet", "autumn", "--json"]
    answer = json.loads(run("run", plants_xlsx, *flags, "--sheet", "spring", "--test", plants_xlsx).stdout)
    assert (answer["diagnostics"]["rows"], answer["diagnostics"]["scores"]["test_rows"]) == (200, 100)
    assert "Give test too" in run("run", plants_xlsx, *flags, code=2).stderr


def test_jobs_from_an_earlier_release_are_listed_and_shown(cli, upgraded_server):
    server, scored, unscored = upgraded_server

    def printed(*arguments):
        return " ".join(cli("jobs", *arguments, "--server", server.url).stdout.split())

    assert "succeeded bdc 9 0.0546" in printed("list")
    assert "succeeded ld 9 78.2% accuracy 0.0831" in printed("list")
    for job, figures in ((scored, "forest 63.6% 63.6% 72.7% from 189"), (unscored, "DMMD 0.0546 0.21")):
        assert job["diagnostics"]["verdict"] in printed("show", job["id"])
        assert figures in printed("show", job["id"])


def test_a_job_is_cancelled_by_its_id(remote, sdk, slow_npz):
    job = sdk.submit(sdk.upload(slow_npz).id, method="bdc", m=1500, effort="high")
    assert json.loads(remote("jobs", "cancel", job.id, "--json").stdout)["status"] == "cancelled"
    assert "was cancelled" in remote("jobs", "download", job.id, code=1).stderr


def test_exit_codes_tell_bad_input_from_a_bad_server(remote, plants_csv):
    assert "Did you mean" in remote("run", plants_csv, *QUICK, "--label", "specie", code=2).stderr
    assert "key" in remote("jobs", "list", "--api-key", "not-one-of-its-keys", code=1).stderr
    assert "No answer" in remote("jobs", "list", "--server", f"http://127.0.0.1:{free_port()}", code=1).stderr


def test_a_job_that_fails_on_the_server_gives_its_words(remote, sdk, plants_csv, relabelled_csv):
    said = remote("run", plants_csv, *QUICK, "--label", "species", "--test", relabelled_csv, code=2).stderr
    (job,) = sdk.jobs(status="failed")
    assert said == f"Error: {job.error.detail}\n"
    assert job.error.detail in " ".join(remote("jobs", "show", job.id).stdout.split())


def test_names_cannot_drive_the_terminal(cli, plants_csv):
    named = plants_csv.rename("\x1b]0;title\x07.csv")
    printed = cli("run", named, *QUICK, "--label", "species", "--no-evaluate").stdout
    assert "\\x1b]0;title\\x07-bdc" in printed
    assert "\x1b" not in printed


@pytest.fixture
def interruptible():
    """A shell starts background jobs with SIGINT ignored. Children inherit that, but not a handler."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_cancels_the_job_on_the_server(keyed_server, api_key, sdk, slow_npz, tmp_path):
    variables = environment(DECOCT_SERVER=keyed_server.url, DECOCT_API_KEY=api_key)
    with subprocess.Popen([*COMMAND, "run", slow_npz, *SLOW], env=variables, cwd=tmp_path) as process:
        until(lambda: [job for job in sdk.jobs(status="running") if job.progress.stage == "compress"])
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert [job.status for job in sdk.jobs()] == ["cancelled"]


@pytest.mark.usefixtures("interruptible")
def test_a_terminal_gets_a_bar_and_ctrl_c_stops_the_job_in_process(slow_npz, tmp_path):
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def shows_the_stage():
        with suppress(BlockingIOError):
            shown.extend(os.read(screen, 2**16))
        return b"compress" in shown

    command, variables = [*COMMAND, "run", slow_npz, *SLOW], environment(TERM="xterm")
    with subprocess.Popen(command, env=variables, cwd=tmp_path, stderr=terminal) as process:
        until(shows_the_stage)
        process.send_signal(signal.SIGINT)
        until(lambda: shows_the_stage() and process.poll() is not None)
    os.close(screen), os.close(terminal)
    assert process.returncode == 130
    assert list(tmp_path.iterdir()) == [slow_npz]
