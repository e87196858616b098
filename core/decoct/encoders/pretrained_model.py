"""Which pretrained model a result was made with, and how its input is cut to size."""

import hashlib
import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from decoct.errors import InputError

LONGEST_TEXT = 512  # tokens, or the model's own limit. Beyond this, attention takes too long for a data set.
CHARACTERS_PER_TOKEN = 32  # generous, so that cutting a text before it is tokenised changes nothing
MOST_ENLARGEMENT = 4  # of small images, since the time grows with its square
SIDE_STEPS = {"dinov2": 14, "resnet": 32, "convnext": 32}  # models that take any multiple of these sides


class PretrainedModel(BaseModel, frozen=True):
    """Stored with a result. `revision` and `sha256` are filled in when the model is first loaded."""

    name: str  # on Hugging Face, or a folder
    revision: str | None  # the commit, unless it is a folder
    sha256: str | None  # of its weights
    # Whether a text model is used as its publisher saved it. If not, only its transformer is, with no prompt: the
    # embedding is the mean token, or the first where 1_Pooling/config.json has `pooling_mode_cls_token`.
    whole: bool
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
            whole=True,
            text_weight=text_weight,
            longest_text=LONGEST_TEXT,
            characters_per_token=CHARACTERS_PER_TOKEN,
            most_enlargement=MOST_ENLARGEMENT,
            side_steps=SIDE_STEPS,
        )

    def weights_in(self, folder: Path) -> list[Path]:
        """The transformer's files, and then those of any layers after it."""
        weights = [*folder.glob("model.safetensors")] or sorted(folder.glob("*.safetensors"))
        if self.whole and (modules := folder / "modules.json").exists():
            places = {folder / each["path"] for each in json.loads(modules.read_bytes())} - {folder}
            weights += sorted(path for place in places for path in place.glob("*.safetensors"))
        return weights

    def pinned(self, folder: Path, revision: str | None) -> Self:
        """This model as it was found in `folder`. Refuses other weights than those that it is already pinned to."""
        digest = hashlib.sha256()
        for path in self.weights_in(folder):
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        if self.sha256 not in (None, found := digest.hexdigest()):
            raise self.refusal(
                f"has other weights than this result was made with: their SHA-256 starts with "
                f"{found[:12]}, not {self.sha256!s:.12}. Put the earlier weights back, or distil again."
            )
        return self.model_copy(update={"sha256": found, "revision": revision})

    def refusal(self, why: str) -> InputError:
        return InputError(f"model={self.name!r} {why}")
