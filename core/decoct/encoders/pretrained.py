"""Embeddings of texts and images from a Hugging Face model: safetensors only, and no remote code."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor

from decoct.encoders.pretrained_images import ImageModel
from decoct.encoders.pretrained_loading import fetched, loading, require_whole
from decoct.encoders.pretrained_model import PretrainedModel
from decoct.encoders.pretrained_texts import TextModel
from decoct.numerics.blocks import MODEL_PIXELS
from decoct.numerics.devices import has_bfloat16
from decoct.options import DEFAULT_IMAGE_MODEL
from decoct.progress import Tick


class Embedder:
    """A pretrained model, loaded on first use. Its embeddings have unit length."""

    def __init__(self, model: PretrainedModel, device: torch.device) -> None:
        self.model, self.device = model, device

    @property
    def size_bytes(self) -> int:
        """The model's weights, counted as float32 whatever their type."""
        numbers = 0
        for path in self.model.weights_in(self._folder):
            with safe_open(path, "pt") as file:
                numbers += sum(math.prod(file.get_slice(name).get_shape()) for name in file.keys())  # noqa: SIM118
        return 4 * numbers

    def texts(self, texts: list[str], tick: Tick) -> Tensor:
        """The embeddings (n, e) of n texts."""
        return self._text_model(texts, tick)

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
        network, settings = self._image_network
        if image_shape[2] > 4:
            raise self.model.refusal(
                f"takes grey or colour images, and these have {image_shape[2]} channels. "
                "Use encoder='supervised' or encoder='autoencoder'."
            )
        return ImageModel(self.model, network, settings, image_shape).eval()

    @property
    def _dtype(self) -> torch.dtype:
        return torch.bfloat16 if has_bfloat16(self.device) else torch.float32

    @cached_property
    def _folder(self) -> Path:
        folder, revision = fetched(self.model)
        with loading(self.model):
            self.model = self.model.pinned(folder, revision)
        return folder

    @cached_property
    def _text_model(self) -> TextModel:
        return TextModel(self.model, self._folder, self._dtype, self.device)

    @cached_property
    def _image_network(self) -> tuple[Any, dict[str, Any]]:
        """With its preprocessor's settings."""
        folder = self._folder
        with loading(self.model):
            from transformers import AutoModel, ImageProcessingMixin

            network, report = AutoModel.from_pretrained(
                folder, dtype=self._dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
            require_whole(self.model, report["missing_keys"])
            encoder = network.get_encoder() if network.config.is_encoder_decoder else network
            if encoder.main_input_name != "pixel_values" or len(encoder.config.sub_configs) > 1:
                raise self.model.refusal(
                    f"is not an encoder of images. Name one that is, such as {DEFAULT_IMAGE_MODEL!r}."
                )
            settings = ImageProcessingMixin.get_image_processor_dict(folder)[0]
        return encoder.to(self.device, memory_format=torch.channels_last).eval(), settings
