"""The spaces that points move in: freely among the latents, or among valid rows of the user's own columns or pixels."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from decoct.data.preparation import Domain
from decoct.data.scaling import nearest_of
from decoct.encoders.interface import EncodedRows
from decoct.encoders.layers import Rescale, run
from decoct.methods.contract import Problem
from decoct.numerics.distances import HEAD_ROWS, head

FEW_STEPS = 12  # a column with no more values than this moves in jumps, like a category


class Space:
    """The latent space, within the range of the data."""

    def __init__(self, problem: Problem, data: Tensor) -> None:
        self.problem, self.data = problem, data  # (n, k): the rows, in this space
        self.low, self.high = data.amin(0), data.amax(0)
        self.units = head(data).std(0, correction=0)  # what a step in each column is measured in
        self.jumps = torch.zeros_like(self.low, dtype=torch.bool)  # the columns that move in jumps

    def valid(self, points: Tensor) -> Tensor:
        """The nearest valid point to each of these, which are within the range."""
        return points

    def from_latents(self, latents: Tensor) -> Tensor:
        return latents

    def to_latents(self, points: Tensor) -> Tensor:
        return points

    def encoded(self, points: Tensor, targets: Tensor) -> EncodedRows:
        return EncodedRows(run(self.problem.codec.decoder, points), points, targets)


class RowSpace(Space):
    """Prepared rows with real categories and values that occur, so that what is optimised is what is downloaded."""

    def __init__(self, problem: Problem, domain: Domain) -> None:
        super().__init__(problem, problem.rows)
        positions = torch.arange(len(self.low), device=self.low.device)
        self._numbers = min((span.start for span in domain.one_hots), default=len(positions))
        # Every stratum's values are among those seen, however rare it is.
        some = torch.cat([each[: HEAD_ROWS // len(problem.members) + 1] for each in problem.members])
        seen = torch.cat([self.data[some], self.low[None], self.high[None]])
        for flag, (position, _) in domain.empty_flags.items():  # what fills an empty cell is no value
            seen[:, position] = torch.where(seen[:, flag] == 1, self.high[position], seen[:, position])
        self._seen = seen[:, : self._numbers].T.contiguous().sort().values
        self.jumps[: self._numbers] = self._seen.diff().count_nonzero(1) < FEW_STEPS
        self.jumps[self._numbers :], self.units[self._numbers :] = True, 1
        # Short spans are padded with their own first position, so that one argmax serves them all.
        spans = pad_sequence([positions[span] for span in domain.one_hots] or [positions[:0]], True, -1)
        self._spans, self._flags = torch.where(spans < 0, spans[:, :1], spans), domain.empty_flags

    def valid(self, points: Tensor) -> Tensor:
        numbers = points[:, : self._numbers].T.contiguous()
        valid = torch.zeros_like(points)
        valid[:, : self._numbers] = nearest_of(self._seen, numbers, torch.searchsorted, torch.take_along_dim).T
        for flag, (position, filling) in self._flags.items():
            valid[:, position].masked_fill_(valid[:, flag] == 1, filling)
        if self._spans.numel():
            valid.scatter_(1, self._spans.gather(1, points[:, self._spans].argmax(2).T).T, 1.0)
        return valid

    def from_latents(self, latents: Tensor) -> Tensor:
        return run(self.problem.codec.decoder, latents)

    def to_latents(self, points: Tensor) -> Tensor:
        return self.problem.codec.encoder(points)

    def encoded(self, points: Tensor, targets: Tensor) -> EncodedRows:
        rows = self.valid(points)
        return EncodedRows(rows, run(self.problem.codec.encoder, rows), targets)


def moves_as_rows(problem: Problem) -> bool:
    """Where rounding after the fit would undo it. Plain numbers lose far more to a narrow encoder than to that."""
    return problem.domain is not None and bool(problem.domain.one_hots or isinstance(problem.codec.encoder, Rescale))


def space_of(problem: Problem) -> Space:
    return (
        RowSpace(problem, problem.domain)
        if problem.domain and moves_as_rows(problem)
        else Space(problem, problem.latents)
    )
