import pytest

from anyrast import files, mesh


@pytest.fixture
def load(tmp_path):
    def write_and_load(name, contents, **options):
        files.write_bytes(tmp_path / name, contents.encode() if isinstance(contents, str) else contents)
        return mesh.load(tmp_path / name, **options)

    return write_and_load
