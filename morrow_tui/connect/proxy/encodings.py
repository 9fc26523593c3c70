"""Unpacking a compressed body, to a bounded size."""

import io
import sys
import zlib

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


class UnreadableEncodingError(Exception):
    """The bytes are not what their Content-Encoding says, or it names a method that is unknown here."""


def unpacked(raw: bytes, encoding: str, limit: int) -> bytes:
    """The content, or one byte more than `limit` of it."""
    try:
        for method in reversed(encoding.lower().replace(",", " ").split()):
            if method == "zstd":
                raw = zstd.ZstdFile(io.BytesIO(raw)).read(limit + 1)
            elif method != "identity":
                raw = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(raw, limit + 1)
    except (zlib.error, zstd.ZstdError, EOFError):
        raise UnreadableEncodingError from None
    return raw
