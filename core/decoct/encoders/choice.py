"""Settles `encoder="auto"` and `p="auto"` by measuring on training rows that the candidates were not fitted to."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from decoct.encoders.autoencoder import fit_autoencoder, outer_width
from decoct.encoders.interface import Codec, Training
from decoct.encoders.layers import rescaling, run, spread
from decoct.encoders.linear import Axes, principal_axes
from decoct.kernels.distances import median_distance
from decoct.kernels.mmd import mmd
from decoct.kernels.ntk import scaled_ntk
from decoct.kernels.radial import Gaussian
from decoct.kernels.solve import solve
from decoct.methods.posterior import as_values
from decoct.options import Options
from decoct.progress import part

WIDEST_KEPT = 256  # p="auto" keeps every column up to here, and above it tries widths up to here
WIDTHS = (2, 4, 8, 16, 32, 64, 128, 256)
JUDGING_ROWS = 2_048
RMMD_ROWS = 768  # a row and its reconstruction share their noise, so few are enough
NEAR_BEST_RMMD = 0.2  # times the MMD of m random rows
NEAR_BEST_SCORE = 0.003
CLEARLY_BETTER = 0.5  # the autoencoder must halve the linear RMMD to be worth its bytes


@dataclass(frozen=True)
class Choice:
    codec: Codec
    name: str
    p_curve: list[dict[str, float]] = field(default_factory=list)


def choose_codec(training: Training, options: Options, m: int, is_table: bool) -> Choice:
    """Fits the encoder that the options ask for."""
    rows, p = training.rows, None if options.p == "auto" else options.p
    if options.encoder == "supervised":
        from decoct.encoders.supervised import fit_supervised

        return Choice(fit_supervised(training, p), "supervised")
    width = rows.shape[1]
    if p == width or (p is None and width <= WIDEST_KEPT):
        # A table's columns already have the scales that stock learners expect.
        codec = rescaling(rows.mean(0), rows.new_ones(()) if is_table else spread(rows[:16_384]))
        unused = ["Every column is kept, so an autoencoder has nothing to do. Give a smaller p to use one."]
        codec = replace(codec, notes=unused if options.encoder == "autoencoder" else [])
        return Choice(codec, "linear", _curve_below(training, m) if p is None and options.method == "bdc" else [])
    may_bend = options.encoder == "autoencoder" or (options.encoder == "auto" and options.method == "bdc")
    if p is not None and not may_bend:
        return Choice(principal_axes(training, p).codec(p), "linear")

    judge = Judge(training, m)
    axes = principal_axes(
        replace(judge.training, tick=part(training.tick, 0, 0.1)), min(outer_width(p) if p else WIDEST_KEPT, width)
    )
    curve: list[dict[str, float]] = []
    if p is None:
        curve = [judge.figures(axes.codec(each), each, options.method == "ld") for each in WIDTHS]
        p = _smallest_near_best(curve, judge.tolerance)
    linear = Choice(axes.codec(p), "linear", curve)
    return _bend(linear, axes, p, judge, options) if may_bend else linear


def _curve_below(training: Training, m: int) -> list[dict[str, float]]:
    """What a smaller p would cost, for data that is kept whole."""
    judge, width = Judge(training, m), training.rows.shape[1]
    axes = principal_axes(judge.training, width)
    return [*(judge.figures(axes.codec(p), p, False) for p in WIDTHS if p < width), {"p": width, "rmmd": 0.0}]


def _smallest_near_best(curve: list[dict[str, float]], tolerance: float) -> int:
    if "score" in curve[0]:
        enough = max(each["score"] for each in curve) - NEAR_BEST_SCORE
        return next(int(each["p"]) for each in curve if each["score"] >= enough)
    enough = min(each["rmmd"] for each in curve) + tolerance
    return next(int(each["p"]) for each in curve if each["rmmd"] <= enough)


def _bend(linear: Choice, axes: Axes, p: int, judge: "Judge", options: Options) -> Choice:
    """The autoencoder in place of `linear`, if it earns that."""
    asked, to_beat = options.encoder == "autoencoder", judge.rmmd(linear.codec)
    if not asked and (to_beat <= judge.tolerance or options.p == "auto"):
        return linear
    # An autoencoder may match the linear encoder's RMMD in far fewer numbers.
    narrower = [each for each in WIDTHS[::2] if each < p] if options.p == "auto" and options.method == "bdc" else []
    curve = []
    for number, width in enumerate([*narrower, p]):
        tick = part(judge.training.tick, number / (len(narrower) + 1), (number + 1) / (len(narrower) + 1))
        codec = fit_autoencoder(replace(judge.training, tick=tick), axes, width)
        curve.append(judge.figures(codec, width, False))
        good_enough = curve[-1]["rmmd"] <= to_beat * (1 if asked else CLEARLY_BETTER)
        if good_enough and judge.error(codec) <= judge.error(axes.codec(width)):
            return Choice(codec, "autoencoder", curve if narrower else linear.p_curve)
    notes = ["The autoencoder did no better than the linear encoder on unseen rows, so the linear one is used."]
    return replace(linear, codec=replace(linear.codec, notes=notes if asked else []))


class Judge:
    """Keeps some training rows back from the candidates. The job's held-out rows never take part in a choice."""

    def __init__(self, training: Training, m: int) -> None:
        cut, targets = len(training.rows) - min(JUDGING_ROWS, len(training.rows) // 5), training.targets
        self.training = replace(training, rows=training.rows[:cut], targets=None if targets is None else targets[:cut])
        kept = slice(cut if cut < len(training.rows) else 0, None)
        self._rows, self._targets = training.rows[kept], None if targets is None else targets[kept]
        self._few = self._rows[: min(RMMD_ROWS, max(RMMD_ROWS // 3, 2**22 // self._rows.shape[1]))]
        self._kernel = Gaussian([median_distance(training.rows)])
        # At the median width, the mean of the kernel is near 0.6.
        self.tolerance = NEAR_BEST_RMMD * (0.4 / m) ** 0.5

    def figures(self, codec: Codec, p: int, with_score: bool) -> dict[str, float]:
        self.training.tick(0.0)
        return {"p": p, "rmmd": self.rmmd(codec), **({"score": self._score(codec)} if with_score else {})}

    def rmmd(self, codec: Codec) -> float:
        return mmd(self._kernel, self._few, self._rebuilt(codec))

    def error(self, codec: Codec) -> float:
        return float((self._rebuilt(codec) - self._few).square().mean())

    def _rebuilt(self, codec: Codec) -> Tensor:
        return run(codec.decoder, run(codec.encoder, self._few))

    def _score(self, codec: Codec) -> float:
        """The share of the labels' variance that NTK regression explains. It is less noisy than an accuracy."""
        assert self.training.targets is not None and self._targets is not None
        seen, unseen = run(codec.encoder, self.training.rows[:JUDGING_ROWS]), run(codec.encoder, self._rows)
        targets = torch.cat([self.training.targets[:JUDGING_ROWS], self._targets])
        values, truth = as_values(targets, int(targets.max()) + 1).tensor_split([len(seen)])
        kernel = scaled_ntk(seen)
        answers = kernel(unseen, seen) @ solve(kernel(seen, seen), values, 0.1).float()
        return 1 - float((answers - truth).square().mean() / spread(truth) ** 2)
