"""The board's disk: files named by their SHA-256, and one record of which bundles they make.

A file enters whole or not at all, and the record is replaced in one step. So a power cut at any moment
leaves the old bundle or the new one.
"""

import fcntl
import hashlib
import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from foodsat_shared import FoodsatError
from foodsat_shared.files import flush_to_disk, write_whole
from foodsat_shared.link.listing import Entry, Listing, pack_listing, unpack_listing
from foodsat_shared.manifest import read_versioned

RECORD, KIND, FORMAT = "board.json", "board", 1
OURS = "[0-9a-f]" * 64


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self._files = folder, folder / "files"
        self._files.mkdir(parents=True, exist_ok=True)
        self._lock = (folder / "lock").open("w")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FoodsatError(
                f"{folder}: another server keeps its bundles here. Give another --store."
            ) from None
        for draft in folder.glob(".board.*.draft.json"):
            draft.unlink()

    def close(self) -> None:
        self._lock.close()

    def bundles(self) -> list[Listing]:
        """Return the live bundle and then the previous one, as far as there are any."""
        path = self.folder / RECORD
        if not path.exists():
            return []
        record = read_versioned(path, KIND, FORMAT)
        try:
            return [unpack_listing(bytes.fromhex(listing)) for listing in record["bundles"]]
        except (KeyError, TypeError, ValueError, FoodsatError):
            raise FoodsatError(f"{path}: it is corrupt. Upload the bundle again.") from None

    def record(self, bundles: Iterable[Listing]) -> None:
        flush_to_disk(self._files)
        listings = [pack_listing(listing).hex() for listing in bundles]
        write_whole(self.folder / RECORD, json.dumps({"kind": KIND, "format": FORMAT, "bundles": listings}))

    def keep_only(self, bundles: Iterable[Listing]) -> None:
        kept = {entry.digest.hex() for listing in bundles for entry in listing}
        for path in (*self._files.glob(OURS), *self._files.glob(f"{OURS}.part")):
            if path.stem not in kept:
                path.unlink()

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._files).free

    def read(self, entry: Entry) -> bytes:
        if (content := _content_if_right(self._whole(entry), entry)) is None:
            raise FoodsatError(f"file {entry.digest.hex()[:12]}: it is missing or corrupt. Upload it again.")
        return content

    def held_bytes(self, entry: Entry) -> int:
        """Return how much of a file need not be sent."""
        if _content_if_right(self._whole(entry), entry) is not None:
            return entry.size
        return self.append(entry, b"") if self._part(entry).exists() else 0

    def append(self, entry: Entry, piece: bytes) -> int:
        """Return how much is held now. That is 0 where the finished file turns out to be wrong."""
        part = self._part(entry)
        with part.open("ab") as file:
            file.write(piece)
            held = file.tell()
        if held < entry.size:
            return held
        if _content_if_right(part, entry) is None:
            part.unlink()
            return 0
        flush_to_disk(part)
        part.replace(self._whole(entry))
        return held

    def _whole(self, entry: Entry) -> Path:
        return self._files / entry.digest.hex()

    def _part(self, entry: Entry) -> Path:
        return self._whole(entry).with_suffix(".part")


def _content_if_right(path: Path, entry: Entry) -> bytes | None:
    if not path.exists() or path.stat().st_size != entry.size:
        return None
    content = path.read_bytes()
    return content if hashlib.sha256(content).digest() == entry.digest else None
