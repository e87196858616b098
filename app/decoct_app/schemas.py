"""The bodies of the HTTP API's requests and answers, shared by the routes and the client."""

from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from decoct.data.summary import ImageClass, Summary
from decoct.options import Options, ReadOptions
from decoct_worker.status import FINAL, Status

T = TypeVar("T")

ID_PATTERN = r"^[0-9a-f]{32}$"
Id = Annotated[str, Field(pattern=ID_PATTERN)]
_EXAMPLE_ID = "019b7c3f5a1e4d0c8e2f6a9b3c7d1e54"


class Problem(BaseModel):
    """Every error's body, as `application/problem+json` (RFC 9457)."""

    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    code: str = Field(description="Stable, for programs.", examples=["invalid_request"])
    detail: str = Field(description="The cause and remedy.", examples=["Unknown option 'icp'. Did you mean 'ipc'?"])


class Page(BaseModel, Generic[T]):
    """Part of a list, newest first."""

    items: list[T]
    next: str | None = Field(description="Pass as `after` to get the next page; null on the last.")


class UploadQuery(ReadOptions):
    """An upload's query parameters."""

    name: str | None = Field(
        None, description="The file's name, whose extension tells its format.", examples=["train.npz"]
    )
    # A query string holds no objects. `for_reading` parses these.
    kinds: list[str] | None = Field(None, description=ReadOptions.model_fields["kinds"].description)  # type: ignore[assignment]


class Registration(ReadOptions):
    """Data that stays in a bucket, and the options for reading it."""

    address: str = Field(
        max_length=1300,
        description="An object, a folder or a pattern, under a prefix that the server allows.",
        examples=["s3://lake/sales/2024"],
    )


class Dataset(Summary):
    """An uploaded file or a registered address, and what was understood of it."""

    id: str = Field(examples=[_EXAMPLE_ID])
    name: str = Field(examples=["train.npz"])
    address: str | None = Field(None, description="Null for an upload.")
    size: int = Field(description="In bytes.")
    sha256: str
    read_options: dict[str, Any] = Field(description="Those that it was last read with. Its jobs inherit them.")
    created_at: datetime
    # It has a route of its own, so that lists stay small.
    gallery: SkipJsonSchema[list[ImageClass]] = Field([], exclude=True, repr=False)


class JobRequest(Options):
    """A dataset and the options, flat."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"dataset_id": _EXAMPLE_ID, "method": "bdc", "m": 256},
                {"dataset_id": _EXAMPLE_ID, "method": "ld", "label": "income", "m": 200},
            ]
        }
    )

    dataset_id: Id = Field(description="The dataset to distil.")
    test_dataset_id: Id | None = Field(
        None, description="A dataset to measure on, in place of held-out rows. It keeps its own options for reading."
    )
    encoder_from: Id | None = Field(None, description="A succeeded job whose encoder to reuse.")
    previous: Id | None = Field(None, description="A succeeded job whose set to update with these rows.")
    model: str | None = Field(None, description="The pretrained encoder: one of the models that the server allows.")


class JobProgress(BaseModel):
    stage: str | None = Field(description="Null until the job starts.", examples=["compress"])
    fraction: float = Field(description="Of the whole job, from 0 to 1.", examples=[0.6])


class JobError(BaseModel):
    code: str = Field(description="Stable, for programs.", examples=["invalid_input"])
    detail: str = Field(description="The cause and remedy.")


class Artifact(BaseModel):
    name: str = Field(examples=["points.npy"])
    size: int = Field(description="In bytes.")
    sha256: str
    url: str = Field(description="From the server's root.", examples=[f"/v1/jobs/{_EXAMPLE_ID}/artifacts/points.npy"])


class Job(BaseModel):
    """A job as it stands now."""

    id: str = Field(examples=[_EXAMPLE_ID])
    dataset_id: str
    test_dataset_id: str | None
    status: Status
    place: int | None = Field(None, description="In its queue, where 1 is next. Null unless the job is queued.")
    options: dict[str, Any] = Field(description="Every option, defaults included.")
    progress: JobProgress
    attempts: int = Field(description="How many times a worker has taken the job and not handed it back.")
    diagnostics: dict[str, Any] | None = Field(description="Null until the job has succeeded.")
    artifacts: list[Artifact]
    error: JobError | None = Field(description="Null unless the job has failed.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def finished(self) -> bool:
        return self.status in FINAL


class Readiness(BaseModel):
    """The answer of `/ready` when a job could run now."""

    workers: dict[str, int] = Field(description="Live workers by device.", examples=[{"cpu": 2, "cuda": 0}])
