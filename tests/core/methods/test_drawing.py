"""learner="convnet": images that train a convolutional network from scratch."""

import html
import re

import numpy as np
import pytest
import torch
from scipy.fft import dctn
from torch import nn

import decoct
from decoct.encoders.cosines import cosine_codec
from decoct.learners.convnets import Build

QUICK = {"method": "ld", "learner": "convnet", "effort": "low"}


@pytest.fixture(scope="module")
def digits(handwritten):
    x, test, y, truth = handwritten
    return *((15 * each).astype(np.uint8).reshape(-1, 8, 8) for each in (x, test)), y, truth


@pytest.fixture(scope="module")
def drawn(digits):
    return decoct.distill(digits[0], digits[2], ipc=2, **QUICK)


def accuracy(images, labels, test, truth):
    """Of a network that the fit knows nothing of."""
    torch.manual_seed(0)
    x, unseen = (torch.tensor(each)[:, None] / 128 - 0.5 for each in (images, test))
    model = nn.Sequential(nn.Conv2d(1, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(576, 10))
    optimiser = torch.optim.SGD(model.parameters(), 0.02, momentum=0.9)
    for _ in range(100):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(x), torch.tensor(labels)).backward()
        optimiser.step()
    return np.mean(model.eval()(unseen).argmax(1).numpy() == truth)


def test_the_images_train_another_network_far_better_than_random_ones(drawn, digits):
    x, test, y, truth = digits
    draws = [np.concatenate([np.flatnonzero(y == each)[at : at + 2] for each in range(10)]) for at in (0, 2, 4)]
    random = np.mean([accuracy(x[rows], y[rows], test, truth) for rows in draws])
    assert accuracy(drawn.decoded, drawn.labels, test, truth) > random + 0.08


def test_each_image_looks_most_like_its_class(drawn, digits):
    means = [digits[0][digits[2] == each].mean(0).ravel() for each in range(10)]
    likeness = np.corrcoef(drawn.decoded.reshape(20, -1), means)[:20, 20:]
    assert np.mean(likeness.argmax(1) == drawn.labels) >= 0.8


def test_the_verdict_comes_from_a_network_on_the_images(drawn):
    (name, scores), *others = drawn.diagnostics["scores"]["learners"].items()
    assert (name, others, drawn.diagnostics["use"]) == ("convnet", [], "decoded")
    assert scores["full"] > scores["distilled"] > scores["random"] + scores["noise"]
    assert re.match(r"These 20 images train the convnet learner .* from 20 random images", drawn.diagnostics["verdict"])


def test_the_snippet_trains_on_the_folder_of_images(drawn, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(drawn.save(tmp_path))
    exec(html.unescape(re.search(r"<pre><code>(.*)</code></pre>", drawn.report, re.DOTALL)[1]), {})
    assert capsys.readouterr().out.strip() == str(["0", "0", "1", "1", "2"])


def test_large_colour_images_are_fitted_smaller_and_come_back_in_their_own_shape():
    rng = np.random.default_rng(0)
    y = np.arange(16) % 2
    x = rng.uniform(0, 0.5, (16, 3, 37, 90)).astype(np.float32)
    x[y == 1, 0, :, :45] += 0.5
    result = decoct.distill(x, y, ipc=1, evaluate=False, **QUICK)
    assert (result.decoded.shape, result.decoded.dtype) == ((2, 3, 37, 90), np.float32)
    assert x.min() <= result.decoded.min() and result.decoded.max() <= x.max()
    assert "The images were fitted and scored at 21 x 48 pixels, and enlarged smoothly." in result.diagnostics["notes"]
    redder = result.decoded[:, 0, :, :45].mean((1, 2)) - result.decoded[:, 0, :, 45:].mean((1, 2))
    assert redder[1] > redder[0] + 0.2


def test_responses_are_taught_too(digits):
    x = digits[0][:500]
    result = decoct.distill(x, x[:, :4].mean((1, 2)) - x[:, 4:].mean((1, 2)), m=12, **QUICK)
    scores = result.diagnostics["scores"]["learners"]["convnet"]
    assert scores["distilled"] > max(scores["random"], 0.5)


def test_points_for_the_encoder_say_how_to_get_images(digits):
    result = decoct.distill(digits[0][:200], digits[2][:200], method="ld", ipc=1, effort="low", evaluate=False)
    assert any("learner='convnet'" in note for note in result.diagnostics["notes"])


@pytest.mark.parametrize(
    ("flat", "options", "words"),
    [(True, {}, "needs images"), (False, {"encoder": "supervised"}, "own encoder"), (False, {"model": "a"}, "pixels")],
)
def test_what_a_convolutional_network_cannot_use_is_refused(digits, flat, options, words):
    with pytest.raises(decoct.InputError, match=words):
        decoct.distill(digits[0].reshape(-1, 64) if flat else digits[0], digits[2], **QUICK, **options)


@pytest.mark.parametrize("size", [(28, 28, 1), (13, 18, 3)])
def test_the_fused_network_has_the_values_and_gradients_of_torchs_layers(size):
    build, generator = Build(size, (4, 5, 6)), torch.Generator().manual_seed(0)
    weights = [each.requires_grad_() for each in build.fresh(3, generator)]
    images = torch.randn(5, *size, generator=generator, requires_grad=True)
    maps = images.permute(0, 3, 1, 2)
    for block, kernels in enumerate(weights[:-1]):
        maps = nn.functional.conv2d(maps, kernels.permute(0, 3, 1, 2), padding=1 if block else build._padding)
        maps = nn.functional.avg_pool2d(nn.functional.instance_norm(maps).relu(), 2)
    found, expected = build.features(weights, images.flatten(1)), maps.permute(0, 2, 3, 1).flatten(1)
    torch.testing.assert_close(found, expected)
    slopes = [torch.autograd.grad((each @ weights[-1].T).sin().sum(), [images, *weights]) for each in (found, expected)]
    torch.testing.assert_close(*slopes, atol=1e-4, rtol=1e-3)


def test_the_cosines_are_scipys_lowest_first_and_decode_again():
    shape, images = (6, 10, 3), torch.rand(4, 180, generator=torch.Generator().manual_seed(0))
    codec = cosine_codec(shape, shape, 180, images.device, grey=0.0, unit=180**-0.5)
    expected = dctn(images.view(4, *shape).numpy(), axes=(1, 2, 3), norm="ortho")
    np.testing.assert_allclose(codec.encoder(images)[:, :4], np.c_[expected[:, 0, 0], expected[:, 0, 1, 0]], atol=1e-5)
    np.testing.assert_allclose(np.sort(codec.encoder(images)), np.sort(expected.reshape(4, -1)), atol=1e-5)
    torch.testing.assert_close(codec.decoder(codec.encoder(images)), images)
