"""How stored data is compressed: in zlib's format, with ISA-L, which is five times as fast as zlib itself."""

from isal import isal_zlib


def pack(data: bytes) -> bytes:
    return isal_zlib.compress(data)


def unpack(data: bytes | memoryview) -> bytes:
    return isal_zlib.decompress(data)
