"""How stored data is compressed."""

import zlib


def pack(data: bytes) -> bytes:
    return zlib.compress(data, 3)


def unpack(data: bytes | memoryview) -> bytes:
    return zlib.decompress(data)
