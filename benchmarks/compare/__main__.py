"""Time, memory, size and quality of decoct and its peers, printed as Markdown. See docs/benchmarks.md."""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.append(str(Path(__file__).parents[2] / "tests"))  # for services.py, which starts a server
from bench import Bench
from sections import devices, efforts, features, interfaces, launches, peers, shapes, targets

ROOT = Path(__file__).parents[2]
SECTIONS = {
    "peers": peers.run,
    "interfaces": interfaces.run,
    "features": features.run,
    "start-up": features.start_up,
    "shapes": shapes.run,
    "efforts": efforts.run,
    "overheads": targets.overheads,
    "kernels": targets.kernels,
    "sample": targets.sample,
    "launches": launches.run,
    "devices": devices.run,
}


def sources() -> dict[Path, int]:
    """When each file last changed. A warm server keeps the code that it started with, and other cases do not."""
    return {file: file.stat().st_mtime_ns for each in ("core", "worker", "app") for file in (ROOT / each).rglob("*.py")}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python benchmarks/compare", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--peers", type=Path, metavar="VENV", help="an environment made from benchmarks/peers.txt")
    parser.add_argument("--fashion", type=Path, metavar="NPZ", help="x, y, x_test and y_test; by default Debian's copy")
    parser.add_argument("--inputs", type=Path, metavar="DIR", help="keep the generated files (6 GB) here for next time")
    parser.add_argument("--match", default="", metavar="REGEX", help="only the cases whose titles match")
    parser.add_argument("--limit", type=float, default=300, metavar="SECONDS", help="for each case; by default 300")
    parser.add_argument("--quick", action="store_true", help="tiny inputs, only to see that everything runs")
    given = parser.parse_args()
    names = given.sections or list(SECTIONS)
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)!r}; choose from {', '.join(SECTIONS)}")
    peer_python = given.peers and given.peers.absolute() / "bin" / "python"
    if "peers" in names and not (peer_python and peer_python.exists()):
        parser.error("the section peers needs --peers VENV, an environment made from benchmarks/peers.txt")
    with TemporaryDirectory() as name:
        scratch, at_first = Path(name), sources()
        inputs = (given.inputs or scratch).absolute()
        bench = Bench(scratch, inputs, peer_python, given.fashion, given.match, given.limit, given.quick)
        print(f"One clock is {bench.clock:.2f} s, on {os.cpu_count()} cores.", flush=True)
        for each in names:
            print(f"\n## {each.capitalize()}", flush=True)
            SECTIONS[each](bench)
            if sources() != at_first:
                sys.exit("The source changed during this run, so its figures mix two versions. Run it again.")


if __name__ == "__main__":
    main()
