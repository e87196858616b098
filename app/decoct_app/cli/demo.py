"""`decoct demo`."""

from pathlib import Path

import click


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="decoct-demo",
    show_default=True,
    help="Where to save both results.",
)
def demo(out: Path) -> None:
    """Try both methods on a server of its own.

    Uploads scikit-learn's digits, runs LD and BDC over HTTP, and downloads the results.
    """
    from decoct_app.demo import run_demo

    run_demo(out)
