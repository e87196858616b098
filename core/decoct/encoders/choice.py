"""Settles `encoder="auto"` and `p="auto"` by measuring on training rows that the candidates were not fitted to."""

from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from decoct.encoders.autoencoder import fit_autoencoder, outer_width
from decoct.encoders.cosines import fit_cosines
from decoct.encoders.interface import Codec, Training
from decoct.encoders.layers import rescaling, run
from decoct.encoders.pca import Axes, principal_axes
from decoct.encoders.supervised import fit_supervised
from decoct.numerics.distances import head, median_distance, spread
from decoct.numerics.kernels.mmd import mmd
from decoct.numerics.kernels.ntk import scaled_ntk
from decoct.numerics.kernels.radial import Gaussian
from decoct.numerics.sketching import WIDEST_WHOLE, sketched, sketched_outputs
from decoct.numerics.solve import solve
from decoct.options import Options
from decoct.progress import part

WIDTHS = (2, 4, 8, 16, 32, 64, 128, 256)  # p="auto" keeps every column up to the last, and above that tries each
JUDGING_ROWS, JUDGING_SHARE = 2_048, 0.2  # the most of the training rows that judge a choice
JUDGED_RMMD_ROWS = 768  # a row and its reconstruction share their noise, so few are enough
NEAR_BEST_RMMD = 0.2  # times the MMD of m random rows
NEAR_BEST_SCORE = 0.003
CLEARLY_BETTER = 0.5  # the autoencoder must halve the linear RMMD to be worth its bytes


def choose_codec(training: Training, options: Options, m: int, has_columns: bool) -> Codec:
    """Fits the encoder that the options ask for: the best by RMMD for a distribution, or else by a learner's score.

    `has_columns` says that the numbers are the user's own columns, which have the scales that stock learners expect.
    """
    rows, p, by_rmmd = training.rows, None if options.p == "auto" else options.p, options.traits.keeps_distribution
    if options.encoder == "supervised":
        return fit_supervised(training, p)
    if options.draws_images:
        return fit_cosines(training, p)
    width = rows.shape[1]
    if p == width or (p is None and width <= WIDTHS[-1]):
        codec = rescaling(rows.mean(0), rows.new_ones(()) if has_columns else spread(head(rows)))
        unused = ["Every column is kept, so an autoencoder has nothing to do. Give a smaller p to use one."]
        curve = _curve_below(training, m) if p is None and by_rmmd else []
        return replace(codec, notes=unused if options.encoder == "autoencoder" else [], p_curve=curve)
    may_bend = options.encoder == "autoencoder" or (options.encoder == "auto" and by_rmmd)
    if p is not None and not may_bend:
        return principal_axes(training, p).codec(p)

    judge, curve, axes = Judge(training, m), [], None
    if p is None:
        narrow = judge if width <= WIDEST_WHOLE else Judge(replace(training, rows=sketched(rows)), m)
        found = principal_axes(replace(narrow.training, tick=part(training.tick, 0, 0.1)), WIDTHS[-1])
        curve = narrow.linear_curve(found, WIDTHS, with_score=not by_rmmd)
        p, axes = _smallest_near_best(curve, judge.tolerance), found if narrow is judge else None
    axes = axes or principal_axes(
        replace(judge.training, tick=part(training.tick, 0, 0.1)), min(outer_width(p) if may_bend else p, width)
    )
    linear = replace(axes.codec(p), p_curve=curve)
    return _bend(linear, axes, p, judge, options) if may_bend else linear


def _curve_below(training: Training, m: int) -> list[dict[str, float]]:
    """What a smaller p would cost, for data that is kept whole."""
    judge, width = Judge(training, m), training.rows.shape[1]
    axes = principal_axes(judge.training, width)
    return [*judge.linear_curve(axes, [p for p in WIDTHS if p < width]), {"p": width, "rmmd": 0.0}]


def _smallest_near_best(curve: list[dict[str, float]], tolerance: float) -> int:
    if "score" in curve[0]:
        enough = max(each["score"] for each in curve) - NEAR_BEST_SCORE
        return next(int(each["p"]) for each in curve if each["score"] >= enough)
    enough = min(each["rmmd"] for each in curve) + tolerance
    return next(int(each["p"]) for each in curve if each["rmmd"] <= enough)


