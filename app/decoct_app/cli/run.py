"""`decoct run`: one job, in this process or on a server."""

import atexit
import gc
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import click

import decoct
from decoct.data.buckets import before_wildcards, is_address
from decoct.data.limits import Limits
from decoct.errors import InputError
from decoct.options import LAYOUT_OPTIONS, Options, ReadOptions, parse_options, validated
from decoct_app.cli.display import print_json, print_summary, progress_bar
from decoct_app.cli.flags import connect, given_values, json_flag, key_flag, model_flags, server_flag

LIMIT_PREFIX, TEST_PREFIX = "max_", "test_"


def _test_flags() -> list[click.Option]:
    """The test file's own layout. The other read options hold for both files."""
    flags = {str(each.name).removeprefix(TEST_PREFIX): each for each in model_flags(ReadOptions, TEST_PREFIX)}
    for name in LAYOUT_OPTIONS:
        flags[name].help = f"As --{name.replace('_', '-')}, for the --test file."
    return [flags[name] for name in LAYOUT_OPTIONS]


@click.command(params=[*model_flags(Options), *_test_flags(), *model_flags(Limits, LIMIT_PREFIX)])
@click.argument("files", metavar="DATA...", nargs=-1, required=True, type=click.Path())
@click.option("--test", type=click.Path(), help="A second data set to measure on, in place of held-out rows.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Where to save.  [default: a new folder]")
@server_flag("Run on this server, not in this process.")
@key_flag
@json_flag
def run(
    files: tuple[str, ...],
    test: str | None,
    out: Path | None,
    server: str | None,
    api_key: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Distil DATA, and save the points with their report.

    DATA is a file, a folder, a pattern or an s3:// address, or several parts of one table. Ctrl-C cancels the job.
    """
    data = files[0] if len(files) == 1 else [each if is_address(each) else Path(each) for each in files]
    options = parse_options(given_values(Options, flags)).model_dump(exclude_unset=True)
    options |= {"test": test, "test_options": given_values(ReadOptions, flags, TEST_PREFIX)}
    limits = _limits(given_values(Limits, flags, LIMIT_PREFIX), server)
    out = out or _unused_folder(f"{_stem(files)}-{options['method']}")
    _check_writable(out)
    with progress_bar() as progress:
        if server:
            job = connect(server, api_key).distill(data, out, progress=progress, **options)
            job_id, diagnostics = job.id, job.diagnostics or {}
        else:
            result = _load_distill()(data, progress=progress, limits=limits, **options)
            result.save(out)
            job_id, diagnostics = None, result.diagnostics
    if as_json:
        print_json({"out": str(out), "job_id": job_id, "diagnostics": diagnostics})
        return
    print_summary(diagnostics, out)
    if job_id:
        click.echo(f"The server keeps it as job {job_id}.")


def _load_distill() -> Callable[..., "decoct.Result"]:
    """The libraries' objects last as long as the process. Searching them for garbage, now and at exit, takes 0.5 s."""
    gc.disable()
    try:
        return decoct.distill
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)


def _limits(given: dict[str, Any], server: str | None) -> Limits:
    if given and server:
        raise InputError("The --max flags apply only in this process. A server's operator sets its limits.")
    return validated(Limits, given, "The limit ")


def _stem(files: tuple[str, ...]) -> str:
    """The name of the file, or of the folder that holds the parts."""
    path = Path(files[0]) if len(files) == 1 else Path(files[0]).parent
    return Path(*before_wildcards(path.parts)).name.partition(".")[0] or "data"


def _unused_folder(name: str) -> Path:
    folders = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())


def _check_writable(out: Path) -> None:
    """Finds out now, and not after the job, without leaving a folder behind should the job fail."""
    nearest = next(each for each in (out, *out.absolute().parents) if each.exists())
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot save in {out}: {error.strerror}. Give another --out.") from None
