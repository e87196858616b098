import numpy as np
import torch

from decoct.encoders.augmentation import erased, shifted


def test_a_shifted_image_is_a_window_on_the_image_padded_with_its_edge():
    generator = torch.Generator().manual_seed(0)
    images = torch.rand(200, 5, 7, 2, generator=generator)
    moves = set()
    for image, moved in zip(images.numpy(), shifted(images, 1, 1.0, generator).numpy(), strict=True):
        padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), mode="edge")
        (move,) = [(i, j) for i in range(3) for j in range(3) if np.array_equal(padded[i : i + 5, j : j + 7], moved)]
        moves.add(move)
    assert len(moves) == 9


def test_erasing_clears_one_box_in_the_given_share_of_images():
    cleared = erased(torch.ones(1000, 10, 20, 3), 0.4, 0.3, torch.Generator().manual_seed(0)) == 0
    down, across = cleared.any(3).any(2), cleared.any(3).any(1)
    assert torch.equal(cleared, (down[:, :, None] & across[:, None, :])[..., None].expand_as(cleared))
    assert (down.sum(1).max(), across.sum(1).max()) == (4, 8)
    assert 250 < down.any(1).sum() < 350


def test_a_share_of_zero_changes_nothing():
    generator = torch.Generator().manual_seed(0)
    images = torch.rand(20, 6, 6, 1, generator=generator)
    assert torch.equal(erased(shifted(images, 2, 0.0, generator), 0.5, 0.0, generator), images)