def _bend(linear: Codec, axes: Axes, p: int, judge: "Judge", options: Options) -> Codec:
    """The autoencoder in place of `linear`, if it earns that."""
    asked = options.encoder == "autoencoder"
    if not asked and options.p == "auto":
        return linear
    if (to_beat := judge.rmmd(linear)) <= judge.tolerance and not asked:
        return linear
    # An autoencoder may match the linear encoder's RMMD in far fewer numbers.
    may_narrow = options.p == "auto" and options.traits.keeps_distribution
    widths, curve = [*(each for each in WIDTHS[::2] if may_narrow and each < p), p], []
    for number, width in enumerate(widths):
        tick = part(judge.training.tick, number / len(widths), (number + 1) / len(widths))
        codec = fit_autoencoder(replace(judge.training, tick=tick), axes, width)
        curve.append({"p": width, "rmmd": judge.rmmd(codec)})
        good_enough = curve[-1]["rmmd"] <= to_beat * (1 if asked else CLEARLY_BETTER)
        if good_enough and judge.error(codec) <= judge.error(axes.codec(width)):
            return replace(codec, p_curve=curve if len(widths) > 1 else linear.p_curve)
    notes = ["The autoencoder did no better than the linear encoder on unseen rows, so the linear one is used."]
    return replace(linear, notes=notes if asked else [])


class Judge:
    """Keeps some training rows back from the candidates. The job's held-out rows never take part in a choice."""

    def __init__(self, training: Training, m: int) -> None:
        cut = len(training.rows) - training.judging
        self.training = replace(training, rows=training.rows[:cut], targets=training.targets[:cut])
        kept = slice(cut if cut < len(training.rows) else 0, None)
        self._rows, self._targets = training.rows[kept], training.targets[kept]
        self._few = self._rows[: min(JUDGED_RMMD_ROWS, max(JUDGED_RMMD_ROWS // 3, 2**22 // self._rows.shape[1]))]
        self._kernel, self._sketch = Gaussian([median_distance(training.rows)]), sketched(self._few)
        self.variance = float(spread(self._sketch)) ** 2  # on the scale of `error`
        # At the median width, the mean of the kernel is near 0.6.
        self.tolerance = NEAR_BEST_RMMD * (0.4 / m) ** 0.5

    def linear_curve(self, axes: Axes, widths: Sequence[int], *, with_score: bool = False) -> list[dict[str, float]]:
        """The figures of the first p axes, for each p.

        No row is rebuilt: its squared distance to another's projection is that between both projections, plus its own
        squared distance to the axes.
        """
        centred, curve = self._few - axes.mean, []
        lengths = centred.square().sum(1)
        places, own = centred @ axes.directions, self._kernel(centred, centred).mean(1).double().mean()
        for p in widths:
            self.training.tick(0.0)
            left = (lengths - places[:, :p].square().sum(1)).relu_()
            means = self._kernel(places[:, :p], places[:, :p]).mean(1).double()
            square = own + (means * (1 - 2 * Gaussian.profile(left, *self._kernel.widths))).mean()
            score = {"score": self.score(axes.codec(p))} if with_score else {}
            curve.append({"p": p, "rmmd": float(square.relu().sqrt()), **score})
        return curve

    def rmmd(self, codec: Codec) -> float:
        return mmd(self._kernel, self._sketch, self._rebuilt(codec))

    def error(self, codec: Codec) -> float:
        return float((self._rebuilt(codec) - self._sketch).square().mean())

    def _rebuilt(self, codec: Codec) -> Tensor:
        return sketched_outputs(codec.decoder, run(codec.encoder, self._few), self._few.shape[1])

    def score(self, codec: Codec) -> float:
        """The share of the labels' variance that NTK regression explains. It is less noisy than an accuracy."""
        seen, unseen = run(codec.encoder, self.training.rows[:JUDGING_ROWS]), run(codec.encoder, self._rows)
        values, truth = map(self.training.task.values, (self.training.targets[:JUDGING_ROWS], self._targets))
        kernel = scaled_ntk(seen)
        answers = kernel(unseen, seen) @ solve(kernel(seen, seen), values, 0.1).float()
        return 1 - float((answers - truth).square().mean() / spread(truth) ** 2)
