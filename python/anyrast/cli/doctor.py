"""`anyrast doctor`."""

import importlib.metadata
import platform
import shutil
import textwrap

import typer

import anyrast


def doctor() -> None:
    """List each back end and device, and for one that is unusable, why and what to install."""
    from anyrast import backends
    from anyrast.compat import linking

    typer.echo(f"anyrast {anyrast.__version__}, Python {platform.python_version()}, {platform.platform()}")
    typer.echo(f"NumPy {_version_of('numpy')}, PyTorch {_version_of('torch')}\n")
    # One back end at a time, so that a driver which hangs or crashes is the one after the last line.
    for backend in backends.NAMES:
        for device in backends.devices(backend):
            label = backend if backend == "cpu" or device.index is None else f"{backend}:{device.index}"
            verdict = typer.style("ok      ", fg="green") if device.usable else typer.style("unusable", fg="yellow")
            typer.echo(f"{label:<10}{verdict}  {device.name}".rstrip())
            if device.problem:
                typer.echo(_indented(device.problem))

    linked = linking.linked_files()
    typer.echo(f"\nKernel cache: {backends.cache_folder() or 'none (set ANYRAST_CACHE_DIR)'}")
    typer.echo(f"Drop-ins: linked by {linked[0]}" if linked else "Drop-ins: not linked (`anyrast link` does that)")
    # Last, as it raises if ANYRAST_BACKEND or ANYRAST_DEVICE names something unusable.
    typer.echo(f"Arrays on the host run on: {backends.describe()}")


def _version_of(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def _indented(text: str) -> str:
    margin = " " * 10
    wrapper = textwrap.TextWrapper(
        shutil.get_terminal_size().columns, margin, margin, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(line) for line in text.splitlines())


def register(app: typer.Typer) -> None:
    app.command()(doctor)
