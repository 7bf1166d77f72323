"""Tests that take the fixture `backend` run on each back end in ANYRAST_TEST_BACKENDS, by name: none may fall back."""

import os

import pytest
from hypothesis import HealthCheck, settings

BACKENDS = os.environ.get("ANYRAST_TEST_BACKENDS", "cpu,opencl").split(",")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(params=BACKENDS)
def backend(request, monkeypatch):
    monkeypatch.setenv("ANYRAST_BACKEND", request.param)
    return request.param


@pytest.fixture
def device(backend):
    import torch

    return torch.device("cuda", 0) if backend in ("cuda", "hip") else torch.device("cpu")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """`make gpu-check` installs nothing, so tests that reach a missing mesh library are skipped, except in CI."""
    try:
        return (yield)
    except Exception as error:
        cause = error
        while cause is not None and not isinstance(cause, ModuleNotFoundError):
            cause = cause.__context__
        if cause is not None and cause.name in ("trimesh", "xatlas") and os.environ.get("CI") != "true":
            pytest.skip(f"needs {cause.name}")
        raise
