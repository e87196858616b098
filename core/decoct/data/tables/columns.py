"""One column of a table, to numbers and back."""

from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from decoct.data.disclosure import carried_range, may_carry, round_unit, within_type
from decoct.data.scaling import nearest_of
from decoct.data.tables import cells
from decoct.data.tables.doubts import infinite_message
from decoct.data.tables.given import without_gaps
from decoct.data.tables.matching import positions_among
from decoct.data.tables.parsing import parse_as
from decoct.data.tables.profile import MOST_ONE_HOT, MOST_VALUES, Profile
from decoct.errors import InputError
from decoct.options import ReadOptions

FEW_VALUES = 32
MOST_DECIMALS = 8  # numbers with more were computed rather than typed, and are not rounded
TIME_STEPS = (86_400 * 10**6, 3_600 * 10**6, 60 * 10**6, 10**6, 10**3)  # a day to a millisecond, in microseconds


class Column(BaseModel):
    """A column that is not data: it comes back empty, unless it is the label."""

    form: Literal["plain"] = "plain"
    name: str
    key: str | int | float  # its name in a DataFrame
    type: str  # Arrow's name for the type of its values
    zone: str | None = None
    dtype: str | None = None  # pandas' name for it, where that says more

    @property
    def arrow_type(self) -> pa.DataType:
        kind = pa.type_for_alias(self.type)
        return pa.timestamp(kind.unit, self.zone) if self.zone else kind

    def disclosed(self, real: pa.Array, shown: pa.Array, options: ReadOptions) -> Self:
        """Without the values that a result may not carry, given some `real` cells and those that it shows."""
        return self


class FlagColumn(Column):
    """One of several labels that say yes or no."""

    form: Literal["flag"] = "flag"  # type: ignore[assignment]
    spellings: list[Any]  # of no and of yes

    def write(self, labels: np.ndarray) -> pa.Array:
        return pa.array(self.spellings, self.arrow_type).take((labels > 0.5).astype(np.int8))


def describe_column(profile: Profile, key: Any, dtype: str | None) -> dict[str, Any]:
    """The fields that all columns share."""
    kind = profile.type.value_type if pa.types.is_dictionary(profile.type) else profile.type
    zone = getattr(kind, "tz", None)
    alias = str(pa.timestamp(kind.unit) if zone else kind)
    return {"name": profile.name, "key": key, "type": alias, "zone": zone, "dtype": dtype}


