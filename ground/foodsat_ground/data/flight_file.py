"""The header that starts every file that flies."""

import struct
import zlib


def seal(magic: bytes, version: int, body: bytes) -> bytes:
    """Put magic, format version, length and CRC-32 before `body`. The CRC covers all but itself."""
    lead = struct.pack("<4sII", magic, version, 16 + len(body))
    return lead + struct.pack("<I", zlib.crc32(body, zlib.crc32(lead))) + body
