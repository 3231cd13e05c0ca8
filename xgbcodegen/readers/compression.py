"""Compressed files, such as joblib writes."""

import bz2
import lzma
import zlib
from typing import Any

from xgbcodegen.errors import ModelError
from xgbcodegen.readers import limits

_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


def decompress(data: bytes) -> bytes:
    if data.startswith(b"\x04\x22"):
        raise ModelError("the file is compressed with LZ4; unpack it first with `lz4 -d`")
    unpacker: Any = zlib.decompressobj(_ZLIB_OR_GZIP)
    if data.startswith(b"BZ"):
        unpacker = bz2.BZ2Decompressor()
    elif data.startswith((b"\xfd", b"\x5d")):
        unpacker = lzma.LZMADecompressor(memlimit=2 * limits.UNPACKED_BYTES)
    limit = min(limits.FILE_BYTES, max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * len(data)))
    try:
        unpacked: bytes = unpacker.decompress(data, limit + 1)
    except (zlib.error, lzma.LZMAError, OSError) as error:
        raise ModelError(f"the compressed file is damaged: {error}") from None
    if len(unpacked) > limit:
        raise ModelError(
            f"the file unpacks to more than the limit of {limit:,} bytes; if it is a model, "
            "save it uncompressed"
        )
    if not unpacker.eof:
        raise ModelError("the compressed file is truncated")
    return unpacked
