"""What the user of a job with a given codec trains on."""

from decoct.data.array_preparation import ArrayPreparation
from decoct.encoders.interface import Codec
from decoct.encoders.layers import Rescale
from decoct.job.memory import MOST_FEATURES
from decoct.job.record import Job


def uses_columns(job: Job, codec: Codec) -> bool:
    """Whether the columns are wanted for themselves: all are kept, or they are features, whatever p is."""
    preparation, options = job.vectoriser.preparation, job.options
    if job.vectoriser.embedder is not None or preparation.image_shape is not None:
        return False
    if isinstance(codec.encoder, Rescale) or not isinstance(preparation, ArrayPreparation):
        return True
    left_to_us = options.p == options.encoder == "auto" and job.earlier is None
    return left_to_us and not preparation.scaling.common and preparation.width <= MOST_FEATURES


def makes_rows(job: Job, codec: Codec) -> bool:
    """Whether the set is made of realistic rows. Unlabelled plain numbers are matched more closely by free points."""
    return uses_columns(job, codec) and bool(job.vectoriser.preparation.is_table or job.task.outputs)


def gives_exact_rows(job: Job, codec: Codec) -> bool:
    """Whether the set is rows that are valid value by value, and not whatever its points decode to."""
    keeps_columns = isinstance(codec.encoder, Rescale) and uses_columns(job, codec)
    return job.options.output == "rows" or keeps_columns or makes_rows(job, codec)
