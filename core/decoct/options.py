"""A job's options: one model for Python keywords, JSON fields and command-line flags."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    model_validator,
)

from decoct.errors import InputError

Model = TypeVar("Model", bound=BaseModel)
Effort = Literal["low", "normal", "high"]
TaskName = Literal["classification", "regression", "multilabel"]
LearnerName = Literal["boosting", "forest", "linear", "svm", "neighbours", "network", "convnet"]
MetricName = Literal["auc", "accuracy", "balanced_accuracy", "log_loss", "r2", "mae"]
Kind = Literal["number", "integer", "date", "boolean", "category", "text", "identifier"]
KernelName = Literal["gaussian", "laplace", "imq", "quadratic"]

WORK = {"low": 1 / 3, "normal": 1.0, "high": 4.5}  # each effort's multiple of a method's usual steps
TASK_METRICS: dict[TaskName, tuple[MetricName, ...]] = {
    "classification": ("auc", "accuracy", "balanced_accuracy", "log_loss"),
    "regression": ("r2", "mae"),
    "multilabel": ("auc", "accuracy", "balanced_accuracy", "log_loss"),
}
WITHOUT_CHANCES = ("svm", "network")  # learners that give no probabilities
# These say how one file is laid out. The other read options say what the cells mean, and hold for a test file too.
LAYOUT_OPTIONS = ("separator", "header", "skip_lines", "encoding", "sheet")
DEFAULT_IMAGE_MODEL = "facebook/dinov2-small"
DEFAULT_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Traits:
    """What is known of a method without running it. `decoct.methods` has the rest."""

    title: str
    own_options: tuple[str, ...]  # which the other methods refuse
    keeps_distribution: bool  # or else it is made for learners, and needs labels
    class_floor: int  # the most points that a rare class gets beyond its share


# A learner needs several points to see a class at all. A distribution is only distorted by them.
TRAITS = {
    "ld": Traits("Latent distillation", ("objective", "init"), keeps_distribution=False, class_floor=10),
    "bdc": Traits(
        "Bilateral distribution compression", ("kernel", "bandwidth"), keeps_distribution=True, class_floor=2
    ),
}


def _expects(rule: str) -> WrapValidator:
    """Gives a field of several types one message, in place of a complaint from each type."""

    def validate(value: Any, handler: Any, _: ValidationInfo) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"should be {rule}") from None

    return WrapValidator(validate)


def _as_kinds(given: Any) -> dict[str, Any] | None:
    """Flags and query strings spell each entry as name=kind."""
    if isinstance(given, str | list | tuple):
        entries = [str(each).rpartition("=") for each in ([given] if isinstance(given, str) else given)]
        given = {name: kind.strip() for name, _, kind in entries} if all(each[1] for each in entries) else entries
    if given is not None and not isinstance(given, dict):
        raise ValueError("should give each column's kind, as {'depth': 'number'} or depth=number")
    for name, kind in (given or {}).items():
        if kind not in get_args(Kind):
            raise ValueError(f"the kind of {name!r:.60} should be one of {', '.join(get_args(Kind))}")
    return {str(name): kind for name, kind in given.items()} if given else None


def _numbers_as_text(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return [str(each) if type(each) in (int, float) else each for each in given]
    return str(given) if type(given) in (int, float) else given


Kinds = Annotated[
    dict[str, Kind] | None, BeforeValidator(_as_kinds, json_schema_input_type=dict[str, Kind] | list[str] | str | None)
]
Separator = Annotated[str, Field(pattern=r"^(tab|space|\\t|\t|[ !#-/:-@\[-`{-~])$")]
Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:[0-9]{1,2})?)$"), _expects("auto, cpu, cuda or cuda:N")]
Count = Annotated[int, Field(ge=1, le=2**31)]
Width = Annotated[float, Field(ge=1e-6, le=1e6)]
OneColumn = Annotated[str | int | None, _expects("a column's name or position")]
Columns = Annotated[str | int | list[str | int] | None, _expects("a column's name or position, or a list of them")]


class ReadOptions(BaseModel):
    """How to read the data where it is ambiguous. What is left out is worked out from the data."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    separator: Annotated[Separator | None, _expects("one punctuation mark, tab or space")] = Field(
        None, description="What stands between a text table's cells: one punctuation mark, tab or space."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark, for numbers such as 1,234.")
    header: bool | None = Field(None, description="Whether a table's first row holds the column names.")
    skip_lines: int | None = Field(None, ge=0, le=10_000, description="Lines above the table, such as a title.")
    encoding: str | None = Field(None, max_length=40, description="A text file's encoding, such as cp1252.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="How to read dates such as 01/02/03.")
    last_year: int | None = Field(None, ge=1800, le=2200, description="The latest year that two digits can stand for.")
    missing: Annotated[str | list[str] | None, BeforeValidator(_numbers_as_text)] = Field(
        None,
        description="More spellings of an empty cell, such as unknown. An empty one keeps NA and the like as words.",
    )
    kinds: Kinds = Field(
        None, description=f"A column's kind in place of the guess, as depth=number: {', '.join(get_args(Kind))}."
    )
    first_index: int | None = Field(None, ge=0, le=1, description="The number of a LIBSVM file's first feature.")
    sheet: str | None = Field(None, max_length=100, description="The name of the workbook's sheet to read.")
    image_size: int | None = Field(None, ge=4, le=4096, description="Resize image files to squares of this side.")
    scale: Literal["auto", "common", "columns"] = Field(
        "auto", description="common keeps numbers on one scale, as pixels need; columns standardises each."
    )

    def for_reading(self) -> "ReadOptions":
        """These options alone, without those that a subclass adds."""
        return validated(ReadOptions, {name: getattr(self, name) for name in ReadOptions.model_fields})

    def kind_of(self, column: str) -> Kind | None:
        return (self.kinds or {}).get(column)

    @property
    def missing_words(self) -> list[str]:
        return [each for each in ([self.missing] if isinstance(self.missing, str) else self.missing or []) if each]


class Options(ReadOptions):
    """What to make of a data set. An unknown or contradictory option is refused."""

    method: Literal["ld", "bdc"] = Field(description="ld trains learners and needs labels; bdc keeps the distribution.")
    m: Count | None = Field(None, description="Number of points, exactly. By default chosen from the data.")
    ipc: Count | None = Field(None, description="Points per class, instead of m.")
    keep: float | None = Field(
        None, gt=0, le=1, description="Instead of m: the smallest set that keeps this share of the score, such as 0.98."
    )
    budget: Annotated[int, Field(ge=1, le=2**40)] | None = Field(
        None, description="The most bytes for compact.zip. The job chooses what is not given of m and p."
    )
    p: Annotated[Count | Literal["auto"], _expects('a whole number from 1, or "auto"')] = Field(
        "auto", description="Latent width. auto keeps up to 256 columns, and above that measures."
    )
    label: Columns = Field(
        None,
        description="Label column: a name, or a position from 0 (negative from the end). Or a list of several.",
    )
    ignore: Columns = Field(None, description="Columns to leave out.")
    text: OneColumn = Field(None, description="The column to embed as text.")
    group: OneColumn = Field(
        None, description="A column, such as a person's id, whose equal values stay on one side of every split."
    )
    weight: OneColumn = Field(None, description="A column of sample weights, which is not a feature.")
    holdout: Annotated[Annotated[float, Field(ge=0, le=0.5)] | Literal["auto"], _expects('0 to 0.5, or "auto"')] = (
        Field("auto", description="Share of rows kept back for measuring. auto takes 5%, or of small data up to 25%.")
    )
    learner: Literal["any", LearnerName] = Field(
        "any",
        description="What you will train. LD fits the set for it alone, and the verdict and keep go by it. "
        "With images, convnet gives images to train on, and the others give points to use with the encoder.",
    )
    metric: Literal["auto", MetricName] = Field("auto", description="What learners are scored by.")
    task: TaskName | Literal["auto"] = Field("auto", description="How to read the labels.")
    encoder: Literal["auto", "linear", "autoencoder", "supervised", "pretrained"] = Field(
        "auto", description="How rows become latent points."
    )
    model: str | None = Field(None, description="The pretrained encoder: a Hugging Face name, or a folder.")
    encoder_from: str | None = Field(None, description="Reuse an earlier encoder: a job's id, or a result's folder.")
    previous: str | None = Field(
        None, description="Update an earlier set with these rows: a job's id, or a result's folder or zip."
    )
    objective: Literal["transfer", "elbo"] = Field("transfer", description="LD only: elbo is the paper's algorithm.")
    init: Literal["kmeans", "random", "dpp"] = Field("kmeans", description="LD only: where the points start.")
    kernel: KernelName = Field("gaussian", description="BDC only: the kernel whose MMD is minimised.")
    bandwidth: Annotated[
        Literal["auto"] | Width | Annotated[list[Width], Field(min_length=1, max_length=8)],
        _expects('"auto", a width from 1e-6 to 1e6, or a list of up to 8 widths'),
    ] = Field("auto", description="BDC only: one kernel width or several, in the units of the latent points.")
    output: Literal["synthetic", "rows"] = Field("synthetic", description="rows picks distinct real rows.")
    effort: Effort = Field("normal", description="The one dial between time and quality.")
    evaluate: bool = Field(
        True, description="Also score learners on the result, and compare a table's rows with real ones."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed, data, machine and threads repeat a result.")
    device: Device = Field("auto", description="auto, cpu, cuda or cuda:N.")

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
        sizes = [f"{name}={getattr(self, name)}" for name in ("m", "ipc", "keep") if self._changed(name)]
        if len(sizes) > 1:
            raise ValueError(f"{sizes[0]} and {sizes[1]} both set the number of points. Give one of them.")
        if self.keep is not None and self.budget is not None:
            raise ValueError("keep and budget both choose the number of points. Give one of them.")
        if self.metric == "log_loss" and self.learner in WITHOUT_CHANCES:
            raise ValueError(f"learner={self.learner!r} gives no probabilities for metric='log_loss'. Change one.")
        if self.ipc is not None and self.task not in ("auto", "classification"):
            raise ValueError(f"ipc counts points per class, and {self.task} has no classes. Give m instead.")
        for name in (each for other in TRAITS.values() if other is not self.traits for each in other.own_options):
            if self._changed(name):
                raise ValueError(f"{name}={getattr(self, name)!r} does not apply to {self.method}. Leave it out.")
        if self.learner == "convnet" and (self.encoder == "pretrained" or self.model is not None):
            raise ValueError("learner='convnet' trains on pixels, which a pretrained encoder does not give back.")
        if self.draws_images and (self.encoder not in ("auto", "linear") or self.encoder_from is not None):
            raise ValueError("learner='convnet' brings its own encoder. Leave encoder and encoder_from out.")
        if self.model is not None and self.encoder not in ("auto", "pretrained"):
            raise ValueError(f"model does not apply to encoder={self.encoder!r}. Use encoder='pretrained'.")
        for name in ("encoder", "model", "p") if self.encoder_from is not None else ():
            if self._changed(name):
                raise ValueError(f"encoder_from already settles {name}. Leave {name} out.")
        return self

    @property
    def traits(self) -> Traits:
        return TRAITS[self.method]

    @property
    def chooses_m(self) -> bool:
        return self.m is None and self.ipc is None and (self.keep is not None or self.budget is not None)

    @property
    def draws_images(self) -> bool:
        """Whether the points are images that are fitted for a convolutional network."""
        return self.learner == "convnet" and not self.traits.keeps_distribution

    def _changed(self, name: str) -> bool:
        return bool(getattr(self, name) != Options.model_fields[name].default)


def parse_options(given: dict[str, Any]) -> Options:
    return validated(Options, given)


def layered(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Options as they were dumped, the `later` over the `earlier`. Kinds are laid over each other column by column."""
    kinds = (earlier.get("kinds") or {}) | (later.get("kinds") or {})
    return earlier | later | ({"kinds": kinds} if kinds else {})


def parse_test_options(given: Any, test: Any) -> ReadOptions:
    options = validated(ReadOptions, given or {}, "test_options: ")
    if test is None and given:
        raise InputError("test_options say how to read the test set, and there is none. Give test too.")
    return options


def validated(model: type[Model], given: Any, prefix: str = "") -> Model:
    """`given` as a `model`. Raises `InputError` with every fault in words."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise InputError(" ".join(prefix + explain(dict(each)) for each in error.errors())) from None


def explain(error: dict[str, Any]) -> str:
    """One of pydantic's errors as a sentence that names the option, the value and the rule."""
    name, rule = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if not name:
        return rule
    if error["type"] == "missing":
        return f"{name} is required."
    return f"{name}={error['input']!r:.80}: {rule}."
