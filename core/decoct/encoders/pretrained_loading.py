"""A model's files as a folder on this machine, and the care with which they are loaded."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError

from decoct.encoders.pretrained_model import PretrainedModel
from decoct.errors import InputError, Unavailable

# Settings, vocabularies and safetensors: neither code nor pickles, nor the same weights in other formats.
WANTED = ["*.json", "*.txt", "*.jinja", "*.model", "*.spm", "*.codes", "*.tiktoken"]
WANTED += ["model.safetensors", "model-*.safetensors", "*/model.safetensors", "*/model-*.safetensors"]
UNWANTED = ["onnx/*", "openvino/*", "coreml/*"]
PAUSES = (1, 4)  # seconds before each further try. The hub's client also retries each file by itself.
TRY_LATER = (408, 429)  # and any status from 500
UNLOADABLE = (
    "could not be loaded. It must be a folder, or a Hugging Face model that "
    "this machine can reach, with safetensors weights and no code of its own."
)


def fetched(model: PretrainedModel) -> tuple[Path, str | None]:
    """The model's folder, and its revision if it is from the hub.

    All of it is fetched before any is loaded, since the loaders take a file that they cannot reach for one that the
    model lacks, and would then embed in another way.
    """
    if Path(model.name).is_dir():
        return Path(model.name), None
    for pause in PAUSES:
        try:
            return _downloaded(model)
        except Unavailable:
            time.sleep(pause)
    return _downloaded(model)


@contextmanager
def loading(model: PretrainedModel) -> Iterator[None]:
    """Turns the libraries' failures into errors that a user can act on."""
    try:
        # An unused layer that the checkpoint lacks is drawn at random, which must not move the caller's state.
        with _quiet(), torch.device("cpu"), torch.random.fork_rng(devices=[]):
            yield
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, ImportError, SafetensorError) as error:
        if getattr(error, "name", None) in ("transformers", "sentence_transformers"):
            raise InputError("Pretrained models need an extra. Run: pip install 'decoct[pretrained]'") from None
        raise model.refusal(UNLOADABLE) from error


def require_whole(model: PretrainedModel, missing: list[str]) -> None:
    """transformers fills the `missing` weights at random. Only the pooler's are never used."""
    if needed := sorted(name for name in missing if not name.startswith("pooler.")):
        raise model.refusal(f"lacks weights that it needs, such as {needed[0]}. Name another.")


def _downloaded(model: PretrainedModel) -> tuple[Path, str]:
    with loading(model):
        from huggingface_hub import snapshot_download
    try:
        with _quiet():
            folder = snapshot_download(
                model.name, revision=model.revision, allow_patterns=WANTED, ignore_patterns=UNWANTED
            )
    except Exception as error:  # of the hub's client, of its HTTP library, or of its downloader
        if isinstance(error, MemoryError) or getattr(error, "errno", None) is not None:  # this machine's own
            raise
        if _will_last(error):
            raise model.refusal(UNLOADABLE) from error
        raise Unavailable(f"The model hub could not be reached for model={model.name!r}. Try again later.") from error
    return Path(folder), Path(folder).name


def _will_last(error: BaseException) -> bool:
    """Whether the hub has said no, the name is not a model's, or the hub may not be asked."""
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError, OfflineModeIsEnabled

    if isinstance(error, HfHubHTTPError):
        return error.response.status_code < 500 and error.response.status_code not in TRY_LATER
    if isinstance(error, HFValidationError | OfflineModeIsEnabled):
        return True
    return error.__cause__ is not None and _will_last(error.__cause__)


@contextmanager
def _quiet() -> Iterator[None]:
    """Keeps the libraries' bars and reports off the job's own progress bar, and then restores their settings."""
    from transformers import logging as settings

    sentences = logging.getLogger("sentence_transformers")
    level, verbosity, bars = sentences.level, settings.get_verbosity(), settings.is_progress_bar_enabled()
    sentences.setLevel(logging.ERROR)
    settings.set_verbosity_error()
    settings.disable_progress_bar()
    try:
        yield
    finally:
        sentences.setLevel(level)
        settings.set_verbosity(verbosity)
        if bars:
            settings.enable_progress_bar()
