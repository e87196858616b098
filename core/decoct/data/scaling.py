"""Numbers in any units to numbers of about unit size, and back. Arrays and tables share this."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from decoct.data.arrays import blocks
from decoct.errors import InputError

KNEE = 6.0  # standard deviations. No bell-shaped bulk reaches it, so only far tails are compressed.
TRIMMED = 0.01  # the share of rows at each end that may be outliers
OUTLIER_RATIO = 4.0  # outliers that widen the spread more than this would flatten the rest of their column
WIDE = 32  # columns. Pixels and embeddings have at least this many, and hand-made tables seldom do.
NARROW_RATIO = 2.0  # a few columns whose spreads are this close are taken for coordinates of one space
ABOVE_MEDIAN = 8.0  # an embedding's widest column stays within this factor of its median one
BELOW_MEDIAN = 50.0  # and its narrowest within this one; a change of unit is usually a factor of 100 or more
BACKGROUND = 0.8  # a column that rests at one end for this share of rows is a border pixel or a dead feature
LARGEST = 1e300  # beyond it, and below its inverse, scaling would overflow
CACHE_CELLS = 2**16  # a float64 block of this size stays in a core's own cache
SAMPLE_CELLS, FEWEST_SAMPLED, MOST_SAMPLED = 2**20, 256, 50_000  # enough to know a spread within a few percent


def scale_rows(training: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    """The rows from which to measure scales, sorted."""
    size = min(max(SAMPLE_CELLS // max(width, 1), FEWEST_SAMPLED), MOST_SAMPLED)
    return training if len(training) <= size else training[np.sort(rng.choice(len(training), size, replace=False))]


@dataclass(frozen=True)
class Scaling:
    """z = (x - centre) / scale, which grows only as a logarithm beyond `knee`, where there is one."""

    centre: np.ndarray  # (columns,), float64
    scale: np.ndarray  # (columns,), float64
    knee: float | None
    common: bool

    @classmethod
    def fit(cls, sample: np.ndarray, low: np.ndarray, high: np.ndarray, mode: str = "auto") -> Self:
        """From sample rows, with NaN for empty cells, and each column's range over all rows."""
        if (extreme := np.maximum(-low, high).max(initial=0)) > LARGEST:
            raise InputError(f"A column holds a number of size {extreme:.3g}, too large to work with. Remove it.")
        span = np.where(high - low > 1 / LARGEST, high - low, 0)
        unit = np.where(span > 0, span, 1)
        shares = (sample - low) / unit  # in 0..1, so that squares neither overflow nor lose a large offset
        mean, spread = _moments(shares)
        varying = spread > 0
        common = mode == "common" or (mode == "auto" and _share_a_unit(shares, spread * unit, span, varying))
        if common and varying.any():
            widest = (spread * unit).max()
            scale = widest * np.sqrt(np.mean(np.square((spread * unit / widest)[varying])))
            return cls._with_tails(low + mean * unit, np.full(len(low), scale), low, high, varying.sum() < WIDE, True)
        bulk_mean, bulk_spread = _moments(_without_outliers(shares))
        swamped = (bulk_spread > 0) & (spread > OUTLIER_RATIO * bulk_spread)
        mean, spread = np.where(swamped, bulk_mean, mean), np.where(swamped, bulk_spread, spread)
        return cls._with_tails(low + mean * unit, np.where(varying, spread, 1 / KNEE) * unit, low, high, True, False)

    @classmethod
    def _with_tails(
        cls, centre: np.ndarray, scale: np.ndarray, low: np.ndarray, high: np.ndarray, allowed: Any, common: bool
    ) -> Self:
        far = np.maximum(high - centre, centre - low) / KNEE > scale
        return cls(centre, scale, KNEE if allowed and far.any() else None, common)

    def forward(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """(n, columns) of any real type to float32, in `out` or a new array."""
        result = np.empty(values.shape, np.float32) if out is None else out
        in_float32 = np.can_cast(values.dtype, np.float32) and self._suits_float32()
        centre, factor = (each.astype(np.float32 if in_float32 else float) for each in (self.centre, 1 / self.scale))
        for block in blocks(len(values), values.shape[1], CACHE_CELLS):
            part = values[block].astype(centre.dtype)
            part -= centre
            part *= factor
            if (knee := self.knee) is not None:
                flat = part.ravel(order="K")  # a view, since astype gave a contiguous array
                far = np.flatnonzero(np.abs(flat) > knee)
                flat[far] = np.copysign(knee + np.log1p(np.abs(flat[far]) - knee), flat[far])
            result[block] = part
        return result

    def inverse(self, numbers: np.ndarray) -> np.ndarray:
        """(n, columns) back to the input's units, as float64."""
        values = numbers.astype(np.float64)
        if (knee := self.knee) is not None:
            far = np.abs(values) > knee
            values[far] = np.copysign(knee + np.expm1(np.abs(values[far]) - knee), values[far])
        return values * self.scale + self.centre

    def column(self, position: int) -> "Scaling":
        return Scaling(self.centre[position, None], self.scale[position, None], self.knee, self.common)

    def note(self) -> str:
        if self.common:
            return 'The numbers seem to share a unit, so they keep one common scale. scale="columns" standardises each.'
        tails = f" Values beyond {self.knee:g} standard deviations were compressed." if self.knee else ""
        return f'Each column of numbers was standardised.{tails} scale="common" keeps one scale for all.'

    def to_json(self) -> dict[str, Any]:
        return {"centre": self.centre.tolist(), "scale": self.scale.tolist(), "knee": self.knee, "common": self.common}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(np.array(saved["centre"]), np.array(saved["scale"]), saved["knee"], saved["common"])

    def _suits_float32(self) -> bool:
        """Whether no offset is large against its scale, and no scale is near the ends of float32."""
        return bool(((np.abs(self.centre) < 16 * self.scale) & (self.scale > 1e-30) & (self.scale < 1e30)).all())


def _moments(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, without its empty cells."""
    present = ~np.isnan(shares)
    count = np.maximum(present.sum(axis=0), 1)
    mean = shares.sum(axis=0, where=present) / count
    spread = np.sqrt(np.square(shares - mean).sum(axis=0, where=present) / count)
    return mean, np.where(spread > 1e-12 * mean, spread, 0)  # below that, it is the rounding of the mean


def _without_outliers(shares: np.ndarray) -> np.ndarray:
    ordered = np.sort(shares, axis=0)  # empty cells sort last
    last = np.maximum((~np.isnan(shares)).sum(axis=0) - 1, 0)
    cut, columns = np.minimum(np.ceil(TRIMMED * last).astype(int), last // 4), np.arange(shares.shape[1])
    return np.clip(shares, ordered[cut, columns], ordered[last - cut, columns])


def _share_a_unit(shares: np.ndarray, spread: np.ndarray, span: np.ndarray, varying: np.ndarray) -> bool:
    """Whether the columns look like pixels, an embedding or coordinates, whose relative sizes mean something."""
    if varying.sum() < WIDE:
        return bool(varying.sum() > 1 and spread.max() <= NARROW_RATIO * spread[varying].min())
    none_dominates = any(size.max() <= ABOVE_MEDIAN * np.median(size[varying]) for size in (spread, span))
    faint = shares[:, varying & (spread < np.median(spread[varying]) / BELOW_MEDIAN)]
    resting = np.maximum((faint == 0).mean(axis=0), (faint == 1).mean(axis=0))
    return bool(none_dominates and (resting >= BACKGROUND).all())


def nearest_of(grid: Any, values: Any, search: Any = np.searchsorted, take: Any = np.take_along_axis) -> Any:
    """The entry of the sorted `grid` nearest to each of `values`.

    Given torch's two functions it takes tensors, with a grid (c, k) for each row of `values` (c, n).
    """
    return take(grid, search(grid[..., :-1] / 2 + grid[..., 1:] / 2, values), -1)
