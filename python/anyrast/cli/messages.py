"""How commands tell the user of a problem: one plain line on standard error."""

import sys

# What bad input or a lacking machine raises. Anything else is a bug, and keeps its traceback.
EXPECTED_ERRORS = (OSError, ValueError, RuntimeError, MemoryError, ImportError)


def report_error(error: BaseException) -> None:
    if isinstance(error, OSError) and error.filename and error.strerror:
        _report("error", f"{error.filename}: {error.strerror}")
    elif isinstance(error, MemoryError):
        _report("error", f"out of memory ({error})" if str(error) else "out of memory")
    else:
        _report("error", str(error))


def report_warning(text: str) -> None:
    _report("warning", text)


def _report(kind: str, text: str) -> None:
    # Messages quote files, whose control characters must not reach the terminal.
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(text.splitlines()))
    print(f"{kind}: {line}", file=sys.stderr)
