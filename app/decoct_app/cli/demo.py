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
    """Start a server, and distil scikit-learn's digits on it with both methods."""
    from decoct_app.demo import run_demo

    run_demo(out)
