"""Times one tool, in its own environment. The one argument is a JSON request:

tool, options  MODULE.FUNCTION in this folder, and its keywords
data           an .npz file of x and maybe y, which is loaded before the timing; with by_path, any file
folder         receives figures.json as soon as the timing ends, and then the set
runs           the fastest counts, which leaves out compilation
test           an .npz file whose x the tool's own predictor is asked about
"""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np


def main(tool, options, data, folder, runs=1, by_path=False, test=None):
    module_name, function = tool.split(".")
    module, folder = import_module(module_name), Path(folder)
    inputs = {"path": data, "folder": folder} if by_path else dict(np.load(data))
    if hasattr(module, "warm_up"):
        module.warm_up(options)
    seconds = []
    for _ in range(runs):
        began = time.perf_counter()
        found = getattr(module, function)(**inputs, **options)
        seconds.append(time.perf_counter() - began)
    (folder / "figures.json").write_text(
        json.dumps({"seconds": min(seconds), "size": found.size, "stages": found.stages})
    )
    if by_path:
        return
    arrays = {"decoded": found.rows, "labels": found.labels, "shares": found.weights, "points": found.points}
    if test is not None and found.predict is not None:
        arrays["predictions"] = found.predict(np.load(test)["x"])
    if test is None and found.encode is not None:
        arrays["latents"] = found.encode(inputs["x"])
    for name, array in arrays.items():
        if array is not None:
            np.save(folder / f"{name}.npy", array)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
