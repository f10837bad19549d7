"""The commands, and the bodies of those that fly. A bad body raises ValueError or struct.error."""

import math
import struct
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_MESSAGE_BYTES = 64 * 2**20
DIGEST_BYTES = 32
STAGES = ("scrub", "frame", "infer", "reduce", "decide")

PIECE = struct.Struct(">HI")  # the entry's number, offset
HELD = struct.Struct(">I")
FLIP = struct.Struct(">?I")  # in the model rather than the policy, bit
VIEW = struct.Struct(">4H?")
SIGHT = struct.Struct(">B4HIIB?")  # source, cells, height, width, bands, masked
RAW_FRAME = struct.Struct(">q3iIIB")  # time, roll, pitch, yaw, height, width, bytes a band
STATE = struct.Struct(">q3?2i2I")
DECISION = struct.Struct(">HH?3i3q")
STANDING = struct.Struct(">BI2iIq")
ANSWER = struct.Struct(f">{DECISION.size}s{VIEW.size}s{STANDING.size}s{len(STAGES)}QII")
LATEST_UNIX_MS = 2**62


class Command(IntEnum):
    STATUS = 16
    OFFER = 17
    PIECE = 18
    VALIDATE = 19
    ACTIVATE = 20
    ROLL_BACK = 21
    START = 22
    STEP = 23
    FLIP = 24
    RESTART = 25
    SEE = 26
    TARGETS = 27
    SYNC = 28
    CAPTURE_FAILED = 29


class Source(IntEnum):
    NOTHING = 0
    PIXELS = 1
    LEVELS = 2  # each cell's cloud, for a bundle with no model
    BOARD = 3  # the board is to take a frame itself


class Cells(NamedTuple):
    row: int = 0
    col: int = 0
    rows: int = 0
    cols: int = 0

    @classmethod
    def of(cls, rows: slice, cols: slice) -> "Cells":
        return cls(rows.start, cols.start, rows.stop - rows.start, cols.stop - cols.start)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.row, self.row + self.rows), slice(self.col, self.col + self.cols)

    @property
    def is_empty(self) -> bool:
        return not (self.rows and self.cols)


class View(NamedTuple):
    """What the camera is to see next."""

    cells: Cells
    done: bool

    def pack(self) -> bytes:
        return VIEW.pack(*self.cells, self.done)

    @classmethod
    def unpack(cls, body: bytes) -> "View":
        *cells, done = VIEW.unpack(body)
        return cls(Cells(*cells), done)


class Observation(NamedTuple):
    """What one step sees of the grid before it decides."""

    source: Source = Source.NOTHING
    cells: Cells = Cells()
    pixels: NDArray[np.uint8] = np.empty((0, 0, 0), np.uint8)  # [height, width, bands]
    valid: NDArray[np.bool_] | None = None

    @property
    def command(self) -> Command:
        return Command.STEP

    def within(self, cells: Cells) -> "Observation":
        """Return the part that shows `cells`."""
        if cells.is_empty:
            return Observation()
        cell_px = len(self.pixels) // self.cells.rows
        part = (cells.row - self.cells.row, cells.col - self.cells.col, cells.rows, cells.cols)
        window = Cells(*(number * cell_px for number in part)).slices
        valid = None if self.valid is None else self.valid[window]
        return Observation(self.source, cells, self.pixels[window], valid)

    def pack(self) -> bytes:
        mask = b"" if self.valid is None or self.valid.all() else np.packbits(self.valid).tobytes()
        head = SIGHT.pack(self.source, *self.cells, *self.pixels.shape, bool(mask))
        return b"".join((head, self.pixels.tobytes(), mask))

    @classmethod
    def unpack(cls, body: bytes) -> "Observation":
        source, *cells, height, width, bands, masked = SIGHT.unpack_from(body)
        mask_at = SIGHT.size + height * width * bands
        if len(body) != mask_at + masked * math.ceil(height * width / 8):
            raise ValueError("its size is not the frame's")
        content = np.frombuffer(body, np.uint8)
        pixels, valid = content[SIGHT.size : mask_at].reshape(height, width, bands), None
        if masked:
            valid = np.unpackbits(content[mask_at:], count=height * width).view(bool).reshape(height, width)
        return cls(Source(source), Cells(*cells), pixels, valid)