class NumberColumn(Column):
    """Numbers, dates or durations. All values here are counted from `origin`, so that an offset costs no precision."""

    form: Literal["number"] = "number"  # type: ignore[assignment]
    origin: int = 0
    low: float = 0
    high: float = 0
    has_gaps: bool = False
    grid: list[float] = []  # observed values, sorted
    complete: bool = False  # whether the grid holds them all
    fill: float = 0  # what stands in an empty cell's place: about the median
    step: int | None = None  # every value is a multiple of this
    decimals: int | None = None  # or has at most this many
    unit: str | None = None  # as the training data wrote it

    def fit(self, profile: Profile, sample: pa.Array, options: ReadOptions) -> None:
        exact = not pa.types.is_floating(profile.type)
        if exact and (pa.types.is_temporal(profile.type) or max(-profile.low, profile.high) > 2**53):
            self.origin = profile.low if profile.high - profile.low < 2**63 else 0
        self.low, self.high = float(profile.low - self.origin), float(profile.high - self.origin)
        self.has_gaps, self.complete = profile.missing > 0, profile.complete
        seen = np.sort(self.read(sample.drop_null(), options))
        if profile.complete and profile.values is not None:
            grid = self.read(profile.values.view(profile.type), options)
        else:
            grid = seen[np.linspace(0, len(seen) - 1, min(len(seen), MOST_VALUES - 2)).round().astype(int)]
        grid = np.unique([self.low, *grid, self.high])
        self.grid = grid.tolist()
        # Values that hardly repeat are measurements, and not all that the column can hold.
        self.complete = self.complete and len(grid) <= max(FEW_VALUES, (profile.rows - profile.missing) // 2)
        self.fill = float(nearest_of(grid, seen[[len(seen) // 2]])[0] if len(seen) else grid[0])
        known = np.concatenate([seen, grid])
        if pa.types.is_temporal(profile.type):
            steps = [step * (1000 if profile.type.unit == "ns" else 1) for step in TIME_STEPS]
            self.step = next((step for step in steps if not (known % step).any()), 1)
        elif profile.whole:
            self.step = 1
        else:
            stored = known.astype(profile.type.to_pandas_dtype())
            with np.errstate(over="ignore"):
                places = range(1, MOST_DECIMALS + 1)
                self.decimals = next((n for n in places if (known.round(n).astype(stored.dtype) == stored).all()), None)
        self._round_references(seen)

    def _round_references(self, seen: np.ndarray) -> None:
        """The filling and the origin shape every answer, so they stay in a result, and must be no one row's values."""
        if not may_carry(np.array(self.fill), seen, seen[:0]):
            step, spread = self.step or 1, (self.high - self.low) / 10 if not len(seen) else seen.std()
            unit = step * max(float(round_unit(spread / step)), 1.0 if self.step else 0.0)
            self.fill = float(np.clip(np.rint(self.fill / unit) * unit, self.low, self.high))
        if self.origin and self.step:
            shift = self.origin // self.step % max(1, int(round_unit(self.high / self.step))) * self.step
            self.origin, self.grid = self.origin - shift, [each + shift for each in self.grid]
            self.low, self.high, self.fill = self.low + shift, self.high + shift, self.fill + shift

    def disclosed(self, real: pa.Array, shown: pa.Array, options: ReadOptions) -> Self:
        seen, step = [self.read(each, options) for each in (real, shown)], self.step or 1
        low, high = (
            step * each for each in carried_range(self.low / step, self.high / step, *(each / step for each in seen))
        )
        if not self.origin and cells.is_number(self.arrow_type):
            low, high = within_type(low, high, np.dtype(self.arrow_type.to_pandas_dtype()))
        grid = np.array(self.grid)
        carried = may_carry(grid, *seen)
        grid, complete = np.unique([low, *grid[carried], high]).tolist(), self.complete and bool(carried.all())
        return self.model_copy(update={"low": float(low), "high": float(high), "grid": grid, "complete": complete})

    def read(self, column: pa.Array, options: ReadOptions) -> np.ndarray:
        """The cells as floats, with NaN for empty ones."""
        column = cells.ticks(self._in_own_type(column, options))
        if self.origin and pa.types.is_integer(column.type):
            origin = np.array(self.origin).astype(column.type.to_pandas_dtype() if column.type.bit_width == 64 else int)
            values = (column.fill_null(0).to_numpy() - origin).astype(np.int64).astype(np.float64)
            return np.where(cells.mask(column.is_null()), np.nan, values) if column.null_count else values
        values = column.to_numpy(zero_copy_only=False)
        if values.dtype.kind == "f" and np.isinf(values).any():
            raise InputError(infinite_message(self.name, int(np.isinf(values).argmax())))
        return values.astype(np.float64, copy=False) - self.origin if self.origin else values.astype(float, copy=False)

    def write(self, values: np.ndarray, empty: np.ndarray | None = None) -> pa.Array:
        """The valid cells nearest to `values`."""
        if self.complete:
            values = nearest_of(np.array(self.grid), values)
        elif self.step is not None:
            values = np.rint(values / self.step) * self.step
        elif self.decimals is not None:
            values = values.round(self.decimals)
        values, kind = values.clip(self.low, self.high) + 0.0, self.arrow_type  # adding zero turns -0.0 into 0.0
        if pa.types.is_floating(kind):
            return pa.array(values, mask=empty).cast(kind, safe=False)
        storage = pa.int64() if pa.types.is_temporal(kind) else kind
        most = int(np.iinfo(storage.to_pandas_dtype()).max)
        return pa.array([min(int(each) + self.origin, most) for each in values], storage, mask=empty).view(kind)

    def check_unit(self, unit: str | None) -> None:
        """Bare numbers pass, since that is how `decoded` has them."""
        if unit and self.unit and unit != self.unit:
            raise InputError(
                f"Column {self.name!r} is in {unit!r} here, but was in {self.unit!r} in the training data. "
                f"Convert it to {self.unit!r}."
            )

    def _in_own_type(self, column: pa.Array, options: ReadOptions) -> pa.Array:
        """New data may spell as text, or hold in other ticks, what the training data held as this type."""
        kind = self.arrow_type
        if column.null_count == len(column):
            return pa.nulls(len(column), kind)
        if cells.is_number(column.type) and options.kind_of(self.name) == "date":
            column = cells.as_text(column)
        if cells.is_text(column.type) and (cells.is_number(kind) or pa.types.is_timestamp(kind)):
            column, unit = parse_as("number" if cells.is_number(kind) else "date", self.name, column, options)
            self.check_unit(unit)
        column = cells.plain(column)
        if cells.is_number(kind) and (cells.is_number(column.type) or column.type == pa.bool_()):
            return without_gaps(column, options)
        try:
            if pa.types.is_temporal(kind) and not cells.is_number(column.type):
                return column.cast(kind, safe=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            pass
        value = column.drop_null()[0]
        raise InputError(f"Column {self.name!r} held {self.type} values in the training data, but here has {value}.")


class CategoryColumn(Column):
    """A slot for each of `values`, where None is the empty cell, and a last one for the pool of rarer values."""

    form: Literal["category"] = "category"  # type: ignore[assignment]
    values: list[Any] = []
    slots: list[int] = []  # of the values. A slot that is missing here held a value that the result may not carry.
    width: int = 0
    pooled: Any = None  # what the pool decodes to, if there is a pool

    @property
    def known_slots(self) -> list[int]:
        """Those of the values, and then the pool's."""
        return [*self.slots, *([] if self.pooled is None else [self.width - 1])]

    def fit(self, profile: Profile) -> None:
        assert profile.values is not None and profile.counts is not None
        ranked = [value for _, value in sorted(zip(-profile.counts, profile.values.to_pylist(), strict=True))]
        if len(ranked) > MOST_ONE_HOT:
            ranked, self.pooled = ranked[: MOST_ONE_HOT - 1], ranked[MOST_ONE_HOT - 1]
        self.values = [*sorted(ranked), *([None] if profile.missing else [])]
        self.slots, self.width = list(range(len(self.values))), len(self.values) + (self.pooled is not None)

    def disclosed(self, real: pa.Array, shown: pa.Array, options: ReadOptions) -> Self:
        # With the pool's value in a slot of its own, it is judged like the others.
        listed = self.values if self.pooled is None or self.pooled in self.values else [*self.values, self.pooled]
        apart = self.model_copy(update={"values": listed, "slots": list(range(len(listed))), "pooled": None})
        carried = may_carry(np.arange(len(listed)), apart.read(real, options), apart.read(shown, options))
        kept = [at for at, each in enumerate(self.values) if carried[at] or each is None]
        values, pooled = [self.values[at] for at in kept], self.pooled
        if pooled is not None and not carried[listed.index(pooled)]:
            pooled = next((each for each in [*values, *shown.to_pylist()] if each is not None), None)
        return self.model_copy(update={"values": values, "slots": [self.slots[at] for at in kept], "pooled": pooled})

    def read(self, column: pa.Array, options: ReadOptions) -> np.ndarray:
        """Each cell's slot, or -1 for a value that was never seen and has no pool to go to."""
        coded = column.dictionary_encode()
        seen = pa.concat_arrays([coded.dictionary, pa.nulls(int(column.null_count > 0), coded.dictionary.type)])
        places = positions_among(pa.array(self.values, self.arrow_type), seen, self.name, options)
        slots = np.array([*self.known_slots, -1])[places.fill_null(len(self.values)).to_numpy()]
        return slots.take(coded.indices.fill_null(len(seen) - 1).to_numpy())

    def write(self, one_hots: np.ndarray) -> pa.Array:
        """The cells for (n, width) numbers."""
        places = one_hots[:, self.known_slots].argmax(axis=1) if self.known_slots else np.zeros(len(one_hots), int)
        return pa.array([*self.values, self.pooled], self.arrow_type).take(places)
