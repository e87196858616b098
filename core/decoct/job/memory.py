"""How many rows a job holds, and how much memory it needs. No torch."""

from typing import NamedTuple

from decoct.data.arrays import FOLDED_WIDTH
from decoct.data.roles import check_columns
from decoct.data.summary import Summary
from decoct.errors import LimitError
from decoct.options import Options

# The points are fitted to a sample of at most this many rows. At 131,072 its own MMD from the data is under 0.002.
WORKING_ROWS = {"low": 32_768, "normal": 131_072, "high": 524_288}
WORKING_NUMBERS = {"low": 2**26, "normal": 2**27, "high": 2**29}  # fewer rows where they are very wide
HELD_OUT_ROWS = 10_000  # more are kept back, but add nothing to the scores
EMBEDDING_WIDTH = 1_024  # an allowance, since a pretrained model's width is only known once it is loaded
MOST_KEPT_POINTS = {"low": 1_024, "normal": 4_096, "high": 16_384}  # the largest set that `keep` tries
MOST_FEATURES = 1_024  # a wider array is better served by its latent points than by synthetic rows
OFFERED_ROWS = 16_384  # about how many of those a set is chosen among, or more for a large one
WIDEST_CHOSEN, WIDEST_DRAWN = 256, 2_048  # allowances for p="auto", the second for a convolutional network's images
IMAGE_COST = 8  # of such an image in the fit, in ordinary points
LARGEST_BATCH = 1_024  # an allowance for the rows of one step
BASE_BYTES = 600 * 2**20  # torch, the learners and the kernel tiles


class Estimate(NamedTuple):
    tensors: int  # the part that a GPU would hold
    total: int


def default_points(classes: int) -> int:
    """The default m for data with rows to spare: 256, or ten per class, falling to two as that passes 2,048."""
    return max(256, min(10 * classes, 2_048), 2 * classes)


def most_in_budget(options: Options, classes: int, width: int) -> int:
    """The largest set that a budget buys. Bytes beyond that buy precision."""
    most = MOST_KEPT_POINTS[options.effort] // (IMAGE_COST if options.draws_images else 1)
    return max(classes, min(most, WORKING_NUMBERS[options.effort] // (4 * max(width, 1))))


def working_rows(options: Options, width: int, m: int) -> int:
    """The most rows that a job fits its points to."""
    # A network trained on the labels gains from every row.
    numbers = WORKING_NUMBERS["high" if options.encoder == "supervised" else options.effort]
    return max(min(WORKING_ROWS[options.effort], numbers // max(width, 1)), 8 * m)


def estimate_bytes(options: Options, summary: Summary) -> Estimate:
    """A job's peak memory, to within a factor of about two."""
    columns = check_columns(summary, options)
    classes = columns.classes or 1
    m = MOST_KEPT_POINTS[options.effort] if options.keep else options.m or (options.ipc or 0) * classes
    width = (min(columns.width, FOLDED_WIDTH) if summary.sparse else columns.width) + EMBEDDING_WIDTH * columns.has_text
    m = min(m or (most_in_budget(options, classes, width) if options.budget else default_points(classes)), summary.rows)
    p = min(width, WIDEST_DRAWN if options.draws_images else WIDEST_CHOSEN) if options.p == "auto" else options.p
    training = min(summary.rows, working_rows(options, width, m))
    held = training + min(summary.rows // 4, HELD_OUT_ROWS)
    rows = 4 * (held * (width + 2 * p) + min(training, 12_288) * width + 6 * (m + p) * width)
    if options.traits.keeps_distribution:  # fitting the decoder takes Adam's copies of it, and a batch
        rows += 4 * (6 * p + min(training, LARGEST_BATCH)) * width
    bookkeeping = (56 if options.group is None else 120) * summary.rows
    posterior = 3 * 8 * m * m if columns.labelled else 0
    as_rows = summary.kind == "table" or (summary.kind == "array" and columns.labelled and width <= MOST_FEATURES)
    making = _making_bytes(training, width, m, len(summary.columns)) if as_rows and not columns.has_text else 0
    decoded = 4 * 8 * m * columns.width * summary.sparse  # which is dense, and is copied to be saved
    return Estimate(rows + posterior, BASE_BYTES + rows + bookkeeping + posterior + making + decoded)


def _making_bytes(rows: int, width: int, m: int, columns: int) -> int:
    """For synthetic rows: the real ones' cells and ranks, and a few copies of the rows that a set is chosen among."""
    offered = min(4 * rows, max(OFFERED_ROWS, 32 * m))
    return 20 * rows * min(columns or width, width) + 48 * offered * width


def check_memory(options: Options, summary: Summary, available: int) -> Estimate:
    estimate = estimate_bytes(options, summary)
    if (needed := estimate.total) > available:
        raise LimitError(
            f"This job needs about {needed / 2**30:.1f} GiB of memory, and there is {available / 2**30:.1f} GiB. "
            "Lower m, p or effort, or use fewer columns."
        )
    return estimate
