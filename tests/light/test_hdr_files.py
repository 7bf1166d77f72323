import sys

import numpy as np
import pytest

from anyrast import files, light

OpenImageIO = pytest.importorskip("OpenImageIO")

PICTURE = np.float32(2.0 ** np.arange(-6, 12).reshape(3, 6, 1) * [1, 0.5, 0.25])


def written(path, pixels, type="float", **fields):
    spec = OpenImageIO.ImageSpec(pixels.shape[1], pixels.shape[0], pixels.shape[2], type)
    for name, value in fields.items():
        setattr(spec, name, value)
    output = OpenImageIO.ImageOutput.create(str(path))
    assert output.open(str(path), spec) and output.write_image(np.float32(pixels)) and output.close()
    return path


@pytest.mark.parametrize(("name", "type"), [("sky.hdr", "float"), ("небо.exr", "float"), ("SKY.EXR", "half")])
def test_values_and_rows_are_kept(tmp_path, name, type):
    path = written(tmp_path / name, PICTURE, type)
    np.testing.assert_allclose(light.read_hdr(path), PICTURE, rtol=0.02)
    np.testing.assert_array_equal(light.Environment(path).table(), light.Environment(light.read_hdr(path)).table())


def test_a_file_that_is_replaced_is_read_again(tmp_path):
    for scale in (1, 2):
        np.testing.assert_array_equal(light.read_hdr(written(tmp_path / "a.exr", scale * PICTURE)), scale * PICTURE)


def test_a_wrong_extension_does_no_harm(tmp_path):
    path = written(tmp_path / "a.exr", PICTURE).rename(tmp_path / "a.hdr")
    np.testing.assert_array_equal(light.read_hdr(path), PICTURE)


def test_grey_is_repeated_and_alpha_is_dropped(tmp_path):
    grey, rgba = PICTURE[..., :1], np.dstack([PICTURE, 0 * PICTURE[..., 0] + 1])
    np.testing.assert_array_equal(light.read_hdr(written(tmp_path / "grey.exr", grey)), grey.repeat(3, -1))
    np.testing.assert_array_equal(light.read_hdr(written(tmp_path / "rgba.exr", rgba)), PICTURE)


def test_a_cropped_picture_keeps_its_place(tmp_path):
    path = written(tmp_path / "a.exr", PICTURE, x=1, y=2, full_width=10, full_height=5)
    np.testing.assert_array_equal(light.read_hdr(path), np.pad(PICTURE, [(2, 0), (1, 3), (0, 0)]))


def test_values_that_are_no_light_are_replaced(tmp_path):
    path = written(tmp_path / "a.exr", np.float32([[[np.inf, np.nan, -1]]]), "half")
    assert light.read_hdr(path).tolist() == [[[65504, 0, 0]]]


@pytest.mark.parametrize("name", ["a.hdr", "a.exr"])
@pytest.mark.parametrize("share", [0.005, 0.7])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name, share):
    path = written(tmp_path / name, np.random.default_rng(0).random((32, 64, 3)))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"{name}: cannot read the picture: ."):
        light.read_hdr(path)


def test_other_failures_name_their_cause(tmp_path, monkeypatch):
    files.write_image(tmp_path / "a.png", PICTURE.clip(0, 1))
    with pytest.raises(ValueError, match="not a Radiance HDR or OpenEXR file"):
        light.read_hdr(tmp_path / "a.png")
    with pytest.raises(ValueError, match="twice as wide as it is high, but this is 4x24"):
        light.Environment(written(tmp_path / "cube.exr", np.ones((24, 4, 3))))
    with pytest.raises(FileNotFoundError):
        light.read_hdr(tmp_path / "missing.hdr")
    path = written(tmp_path / "a.exr", PICTURE, full_width=32000, full_height=16000)
    with pytest.raises(ValueError, match="32000x16000 is more than the limit"):
        light.read_hdr(path)
    monkeypatch.setitem(sys.modules, "OpenImageIO", None)
    with pytest.raises(ImportError, match=r"anyrast\[hdr\]"):
        light.read_hdr(path)
