"""A pretrained image model with its resizing and normalising, as one module that can be exported."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from decoct.encoders.pretrained_model import PretrainedModel


class ImageModel(nn.Module):
    """Maps flat images (n, height * width * channels) in 0..1 to embeddings (n, e) of unit length.

    `settings` is the model's preprocessor_config.json. The whole image is shown, as a square: nothing is cropped.
    """

    def __init__(
        self, model: PretrainedModel, network: Any, settings: dict[str, Any], image_shape: tuple[int, int, int]
    ) -> None:
        super().__init__()
        self.network, self.image_shape = network, image_shape
        self.side = _side(model, network.config, settings, max(image_shape[:2]))
        self.mean, self.deviation = (
            nn.Buffer(torch.tensor(settings.get(name) or default, device=network.device).view(-1, 1, 1))
            for name, default in (("image_mean", 0.0), ("image_std", 1.0))
        )

    def forward(self, rows: Tensor) -> Tensor:
        colours = 1 if self.image_shape[2] < 3 else 3  # a second or fourth channel is transparency
        pixels = rows.reshape(-1, *self.image_shape)[..., :colours].movedim(3, 1)
        shrinks = self.side < max(self.image_shape[:2])
        pixels = functional.interpolate(pixels, (self.side, self.side), mode="bicubic", antialias=shrinks)
        pixels = (pixels.clamp(0, 1).expand(-1, 3, -1, -1) - self.mean) / self.deviation
        pixels = pixels.to(self.network.dtype, memory_format=torch.channels_last)
        states = self.network(pixel_values=pixels).last_hidden_state.float()
        if states.dim() == 4:  # a convolutional network's maps (n, e, h, w), not a transformer's tokens (n, t, e)
            return functional.normalize(states.mean((2, 3)))
        has_class_token = hasattr(getattr(self.network, "embeddings", None), "cls_token")
        return functional.normalize(states[:, 0] if has_class_token else states.mean(1))


def _side(model: PretrainedModel, config: Any, settings: dict[str, Any], longest: int) -> int:
    """The side of the square that the model is shown, for images whose longer side is `longest`."""
    size = settings.get("crop_size") or settings.get("size") or 224
    usual = int(min(filter(None, size.values())) if isinstance(size, dict) else size)
    if config.model_type not in model.side_steps:
        return usual
    step = max(getattr(config, "patch_size", 0), model.side_steps[config.model_type])
    return min(usual, step * max(2, round(model.most_enlargement * longest / step)))
