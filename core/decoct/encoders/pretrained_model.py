"""Which pretrained model a result was made with, and how its input is cut to size."""

import hashlib
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from decoct.errors import InputError

LONGEST_TEXT = 256  # tokens; sentence models are trained on no more
CHARACTERS_PER_TOKEN = 32  # generous, so that cutting a text before it is tokenised changes nothing
MOST_ENLARGEMENT = 4  # of small images, since the time grows with its square
SIDE_STEPS = {"dinov2": 14, "resnet": 32, "convnext": 32}  # models that take any multiple of these sides


class PretrainedModel(BaseModel, frozen=True):
    """Stored with a result. `revision` and `sha256` are filled in when the model is first loaded."""

    name: str  # on Hugging Face, or a folder
    revision: str | None  # the commit, unless it is a folder
    sha256: str | None  # of its weights
    text_weight: float  # what a text's embedding is multiplied by
    longest_text: int
    characters_per_token: int
    most_enlargement: float
    side_steps: dict[str, int]

    @classmethod
    def named(cls, name: str, text_weight: float = 1.0) -> Self:
        return cls(
            name=name,
            revision=None,
            sha256=None,
            text_weight=text_weight,
            longest_text=LONGEST_TEXT,
            characters_per_token=CHARACTERS_PER_TOKEN,
            most_enlargement=MOST_ENLARGEMENT,
            side_steps=SIDE_STEPS,
        )

    def pinned(self, folder: Path) -> Self:
        """This model as it was found in `folder`. Refuses other weights than those that it is already pinned to."""
        digest = hashlib.sha256()
        for path in [*folder.glob("model.safetensors")] or sorted(folder.glob("*.safetensors")):
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        if self.sha256 not in (None, found := digest.hexdigest()):
            raise self.refusal(
                f"has other weights than this result was made with: their SHA-256 starts with "
                f"{found[:12]}, not {self.sha256!s:.12}. Put the earlier weights back, or distil again."
            )
        return self.model_copy(update={"sha256": found})

    def refusal(self, why: str) -> InputError:
        return InputError(f"model={self.name!r} {why}")
