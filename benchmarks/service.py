"""Measures `decoct serve` on loopback: status polls, a 2 GiB upload, and what the service adds to a job."""

import argparse
import asyncio
import io
import re
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from backing import postgres_server
from services import COMPUTE, Server, npz, serving, submit, until, upload, wait

POLL_SECONDS, CONNECTIONS = 3, 16
UPLOAD_BYTES, WIDTH, BLOCK_ROWS = 2 * 2**30, 128, 2048
REPEATS = 5


def polls(server: Server) -> None:
    """With bare sockets: an HTTP library would spend more on a request than the server does."""
    dataset = upload(server.http)
    jobs = [wait(server.http, submit(server.http, dataset, evaluate=True))["id"] for _ in range(CONNECTIONS)]

    async def connection(job: str, deadline: float) -> int:
        request = f"GET /v1/jobs/{job} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()
        reader, writer = await asyncio.open_connection("127.0.0.1", server.http.base_url.port)
        count = 0
        while time.monotonic() < deadline:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
            count += 1
        writer.close()
        return count

    async def load() -> float:
        began = time.monotonic()
        counts = await asyncio.gather(*(connection(job, began + POLL_SECONDS) for job in jobs))
        return sum(counts) / (time.monotonic() - began)

    size = len(server.http.get(f"/v1/jobs/{jobs[0]}").content)
    print(f"polls: {asyncio.run(load()):,.0f} a second, of {len(jobs)} succeeded jobs ({size:,} bytes each)")


def large_upload(server: Server) -> None:
    block = np.random.default_rng(0).standard_normal((BLOCK_ROWS, WIDTH), np.float32).tobytes()
    blocks, header = UPLOAD_BYTES // len(block), io.BytesIO()
    shape = (blocks * BLOCK_ROWS, WIDTH)
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": shape})
    began = time.monotonic()
    peaks = _peaks(
        lambda: upload(server.http, iter([header.getvalue(), *[block] * blocks]), "large.npy"),
        api=lambda: server.process.process.memory_info().rss,
        reader=lambda: sum(map(_private, server.process.running("decoct_worker.reader"))),
    )
    print(
        f"upload: 2 GiB stored and described in {time.monotonic() - began:.1f} s; API at most "
        f"{peaks['api'] / 1e6:.0f} MB resident, and its reader process {peaks['reader'] / 1e6:.0f} MB private"
    )


def overhead(server: Server) -> None:
    """Counts all the time outside the core's own stages, so also writing the report and the other artifacts."""
    dataset = upload(server.http, npz(rows=1000, width=16))
    for method in ("bdc", "ld"):
        totals, overheads = [], []
        for _ in range(REPEATS):
            began, request = time.perf_counter(), {"dataset_id": dataset, "method": method}
            job = server.http.post("/v1/jobs", json=request, headers={"Prefer": "wait=60"}).json()
            totals.append(time.perf_counter() - began)
            overheads.append(totals[-1] - sum(job["diagnostics"]["seconds"].values()))
        print(
            f"overhead: {median(overheads):.2f} s (at most {max(overheads):.2f}) of the {median(totals):.2f} s "
            f"from submission to success, for {method} on 1,000 x 16 with default options"
        )


def cancel(server: Server) -> None:
    """Until the worker has stopped the work, not just until the job says `cancelled`."""
    http, dataset = server.http, upload(server.http, npz(rows=50_000, width=64))
    for frozen in (False, True):
        job = wait(http, submit(http, dataset, m=3000, effort="high"), ["running"])["id"]
        time.sleep(1)
        if frozen:
            server.process.running(COMPUTE)[0].suspend()
        began = time.perf_counter()
        http.post(f"/v1/jobs/{job}/cancel").raise_for_status()
        until(lambda job=job: f'without a result", "job_id": "{job}' in server.process.log.read_text())
        print(f"cancel: {time.perf_counter() - began:.1f} s" + ", in a call that never returns" * frozen)


def worker_memory(server: Server, file: Path) -> None:
    http, dataset = server.http, upload(server.http, file.read_bytes())

    def resident() -> int:
        modules = ("decoct_worker.worker", COMPUTE)
        return sum(each.memory_info().rss for module in modules for each in server.process.running(module))

    print(f"worker: {resident() / 2**30:.2f} GiB resident when warm and idle")
    for options in ({"method": "ld", "ipc": 10, "p": 128}, {"method": "bdc", "m": 256, "p": 32}):

        def job(options: dict[str, object] = options) -> None:
            id = submit(http, dataset, **{"m": None, **options}, encoder="linear", effort="normal", evaluate=True)
            assert wait(http, id)["status"] == "succeeded"

        print(f"worker: {_peaks(job, both=resident)['both'] / 2**30:.2f} GiB at most for {options} on {file.name}")


def _private(process: psutil.Process) -> int:
    memory = process.memory_info()
    return memory.rss - getattr(memory, "shared", 0)


def _peaks(work: Callable[[], object], **gauges: Callable[[], int]) -> dict[str, int]:
    """The highest reading of each gauge while `work` runs."""
    peaks = dict.fromkeys(gauges, 0)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while not running.done():
            with suppress(psutil.NoSuchProcess):
                peaks = {name: max(peaks[name], gauge()) for name, gauge in gauges.items()}
            time.sleep(0.02)
        running.result()
    return peaks


def main() -> None:
    measures = {"polls": polls, "upload": large_upload, "overhead": overhead, "cancel": cancel}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=measures, action="append")
    parser.add_argument("--worker-memory", type=Path, metavar="FILE", help="instead: an .npz of labelled images")
    parser.add_argument("--postgres", action="store_true", help="start PostgreSQL, and use it in place of SQLite")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        variables = stack.enter_context(postgres_server())[1] if arguments.postgres else {}
        server = stack.enter_context(serving(stack.enter_context(TemporaryDirectory()), **variables))
        if arguments.worker_memory:
            worker_memory(server, arguments.worker_memory)
        else:
            for name in arguments.only or measures:
                measures[name](server)


if __name__ == "__main__":
    main()
