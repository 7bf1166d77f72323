"""The `anyrast` command.

Every module is imported even for `--help`, so they import heavy packages inside their commands.
"""

import io
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

import anyrast
from anyrast.cli import bake, blocks, circles, doctor, link, render, run, serve, unwrap
from anyrast.cli.messages import EXPECTED_ERRORS, report_error, report_warning
from anyrast.cli.options import BackendOption

__all__ = ["BackendOption", "create_app", "main"]

_INTERRUPTED = 130  # What shells report for SIGINT.


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"anyrast {anyrast.__version__}")
        raise typer.Exit


def create_app() -> typer.Typer:
    """The application, with every command registered."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def root(
        version: Annotated[
            bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
        ] = False,
    ) -> None:
        """A fast differentiable rasterizer for NVIDIA, AMD, OpenCL and the CPU."""

    command: Callable[..., None]
    for command in bake.bake, circles.circles, doctor.doctor, link.link, link.unlink, render.render:
        app.command()(command)
    app.command(cls=run.PassingCommand)(run.run)
    for command in serve.serve, unwrap.unwrap:
        app.command()(command)
    group = typer.Typer(
        no_args_is_help=True, help="Make block worlds from meshes, draw them, and recover them from pictures."
    )
    for command in blocks.voxelize, blocks.capture, blocks.render, blocks.compare, blocks.fit:
        group.command()(command)
    app.add_typer(group, name="blocks")
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit: 0 on success, 1 after an error, 2 for wrong usage, 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe on Windows cannot encode every file name.
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: report_warning(str(message))
        try:
            create_app()(args=arguments, prog_name="anyrast")
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
        except EXPECTED_ERRORS as error:
            report_error(error)
            sys.exit(1)
