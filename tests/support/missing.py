"""A pytest plugin. A test that lacks a package, a program or a driver is skipped, and the summary names what it needs.

In CI it fails instead. A skip is for such a lack if its reason starts with "needs".
"""

import importlib.util
import os
import re
from collections import Counter

import pytest

IN_CI = os.environ.get("CI") == "true"
# `make test` installs these. The GPU check installs nothing.
PACKAGES = {
    *("filelock", "mapbox_earcut", "msgspec", "PIL", "rich", "typer"),
    *("DracoPy", "fastapi", "moderngl", "OpenImageIO", "uvicorn"),
    *("diffusers", "transformers"),
    *("elftools", "httpx", "msgpack", "resvg_py", "selenium", "trimesh", "wgpu"),
}


def skip_reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    reason = report.longrepr[2].removeprefix("Skipped: ")
    return re.sub(r"^could not import '(\w+).*", r"needs \1", reason, flags=re.DOTALL)


def judge_by_what_is_missing(report: pytest.TestReport | pytest.CollectReport, path: os.PathLike[str]) -> None:
    """Reads the failure's text, so that an import which failed in a child process counts too."""
    if report.failed and not IN_CI:
        named = PACKAGES & set(re.findall(r"No module named \\?'(\w+)", report.longreprtext))
        if absent := sorted(name for name in named if importlib.util.find_spec(name) is None):
            report.outcome, report.longrepr = "skipped", (str(path), 1, f"needs {absent[0]}")
    elif report.skipped and IN_CI and not hasattr(report, "wasxfail") and skip_reason(report).startswith("needs "):
        report.outcome, report.longrepr = "failed", f"CI skips nothing, and this {skip_reason(report)}"


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector):
    report = yield
    judge_by_what_is_missing(report, collector.path)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item):
    report = yield
    # A mark tells what cannot be installed: a GPU, or another system.
    if not (report.skipped and any(mark.args[0] for mark in item.iter_markers("skipif"))):
        judge_by_what_is_missing(report, item.path)
    return report


def pytest_terminal_summary(terminalreporter) -> None:
    for reason, count in Counter(map(skip_reason, terminalreporter.stats.get("skipped", []))).most_common():
        terminalreporter.line(f"{count:5} skipped: {reason}", yellow=True)
