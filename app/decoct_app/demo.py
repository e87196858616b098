"""The whole service in one go: serve, upload, run both methods over HTTP, download."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import httpx
import numpy as np
from sklearn.datasets import load_digits

from decoct_app.cli.display import print_summary, progress_bar
from decoct_app.client import Client, ServiceError

JOBS: dict[str, dict[str, Any]] = {
    "Latent distillation, 5 points per class": {"method": "ld", "ipc": 5},
    "Bilateral distribution compression, 50 points": {"method": "bdc", "m": 50},
}
SHARED_OPTIONS: dict[str, Any] = {"p": 24}
START_SECONDS = 180  # a first import of torch from a cold disk is slow


def run_demo(out: Path) -> None:
    click.echo("Starting a server and its worker on this machine.")
    with (
        TemporaryDirectory() as scratch,
        _serving(Path(scratch)) as url,
        Client(url, transport=httpx.HTTPTransport()) as client,  # with a transport given, proxy settings are ignored
    ):
        dataset = client.upload(_save_digits(Path(scratch, "digits.npz")))
        click.echo(f"Uploaded {dataset.name} to {url}: {dataset.rows:,} handwritten digits.")
        for title, options in JOBS.items():
            click.secho(f"\n{title}\n", bold=True)
            with progress_bar() as progress:
                job = client.wait(client.submit(dataset.id, **options, **SHARED_OPTIONS).id, progress=progress)
                folder = client.download(job.id, out / options["method"], progress=progress)
            print_summary(job.diagnostics or {}, folder)
    click.echo("\nThe server has stopped. For your own data, try `decoct run --help`, or `decoct serve` and its page.")


def _save_digits(path: Path) -> Path:
    digits = load_digits()
    np.savez(path, x=(digits.images / digits.images.max() * 255).round().astype(np.uint8), y=digits.target)
    return path


@contextmanager
def _serving(scratch: Path) -> Iterator[str]:
    """Runs `decoct serve` on a free loopback port, and gives its address once it could run a job."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", scratch / "server.log"
    command = [sys.executable, "-m", "decoct_app.cli", "serve", "--port", str(port), "--data-dir", "data"]
    # The user's own settings might point the demo at a real database, or ask it for a key.
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("DECOCT_")}
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=scratch, env=environment, stdout=output, stderr=output) as server,
    ):
        try:
            if not _becomes_ready(url, server):
                raise ServiceError(f"The server did not start. Its log:\n{log.read_text(errors='replace')}")
            yield url
        finally:
            server.terminate()
            server.wait()  # also after Ctrl-C, since its folder is about to go


def _becomes_ready(url: str, server: subprocess.Popen[bytes]) -> bool:
    deadline = time.monotonic() + START_SECONDS
    with httpx.Client(base_url=url, trust_env=False) as http:
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if http.get("/ready").is_success:
                    return True
            time.sleep(0.1)
    return False
