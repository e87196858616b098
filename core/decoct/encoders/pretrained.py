"""Embeddings of texts and images from a Hugging Face model: safetensors only, and no remote code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import functional

from decoct.encoders.pretrained_images import ImageModel
from decoct.encoders.pretrained_names import DEFAULT_IMAGE_MODEL, DEFAULT_TEXT_MODEL
from decoct.errors import InputError
from decoct.hardware import has_bfloat16
from decoct.progress import Tick

# A batch of a small model then takes under half a second on one core, so that a job can be cancelled.
BATCH_TOKENS = {"cpu": 2_048, "cuda": 32_768}
BATCH_PIXELS = {"cpu": 2**18, "cuda": 2**23}
LONGEST_TEXT = 256  # tokens; sentence models are trained on no more
CHARACTERS_PER_TOKEN = 32  # generous, so that cutting a text before it is tokenised changes nothing
TEXTS_AT_ONCE = 1_024  # for the tokeniser


class Embedder:
    """A model by its Hugging Face name or folder, loaded on first use. Its embeddings have unit length."""

    def __init__(self, model: str, device: torch.device) -> None:
        self.model, self.device = model, device

    @property
    def size_bytes(self) -> int:
        """The model's weights, counted as float32 on every machine."""
        return 4 * sum(weight.numel() for weight in self._network.parameters())

    @torch.no_grad()
    def texts(self, texts: list[str], tick: Tick) -> Tensor:
        """The embeddings (n, e) of n texts: the mean over their tokens, or the first token where the model asks."""
        self._require("input_ids", "text", DEFAULT_TEXT_MODEL)
        positions = getattr(self._network.config, "max_position_embeddings", LONGEST_TEXT)
        longest = min(LONGEST_TEXT, self._tokenizer.model_max_length, positions)
        # Texts of one length share a batch, so that little time goes on padding.
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        result = torch.empty(len(texts), self._network.config.hidden_size, device=self.device)
        done = 0
        for start in range(0, len(order), TEXTS_AT_ONCE):
            rows = order[start : start + TEXTS_AT_ONCE]
            cut = [texts[row][: CHARACTERS_PER_TOKEN * longest] for row in rows]
            tokens = self._tokenizer(cut, truncation=True, max_length=longest)["input_ids"]
            for batch in _batches([len(each) for each in tokens], BATCH_TOKENS[self.device.type]):
                tick(done / len(texts))
                result[[rows[each] for each in batch]] = self._embed_tokens([tokens[each] for each in batch])
                done += len(batch)
        return result

    @torch.no_grad()
    def images(self, rows: Tensor, image_shape: tuple[int, int, int], tick: Tick) -> Tensor:
        """The embeddings (n, e) of n flat images in 0..1, each of shape (height, width, channels)."""
        module = self.image_module(image_shape)
        batches, parts = rows.split(max(1, BATCH_PIXELS[self.device.type] // module.side**2)), []
        for done, batch in enumerate(batches):
            tick(done / len(batches))
            with torch.device(self.device):
                parts.append(module(batch.to(self.device)))
        return torch.cat(parts)

    def image_module(self, image_shape: tuple[int, int, int]) -> ImageModel:
        """What `images` applies to each batch."""
        self._require("pixel_values", "images", DEFAULT_IMAGE_MODEL)
        if image_shape[2] > 4:
            raise InputError(
                f"model={self.model!r} takes grey or colour images, and these have {image_shape[2]} channels. "
                "Use encoder='supervised' or encoder='autoencoder'."
            )
        return ImageModel(self._network, self._image_settings, image_shape).eval()

    def _embed_tokens(self, tokens: list[list[int]]) -> Tensor:
        lengths = torch.tensor([len(each) for each in tokens], device=self.device)
        width = max(1, *map(len, tokens))
        padding = self._tokenizer.pad_token_id or 0
        ids = torch.tensor([each + [padding] * (width - len(each)) for each in tokens], device=self.device)
        mask = torch.arange(width, device=self.device) < lengths[:, None].clamp(min=1)
        with torch.device(self.device):
            states = self._network(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        return functional.normalize(states[:, 0] if self._pools_first_token else (states * mask[..., None]).sum(1))

    def _require(self, model_input: str, data: str, example: str) -> None:
        network = self._network
        if network.main_input_name != model_input or len(network.config.sub_configs) > 1:
            raise InputError(
                f"model={self.model!r} is not an encoder of {data}. Name one that is, such as {example!r}."
            )

    @cached_property
    def _network(self) -> Any:
        dtype = torch.bfloat16 if has_bfloat16(self.device) else torch.float32
        with self._loading() as transformers:
            network, report = transformers.AutoModel.from_pretrained(
                self.model, use_safetensors=True, trust_remote_code=False, dtype=dtype, output_loading_info=True
            )
        if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
            raise InputError(f"model={self.model!r} lacks weights that it needs, such as {missing[0]}. Name another.")
        encoder = network.get_encoder() if network.config.is_encoder_decoder else network
        return encoder.to(self.device, memory_format=torch.channels_last).eval()

    @cached_property
    def _tokenizer(self) -> Any:
        with self._loading() as transformers:
            tokenizer = transformers.AutoTokenizer.from_pretrained(self.model, trust_remote_code=False)
        # Without its files, transformers makes a tokeniser to which every word is unknown.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError(f"model={self.model!r} has no tokeniser. Save the tokeniser's files beside the weights.")
        return tokenizer

    @cached_property
    def _pools_first_token(self) -> bool:
        with self._loading() as transformers:
            path = transformers.utils.cached_file(
                self.model, "1_Pooling/config.json", _raise_exceptions_for_missing_entries=False
            )
            return path is not None and bool(json.loads(Path(path).read_bytes()).get("pooling_mode_cls_token"))

    @cached_property
    def _image_settings(self) -> dict[str, Any]:
        with self._loading() as transformers:
            return transformers.ImageProcessingMixin.get_image_processor_dict(self.model)[0]

    @contextmanager
    def _loading(self) -> Iterator[ModuleType]:
        """Gives `transformers`, and turns its failures into errors that a user can act on."""
        try:
            import transformers
        except ImportError:
            raise InputError("Pretrained models need an extra. Run: pip install 'decoct[pretrained]'") from None
        try:
            # An unused layer that the checkpoint lacks is drawn at random, which must not move the caller's state.
            with torch.device("cpu"), torch.random.fork_rng(devices=[]), _quiet(transformers.logging):
                yield transformers
        except (OSError, ValueError, ImportError, SafetensorError) as error:
            raise InputError(
                f"model={self.model!r} could not be loaded. It must be a folder, or a Hugging Face model that this "
                "machine can reach, with safetensors weights and no code of its own."
            ) from error


@contextmanager
def _quiet(logging: ModuleType) -> Iterator[None]:
    """Keeps transformers' bars and reports off the job's own progress bar, and then restores its settings."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _batches(lengths: list[int], most_tokens: int) -> Iterator[list[int]]:
    """Positions in `lengths`, longest first, in groups of at most `most_tokens` once padded."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    while order:
        count = max(1, most_tokens // max(1, lengths[order[0]]))
        yield order[:count]
        order = order[count:]
