"""Reading pictures of high dynamic range."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# 16,384 x 8,192, the largest that libraries of environments commonly offer.
MAX_PIXELS = 1 << 27
_HDR_AND_EXR_STARTS = (b"#?", b"v/")
# What overflowed in a file of half floats.
_LARGEST_HALF = 65504.0


def read_hdr(path: str | os.PathLike[str]) -> NDArray[np.float32]:
    """Reads a Radiance HDR or OpenEXR file as linear RGB [height, width, 3]. It needs anyrast's extra `hdr`.

    Negative values and NaN become 0, and infinity becomes 65504.
    """
    with Path(path).open("rb") as file:
        if file.read(2) not in _HDR_AND_EXR_STARTS:
            raise ValueError(f"{path}: not a Radiance HDR or OpenEXR file")
    try:
        import OpenImageIO
    except ImportError as error:
        raise ImportError(f"{path}: reading HDR and EXR files needs OpenImageIO: pip install 'anyrast[hdr]'") from error

    picture = OpenImageIO.ImageBuf(os.fspath(path))
    # An EXR file may store only a part of its picture.
    whole = picture.roi_full
    if max(whole.npixels, picture.roi.npixels) > MAX_PIXELS:
        raise ValueError(f"{path}: {whole.width}x{whole.height} is more than the limit of {MAX_PIXELS:,} pixels")
    if picture.has_error or not picture.read(force=True):
        raise ValueError(f"{path}: cannot read the picture: {picture.geterror()}")
    whole.chend = 3 if picture.nchannels >= 3 else 1
    pixels = np.asarray(picture.get_pixels(OpenImageIO.FLOAT, whole))
    np.nan_to_num(pixels, copy=False, posinf=_LARGEST_HALF, neginf=0)
    return np.broadcast_to(pixels, (whole.height, whole.width, 3)).clip(0)
