"""The text of mesh files, as Windows programs write it too."""

import json
import re


def decode_text(data: bytes) -> str:
    """UTF-8, or what a byte-order mark says. Names in another encoding are escaped, and so stay distinct."""
    encoding = json.detect_encoding(data)
    return data.decode(encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")


def with_plain_nans(text: str) -> str:
    """Programs built with Visual C++ write a normal without direction as -1.#IND00 or -nan(ind)."""
    return re.sub(r"1\.#(?:IND|INF|QNAN)\d*", "nan", text).replace("nan(ind)", "nan")