class RawFrame(NamedTuple):
    """A frame of the look-ahead camera. With no pixels, the board is to take it itself."""

    unix_ms: int
    angles_microdeg: tuple[int, ...]  # roll, pitch, yaw
    pixels: NDArray[Any] = np.empty((0, 0, 3), np.uint8)  # uint8 or uint16 [height, width, 3]

    @property
    def command(self) -> Command:
        return Command.SEE

    def pack(self) -> bytes:
        band_bytes = self.pixels.itemsize
        head = RAW_FRAME.pack(self.unix_ms, *self.angles_microdeg, *self.pixels.shape[:2], band_bytes)
        return head + self.pixels.astype(f"<u{band_bytes}", copy=False).tobytes()

    @classmethod
    def unpack(cls, body: bytes) -> "RawFrame":
        unix_ms, *angles, height, width, band_bytes = RAW_FRAME.unpack_from(body)
        if band_bytes not in (1, 2) or abs(unix_ms) >= LATEST_UNIX_MS:
            raise ValueError("its time or its bytes a band are out of range")
        pixels = np.frombuffer(body, f"<u{band_bytes}", offset=RAW_FRAME.size)
        return cls(unix_ms, tuple(angles), pixels.reshape(height, width, 3))


class TargetLevels(NamedTuple):
    """The cloud at each target that the policy lists."""

    cloud: bytes

    @property
    def command(self) -> Command:
        return Command.TARGETS

    def pack(self) -> bytes:
        return self.cloud


class SpacecraftState(NamedTuple):
    """libfoodsat's fs_spacecraft_state."""

    unix_ms: int
    has_attitude: bool = False
    has_storage: bool = False
    has_charge: bool = False
    roll_microdeg: int = 0
    pitch_microdeg: int = 0
    free_kb: int = 0
    charge_mwh: int = 0

    @property
    def command(self) -> Command:
        return Command.SYNC

    def pack(self) -> bytes:
        return STATE.pack(*self)

    @classmethod
    def unpack(cls, body: bytes) -> "SpacecraftState":
        state = cls._make(STATE.unpack(body))
        if abs(state.unix_ms) >= LATEST_UNIX_MS:
            raise ValueError("its time is out of range")
        return state


class FailedCapture(NamedTuple):
    """The latest step's capture was not stored."""

    @property
    def command(self) -> Command:
        return Command.CAPTURE_FAILED

    def pack(self) -> bytes:
        return b""


# What a flight is told. Only after an observation does it decide.
Cue = Observation | RawFrame | TargetLevels | SpacecraftState | FailedCapture
CUE_READERS: dict[int, Callable[[bytes], Cue]] = {
    Command.STEP: Observation.unpack,
    Command.SEE: RawFrame.unpack,
    Command.TARGETS: TargetLevels,
    Command.SYNC: SpacecraftState.unpack,
    Command.CAPTURE_FAILED: lambda _: FailedCapture(),
}


def asks_for_frame(cue: Cue) -> bool:
    """Tell whether the board is to take a frame itself."""
    if isinstance(cue, RawFrame):
        return not cue.pixels.size
    return isinstance(cue, Observation) and cue.source == Source.BOARD


class Decision(NamedTuple):
    """libfoodsat's fs_step."""

    row: int = 0
    col: int = 0
    capture: bool = False
    target: int = -1
    roll_microdeg: int = 0
    pitch_microdeg: int = 0
    decided_unix_ms: int = 0
    start_unix_ms: int = 0
    end_unix_ms: int = 0


class Standing(NamedTuple):
    """What became of a flight's latest frame, and what a pass has left: as in fs_flight and fs_pass_state."""

    frame_state: int = 0
    now_ms: int = 0
    roll_microdeg: int = 0
    pitch_microdeg: int = 0
    captures_left: int = 0
    energy_mj: int = 0


class Answer(NamedTuple):
    """What the board made of one cue."""

    decision: Decision
    view: View
    standing: Standing
    stage_ns: tuple[int, ...]
    scores: bytes  # int8, as libfoodsat asked for them
    levels: bytes  # after a frame: its cells' cloud, then their need, then each target's cloud
    taken: bytes = b""  # the cue again, with the frame that the board took itself

    def pack(self) -> bytes:
        parts = DECISION.pack(*self.decision), self.view.pack(), STANDING.pack(*self.standing)
        head = ANSWER.pack(*parts, *self.stage_ns, len(self.scores), len(self.levels))
        return b"".join((head, self.scores, self.levels, self.taken))

    @classmethod
    def unpack(cls, body: bytes) -> "Answer":
        decision, view, standing, *stage_ns, scores_bytes, levels_bytes = ANSWER.unpack_from(body)
        levels_at = ANSWER.size + scores_bytes
        end = levels_at + levels_bytes
        if end > len(body):
            raise ValueError("it is cut")
        parts = (
            Decision._make(DECISION.unpack(decision)),
            View.unpack(view),
            Standing(*STANDING.unpack(standing)),
        )
        return cls(*parts, tuple(stage_ns), body[ANSWER.size : levels_at], body[levels_at:end], body[end:])
