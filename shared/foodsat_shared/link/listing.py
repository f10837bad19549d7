"""A bundle as the link knows it: files that are named by their SHA-256 alone."""

import hashlib
import struct
from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from foodsat_shared.errors import FoodsatError

MAX_FILES = 8192
MAX_FILE_BYTES = 256 * 2**20
MAX_BUNDLE_BYTES = 1024 * 2**20
ENTRY = struct.Struct(">BI32s")


class Role(IntEnum):
    MODEL_BIN = 1
    MODEL_TFLITE = 2
    DESCRIPTION = 3  # JSON: what model.bin says of itself, for a .tflite
    POLICY = 4


class Entry(NamedTuple):
    role: int
    size: int
    digest: bytes


Listing = tuple[Entry, ...]
MODEL_ROLES: tuple[dict[Role, int], ...] = (
    {},
    {Role.MODEL_BIN: 1},
    {Role.MODEL_TFLITE: 1, Role.DESCRIPTION: 1},
)


def entry_for(role: Role, content: bytes) -> Entry:
    return Entry(role, len(content), hashlib.sha256(content).digest())


def pack_listing(listing: Iterable[Entry]) -> bytes:
    return b"".join(ENTRY.pack(*entry) for entry in listing)


def bundle_id(listing: Listing) -> str:
    return hashlib.sha256(pack_listing(listing)).hexdigest()


def unpack_listing(body: bytes) -> Listing:
    if len(body) % ENTRY.size or not 1 <= len(body) // ENTRY.size <= MAX_FILES:
        raise FoodsatError(f"A bundle's listing has 1 to {MAX_FILES:,} entries of {ENTRY.size} bytes.")
    listing = tuple(map(Entry._make, ENTRY.iter_unpack(body)))
    sizes = [entry.size for entry in listing]
    if min(sizes) == 0 or max(sizes) > MAX_FILE_BYTES or sum(sizes) > MAX_BUNDLE_BYTES:
        raise FoodsatError(
            f"A file may have 1 to {MAX_FILE_BYTES:,} bytes, and a bundle {MAX_BUNDLE_BYTES:,}. "
            "Plan less at once."
        )
    others = dict(Counter(entry.role for entry in listing if entry.role != Role.POLICY))
    if others not in MODEL_ROLES or len({entry.digest for entry in listing}) < len(listing):
        raise FoodsatError("A bundle has at most one model, and no file twice.")
    return listing
