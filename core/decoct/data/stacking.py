"""A data set with an earlier set's rows under its own."""

from dataclasses import dataclass, replace

import numpy as np

from decoct.data.array_preparation import ArrayPreparation
from decoct.data.array_source import ArraySource
from decoct.data.image_preparation import ImagePreparation
from decoct.data.labels import first_label
from decoct.data.preparation import Preparation
from decoct.data.source import Raw, Source
from decoct.errors import InputError
from decoct.options import Options


@dataclass(frozen=True)
class EarlierRows:
    preparation: Preparation
    rows: Raw  # as in `Result.decoded`
    labels: np.ndarray | None
    weights: np.ndarray


def stacked(source: Source, earlier: EarlierRows, options: Options) -> tuple[Source, Options]:
    """With options that name the columns as the stacked rows have them. Refuses rows of another form."""
    own = source if source.kept is None else source.only(np.arange(source.rows))
    labels = _stacked_labels(own.labels, earlier.labels)
    if isinstance(own, ArraySource) == earlier.preparation.is_table:
        forms = ["a table", "an array or images"][:: 1 if earlier.preparation.is_table else -1]
        raise InputError(f"previous was made from {forms[0]}, and the new rows are {forms[1]}. Give the same form.")
    if isinstance(own, ArraySource):
        both: Source = own.above(_as_input(own, earlier))
        if isinstance(earlier.preparation, ArrayPreparation) and (left_out := earlier.preparation.ignore):
            both.roles = replace(own.roles, ignore=left_out)
            ignore = [each for each in left_out if each not in (own.roles.group, own.roles.weight)]
            options = options.model_copy(update={"ignore": ignore or None})
    else:
        from decoct.data.tables.stacking import stacked_tables

        both, options = stacked_tables(own, earlier.preparation, earlier.rows, options)
    both.labels = labels
    both.weights = np.r_[np.ones(own.rows) if own.weights is None else own.weights, earlier.weights]
    both.places = np.r_[own.places_in_input(np.arange(own.rows)), np.full(len(earlier.weights), -1)]
    return both, options


def _stacked_labels(new: np.ndarray | None, old: np.ndarray | None) -> np.ndarray | None:
    if new is None or old is None:
        return None
    kinds = {"words" if each.dtype.kind in "OU" else "flags" if each.dtype == bool else "" for each in (new, old)}
    if new.shape[1:] != old.shape[1:] or (len(kinds) > 1 and ("words" in kinds or old.dtype == bool)):
        raise InputError(
            f"The new rows have labels such as {first_label(new)}, and previous such as {first_label(old)}. "
            "Spell them alike."
        )
    return np.concatenate([new, old])


def _as_input(source: ArraySource, earlier: EarlierRows) -> np.ndarray:
    """The earlier rows, with zeros in the columns that a set leaves out."""
    preparation, x, roles = earlier.preparation, source.matrix.x, source.roles
    assert isinstance(preparation, ArrayPreparation | ImagePreparation)
    if x.shape[1:] != preparation.shape:
        raise InputError(
            f"Each new row has shape {x.shape[1:]}, and previous was made from rows of shape {preparation.shape}. "
            "Give rows of that shape."
        )
    if isinstance(preparation, ImagePreparation):
        if (x.dtype.kind == "f") != (preparation.dtype.kind == "f"):
            raise InputError(f"The new pixels are {x.dtype}, and those of previous {preparation.dtype}. Convert them.")
        return earlier.rows
    if roles.label != preparation.label or not {*roles.ignore} <= {*preparation.ignore}:
        then = f"label={list(preparation.label)} and left out the columns {list(preparation.ignore)}"
        raise InputError(f"previous had {then}. Give the new rows' columns the same roles.")
    if not preparation.ignore:
        return earlier.rows
    rows = np.zeros((len(earlier.rows), *preparation.shape), earlier.rows.dtype)
    rows[:, np.delete(np.arange(rows.shape[1]), preparation.ignore)] = earlier.rows
    return rows
