"""Generated data sets. Each kind draws any number of labelled rows from one fixed distribution."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from quality import Examiner, Rows
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.preprocessing import normalize

Draw = Callable[[int, np.random.Generator], tuple[Rows, np.ndarray]]

FACTORS, MODES = 16, 3  # a class is a few clumps in a small space, and overlaps its neighbours
BLOCK_ROWS = 100_000
LABEL = "outcome"
TRAINING_SEED, TEST_SEED, RANDOM_SEED = 1, 2, 3


def _factors(count: int, classes: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    centres = np.random.default_rng(0).standard_normal((classes, MODES, FACTORS), np.float32)
    y = rng.permutation(count) % classes
    return centres[y, rng.integers(MODES, size=count)] + rng.standard_normal((count, FACTORS), np.float32), y


def bent(width: int, classes: int = 10) -> Draw:
    """Clumps, bent into `width` columns, with a little noise in each."""

    def draw(count: int, rng: np.random.Generator) -> tuple[Rows, np.ndarray]:
        factors, y = _factors(count, classes, rng)
        mix = np.random.default_rng(0).standard_normal((FACTORS, width), np.float32) / FACTORS**0.5
        return np.tanh(factors @ mix) + 0.2 * rng.random((count, width), np.float32), y

    return draw


def photographs(count: int, rng: np.random.Generator) -> tuple[Rows, np.ndarray]:
    """The same waves, at 224 x 224."""
    images, y = colour_images(count, rng)
    return images.repeat(7, 1).repeat(7, 2), y


def word_counts(width: int) -> Draw:
    """Sparse rows of 80 words. A fifth of them are those of the row's class, and the rest follow Zipf's law."""

    def draw(count: int, rng: np.random.Generator) -> tuple[Rows, np.ndarray]:
        y, words = rng.permutation(count) % 10, (rng.zipf(1.15, (count, 80)) - 1) % width
        words[:, :16] = 50 + 100 * y[:, None] + rng.integers(200, size=(count, 16))
        words[0, -1] = width - 1  # a LIBSVM file is as wide as its last column
        counts = sparse.coo_matrix((np.ones(words.size), (np.arange(count).repeat(80), words.ravel())), (count, width))
        return normalize(counts.tocsr().log1p()), y

    return draw


def colour_images(count: int, rng: np.random.Generator) -> tuple[Rows, np.ndarray]:
    """32 x 32 pixels of overlaid coloured waves, whose strengths depend on the class."""
    (factors, y), fixed = _factors(count, 10, rng), np.random.default_rng(0)
    waves = np.sin(np.tensordot(fixed.normal(0, 0.3, (FACTORS, 2)), np.mgrid[:32, :32], 1))
    patterns = (waves[..., None] * fixed.normal(0, 0.3, (FACTORS, 1, 1, 3))).astype(np.float32)
    shades = np.tanh(np.tensordot(factors, patterns, 1))
    return (120 * (shades + 1)).astype(np.uint8) + rng.integers(16, size=shades.shape, dtype=np.uint8), y


def mixed_table(count: int, rng: np.random.Generator) -> tuple[Rows, np.ndarray]:
    """Numbers, a heavy tail, empty cells, a boolean, a date, and categories with 4 and with about 200 values."""
    factors, y = _factors(count, 3, rng)
    columns = {f"reading_{i}": factors[:, i].astype(float).round(3) for i in range(6)}
    columns |= {
        "amount": np.exp(3 + factors[:, 6].astype(float) / 2).round(2),
        "visits": rng.poisson(np.exp(1 + factors[:, 7] / 3)),
        "rating": np.where(rng.random(count) < 0.2, np.nan, factors[:, 8].round()),
        "member": factors[:, 9] > 0,
        "region": np.array(["north", "east", "south", "west"])[factors[:, 10:14].argmax(1)],
        "shop": np.char.add("shop ", (20 * np.abs(factors[:, 14] + 4)).astype(int).astype(str)),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta((100 * factors[:, 15]).astype(int), "D"),
    }
    return pd.DataFrame(columns), np.array(["kept", "returned", "exchanged"])[y]


@dataclass(frozen=True)
class Generated:
    name: str  # with the format's extension. Only .npz, .csv and .svm hold the labels.
    rows: int
    draw: Draw
    test_rows: int = 10_000

    def examiner(self) -> Examiner:
        return Examiner(*self.draw(self.test_rows, np.random.default_rng(TEST_SEED)))

    def random_rows(self, count: int, repeat: int) -> tuple[Rows, np.ndarray]:
        return self.draw(count, np.random.default_rng([RANDOM_SEED, repeat]))

    def file(self, folder: Path) -> Path:
        """Written only if `folder` does not have it yet. It is read once, so that no case times the disk."""
        path = folder / f"{self.rows}-{self.name}"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            partial = path.with_stem("partial")
            getattr(self, f"_{path.suffix[1:]}")(partial)
            partial.rename(path)
        with path.open("rb", buffering=0) as file:
            while file.read(2**20):
                pass
        return path

    def _blocks(self) -> Iterator[tuple[Rows, np.ndarray]]:
        rng = np.random.default_rng(TRAINING_SEED)
        return (self.draw(min(BLOCK_ROWS, self.rows - start), rng) for start in range(0, self.rows, BLOCK_ROWS))

    def _npy(self, path: Path) -> None:
        sample = self.random_rows(1, 0)[0]
        array = np.lib.format.open_memmap(path, "w+", sample.dtype, (self.rows, *sample.shape[1:]))
        for number, (x, _) in enumerate(self._blocks()):
            array[number * BLOCK_ROWS :][: len(x)] = x
        array.flush()

    def _npz(self, path: Path) -> None:
        x, y = map(np.concatenate, zip(*self._blocks(), strict=True))
        np.savez(path, x=x, y=y)

    def _parquet(self, path: Path) -> None:
        def table(x: np.ndarray) -> pa.Table:
            return pa.table({f"column_{i}": column for i, column in enumerate(x.T)})

        with pq.ParquetWriter(path, table(self.random_rows(1, 0)[0]).schema, use_dictionary=False) as writer:
            for x, _ in self._blocks():
                writer.write_table(table(x))

    def _svm(self, path: Path) -> None:
        dump_svmlight_file(*self.draw(self.rows, np.random.default_rng(TRAINING_SEED)), str(path), zero_based=False)

    def _csv(self, path: Path) -> None:
        pd.concat(x.assign(**{LABEL: y}) for x, y in self._blocks()).to_csv(path, index=False)
