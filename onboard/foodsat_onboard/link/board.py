"""What each command does. The live bundle stays in use until a new one has passed."""

import json
import logging
import os
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from foodsat_onboard.link import telemetry
from foodsat_onboard.link.cameras import BoardCamera
from foodsat_onboard.link.core import Core
from foodsat_onboard.link.fly_core import FlyCore
from foodsat_onboard.link.loaded_bundle import LoadedBundle
from foodsat_onboard.link.store import Store
from foodsat_onboard.link.timed_flight import Damaged, TimedFlight, scrub
from foodsat_shared import FoodsatError
from foodsat_shared.errors import describe_os_error
from foodsat_shared.link.listing import Listing, bundle_id, unpack_listing
from foodsat_shared.link.messages import CUE_READERS, DIGEST_BYTES, FLIP, HELD, PIECE, Command, Cue

SPARE_DISK_BYTES = 2**20

log = logging.getLogger(__name__)


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    """Whatever goes wrong becomes a refusal, since nothing that arrives may end the server."""
    try:
        yield
    except FoodsatError:
        raise
    except (ValueError, struct.error) as error:
        raise FoodsatError(f"{what}: it is malformed ({error}).") from None
    except OSError as error:
        raise FoodsatError(describe_os_error(error)) from None
    except Exception as error:
        log.exception("%s failed.", what)
        raise FoodsatError(f"{what}: it failed with {type(error).__name__}. Read the server's log.") from None


