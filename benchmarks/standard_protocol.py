"""Zhao and Bilen's protocol for judging a set of images: one ConvNet, trained from scratch with augmentation."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import affine_grid, cross_entropy, grid_sample

WIDTH, EPOCHS, BATCH, RATE = 128, 1_000, 256, 0.01
CROP, CUTOUT, SCALE, ROTATION = 0.125, 0.5, 1.2, math.radians(15)


def network(channels: int, side: int, classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, padding in ((channels, 3 if side == 28 else 1), (WIDTH, 1), (WIDTH, 1)):
        layers += [nn.Conv2d(inputs, WIDTH, 3, padding=padding), nn.GroupNorm(WIDTH, WIDTH)]
        layers += [nn.ReLU(inplace=True), nn.AvgPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(16 * WIDTH, classes))


def between(low: float, high: float, x: Tensor) -> Tensor:
    """A number for each image."""
    return x.new_empty(len(x), 1, 1, 1).uniform_(low, high)


def colour(x: Tensor) -> Tensor:
    x = x + between(-0.5, 0.5, x)
    x = x.mean(1, keepdim=True).lerp(x, between(0, 2, x))
    return x.mean((1, 2, 3), keepdim=True).lerp(x, between(0.5, 1.5, x))


def cutout(x: Tensor) -> Tensor:
    places = (torch.arange(x.shape[2], device=x.device) + 0.5) / x.shape[2]
    down, across = ((each - between(0, 1, x)).abs() < CUTOUT / 2 for each in (places[:, None], places))
    return x * ~(down & across)


def flip(x: Tensor) -> Tensor:
    return torch.where(between(0, 1, x) < 0.5, x.flip(3), x)


def warped(x: Tensor, *entries: Tensor | float) -> Tensor:
    """By the six entries of an affine map."""
    maps = torch.cat([each * torch.ones_like(x[:, :1, :1, :1]) for each in entries], 1).view(-1, 2, 3)
    return grid_sample(x, affine_grid(maps, list(x.shape), align_corners=False), align_corners=False)


def crop(x: Tensor) -> Tensor:
    most = round(CROP * x.shape[2]) + 0.499
    across, down = (between(-most, most, x).round() * 2 / x.shape[2] for _ in range(2))
    return warped(x, 1, 0, across, 0, 1, down)


def scale(x: Tensor) -> Tensor:
    return warped(x, between(1 / SCALE, SCALE, x), 0, 0, 0, between(1 / SCALE, SCALE, x), 0)


def rotate(x: Tensor) -> Tensor:
    angle = between(-ROTATION, ROTATION, x)
    return warped(x, angle.cos(), -angle.sin(), 0, angle.sin(), angle.cos(), 0)


def accuracy(images: np.ndarray, labels: np.ndarray, data: dict[str, np.ndarray], may_flip: bool, seed: int) -> float:
    """On `data`'s test images, in percent. Pixels are standardised by its training images."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    x, test, some = (
        torch.tensor(each, device=device).view(*each.shape[:3], -1).permute(0, 3, 1, 2).contiguous() / 255
        for each in (images, data["x_test"], data["x"][:10_000])
    )
    deviation, mean = torch.std_mean(some, (0, 2, 3), keepdim=True)
    x, test, y = (x - mean) / deviation, (test - mean) / deviation, torch.tensor(labels, device=device).long()
    torch.manual_seed(seed)
    model, changes = network(*x.shape[1:3], int(y.max()) + 1).to(device), [colour, crop, cutout, scale, rotate]
    changes += [flip] * may_flip
    optimiser = torch.optim.SGD(model.parameters(), RATE, momentum=0.9, weight_decay=5e-4)
    for epoch in range(EPOCHS):
        optimiser.param_groups[0]["lr"] = RATE if epoch < EPOCHS // 2 else RATE / 10
        for batch in torch.randperm(len(x), device=device).split(BATCH):
            changed = changes[int(torch.randint(len(changes), ()))](x[batch])
            optimiser.zero_grad()
            # The same gradient as in one piece, from maps that stay in a CPU's cache.
            for part in torch.arange(len(batch), device=device).split(10 if device == "cpu" else BATCH):
                (cross_entropy(model(changed[part]), y[batch[part]], reduction="sum") / len(batch)).backward()
            optimiser.step()
    with torch.no_grad():
        answers = torch.cat([model(each).argmax(1) for each in test.split(20)])
    return 100 * float(np.mean(answers.cpu().numpy() == data["y_test"]))
