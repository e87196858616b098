"""The library's exceptions."""


class DecoctError(Exception):
    """Base of every error that decoct raises on purpose."""


class InputError(DecoctError, ValueError):
    """The data or an option cannot be used. The message names the cause and the remedy, and is safe to show."""


class LimitError(InputError):
    """The input is past a stated limit, or the job would not fit in memory."""


class OutOfMemory(DecoctError, MemoryError):
    """The GPU's memory ran out during the job. The message is safe to show."""


class Diverged(DecoctError):
    """An optimiser met values that are not finite, and shorter steps did not help. The message is safe to show."""


class Unavailable(DecoctError):
    """A service that the job needs did not answer, and may later. The message is safe to show."""


class Cancelled(DecoctError):
    """Raised by a progress callback to stop the job."""