class Board:
    def __init__(
        self,
        store: Store,
        camera: BoardCamera | None = None,
        fly: Sequence[str] | None = None,
        allows_faults: bool = False,
    ) -> None:
        self._store, self._camera, self._fly, self._allows_faults = store, camera, fly, allows_faults
        self._identity = telemetry.identity() | {"boot": os.urandom(8).hex()}
        self._core = FlyCore(fly) if fly else Core()
        self._bundles: list[LoadedBundle] = []  # the live one, then the previous
        self._validated: LoadedBundle | None = None  # its last pair is staged
        self._flight: TimedFlight | None = None
        self._offer: Listing = ()
        self._held: list[int] = []
        self._repairs = 0
        self.wants_restart = False
        self._commands: dict[int, Callable[[bytes], bytes | None]] = {
            Command.STATUS: self._status_command,
            Command.OFFER: self._offer_command,
            Command.PIECE: self._piece_command,
            Command.VALIDATE: self._validate_command,
            Command.ACTIVATE: self._activate_command,
            Command.ROLL_BACK: self._roll_back_command,
            Command.START: self._start_command,
            Command.FLIP: self._flip_command,
            Command.RESTART: self._restart_command,
            **{code: partial(self._cue_command, read) for code, read in CUE_READERS.items()},
        }
        self._restore()

    def answer(self, code: int, body: bytes) -> bytes:
        """Raise FoodsatError, with the cause, for a command that cannot be done."""
        if code not in self._commands:
            raise FoodsatError(f"Command {code} is unknown. Upgrade foodsat on the board.")
        with _refusing(Command(code).name):
            return self._commands[code](body) or b""

    def forget_host(self) -> None:
        """End what a host had begun. The pieces that it sent stay on disk."""
        self._offer, self._validated, self._flight = (), None, None

    def close(self) -> None:
        self._core.close()
        self._store.close()

    @property
    def live_id(self) -> str | None:
        return bundle_id(self._bundles[0].listing) if self._bundles else None

    def _restore(self) -> None:
        """Activate the previous bundle and then the live one, so that the tables stand as they did."""
        try:
            kept = self._store.bundles()
        except FoodsatError as error:
            log.warning("%s", error)
            return
        for listing in reversed(kept):
            try:
                with _refusing("loading it"):
                    bundle = self._load(listing)
                    self._core.activate()
                self._bundles.insert(0, bundle)
            except FoodsatError as error:
                log.warning("Bundle %.12s cannot fly: %s", bundle_id(listing), error)

    def _load(self, listing: Listing) -> LoadedBundle:
        """Stage a bundle that has been live before."""
        self._validated = None
        return LoadedBundle(self._store, listing, self._core, skips_older=True)

    def _record(self, bundles: list[LoadedBundle]) -> None:
        """If the disk refuses, the old bundle stays live, and its next flight loads its pair again."""
        self._offer, self._validated, self._flight = (), None, None
        listings = [bundle.listing for bundle in bundles]
        self._store.record(listings)
        self._bundles = bundles
        log.info("Bundle %.12s is live.", self.live_id)
        self._store.keep_only(listings)

    def _live_bundle(self) -> LoadedBundle:
        if not self._bundles:
            raise FoodsatError("The board has no bundle. Upload one.")
        return self._bundles[0]

    def _repair(self, damage: Damaged) -> None:
        log.warning("Loading the bundle from disk again, after a scrub: %s", damage)
        self._flight = None
        self._bundles[0] = self._load(self._live_bundle().listing)
        self._core.advance()
        self._repairs += 1

    def _status_command(self, body: bytes) -> bytes:
        status = {
            "live": self.live_id,
            "previous": bundle_id(self._bundles[1].listing) if len(self._bundles) > 1 else None,
            "kernel": self._core.kernel,
            "emulated": any(Path(word).name.startswith("qemu-") for word in self._fly or ()),
            "has_frames": self._camera is not None,
            "allows_faults": self._allows_faults,
            "repairs": self._repairs,
        }
        return json.dumps(self._identity | status | telemetry.health()).encode()

    def _offer_command(self, body: bytes) -> bytes:
        listing = unpack_listing(body)
        self._offer = ()
        self._validated = None
        self._store.keep_only([*(bundle.listing for bundle in self._bundles), listing])
        self._held = [self._store.held_bytes(entry) for entry in listing]
        lacking, free = sum(entry.size for entry in listing) - sum(self._held), self._store.free_bytes()
        if lacking and lacking + SPARE_DISK_BYTES > free:
            raise FoodsatError(f"The upload needs {lacking:,} bytes, and the board's disk has {free:,} free.")
        self._offer = listing
        return b"".join(map(HELD.pack, self._held))

    def _piece_command(self, body: bytes) -> bytes:
        (number, offset), piece = PIECE.unpack_from(body), body[PIECE.size :]
        if number >= len(self._offer) or not offset < offset + len(piece) <= self._offer[number].size:
            raise FoodsatError("The piece lies outside the files that were offered.")
        if offset == self._held[number]:
            self._held[number] = self._store.append(self._offer[number], piece)
        return HELD.pack(self._held[number])

    def _validate_command(self, body: bytes) -> None:
        if not self._offer:
            raise FoodsatError("No bundle was offered.")
        self._validated = None
        self._validated = LoadedBundle(self._store, self._offer, self._core)

    def _activate_command(self, body: bytes) -> None:
        if not (self._offer and self._validated):
            raise FoodsatError("No bundle has been validated.")
        is_live = bundle_id(self._offer) == self.live_id
        (self._core.advance if is_live else self._core.activate)()
        self._record([self._validated, *(self._bundles[1:] if is_live else self._bundles[:1])])

    def _roll_back_command(self, body: bytes) -> None:
        if len(self._bundles) < 2:
            raise FoodsatError("The board has no previous bundle to roll back to.")
        previous = self._bundles[1]
        previous.check_files()
        try:
            self._core.roll_back()
        except FoodsatError as error:
            log.warning("Loading the previous bundle from disk: %s", error)
            previous = self._load(previous.listing)
            self._core.advance()
        self._record([previous])

    def _start_command(self, body: bytes) -> bytes:
        digest, saved = body[:DIGEST_BYTES], body[DIGEST_BYTES:]
        # A policy is staged where an upload would be.
        self._flight = self._validated = None
        try:
            scrub(self._core)
        except Damaged as damage:
            self._repair(damage)
        bundle = self._live_bundle()
        bundle.select(digest)
        self._flight = TimedFlight(self._core, saved, bundle.network_bytes, self._camera)
        return self._flight.view.pack()

    def _cue_command(self, read: Callable[[bytes], Cue], body: bytes) -> bytes:
        if self._flight is None:
            raise FoodsatError("No flight is under way. Start one.")
        try:
            return self._flight.answer(read(body)).pack()
        except Damaged as damage:
            self._repair(damage)
            return b""

    def _flip_command(self, body: bytes) -> None:
        self._check_faults()
        (in_model, bit), (model, policy) = FLIP.unpack(body), self._core.live
        is_loaded = bool(model and model.native is not None) if in_model else bool(policy)
        if not is_loaded:
            raise FoodsatError("libfoodsat has not loaded such a table.")
        self._core.flip(in_model, bit)
        if self._flight:
            # The library trusts a loaded table, so a rehearsal must not wait for a large table's turn.
            self._flight.unscrubbed_bytes = 0

    def _restart_command(self, body: bytes) -> None:
        self._check_faults()
        self.wants_restart = True

    def _check_faults(self) -> None:
        if not self._allows_faults:
            raise FoodsatError("The board takes no faults. Start it with --allow-faults.")
