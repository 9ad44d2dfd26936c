"""How stored data is compressed: in zlib's format, with ISA-L, which is five times as fast as zlib itself."""

from collections.abc import Iterable

from isal import isal_zlib


def pack(data: bytes) -> bytes:
    return isal_zlib.compress(data)


def pack_pieces(pieces: Iterable[bytes]) -> bytes:
    """As `pack` of them all, which are never held at once."""
    packer = isal_zlib.compressobj()
    return b"".join([*map(packer.compress, pieces), packer.flush()])


def unpack(data: bytes | memoryview) -> bytes:
    return isal_zlib.decompress(data)
