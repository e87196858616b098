"""Optimising synthetic rows as valid rows of a table."""

import torch
from torch import Generator, Tensor
from torch.nn.utils.rnn import pad_sequence

from decoct.data import Domain
from decoct.encoders.layers import spread

FEW_VALUES = 12  # a column with no more values moves in jumps, and is settled like a category
SETTLING = (0.45, 0.85)  # the part of the steps in which rows' categories are fixed, one row after another
RATE = 0.1  # Adam's peak step; a category can change within ten
MEMORY = 0.05  # weight of the newest step in a cell's vote


class Snap:
    """Takes prepared rows to the nearest valid ones: real categories, and values that occur."""

    def __init__(self, domain: Domain, device: torch.device) -> None:
        self.low, self.high = (torch.as_tensor(each, device=device) for each in (domain.low, domain.high))
        self.discrete = torch.zeros_like(self.low, dtype=torch.bool)
        self.gridded = torch.tensor(list(domain.grids), dtype=torch.int64, device=device)
        grids = [torch.as_tensor(each, device=device) for each in domain.grids.values()]
        self.spans = [torch.arange(span.start, span.stop, device=device) for span in domain.one_hots]
        # An empty cell is a flag, beside a number that holds a fixed filling.
        flags = domain.empty_flags
        self._flags = self.gridded.new_tensor(list(flags))
        self._flagged = self.gridded.new_tensor([position for position, _ in flags.values()])
        self._fillings = self.low.new_tensor([filling for _, filling in flags.values()])
        if grids:
            self._values = pad_sequence(grids, batch_first=True, padding_value=torch.inf)
            self._borders = (self._values[:, 1:] + self._values[:, :-1]) / 2
            self.discrete[self.gridded] = self._values.isfinite().sum(1) <= FEW_VALUES
        if self.spans:
            # Short spans are padded with their own first position, so that one argmax serves them all.
            padded = pad_sequence(self.spans, batch_first=True, padding_value=-1)
            self._positions, self._hot = torch.where(padded < 0, padded[:, :1], padded), torch.cat(self.spans)
            self.discrete[self._hot] = True

    @torch.no_grad()
    def __call__(self, rows: Tensor) -> Tensor:
        valid = rows.clamp(self.low, self.high)
        if len(self.gridded):
            places = torch.searchsorted(self._borders, valid[:, self.gridded].T.contiguous())
            valid[:, self.gridded] = self._values.gather(1, places).T
        if len(self._flags):
            valid[:, self._flagged] = torch.where(valid[:, self._flags] > 0.5, self._fillings, valid[:, self._flagged])
        if self.spans:
            winners = self._positions.gather(1, rows[:, self._positions].argmax(2).T).T
            valid.index_fill_(1, self._hot, 0).scatter_(1, winners, 1.0)
        return valid


def snap_for(domain: Domain, latents: Tensor) -> Snap | None:
    """A `Snap` where rounding after the fit would undo it.

    Plain numbers behind a narrow encoder, such as pixels in a table, lose far more to the encoder than to rounding.
    """
    keeps_all = latents.shape[1] == len(domain.low)
    return Snap(domain, latents.device) if domain.one_hots or (domain.grids and keeps_all) else None


class ValidRows:
    """Rows under optimisation. The loss only ever sees them snapped, with a straight-through gradient.

    Such a gradient keeps a category flipping between two values, and it would end on either by chance. So each row's
    categories are fixed in turn at their usual values, and the rest of the set adapts to them.
    """

    def __init__(self, snap: Snap, start: Tensor, rows: Tensor, generator: Generator) -> None:
        self.snap, self.free, self._usual = snap, start.clone(), snap(start)
        self.rate = RATE * min(1.0, 3 * float(spread(rows[:4096])))  # columns under a common scale may all be narrow
        draws = torch.rand(len(start), 1, generator=generator, device=start.device)
        self._settles_at = torch.where(snap.discrete, SETTLING[0] + (SETTLING[1] - SETTLING[0]) * draws, torch.inf)

    def at(self, done: float) -> Tensor:
        """The valid rows (m, d) when the share `done` of the steps is over."""
        settled = self._settles_at <= done
        valid = self.snap(torch.where(settled, self._usual, self.free))
        self._usual.lerp_(valid, MEMORY)
        return torch.where(settled, valid, valid + (self.free - self.free.detach()))

    def constrain(self) -> None:
        self.free.clamp_(self.snap.low, self.snap.high)
