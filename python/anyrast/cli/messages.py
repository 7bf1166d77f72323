"""How commands tell the user of a problem: one plain line on standard error."""

import sys
from pathlib import Path

# What bad input or a lacking machine raises. Anything else is a bug, and keeps its traceback.
EXPECTED_ERRORS = (OSError, ValueError, RuntimeError, MemoryError, ImportError)


def printable(text: str) -> str:
    """`text` as one line. Messages quote files, whose control characters must not reach the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in " ".join(text.splitlines()))


def report_error(error: BaseException, subject: Path | None = None) -> None:
    """Print the error, with `subject` in front unless the error names it."""
    text = str(error)
    if isinstance(error, OSError) and error.filename and error.strerror:
        text = f"{error.filename}: {error.strerror}"
    elif isinstance(error, MemoryError):
        text = f"out of memory ({text})" if text else "out of memory"
    if subject is not None and str(subject) not in text:
        text = f"{subject}: {text}"
    print(f"error: {printable(text)}", file=sys.stderr)


def report_warning(text: str) -> None:
    print(f"warning: {printable(text)}", file=sys.stderr)
