import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from decoct.data.fitting import fit_preparation, load_preparation
from decoct.data.opening import open_source
from decoct.data.preparation import Preparation
from decoct.data.source import Source
from decoct.options import Options


@dataclass
class Prepared:
    source: Source
    preparation: Preparation

    @property
    def numbers(self):
        return self.preparation.apply(self.source.take(slice(None)))

    @property
    def rows(self):
        return self.source.whole_rows(np.arange(self.source.rows))

    @property
    def notes(self):
        return " ".join([*self.source.notes, *self.preparation.notes])

    @property
    def kinds(self):
        return {column.name: column.kind for column in self.source.summary.columns}


@pytest.fixture(scope="session")
def prepare():
    """Opens and fits. The preparation goes through JSON, so that every test also covers saving it."""

    def run(x, y=None, limits=None, **given):
        options = Options(method="bdc", **given)
        source = open_source(x, y, options, limits)
        fitted = fit_preparation(source, np.arange(source.rows), options, np.random.default_rng(0))
        return Prepared(source, load_preparation(json.loads(json.dumps(fitted.to_json(), allow_nan=False))))

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def sales(rng):
    n = 80
    return pd.DataFrame(
        {
            "day": (pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 300, n), "D")).as_unit("us"),
            "amount": rng.normal(1500, 2000, n).round(2),
            "count": rng.integers(0, 5000, n),
            "weight": np.where(np.arange(n) % 9 == 3, np.nan, rng.random(n).round(3)),
            "town": rng.choice(["Zürich", "São Paulo", "Paris, Texas", "O'Fallon"], n),
            "paid": rng.random(n) < 0.5,
            "kind": rng.choice(["a", "b", "c"], n),
        }
    )


@pytest.fixture
def small_chunks(monkeypatch):
    """Makes a small file take the path of a large one: many chunks, all kept in a temporary file."""
    monkeypatch.setattr("decoct.data.formats.delimited.CHUNK_BYTES", 512)
    monkeypatch.setattr("decoct.data.formats.delimited.BYTES_PER_COLUMN", 1)
    monkeypatch.setattr("decoct.data.tables.table.HELD_BATCH_BYTES", 0)
