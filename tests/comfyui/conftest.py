import pytest

from support.comfy import ComfyUI


@pytest.fixture
def comfy(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYRAST_BACKEND", "cpu")
    return ComfyUI(tmp_path)
