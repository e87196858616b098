"""One real server for the client, the command line and the page. Each test has a key, and so a world, of its own."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from decoct_app.client import Client
from services import serving

KEYS = [f"a-key-for-one-test-{number:03}" for number in range(200)]
_unused_keys = iter(KEYS)


@pytest.fixture(scope="package")
def keyed_server(tmp_path_factory):
    keys = ",".join(f"user{number}:{key}" for number, key in enumerate(KEYS))
    with serving(tmp_path_factory.mktemp("keyed"), DECOCT_API_KEYS=keys) as server:
        yield server


@pytest.fixture
def api_key():
    return next(_unused_keys)


@pytest.fixture
def sdk(keyed_server, api_key):
    with Client(keyed_server.url, api_key) as client:
        yield client


@pytest.fixture
def plants_csv(tmp_path):
    random, kind = np.random.default_rng(0), np.arange(300) % 3
    table = {
        "height": (30 + 10 * kind + 4 * random.standard_normal(300)).round(1),
        "leaves": random.poisson(5 + 3 * kind),
        "soil": random.choice(["clay", "sand"], 300),
        "species": np.array(["fern", "moss", "reed"])[kind],
    }
    pd.DataFrame(table).to_csv(tmp_path / "plants.csv", index=False)
    return tmp_path / "plants.csv"


@pytest.fixture
def relabelled_csv(plants_csv):
    """As a test set for `plants_csv` it fails the job, since only a worker finds that its labels are numbers."""
    path = plants_csv.with_name("relabelled.csv")
    pd.read_csv(plants_csv).assign(species=np.arange(300) % 3).to_csv(path, index=False)
    return path


@pytest.fixture
def pictures_zip(tmp_path):
    random = np.random.default_rng(0)
    with zipfile.ZipFile(tmp_path / "pictures.zip", "w") as archive:
        for number in range(60):
            pixels = random.integers(0, 100, (8, 8, 3), np.uint8) + np.uint8(150 * (number % 2))
            with archive.open(f"{('dark', 'light')[number % 2]}/{number}.png", "w") as file:
                Image.fromarray(pixels).save(file, "PNG")
    return tmp_path / "pictures.zip"


@pytest.fixture
def slow_npz(tmp_path):
    """With m=1500 at high effort, a job on this lasts long enough to be cancelled."""
    np.savez(tmp_path / "slow.npz", x=np.random.default_rng(0).standard_normal((6000, 64), np.float32))
    return tmp_path / "slow.npz"


@pytest.fixture
def plants_xlsx(plants_csv):
    """200 rows to train on in the first sheet, and 100 others in the second."""
    table, path = pd.read_csv(plants_csv), plants_csv.with_suffix(".xlsx")
    with pd.ExcelWriter(path) as writer:
        table[:200].to_excel(writer, sheet_name="spring", index=False)
        table[200:].to_excel(writer, sheet_name="autumn", index=False)
    return path


@pytest.fixture(scope="package")
def upgraded_server(tmp_path_factory):
    """A server on the data folder that release 0.1.0 left behind, and its jobs with scores and without."""
    folder = tmp_path_factory.mktemp("upgraded")
    with zipfile.ZipFile(Path(__file__).parents[1] / "stored/0.1.0/service.zip") as archive:
        archive.extractall(folder)
    *_, unscored, scored = json.loads((folder / "listed.json").read_text())["jobs"]
    with serving(folder) as server:
        yield server, scored, unscored
