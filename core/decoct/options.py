"""A job's options: one model for Python keywords, JSON fields and command-line flags."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, ValidationInfo, WrapValidator, model_validator

from decoct.data.read_options import ReadOptions
from decoct.errors import InputError

Effort = Literal["low", "normal", "high"]
Task = Literal["classification", "regression"]
KernelName = Literal["gaussian", "laplace", "imq", "quadratic"]


def _expects(rule: str) -> WrapValidator:
    """Gives a field of several types one message, in place of a complaint from each type."""

    def validate(value: Any, handler: Any, _: ValidationInfo) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"should be {rule}") from None

    return WrapValidator(validate)


Count = Annotated[int, Field(ge=1, le=2**31)]
Width = Annotated[float, Field(ge=1e-6, le=1e6)]
Column = str | int


class Options(ReadOptions):
    """What to make of a data set. An unknown or contradictory option is refused."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    method: Literal["ld", "bdc"] = Field(description="ld trains learners and needs labels; bdc keeps the distribution.")
    m: Count | None = Field(None, description="Number of points, exactly. By default chosen from the data.")
    ipc: Count | None = Field(None, description="Points per class, instead of m.")
    p: Annotated[Count | Literal["auto"], _expects('a whole number from 1, or "auto"')] = Field(
        "auto", description="Latent width. auto keeps up to 256 columns, and above that measures."
    )
    label: Annotated[Column | list[Column] | None, _expects("a column's name or position, or a list of them")] = Field(
        None, description="Label column: a name, or a position from 0 (negative from the end). Several for regression."
    )
    ignore: Annotated[Column | list[Column] | None, _expects("a column's name or position, or a list of them")] = Field(
        None, description="Columns to leave out."
    )
    text: Annotated[Column | None, _expects("a column's name or position")] = Field(
        None, description="The column to embed as text."
    )
    holdout: float = Field(0.05, ge=0, le=0.5, description="Share of rows kept back for measuring.")
    task: Task | Literal["auto"] = Field("auto", description="How to read the labels.")
    encoder: Literal["auto", "linear", "autoencoder", "supervised", "pretrained"] = Field(
        "auto", description="How rows become latent points."
    )
    model: str | None = Field(None, description="The pretrained encoder: a Hugging Face name, or a folder.")
    encoder_from: str | None = Field(None, description="Reuse an earlier encoder: a job's id, or a result's folder.")
    objective: Literal["transfer", "elbo"] = Field("transfer", description="LD only: elbo is the paper's algorithm.")
    init: Literal["kmeans", "random", "dpp"] = Field("kmeans", description="LD only: where the points start.")
    kernel: KernelName = Field("gaussian", description="BDC only: the kernel whose MMD is minimised.")
    bandwidth: Annotated[
        Literal["auto"] | Width | Annotated[list[Width], Field(min_length=1, max_length=8)],
        _expects('"auto", a width from 1e-6 to 1e6, or a list of up to 8 widths'),
    ] = Field("auto", description="BDC only: one kernel width or several, in the units of the latent points.")
    output: Literal["synthetic", "rows"] = Field("synthetic", description="rows picks distinct real rows.")
    effort: Effort = Field("normal", description="The one dial between time and quality.")
    evaluate: bool = Field(True, description="Also train downstream learners on the result.")
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed, data and machine give the same result.")
    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:[0-9]{1,2})?)$", description="auto, cpu, cuda or cuda:N.")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                nearest = get_close_matches(str(name), cls.model_fields, n=1)
                raise ValueError(f"Unknown option {name!r}." + (f" Did you mean {nearest[0]!r}?" if nearest else ""))
        return given

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.m is not None and self.ipc is not None:
            raise ValueError(f"m={self.m} and ipc={self.ipc} both set the number of points. Give one of them.")
        if self.ipc is not None and self.task == "regression":
            raise ValueError("ipc counts points per class, and regression has no classes. Give m instead.")
        for name in ("kernel", "bandwidth") if self.method == "ld" else ("objective", "init"):
            if self._changed(name):
                raise ValueError(f"{name}={getattr(self, name)!r} does not apply to {self.method}. Leave it out.")
        if self.model is not None and self.encoder not in ("auto", "pretrained"):
            raise ValueError(f"model does not apply to encoder={self.encoder!r}. Use encoder='pretrained'.")
        for name in ("encoder", "model", "p") if self.encoder_from is not None else ():
            if self._changed(name):
                raise ValueError(f"encoder_from already settles {name}. Leave {name} out.")
        return self

    def _changed(self, name: str) -> bool:
        return bool(getattr(self, name) != Options.model_fields[name].default)


def parse_options(given: dict[str, Any]) -> Options:
    """Validates `given`, and raises `InputError` with every fault in words."""
    try:
        return Options.model_validate(given)
    except ValidationError as error:
        raise InputError(" ".join(explain(dict(each)) for each in error.errors())) from None


def explain(error: dict[str, Any]) -> str:
    """One of pydantic's errors as a sentence that names the option, the value and the rule."""
    name, rule = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not name:
        return rule
    if error["type"] == "missing":
        return f"{name} is required."
    return f"{name}={error['input']!r:.80}: {rule}."
