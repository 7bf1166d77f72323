#!/usr/bin/env python3
"""Builds anyrast, then checks, benchmarks and tests it on a card, with what this Python has. It installs nothing.

The steps come in order of value. One that fails or runs out of time does not stop the rest, and the report is written
as they go. The exit status is 1 unless every step that could run passed.
"""

import argparse
import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TextIO

ROOT = Path(__file__).resolve().parent.parent
PASSED, FAILED, CUT_SHORT = "passed", "FAILED", "CUT SHORT"
# What an interrupted command gets for printing its results.
GRACE_SECONDS = 5

FACTS = """
import json, platform, sys, torch
print(f"Python {platform.python_version()}, PyTorch {torch.__version__}, {platform.platform()}")
backend = None
if torch.cuda.is_available():
    backend = "hip" if torch.version.hip else "cuda"
    print(torch.cuda.get_device_properties(0), backend, torch.version.hip or torch.version.cuda)
sys.path.insert(0, "bench")
import bench
peers = {module: on for ways in bench.PEERS.values() for _, module, on in ways}
print(json.dumps({"backend": backend, "scenes": list(bench.SCENES), "peers": peers}))
"""
CHECK = """
import sys
from anyrast import _card_check
sys.exit(not _card_check.check(*_card_check.cards(), print))
"""


def missing(*modules: str) -> list[str]:
    return [module for module in modules if importlib.util.find_spec(module) is None]


class Run:
    """The clock, the report, and each step's verdict."""

    def __init__(self, seconds: float, report: TextIO) -> None:
        self.start = time.monotonic()
        self.end = self.start + seconds - GRACE_SECONDS
        self.step_end = self.end
        self.report = report
        self.verdicts: dict[str, str] = {}

    def say(self, line: str) -> None:
        line = line.replace(f"{ROOT}/", "").replace(f"{Path.home()}/", "~/")
        print(line, file=self.report, flush=True)
        print(line, flush=True)

    def skip(self, name: str, reason: str) -> None:
        self.verdicts[name] = f"skipped: {reason}"
        self.say(f"\n== {name}: {self.verdicts[name]}")

    def step(self, name: str, share: float, work: Callable[[], str]) -> bool:
        """`work` may take this share of the time that is left, so what one step saves goes to the later ones."""
        start = time.monotonic()
        self.step_end = start + share * (self.end - start)
        self.say(f"\n== {name}, at {start - self.start:.0f} s")
        verdict = work()
        self.verdicts[name] = f"{verdict} after {time.monotonic() - start:.0f} s"
        return verdict == PASSED

    def command(self, *words: object, see: Callable[[str], object] | None = None, **variables: str) -> str:
        """Runs it until the step's time is up. Each line of its output goes to `see`, or else to the report."""
        if time.monotonic() >= self.step_end:
            return CUT_SHORT
        paths = {"PATH": sysconfig.get_path("scripts"), "PYTHONPATH": str(ROOT / "python")}
        paths = {name: os.pathsep.join(filter(None, [first, os.environ.get(name)])) for name, first in paths.items()}
        environment = os.environ | paths | {"PYTHONUNBUFFERED": "1", "ANYRAST_BACKEND": ""} | variables
        try:
            process = subprocess.Popen(
                [str(word) for word in words],
                cwd=ROOT,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            self.say(str(error))
            return FAILED

        def relay() -> None:
            for line in process.stdout or ():
                (see or self.say)(line.rstrip())

        reader = threading.Thread(target=relay, daemon=True)
        reader.start()
        try:
            status = process.wait(self.step_end - time.monotonic())
            if status < 0:
                self.say(f"It died of {signal.Signals(-status).name}.")
            return FAILED if status else PASSED
        except subprocess.TimeoutExpired:
            return CUT_SHORT
        finally:
            stop(process)
            reader.join(1)

    def python(self, *words: object, **options: Any) -> str:
        return self.command(sys.executable, *words, **options)


def stop(process: subprocess.Popen[str]) -> None:
    """Ends the command with all that it started. A process that hangs in a driver may outlast even that."""
    if process.poll() is not None:
        return
    os.killpg(process.pid, signal.SIGINT)
    try:
        process.wait(GRACE_SECONDS - 1)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)


def build(run: Run) -> str:
    options = ["-DANYRAST_PYTHON=ON", f"-DPython_EXECUTABLE={sys.executable}"]
    generator = {} if missing("ninja") else {"CMAKE_GENERATOR": "Ninja"}
    lines: list[str] = []
    verdict = run.command("cmake", "-S", ".", "-B", "build/gpu", *options, see=lines.append, **generator)
    if verdict == PASSED:
        verdict = run.command("cmake", "--build", "build/gpu", "--parallel", os.cpu_count() or 1, see=lines.append)
    for line in lines[-1 if verdict == PASSED else -40 :]:
        run.say(line)
    return verdict


def benchmark(
    run: Run, scenes: list[str], times: dict[str, dict[str, float]], *options: object, **variables: str
) -> str:
    """Fills `times` line by line, as a peer can crash on one scene. It then starts again at the next."""
    verdict = PASSED
    while scenes:
        timed: list[str] = []

        def see(line: str, timed: list[str] = timed) -> None:
            run.say(line)
            if found := re.match(r"(\w+/(\w+)) +(\w+) +([\d.]+) ms", line):
                times.setdefault(found[1], {})[found[3]] = float(found[4])
                timed.append(found[2])

        outcome = run.python("bench/bench.py", *options, "--scenes", *scenes, see=see, **variables)
        if outcome != FAILED:
            return outcome if verdict == PASSED else verdict
        verdict, scenes = FAILED, scenes[scenes.index(timed[-1]) + 1 if timed else 1 :]
    return verdict


