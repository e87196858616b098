"""Embeddings of texts and images from a Hugging Face model: safetensors only, and no remote code."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import functional

from decoct.encoders.pretrained_images import ImageModel
from decoct.encoders.pretrained_model import PretrainedModel
from decoct.errors import InputError
from decoct.numerics.blocks import MODEL_PIXELS, MODEL_TOKENS, TOKENISED_TEXTS
from decoct.numerics.devices import has_bfloat16
from decoct.options import DEFAULT_IMAGE_MODEL, DEFAULT_TEXT_MODEL
from decoct.progress import Tick


class Embedder:
    """A pretrained model, loaded on first use. Its embeddings have unit length."""

    def __init__(self, model: PretrainedModel, device: torch.device) -> None:
        self.model, self.device = model, device

    @property
    def size_bytes(self) -> int:
        """The model's weights, counted as float32 on every machine."""
        return 4 * sum(weight.numel() for weight in self._network.parameters())

    @torch.no_grad()
    def texts(self, texts: list[str], tick: Tick) -> Tensor:
        """The embeddings (n, e) of n texts: the mean over their tokens, or the first token where the model asks."""
        self._require("input_ids", "text", DEFAULT_TEXT_MODEL)
        positions = getattr(self._network.config, "max_position_embeddings", self.model.longest_text)
        longest = min(self.model.longest_text, self._tokenizer.model_max_length, positions)
        # Texts of one length share a batch, so that little time goes on padding.
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))
        result = torch.empty(len(texts), self._network.config.hidden_size, device=self.device)
        done = 0
        for start in range(0, len(order), TOKENISED_TEXTS):
            rows = order[start : start + TOKENISED_TEXTS]
            cut = [texts[row][: self.model.characters_per_token * longest] for row in rows]
            tokens = self._tokenizer(cut, truncation=True, max_length=longest)["input_ids"]
            for batch in _token_batches([len(each) for each in tokens], MODEL_TOKENS[self.device.type]):
                tick(done / len(texts))
                result[[rows[each] for each in batch]] = self._embed_tokens([tokens[each] for each in batch])
                done += len(batch)
        return result

    @torch.no_grad()
    def images(self, rows: Tensor, image_shape: tuple[int, int, int], tick: Tick) -> Tensor:
        """The embeddings (n, e) of n flat images in 0..1, each of shape (height, width, channels)."""
        module = self.image_module(image_shape)
        batches, parts = rows.split(max(1, MODEL_PIXELS[self.device.type] // module.side**2)), []
        for done, batch in enumerate(batches):
            tick(done / len(batches))
            with torch.device(self.device):
                parts.append(module(batch.to(self.device)))
        return torch.cat(parts)

    def image_module(self, image_shape: tuple[int, int, int]) -> ImageModel:
        """What `images` applies to each batch."""
        self._require("pixel_values", "images", DEFAULT_IMAGE_MODEL)
        if image_shape[2] > 4:
            raise self.model.refusal(
                f"takes grey or colour images, and these have {image_shape[2]} channels. "
                "Use encoder='supervised' or encoder='autoencoder'."
            )
        return ImageModel(self.model, self._network, self._image_settings, image_shape).eval()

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
            raise self.model.refusal(f"is not an encoder of {data}. Name one that is, such as {example!r}.")

    @cached_property
    def _network(self) -> Any:
        dtype = torch.bfloat16 if has_bfloat16(self.device) else torch.float32
        with self._loading() as transformers:
            config = self._fetched(transformers.utils.cached_file, "config.json")
            revision = transformers.utils.extract_commit_hash(config, None)
            self.model = self.model.model_copy(update={"revision": revision})
            safely = {"use_safetensors": True, "trust_remote_code": False, "output_loading_info": True}
            network, report = self._fetched(transformers.AutoModel.from_pretrained, dtype=dtype, **safely)
        self.model = self.model.pinned(Path(config).parent)
        if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
            raise self.model.refusal(f"lacks weights that it needs, such as {missing[0]}. Name another.")
        encoder = network.get_encoder() if network.config.is_encoder_decoder else network
        return encoder.to(self.device, memory_format=torch.channels_last).eval()

    @cached_property
    def _tokenizer(self) -> Any:
        with self._loading() as transformers:
            tokenizer = self._fetched(transformers.AutoTokenizer.from_pretrained, trust_remote_code=False)
        # Without its files, transformers makes a tokeniser to which every word is unknown.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise self.model.refusal("has no tokeniser. Save the tokeniser's files beside the weights.")
        return tokenizer

    @cached_property
    def _pools_first_token(self) -> bool:
        with self._loading() as transformers:
            find = partial(transformers.utils.cached_file, _raise_exceptions_for_missing_entries=False)
            path = self._fetched(find, "1_Pooling/config.json")
            return path is not None and bool(json.loads(Path(path).read_bytes()).get("pooling_mode_cls_token"))

    @cached_property
    def _image_settings(self) -> dict[str, Any]:
        with self._loading() as transformers:
            return self._fetched(transformers.ImageProcessingMixin.get_image_processor_dict)[0]

    def _fetched(self, load: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        return load(self.model.name, *arguments, revision=self.model.revision, **keywords)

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
            raise self.model.refusal(
                "could not be loaded. It must be a folder, or a Hugging Face model that "
                "this machine can reach, with safetensors weights and no code of its own."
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


def _token_batches(lengths: list[int], most_tokens: int) -> Iterator[list[int]]:
    """Positions in `lengths`, longest first, in groups of at most `most_tokens` once padded."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    while order:
        count = max(1, most_tokens // max(1, lengths[order[0]]))
        yield order[:count]
        order = order[count:]
