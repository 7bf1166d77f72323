import pytest

import anyrast
from anyrast import _core


@pytest.fixture
def cpu_settings():
    """Every instruction set at several thread counts, as an iterator that switches to each in turn."""

    def settings(threads=(1, 2, 5, 19)):
        for name in _core.instruction_sets():
            _core.use_instruction_set(name)
            for count in threads:
                anyrast.set_threads(count)
                yield name

    yield settings
    _core.use_instruction_set(_core.instruction_sets()[-1])
    anyrast.set_threads(0)


@pytest.fixture(params=_core.instruction_sets()[:-1])
def narrower_cpu(request):
    """The instruction sets that the fixture `backend` does not reach."""
    _core.use_instruction_set(request.param)
    yield
    _core.use_instruction_set(_core.instruction_sets()[-1])
