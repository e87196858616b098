"""The `decoct` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

from typing import Any

import click

from decoct.errors import DecoctError, InputError
from decoct_app.cli.demo import demo
from decoct_app.cli.display import printable
from decoct_app.cli.remote import datasets, jobs
from decoct_app.cli.run import run
from decoct_app.cli.service import COMMANDS

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
BAD_INPUT_STATUSES = (400, 413, 415, 422)
BAD_INPUT_CODES = ("invalid_input", "limit_exceeded", "source_changed")


class Commands(click.Group):
    """Turns the errors that are expected into a line of words and an exit code."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Cancelled.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly when the reader, such as `head`, has left
        except (DecoctError, OSError) as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(BAD_INPUT if _is_bad_input(error) else FAILED)


def _is_bad_input(error: Exception) -> bool:
    """Whether the data or an option is at fault, be it found here, at submission or by a worker."""
    from decoct_app.client import JobFailed, Refused

    if isinstance(error, JobFailed):
        return error.job.error is not None and error.job.error.code in BAD_INPUT_CODES
    return isinstance(error, InputError) or (isinstance(error, Refused) and error.status in BAD_INPUT_STATUSES)


@click.group(
    cls=Commands,
    commands=[run, demo, jobs, datasets, *COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="decoct")
def main() -> None:
    """Distil a large data set into a few hundred points that stand in for it.

    \b
    decoct demo
    decoct run table.csv --method ld --label income --m 200
    decoct serve
    """
