"""A closer stand-in for an SVM, for a few classes of many points each, where one ridge fit no longer acts like one."""

import torch
from torch import Tensor

from decoct.methods.posterior import as_values
from decoct.methods.readouts import LOGIT_SCALE, Lesson

MOST_CLASSES = 12  # the work grows with the number of pairs
PENALTY = 0.5  # the squared hinge loss at C = 1
ACTIVE_SET_STEPS = 2


def pairwise_support_vectors(lesson: Lesson) -> Tensor:
    """An SVM for each pair of classes. A class scores its worst margin against another.

    The points are in order of class, with as many in each.
    """
    own, cross = (each + 1 for each in lesson.gaussians)  # the constant is the intercept's feature
    classes, device = lesson.values.shape[1], own.device
    size = len(own) // classes
    first, second = torch.triu_indices(classes, classes, 1, device=device)
    blocks = own.view(classes, size, classes, size).transpose(1, 2)
    # Picking by a product keeps the gradient's sums in a fixed order, which repeated indices would not.
    within = [torch.einsum("pc,ijc->pij", as_values(each, classes), blocks.diagonal()) for each in (first, second)]
    between = blocks[first, second]
    grams = torch.cat([torch.cat([within[0], between], 2), torch.cat([between.mT, within[1]], 2)], 1)
    signs = torch.where(torch.arange(2 * size, device=device) < size, 1.0, -1.0)[:, None].expand(len(grams), -1, -1)

    def fit(active: Tensor) -> Tensor:
        shifted = grams * (active * active.mT) + PENALTY * torch.eye(2 * size, device=device)
        return torch.linalg.solve_ex(shifted, signs * active).result

    # With a squared hinge, an SVM is a ridge fit to the points that lie inside its margin.
    active = torch.ones_like(signs)
    with torch.no_grad():
        for _ in range(ACTIVE_SET_STEPS):
            active = (signs * (grams @ fit(active)) < 1).float()
    members = torch.arange(len(own), device=device).view(classes, size)
    places = torch.cat([members[first], members[second]], 1)
    margins = own.new_zeros(len(grams), len(own)).scatter(1, places, fit(active)[..., 0]) @ cross.T
    table = margins.new_full((classes, classes, len(cross)), LOGIT_SCALE)  # no class is its own rival
    table = table.index_put((first, second), margins).index_put((second, first), -margins)
    return (table * -LOGIT_SCALE).logsumexp(1).T / (-2 * LOGIT_SCALE)
