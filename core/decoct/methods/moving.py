"""Labelled points while Adam moves them through a space."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from decoct.methods.spaces import Space
from decoct.numerics.descent import adam
from decoct.progress import Tick

POINT_RATE = 0.05  # Adam's peak step, in the space's units; longer ones suit smooth learners and mislead trees
LABEL_RATE = 0.02  # and for responses, and all else that is learnt beside the points
SETTLING = (0.45, 0.85)  # the part of the steps in which the jumping columns are fixed, one point after another
VOTE_MEMORY = 0.05  # weight of the newest step in a cell's usual value
MENDING = (0.2, 0.05)  # the share of the steps after which points are first mended, and then again

Mend = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""Takes valid points and their targets, and gives the like that also keep the data's rules."""


def _bounds(space: Space, targets: Tensor) -> tuple[Tensor, Tensor]:
    """For each point: the range of the data, or where the download is rows, of its own class.

    Learners gain from points at a class's border, even where that lies far from all of its rows.
    """
    problem, strata = space.problem, space.problem.task.strata(targets)
    low, high = space.low.repeat(len(targets), 1), space.high.repeat(len(targets), 1)
    for stratum in strata.unique().tolist() if problem.maker else ():
        low[strata == stratum], high[strata == stratum] = space.data[problem.members[stratum]].aminmax(dim=0)
    return low, high


class MovingPoints:
    """The loss only ever sees valid points, with a straight-through gradient.

    Such a gradient keeps a category flipping between two values, and it would end on either by chance. So each point's
    categories are fixed in turn at their usual values, and the rest of the set adapts to them.
    """

    def __init__(self, space: Space, start: Tensor, targets: Tensor, mend: Mend | None = None) -> None:
        self._mend = mend
        self._low, self._high = _bounds(space, targets)
        self._space, self._free, self.targets = space, start.clamp(self._low, self._high), targets.clone()
        self._usual = space.valid(self._free).clone()
        turns = start.new_empty(len(start), 1).uniform_(*SETTLING, generator=space.problem.generator)
        self._settles_at = torch.where(space.jumps, turns, torch.inf)

    def at(self, done: Tensor | float) -> Tensor:
        """The valid points (m, k) when the share `done` of the steps is over."""
        settled, free = self._settles_at <= done, self._free.detach()
        valid = self._space.valid(torch.where(settled, self._usual, free))
        self._usual.lerp_(valid, VOTE_MEMORY)
        return valid + (self._free - free) * ~settled

    def descend(
        self, loss: Callable[[Tensor], Tensor], steps: int, tick: Tick, others: Sequence[Tensor]
    ) -> list[float]:
        """Moves the points, their responses and the `others` within the data's range. Returns the loss curve."""
        space, (least, most) = self._space, self._space.problem.targets.aminmax(dim=0)

        def constrain() -> None:
            self._free.clamp_(self._low, self._high)
            self.targets.clamp_(least, most)

        groups: list[tuple[Tensor, Tensor | float]] = [(each, LABEL_RATE) for each in (self.targets, *others)]
        groups.insert(0, (self._free, POINT_RATE * space.units))
        due, interval = MENDING

        def between_steps(done: float) -> None:
            nonlocal due
            tick(done)
            if self._mend is not None and done >= due:
                due += interval
                self._mend_now(self._mend, done)

        return adam(groups, loss, steps, between_steps, constrain, replay=space.problem.replay)

    @torch.no_grad()
    def _mend_now(self, mend: Mend, done: float) -> None:
        """Mended often, the rest of the set adapts. Mended once at the end, it loses a quarter of its gain."""
        now = self._space.valid(torch.where(self._settles_at <= done, self._usual, self._free))
        points, targets = mend(now, self.targets.detach())
        changed = ~torch.isclose(points, now, atol=1e-4)
        for each in (self._free, self._usual):
            each.copy_(torch.where(changed, points, each))
        self.targets.copy_(targets)
