"""`encoder_from`: what a job takes over from an earlier result."""

import os
from typing import Any

from decoct.data import Source, check_columns
from decoct.errors import InputError
from decoct.options import Options
from decoct.result import Result
from decoct.storage import load


def earlier_result(given: Any) -> Result | None:
    if given is None or isinstance(given, Result):
        return given
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"encoder_from={given!r:.80} is neither a Result nor the path of a saved one.")
    return load(given)


def check_reuse(earlier: Result, source: Source, options: Options) -> None:
    """The earlier preparation is reused with the encoder, so the columns must have the same roles."""
    roles = {name: earlier.options[name] for name in ("label", "ignore", "text")}
    then, now = (check_columns(source.summary, each) for each in (options.model_copy(update=roles), options))
    if (then.label, then.ignore, then.text) != (now.label, now.ignore, now.text):
        given = ", ".join(f"{name}={value!r}" for name, value in roles.items())
        raise InputError(f"encoder_from was fitted with {given}. Give this job the same.")


def leak_notes(earlier: Result, input_hash: str, holdout: float) -> list[str]:
    """A job holds out the earlier job's rows again. Where it cannot, its scores come with a warning."""
    if holdout == 0 or (earlier.origin.sha256 == input_hash and holdout <= earlier.origin.holdout):
        return []
    return ["The reused encoder may have been trained on rows that this job held out, which would flatter the scores."]
