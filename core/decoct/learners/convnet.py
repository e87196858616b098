"""The field's usual convolutional network at a quarter of its width, trained from scratch on hard labels."""

from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from decoct.learners.convnets import Build
from decoct.learners.learner import Learner, Setting, Workload
from decoct.numerics.images import Shape, channel_levels, fitting_size, shrunk

WIDTHS = (32, 32, 32)
BATCH, RATE = 64, 0.02
FEWEST_STEPS = 100  # which fit a few hundred images; more images get one pass
SLOWING = 0.3  # the last share of the steps, in which the rate falls to nothing
TIME_SHARE = 24  # it scores alone, and one fit takes as long as all of another learner's


class ConvNet:
    """In scikit-learn's style, on flat images of `shape`."""

    def __init__(self, shape: Shape, setting: Setting) -> None:
        self._shape, self._setting, self._build = shape, setting, Build(fitting_size(shape), WIDTHS)

    def fit(self, x: np.ndarray, y: np.ndarray) -> Self:
        task, device, images = self._setting.task, self._setting.device, self._small(x)
        generator = torch.Generator(device).manual_seed(self._setting.seed)
        values = torch.as_tensor(y if y.ndim == 2 else y[:, None] == np.unique(y), dtype=torch.float32, device=device)
        self._mean, self._deviation = channel_levels(images, self._build.size)
        self._weights = self._build.fresh(values.shape[1], generator)
        speeds, steps = [torch.zeros_like(each) for each in self._weights], _steps(len(x))
        order = torch.randperm(len(x), generator=generator, device=device)
        first = torch.arange(min(BATCH, len(x)), device=device)
        for step in range(steps):
            batch, rate = order[(first + step * BATCH) % len(x)], RATE * min(1, (1 - step / steps) / SLOWING)
            self._build.train(self._weights, speeds, self._standard(images[batch]), values[batch], task, rate)
        return self

    def predict(self, test: np.ndarray) -> np.ndarray:
        return self._outputs(test).cpu().numpy()

    def predict_proba(self, test: np.ndarray) -> np.ndarray:
        return self._setting.task.answers(self._outputs(test)).cpu().numpy()

    def _outputs(self, test: np.ndarray) -> Tensor:
        return self._build.outputs(self._weights, self._standard(self._small(test)), self._setting.task)

    def _small(self, x: np.ndarray) -> Tensor:
        return shrunk(torch.as_tensor(x, device=self._setting.device), self._shape, self._build.size)

    def _standard(self, images: Tensor) -> Tensor:
        return (images - self._mean) / self._deviation


def _steps(rows: int) -> int:
    return max(FEWEST_STEPS, rows // BATCH)


def _seconds(size: Shape, work: Workload) -> float:
    return (_steps(work.rows) * min(BATCH, work.rows) + work.tests / 3) * size[0] * size[1] / 2.3e6


def convnet_learner(shape: Shape) -> Learner:
    return Learner(partial(ConvNet, shape), partial(_seconds, fitting_size(shape)), share=TIME_SHARE)
