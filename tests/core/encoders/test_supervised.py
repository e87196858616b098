import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

import decoct
from decoct.encoders import supervised_training
from decoct.encoders.blueprints import blueprint, build
from decoct.encoders.interface import Training
from decoct.encoders.supervised import fit_supervised
from decoct.encoders.supervised_training import orthogonalised
from decoct.errors import Cancelled, Diverged, InputError
from decoct.progress import silent
from decoct.tasks.classes import Classes
from decoct.tasks.responses import Responses


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def training(rows, targets, image_shape=None, effort="low", seed=0):
    task = Responses.of(targets.numpy()) if targets.is_floating_point() else Classes(np.arange(int(targets.max()) + 1))
    targets, generator = targets.float().reshape(len(rows), -1), torch.Generator(rows.device).manual_seed(seed)
    return Training(rows, targets, task, image_shape, effort, generator, silent)


def small_job(image_shape, seed=0):
    return training(torch.rand(24, 36, generator=seeded()), torch.arange(24) % 3, image_shape, seed=seed)


def neighbour_accuracy(latents, labels, seen):
    return KNeighborsClassifier(1).fit(latents[:seen], labels[:seen]).score(latents[seen:], labels[seen:])


@pytest.fixture(scope="module")
def digits():
    x, y = load_digits(return_X_y=True)
    order = torch.randperm(len(x), generator=seeded())
    return torch.tensor(x / 16, dtype=torch.float32)[order], torch.tensor(y)[order]


@pytest.fixture(scope="module", params=[None, (8, 8, 1)], ids=["dense", "convolutional"])
def digits_codec(request, digits):
    rows, labels = digits
    return fit_supervised(training(rows[:1400], labels[:1400], request.param, "normal"), None)


def test_three_rows_per_class_suffice_in_the_latent_space(digits, digits_codec):
    rows, labels = digits
    few = torch.cat([(labels[:1400] == each).nonzero()[:3, 0] for each in range(10)] + [torch.arange(1400, len(rows))])
    assert neighbour_accuracy(rows[few], labels[few], 30) < 0.88
    assert neighbour_accuracy(digits_codec.encoder(rows[few]), labels[few], 30) > 0.96


def test_latents_are_centred_with_a_mean_variance_of_one(digits, digits_codec):
    latents = digits_codec.encoder(digits[0][:1400])
    assert latents.shape == (1400, 32)
    assert latents.mean(0).abs().max() < 1e-3
    assert latents.var(0).mean() == pytest.approx(1, abs=0.01)


def test_the_decoder_restores_most_of_an_unseen_image(digits, digits_codec):
    rows = digits[0][1400:]
    assert (digits_codec.decoder(digits_codec.encoder(rows)) - rows).square().mean() < 0.1 * rows.var(0).mean()


def test_a_row_is_encoded_alike_alone_and_among_others(digits, digits_codec):
    rows = digits[0][:50]
    torch.testing.assert_close(digits_codec.encoder(rows[:1]), digits_codec.encoder(rows)[:1], atol=1e-4, rtol=0)


def test_the_encoder_is_rebuilt_from_json_and_weights(digits, digits_codec):
    with torch.device("meta"):
        rebuilt = build(json.loads(json.dumps(blueprint(digits_codec.encoder))))
    rebuilt.load_state_dict(digits_codec.encoder.state_dict(), assign=True)
    torch.testing.assert_close(rebuilt.eval()(digits[0][:20]), digits_codec.encoder(digits[0][:20]))


def test_classes_that_are_mirror_images_are_told_apart():
    labels = torch.arange(260) % 2
    images = 0.3 * torch.rand(260, 4, 4, generator=seeded()) + 0.5 * torch.eye(4)
    rows = torch.where(labels[:, None, None] == 1, images.flip(2), images).flatten(1)
    codec = fit_supervised(training(rows[:60], labels[:60], (4, 4, 1), "normal"), 1)
    assert neighbour_accuracy(codec.encoder(rows), labels, 60) == 1


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 40, 1), (7, 5, 2), (70, 51, 3), (2, 3000, 1), (6, 6, 20)])
def test_images_of_any_shape(shape):
    labels = torch.arange(12) % 2
    rows = 0.05 * torch.rand(12, shape[0] * shape[1] * shape[2], generator=seeded()) + 0.6 * labels[:, None]
    codec = fit_supervised(training(rows[:8], labels[:8], shape), 2)
    assert neighbour_accuracy(codec.encoder(rows), labels, 8) == 1


