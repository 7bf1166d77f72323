"""A note inside a file that names the command which made it, with a digest, so that an edited file no longer counts."""

import hashlib
import struct
import zlib
from pathlib import Path

from anyrast.files.writing import StrPath

_PNG_START, _PNG_END = b"\x89PNG\r\n\x1a\n", b"IEND\xaeB`\x82"
_PNG_HEADER_BYTES = 33
_DIGEST_CHARACTERS = 16
_LARGEST_SIGNED = 1 << 31


def _signature(data: bytes, command: str) -> tuple[int, bytes]:
    """Where the signature goes, and its bytes, whose length does not depend on the contents."""
    text = f"anyrast {command} 1:{hashlib.sha256(data).hexdigest()[:_DIGEST_CHARACTERS]}".encode()
    if data.startswith(_PNG_START):
        chunk = b"tEXtmade-by\0" + text
        return _PNG_HEADER_BYTES, struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    if data.startswith(b"{"):
        return 1, b'\n "made-by": "' + text + b'",'
    return 0, b"# made-by " + text + b"\n"


def signed(data: bytes, command: str) -> bytes:
    """Adds the signature of `command` to `data`: a PNG, a JSON object with members, or text with # comments."""
    place, signature = _signature(data, command)
    return data[:place] + signature + data[place:]


def is_signed(path: StrPath, command: str) -> bool:
    """Says whether the file is as `command` wrote it, or is a PNG of `command`'s that has lost its end."""
    file = Path(path)
    if not file.is_file() or file.stat().st_size > _LARGEST_SIGNED:
        return False
    data = file.read_bytes()
    place, sample = _signature(data[: len(_PNG_START)], command)
    if data.startswith(_PNG_START) and _PNG_END not in data:
        return data.startswith(sample[: sample.index(b":")], place)
    return signed(data[:place] + data[place + len(sample) :], command) == data
