"""`ImagePreparation`, for tracing."""

from torch import Tensor, nn

from decoct.data.image_preparation import ImagePreparation
from decoct.result.export.scaler import in_type


class ImageSteps(nn.Module):
    def __init__(self, preparation: ImagePreparation) -> None:
        super().__init__()
        self.images = preparation
        self.channels_first = len(preparation.shape) == 3 and preparation.shape != preparation.image_shape

    def prepare(self, rows: Tensor) -> Tensor:
        pixels = rows.permute(0, 2, 3, 1) if self.channels_first else rows
        return ((pixels.double() - self.images.black) / self.images.span).float().flatten(1)

    def restore(self, numbers: Tensor) -> Tensor:
        images = self.images
        pixels = (numbers.double() * images.span + images.black).clamp(images.low, images.high)
        if self.channels_first:
            pixels = pixels.unflatten(1, images.image_shape).permute(0, 3, 1, 2)
        return in_type(pixels, images.dtype).reshape(-1, *images.shape)
