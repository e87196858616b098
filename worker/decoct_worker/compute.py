"""The worker's child, and the service's only process with torch: fetches a job's input, distils, stores artifacts."""

import gc
import hashlib
import time
from pathlib import Path

from decoct.data.files import fetch
from decoct.errors import Cancelled
from decoct.progress import Progress
from decoct_worker.blobs import Blobs
from decoct_worker.child import Message, Parent
from decoct_worker.failures import failure_of
from decoct_worker.scratch import scratch_folder
from decoct_worker.sources import BucketSource

REPORT_SECONDS = 0.1  # the core reports far more often than anyone can watch


class Compute:
    def __init__(self, parent: Parent) -> None:
        self._parent, self._blobs = parent, Blobs(parent.settings)
        self._stage, self._reported = "", 0.0

    def run(self, order: Message) -> Message:
        """`order["files"]` maps the arguments of `distill` that are files to their keys and names.

        `order["sources"]` has those that lie in a bucket.
        """
        from decoct import distill

        scratch, seconds, limits = Path(order["scratch"]), {}, self._parent.settings.limit
        began = time.perf_counter()
        self._report(Progress("fetch", 0.0))
        files = {role: self._blobs.fetch(key, scratch / role / name) for role, (key, name) in order["files"].items()}
        sources = {
            role: fetch(BucketSource(**source).unchanged(limits), scratch / role)
            for role, source in order["sources"].items()
        }
        seconds["fetch"] = time.perf_counter() - began

        result = distill(**{**order["options"], **files, **sources}, progress=self._report, limits=limits)

        began = time.perf_counter()
        self._report(Progress("store", 1.0))
        folder = result.save(scratch / "out")
        artifacts = [self._store(file, order["prefix"]) for file in sorted(folder.iterdir())]
        seconds = {**seconds, **result.diagnostics["seconds"], "store": time.perf_counter() - began}
        return {"diagnostics": result.diagnostics, "artifacts": artifacts, "seconds": seconds}

    def _store(self, file: Path, prefix: str) -> Message:
        with file.open("rb") as content:
            sha256 = hashlib.file_digest(content, "sha256").hexdigest()
        artifact = {"name": file.name, "size": file.stat().st_size, "sha256": sha256}
        self._blobs.put(f"{prefix}/{file.name}", file)
        return artifact

    def _report(self, progress: Progress) -> None:
        if self._parent.wants_stop.is_set():
            raise Cancelled
        if progress.stage != self._stage or time.monotonic() > self._reported + REPORT_SECONDS:
            self._stage, self._reported = progress.stage, time.monotonic()
            self._parent.send({"stage": progress.stage, "fraction": progress.fraction})


def warm_up(folder: Path) -> None:
    """Runs a tiny job of each method, since much is imported or set up on first use."""
    import numpy as np
    import pandas as pd

    from decoct import distill

    x, y = np.random.default_rng(0).normal(size=(120, 4)), np.arange(120) % 2
    np.savez(folder / "array.npz", x=x, y=y)
    pd.DataFrame(x, columns=list("abcd")).assign(y=y).to_csv(folder / "table.csv", index=False)
    distill(folder / "array.npz", method="ld", m=6, effort="low").save(folder / "ld")
    distill(folder / "table.csv", label="y", method="bdc", m=6, effort="low", evaluate=False).save(folder / "bdc")


def main() -> None:
    parent = Parent()  # before the slow imports, so that Ctrl-C during them is quiet
    import torch

    from decoct.numerics.devices import choose_device

    def tidy() -> None:
        gc.collect()
        torch.cuda.empty_cache()

    try:
        with scratch_folder(parent.settings) as folder:
            warm_up(folder)
    except Exception as error:
        # On a full disk it starts cold, so that the service stays up for its users to delete things.
        if failure_of(error, parent.settings.scratch_dir).code != "out_of_disk":
            raise
    parent.send({"device": choose_device("auto")[0].type})
    parent.serve(Compute(parent).run, tidy)


if __name__ == "__main__":
    main()
