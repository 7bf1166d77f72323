import errno
import io
import os
import warnings

import numpy as np
import pytest
import torch
from PIL import Image

from anyrast import files


def encoded(picture, format="PNG", **options):
    buffer = io.BytesIO()
    picture.save(buffer, format, **options)
    return buffer.getvalue()


def palette_picture():
    picture = Image.new("P", (2, 2), 1)
    picture.putpalette([0, 0, 0, 10, 20, 30])
    return picture


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (encoded(Image.new("L", (2, 2), 77)), (77, 77, 77, 255)),
        (encoded(Image.new("LA", (2, 2), (77, 9))), (77, 77, 77, 9)),
        (encoded(Image.new("1", (2, 2), 1)), (255, 255, 255, 255)),
        (encoded(palette_picture()), (10, 20, 30, 255)),
        (encoded(palette_picture(), transparency=1), (10, 20, 30, 0)),
        (encoded(Image.fromarray(np.full((2, 2), 77 * 257, np.uint16))), (77, 77, 77, 255)),
        (encoded(Image.new("F", (2, 2), 0.2), "TIFF"), (51, 51, 51, 255)),
        (encoded(Image.new("CMYK", (2, 2), (255, 0, 0, 0)), "JPEG", quality=100), (0, 255, 255, 255)),
    ],
    ids=["grey", "grey-alpha", "1-bit", "palette", "palette-alpha", "16-bit", "float", "cmyk"],
)
def test_every_mode_reads_as_rgba(data, expected):
    np.testing.assert_array_equal(files.read_image(data), np.full((2, 2, 4), expected))


def test_a_rotated_photograph_comes_upright():
    stored = np.zeros((16, 32), np.uint8)
    stored[:, :16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6  # The stored left is the top.
    data = encoded(Image.fromarray(stored), "JPEG", exif=exif)
    np.testing.assert_allclose(files.read_image(data)[..., 0], stored.T, atol=2)
    np.testing.assert_allclose(files.read_image(data, upright=False)[..., 0], stored, atol=2)


def test_alpha_is_laid_over_white_where_it_cannot_stay(tmp_path):
    half_red = np.full((8, 8, 4), (1, 0, 0, 0.5))
    files.write_image(tmp_path / "a.JPG", half_red)
    np.testing.assert_allclose(files.read_image(tmp_path / "a.JPG")[0, 0], (255, 127, 127, 255), atol=2)
    assert files.read_image(files.encode_image(half_red), background="white")[0, 0].tolist() == [255, 127, 127]


def test_bad_pictures_name_the_cause(tmp_path):
    data = encoded(Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8)))
    (tmp_path / "cut.png").write_bytes(data[:1000])
    with pytest.raises(ValueError, match=r"cut\.png: .*truncated"):
        files.read_image(tmp_path / "cut.png")
    with pytest.raises(ValueError, match="upload: not a picture"):
        files.read_image(b"hello", name="upload")
    with pytest.raises(ValueError, match="64x64 is more than the limit of 4,095"):
        files.read_image(data, max_pixels=4095)
    with pytest.raises(ValueError, match="must end in a picture format"):
        files.write_image(tmp_path / "a.xyz", np.zeros((2, 2)))
    with pytest.raises(ValueError, match=r"not \[3, 8, 8\]"):
        files.write_image(tmp_path / "a.png", np.zeros((3, 8, 8)))
    with pytest.raises(ValueError, match=r"must have pixels, but its shape is \[0, 8, 3\]"):
        files.write_image(tmp_path / "a.png", np.zeros((0, 8, 3)))


def test_postscript_is_not_run():
    with pytest.raises(ValueError, match="PostScript"):
        files.read_image(encoded(Image.new("RGB", (2, 2)), "EPS"))


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "AVIF"])
def test_a_damaged_picture_gives_pixels_or_a_value_error(format):
    if format not in Image.registered_extensions().values():
        pytest.skip(f"this Pillow has no {format}")
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "make", 0x011A: 72.0})
    sound, rng = encoded(Image.new("RGB", (16, 16)), format, exif=exif.tobytes()), np.random.default_rng(0)
    for _ in range(200):
        data = np.frombuffer(sound, np.uint8).copy()
        data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                assert files.read_image(data.tobytes(), max_pixels=10_000, name="upload").shape[2] == 4
        except ValueError as error:
            assert str(error).startswith("upload: ")


def test_a_tensor_from_autocast_is_written():
    image = torch.full((2, 2, 3), 0.5, dtype=torch.bfloat16, requires_grad=True)
    assert files.read_image(files.encode_image(image))[0, 0].tolist() == [128, 128, 128, 255]


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(OSError, match=r"taken.*a\.bin"):
        files.write_bytes(tmp_path / "taken/a.bin", b"")


def test_floats_are_rounded_and_clamped_and_notes_kept(tmp_path):
    path = tmp_path / "new folder/a.png"
    files.write_image(path, np.array([[-1, 0.5, 2, np.nan]]), notes={"key": "välue"})
    assert files.read_image(path)[0, :, 0].tolist() == [0, 128, 255, 0]
    assert files.read_notes(path) == {"key": "välue"}
    path.write_bytes(path.read_bytes()[:-20])
    assert files.read_notes(path) == {}


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, fault):
    path = tmp_path / "a.bin"
    path.write_bytes(b"old")
    with pytest.raises(type(fault)) as raised, files.atomic_write(path) as file:
        file.write(b"half")
        raise fault
    assert getattr(raised.value, "filename", str(path)) == str(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


@pytest.mark.skipif(os.name == "nt", reason="POSIX links and modes")
def test_replacing_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    files.write_bytes(tmp_path / "link", b"new")
    assert (tmp_path / "real").read_bytes() == b"new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
