"""Four small jobs while other processes keep every core busy: by default, and on one thread.

python benchmarks/busy.py [--idle]
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack


def jobs() -> None:
    from sklearn.datasets import load_digits

    import decoct

    x, y = load_digits(return_X_y=True)
    images = x.reshape(-1, 8, 8)
    decoct.distill(images[:200], y[:200], method="ld", m=10, p=4, effort="low")  # loads the libraries
    began, used = time.perf_counter(), time.process_time()
    decoct.distill(images, y, method="ld", ipc=5, p=24)
    decoct.distill(images, y, method="bdc", m=100, p=16, encoder="linear")
    decoct.distill(x, method="bdc", m=100)
    decoct.distill(x[:600], y[:600], method="ld", m=30, effort="low", evaluate=False)
    print(f"{time.perf_counter() - began:.1f} | {time.process_time() - used:.1f} |", flush=True)


def main() -> None:
    print("| Threads | Seconds | CPU seconds |\n|---|---|---|")
    with ExitStack() as others:
        for _ in range(0 if "--idle" in sys.argv else os.cpu_count() or 1):
            others.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        for name, settings in (("Default", {}), ("One", {"OMP_NUM_THREADS": "1"})):
            print(f"| {name} | ", end="", flush=True)
            subprocess.run([sys.executable, __file__, "--jobs"], env=os.environ | settings, check=True)


if __name__ == "__main__":
    jobs() if "--jobs" in sys.argv else main()
