"""Settings of `foodsat hil`."""

from typing import Literal

from pydantic import Field

from foodsat_ground.settings import Applies, InputPath, Seed, rules
from foodsat_ground.tasking.settings import CAMERA_FAULTS, CameraOptions

LOCAL, QEMU = "local", "qemu"
MAX_FAULT_SHARE = 0.5
FRAME_FLAGS = " ".join(["imagery", "save_frames", *CameraOptions.model_fields])
PASS_FLAGS = "failed_captures off_plan"
FAULT_FLAGS = "drop corrupt repeat delay flip_bit restart_in_upload restart_in_pass"
DEADLINE_FLAGS = "deadline_ms deadline_percentile"


def _share(what: str) -> float:
    return Field(0.0, ge=0, le=MAX_FAULT_SHARE, description=f"Fault: the share of packets that are {what}.")


class HilSettings(CameraOptions):
    # A flag that is passed over would make a verdict seem to cover more than it does.
    APPLIES = rules(
        Applies(
            f"{FRAME_FLAGS} {PASS_FLAGS} board_frames runs name",
            "without `replay`",
            lambda replay: not replay,
        ),
        Applies(f"{FAULT_FLAGS} roll_back key_file timeout_s piece_bytes", "with `link`", lambda link: link),
        Applies("failed_captures", "on a pass", lambda has_pass: has_pass),
        Applies("off_plan", "on a pass on an orbit", lambda has_orbit_pass: has_orbit_pass),
        Applies(f"{FRAME_FLAGS} off_plan", "without `board_frames`", lambda board_frames: not board_frames),
        Applies(
            "key_file board_frames roll_back",
            f"on a real board, and not with `link {LOCAL}` or `link {QEMU}`",
            lambda link: link not in (LOCAL, QEMU),
        ),
        Applies("cpu fly", f"with `link {QEMU}`", lambda link: link == QEMU),
        Applies("delay_ms", "with `delay`", lambda delay: delay),
        Applies(
            f"{FRAME_FLAGS} {PASS_FLAGS} {DEADLINE_FLAGS} board_frames name flip_bit restart_in_pass",
            "where something flies, and `runs 0` only uploads",
            lambda runs: runs != 0,
        ),
        Applies(
            f"{FRAME_FLAGS} {FAULT_FLAGS} {PASS_FLAGS} {DEADLINE_FLAGS} "
            "board_frames runs name engine record seed",
            "where a bundle is flown",
            lambda has_bundle: has_bundle,
        ),
        Applies("engine", "where the bundle has a model", lambda has_model: has_model),
        Applies(
            CAMERA_FAULTS,
            "where the board is sent frames, which takes a need network or, on an orbit, a camera and cloud",
            lambda sends_frames: sends_frames,
        ),
        Applies("save_frames", "on a pass with a look-ahead camera", lambda has_camera: has_camera),
        Applies("clouds save_frames", "on a plan to which cloud matters", lambda has_cloud: has_cloud),
        Applies(
            "deadline_percentile",
            "with `deadline_ms`, or on a pass on an orbit",
            lambda deadline_ms, has_orbit_pass: deadline_ms or has_orbit_pass,
        ),
        Applies(
            "seed",
            "where clouds or faults are drawn at random",
            lambda draws_at_random: draws_at_random,
        ),
    )

    link: str | None = Field(
        None,
        description="tcp://HOST:PORT, serial:///dev/ttyUSB0?baud=921600, or with no board: local or qemu.",
    )
    key_file: InputPath | None = Field(None, description="The key that the board's server was given.")
    imagery: InputPath | None = Field(
        None, description="What the camera sees.  [default: NASA's Blue Marble]"
    )
    board_frames: bool = Field(False, description="The board takes its own frames, and sends them back.")
    name: str | None = Field(None, description="The plan or the one policy to fly.  [default: all]")
    runs: int | None = Field(
        None,
        ge=0,
        le=100_000,
        description="Cloud fields for each policy; 0 only uploads.  [default: 10 a plan; 1 on serial]",
    )
    seed: Seed = 0
    engine: Literal["auto", "native", "litert"] = Field(
        "auto",
        description="What scores on the board. native sends the .bin networks, and litert the .tflite.",
    )
    deadline_ms: float | None = Field(
        None,
        gt=0,
        description="The board's time for one step.  [default: on an orbit, the time between rows]",
    )
    deadline_percentile: float = Field(
        100, gt=0, le=100, description="The percentage of steps that must meet the deadline."
    )
    roll_back: bool = Field(
        False, description="Make the board's previous bundle live again, after flying BUNDLE if one is given."
    )
    record: bool = Field(False, description="Keep every frame and answer in the report's folder.")
    save_frames: bool = Field(
        False, description="Keep the raw frames of the first flight on an orbit as files, with a table."
    )
    replay: InputPath | None = Field(
        None, description="Fly a recording's frames again; with no --link, compare its answers again."
    )
    drop: float = _share("dropped")
    corrupt: float = _share("corrupted")
    repeat: float = _share("repeated")
    delay: float = _share("delayed")
    delay_ms: float = Field(50, gt=0, le=10_000, description="How late a delayed packet is.")
    flip_bit: bool = Field(False, description="Fault: flip a bit in the loaded policy, and one in the model.")
    restart_in_upload: bool = Field(False, description="Fault: restart the server in mid-upload.")
    restart_in_pass: bool = Field(False, description="Fault: restart the server in mid-flight.")
    failed_captures: float = Field(
        0.0, ge=0, le=1, description="Fault: the share of a pass's captures that fail."
    )
    off_plan: bool = Field(
        False,
        description="Fault: on an orbit, start late, off nadir, and perhaps short of storage and charge.",
    )
    timeout_s: float = Field(
        30,
        gt=0,
        le=3600,
        description="How long the board may stay silent; at first only 5 s, unless this is given.",
    )
    piece_bytes: int | None = Field(
        None,
        ge=64,
        le=65_000,
        description="The most that a packet carries.  [default: 65000; 2048 on serial]",
    )
    cpu: Literal["cortex-a76", "cortex-a72", "cortex-a53", "cortex-a7", "arm1176"] = Field(
        "cortex-a76", description="With qemu: the CPU of a Pi 5, 4, 3, 2 or Zero."
    )
    fly: InputPath | None = Field(
        None, description="With qemu: an ARM foodsat-fly, or foodsat's source folder to build one from."
    )

    @property
    def draws_at_random(self) -> bool:
        draws_clouds = not (self.replay or self.board_frames or self.runs == 0)
        faults = self.drop, self.corrupt, self.repeat, self.delay, self.flip_bit, self.failed_captures
        return draws_clouds or any(faults)
