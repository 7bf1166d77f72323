import warnings

import pytest
import typer

import anyrast
from anyrast import cli
from anyrast.cli.options import parse_size
from support.processes import run_command, run_python


def test_version(capsys):
    run = run_command(capsys, "--version")
    assert (run.returncode, run.stdout) == (0, f"anyrast {anyrast.__version__}\n")


def test_help_lists_the_commands_without_heavy_imports():
    run = run_python("-X", "importtime", "-m", "anyrast", "--help")
    assert run.returncode == 0
    assert all(command in run.stdout for command in ("render", "link", "unlink"))
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "trimesh", "PIL", "fastapi", "moderngl", "xatlas"}


def replace_commands(monkeypatch, command):
    app = typer.Typer()
    app.command()(command)
    monkeypatch.setattr(cli, "create_app", lambda: app)


@pytest.mark.parametrize(
    ("error", "status", "text"),
    [
        (ValueError("[bold]two\nlines\x1b[2J"), 1, "error: [bold]two lines\\x1b[2J"),
        (FileNotFoundError(2, "No such file", "a.obj"), 1, "error: a.obj: No such file"),
        (MemoryError(), 1, "error: out of memory"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_a_failure_is_one_plain_line_and_a_status(capsys, monkeypatch, error, status, text):
    def fail():
        raise error

    replace_commands(monkeypatch, fail)
    run = run_command(capsys)
    assert (run.returncode, run.stderr.strip()) == (status, text)


@pytest.mark.filterwarnings("default")
def test_a_warning_is_one_line(capsys, monkeypatch):
    replace_commands(monkeypatch, lambda: warnings.warn("mind this", stacklevel=1))
    run = run_command(capsys)
    assert (run.returncode, run.stderr) == (0, "warning: mind this\n")


@pytest.mark.parametrize("text", ["640x480", "640X480", " 640 x 480 ", "640\u00d7480"])
def test_sizes_are_width_by_height(text):
    assert parse_size(text) == (480, 640)