def test_the_networks_of_high_effort_are_joined_and_progress_never_falls(digits):
    rows, labels, seen = *digits, []
    codec = fit_supervised(replace(training(rows[:64], labels[:64], effort="high"), tick=seen.append), 12)
    assert neighbour_accuracy(codec.encoder(rows[:400]), labels[:400], 64) > 0.8
    assert seen == sorted(seen)
    assert seen[-1] > 0.95


def test_regression_makes_curved_responses_linear():
    rows = torch.randn(2500, 6, generator=seeded())
    responses = torch.stack([rows[:, 0] * rows[:, 1], (rows[:, 2].square() - 1) / 2**0.5], 1)
    latents = fit_supervised(training(rows[:2000], responses[:2000], effort="normal"), 4).encoder(rows)
    assert LinearRegression().fit(latents[:50], responses[:50]).score(latents[2000:], responses[2000:]) > 0.9


def test_hundreds_of_unequal_classes_in_a_narrow_space():
    generator = seeded()
    labels = torch.arange(200).repeat_interleave(torch.linspace(8, 40, 200).long())
    labels = labels[torch.randperm(len(labels), generator=generator)]
    signal = torch.randn(200, 12, generator=generator)[labels] + 0.2 * torch.randn(len(labels), 12, generator=generator)
    rows = torch.cat([signal, 1.5 * torch.randn(len(labels), 20, generator=generator)], 1)
    latents = fit_supervised(training(rows[:4000], labels[:4000], effort="normal"), 16).encoder(rows)
    assert latents.shape[1] == 16
    assert neighbour_accuracy(rows, labels, 4000) < 0.4
    assert neighbour_accuracy(latents, labels, 4000) > 0.9


@pytest.mark.parametrize("image_shape", [None, (3, 3, 1)])
@pytest.mark.parametrize(("n", "p"), [(1, 9), (2, 1), (5, 9)])
def test_few_identical_rows_give_finite_latents(image_shape, n, p):
    codec = fit_supervised(training(torch.ones(n, 9), torch.arange(n) % 2, image_shape), p)
    latents = codec.encoder(torch.ones(3, 9))
    assert latents.shape == (3, p)
    assert codec.decoder(latents).isfinite().all()


@pytest.mark.parametrize("image_shape", [None, (6, 6, 1)])
def test_the_generator_alone_decides_and_the_default_device_is_not_used(image_shape):
    jobs, state = [small_job(image_shape, seed) for seed in (0, 0, 1)], torch.get_rng_state()
    with torch.device("meta"):
        first, again, other = [fit_supervised(job, 5).encoder(job.rows) for job in jobs]
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("bfloat16", [False, True])
def test_either_precision_learns(digits, monkeypatch, bfloat16):
    monkeypatch.setattr(supervised_training, "has_bfloat16", lambda _: bfloat16)
    losses = fit_supervised(training(digits[0][:32], digits[1][:32], (8, 8, 1)), None).losses["encoder"]
    assert losses[-1] < losses[0] / 3


def test_a_tick_can_stop_the_training():
    def tick(done):
        if 0.1 < done < 0.2:
            raise Cancelled

    with pytest.raises(Cancelled):
        fit_supervised(replace(small_job(None), tick=tick), None)


def test_rows_without_labels_are_refused():
    with pytest.raises(InputError, match="needs labels"):
        decoct.distill(np.eye(5), method="bdc", encoder="supervised")


def test_training_that_diverges_says_so(monkeypatch):
    monkeypatch.setattr(supervised_training, "HEAD_RATE", 1e38)
    with pytest.raises(Diverged, match="not finite"):
        fit_supervised(small_job(None), None)


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_orthogonalising_keeps_the_singular_vectors_and_levels_the_values(shape):
    matrix = torch.randn(shape, generator=seeded())
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalised(matrix) @ right.T
    torch.testing.assert_close(core, core.diag().diag(), atol=1e-4, rtol=0)
    assert 0.6 < core.diag().min() <= core.diag().max() < 1.3


@pytest.mark.gpu
def test_an_encoder_trained_on_cuda_agrees_with_its_copy_on_the_cpu(digits):
    rows, labels = digits
    job = training(rows[:1400].cuda(), labels[:1400].cuda(), (8, 8, 1), "normal")
    encoder = fit_supervised(job, None).encoder
    latents = encoder(rows.cuda()).cpu()
    torch.testing.assert_close(latents, encoder.cpu()(rows), atol=0.02, rtol=0)
    assert neighbour_accuracy(latents, labels, 1400) > 0.97