def run_benchmarks(run: Run, options: argparse.Namespace, scenes: list[str], peers: list[str]) -> None:
    common = ["--device", options.device, *(["--jobs", *options.jobs] if options.jobs else [])]
    installed, theirs = [peer for peer in peers if not missing(peer)], dict[str, dict[str, float]]()
    if installed:
        run.step(
            f"benchmark of {', '.join(installed)}", 0.3, lambda: benchmark(run, scenes, theirs, *common, "--peers")
        )
    if absent := missing(*peers):
        run.skip(f"benchmark of {', '.join(absent)}", "not installed")
    with tempfile.TemporaryDirectory() as folder:
        against = Path(folder, "peers.json")
        against.write_text(json.dumps(theirs))
        ours = [*common, "--against", against]
        run.step("benchmark", 0.45, lambda: benchmark(run, scenes, {}, *ours, ANYRAST_BACKEND=options.backend))
    fused = ["bench/render.py", "--device", options.device, "--scenes", *scenes]
    if not options.jobs:
        run.step("benchmark of render", 0.3, lambda: run.python(*fused, ANYRAST_BACKEND=options.backend))


def run_conformance(run: Run, options: argparse.Namespace) -> None:
    script = options.shared.resolve() / "yardstick/conformance.py"
    if not script.exists():
        run.skip("conformance", f"there are no recorded cases in {options.shared}")
        return
    replay = [script, "--device", options.device]
    run.step("conformance", 0.4, lambda: run.python(*replay, ANYRAST_BACKEND=options.backend))
    if absent := missing("nvdiffrast", "custom_rasterizer"):
        run.skip(f"conformance of {', '.join(absent)}", "not installed")
    for peer, cases in [("nvdiffrast", "[airt]*"), ("custom_rasterizer", "[ch]*")]:
        if peer not in absent:
            run.step(f"conformance of {peer}", 0.2, partial(run.python, *replay, "--peers", cases))


def run_tests(run: Run, backend: str) -> None:
    if absent := missing("pytest", "hypothesis"):
        run.skip("tests", f"needs {' and '.join(absent)}")
        return
    pytest = ["-m", "pytest", "-q", "--tb=short", "--continue-on-collection-errors", "-m", "card and not slow"]
    pytest += [] if missing("xdist") else ["--numprocesses", "auto", "--maxprocesses", "8", "--dist", "worksteal"]
    variables = {"ANYRAST_TEST_BACKENDS": backend, "OMP_NUM_THREADS": "2", "CI": ""}
    run.step("tests of the operations", 0.65, lambda: run.python(*pytest, "tests/ops", **variables))
    run.step("other tests", 1, lambda: run.python(*pytest, "--ignore", "tests/ops", **variables))


def run_steps(run: Run, options: argparse.Namespace) -> None:
    facts: dict[str, Any] = {}

    def see(line: str) -> None:
        facts.update(json.loads(line)) if line.startswith("{") else run.say(line)

    if absent := missing("numpy", "torch"):
        run.verdicts["this machine"] = f"{FAILED}: needs {' and '.join(absent)}"
        return
    if not run.step("this machine", 0.25, lambda: run.python("-c", FACTS, see=see)):
        return
    options.backend = options.backend or facts["backend"]
    if not options.backend:
        run.verdicts["a card"] = f"{FAILED}: PyTorch sees none. For another kind, pass --backend opencl"
        return
    options.device = "cuda" if options.backend == facts["backend"] else "cpu"
    if not options.no_build and not run.step("build", 0.75, lambda: build(run)):
        run.skip("all the rest", "it needs the build")
        return
    # The back end is named, so that a fallback cannot pass for it.
    run.step("check against the CPU", 0.3, lambda: run.python("-c", CHECK, ANYRAST_BACKEND=options.backend))
    peers = [peer for peer, devices in facts["peers"].items() if options.device in devices]
    run_benchmarks(run, options, options.scenes or facts["scenes"], peers)
    run_conformance(run, options)
    if options.backend != "opencl":
        has_device = "import anyrast, sys; sys.exit(anyrast.backends.devices('opencl')[0].index is None)"
        run.step_end = time.monotonic() + 0.1 * (run.end - time.monotonic())
        if run.python("-c", has_device) == FAILED:
            run.skip("check of opencl", "no OpenCL driver reports a device")
        else:
            run.step("check of opencl", 0.25, lambda: run.python("-c", CHECK, ANYRAST_BACKEND="opencl"))
    run_tests(run, options.backend)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["cuda", "hip", "opencl"], help="by default, that of PyTorch's card")
    parser.add_argument("--seconds", type=float, default=480, help="for everything (default: %(default)s)")
    parser.add_argument("--report", type=Path, default=ROOT / "out/gpu-check.txt", help="default: out/gpu-check.txt")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="the folder with yardstick/")
    parser.add_argument("--no-build", action="store_true", help="use the module that is built already")
    parser.add_argument("--scenes", nargs="+", help="of the benchmark; by default all")
    parser.add_argument("--jobs", nargs="+", help="of the benchmark; by default all")
    options = parser.parse_args(arguments)
    options.report.parent.mkdir(parents=True, exist_ok=True)
    with options.report.open("w", encoding="utf-8") as report:
        run = Run(options.seconds, report)
        try:
            run_steps(run, options)
        except KeyboardInterrupt:
            run.verdicts["the rest"] = f"{CUT_SHORT} by Ctrl-C"
        run.say(f"\n== summary, at {time.monotonic() - run.start:.0f} s")
        for name, verdict in run.verdicts.items():
            run.say(f"{name}: {verdict}")
    print(f"\nThe report is in {options.report}")
    return int(any(verdict.startswith((FAILED, CUT_SHORT)) for verdict in run.verdicts.values()))


if __name__ == "__main__":
    sys.exit(main())
