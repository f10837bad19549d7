"""Making a bundle live on the board, with as few bytes as will do."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from foodsat_ground.hil.link.remote import Remote
from foodsat_ground.hil.link.transport import BoardFault
from foodsat_shared.link.listing import (
    Entry,
    Listing,
    Role,
    bundle_id,
    entry_for,
    pack_listing,
    unpack_listing,
)
from foodsat_shared.link.messages import HELD, PIECE, Command

MAX_RETRIES = 3

# Called with the bytes that the board holds, and those that it needs in all.
Progress = Callable[[int, int], None]


class Upload:
    """The files of a bundle that fly."""

    def __init__(self, files: Iterable[tuple[Role, bytes]]) -> None:
        self.contents: dict[Entry, bytes] = {entry_for(role, content): content for role, content in files}
        # Checked here as the board will check it.
        self.listing: Listing = unpack_listing(pack_listing(sorted(self.contents)))

    @cached_property
    def id(self) -> str:
        return bundle_id(self.listing)

    @property
    def size_bytes(self) -> int:
        return sum(entry.size for entry in self.listing)


@dataclass
class UplinkCost:
    bundle_bytes: int
    lacking_bytes: int = 0  # what the board did not have
    sent_bytes: int = 0  # of files
    link_bytes: int = 0  # both ways, with all headers, replies and repeats
    seconds: float = 0.0
    was_live: bool = False

    def __str__(self) -> str:
        if self.was_live and not self.lacking_bytes:
            return f"The bundle ({self.bundle_bytes:,} bytes) was live already, so no file was sent."
        return (
            f"The board lacked {self.lacking_bytes:,} of {self.bundle_bytes:,} bytes. Making it live took "
            f"{self.link_bytes:,} bytes on the link, and {self.seconds:.3g} s."
        )


def uplink(remote: Remote, upload: Upload, progress: Progress | None = None) -> UplinkCost:
    done = UplinkCost(upload.size_bytes, was_live=remote.status().live == upload.id)
    traffic, began_s = remote.link.line.traffic, time.perf_counter()
    bytes_before = traffic.total_bytes

    def attempt() -> None:
        # Even a live bundle is offered: its files may have rotted on the board's disk since it was loaded.
        _send_files(remote, upload, done, progress)
        remote.tell(Command.VALIDATE)
        remote.tell(Command.ACTIVATE)

    remote.retry(attempt)
    done.link_bytes, done.seconds = traffic.total_bytes - bytes_before, time.perf_counter() - began_s
    return done


def _send_files(remote: Remote, upload: Upload, done: UplinkCost, progress: Progress | None) -> None:
    def read_held(reply: bytes) -> list[int]:
        counts = zip(HELD.iter_unpack(reply), upload.listing, strict=True)
        return [min(count, entry.size) for (count,), entry in counts]

    held = remote.ask(Command.OFFER, pack_listing(upload.listing), read_held)
    lacking = done.bundle_bytes - sum(held)
    done.lacking_bytes = max(done.lacking_bytes, lacking)
    for number, entry in enumerate(upload.listing):
        offset, retries = held[number], 0
        while offset < entry.size:
            piece = upload.contents[entry][offset : offset + remote.link.piece_bytes - PIECE.size]
            (reached,) = remote.ask(Command.PIECE, PIECE.pack(number, offset) + piece, HELD.unpack)
            done.sent_bytes += len(piece)
            lacking -= reached - offset
            retries += reached <= offset
            if retries > MAX_RETRIES:
                raise BoardFault("A file keeps arriving wrong on the board. Check its memory and its disk.")
            offset = reached
            if progress:
                progress(done.lacking_bytes - lacking, done.lacking_bytes)
