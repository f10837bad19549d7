"""The attitude during a pass's scheduled captures, as a CCSDS Attitude Ephemeris Message (504.0-B-1)."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from skyfield.sgp4lib import TEME

from foodsat_ground.data.grid import Floats
from foodsat_ground.orbits.ephemeris import attitudes_deg, sidereal_angles, timescale, turned
from foodsat_ground.passes.opportunities.layout import OrbitPass
from foodsat_shared.tables import Row
from foodsat_shared.times import parse_utc, utc_text

SAMPLE_MS = 1000
FRAMES = (
    "The body's Z is the boresight. At rest, X is along the ground track, Y to its right",
    "and Z toward the Earth's centre. foodsat's roll is positive to the right, which is",
    "a negative rotation about X. Its pitch, about Y, is positive forward, and comes second.",
    "Each segment is a strip of scheduled captures. The slews between them are left out.",
)


class Strip(NamedTuple):
    """Captures that follow each other with no slew."""

    unix_ms: NDArray[np.int64]
    axes: Floats  # [time, the body's X | Y | Z, 3], in SGP4's inertial frame
    captures: int


def span_of(row: Row) -> tuple[int, int]:
    start_ms, end_ms = (round(parse_utc(row[key]).timestamp() * 1e3) for key in ("start_utc", "end_utc"))
    return start_ms, end_ms


def _continues(before: Row, row: Row) -> bool:
    held = all(before[key] == row[key] for key in ("roll_deg", "pitch_deg", "target"))
    return held and before["end_utc"] == row["start_utc"]


def strips_of(layout: OrbitPass, rows: Sequence[Row], target_numbers: dict[str, int]) -> list[Strip]:
    """Take the pass's rows of the schedule."""
    tracked = {visit["target"]: visit["point"] for visit in layout.visits[layout.visits["duration_ms"] > 0]}
    groups: list[list[Row]] = []
    for before, row in zip([None, *rows], rows, strict=False):
        if not (before and _continues(before, row)):
            groups.append([])
        groups[-1].append(row)
    strips = []
    for group in groups:
        start_ms, end_ms = span_of(group[0])[0], span_of(group[-1])[1]
        samples = math.ceil((end_ms - start_ms) / SAMPLE_MS) + 1
        unix_ms = np.linspace(start_ms, end_ms, samples).round().astype(np.int64)
        frames = layout.ephemeris.frames(unix_ms - layout.start_unix_ms)
        angles_deg = np.tile([group[0]["roll_deg"], group[0]["pitch_deg"]], (len(frames), 1))
        if (point := tracked.get(target_numbers.get(group[0]["target"]))) is not None:
            angles_deg = attitudes_deg(np.einsum("nij,nj->ni", frames[:, 1:], point - frames[:, 0]))
        body = Rotation.from_euler("XY", angles_deg * [-1, 1], degrees=True).as_matrix().swapaxes(1, 2)
        axes = turned(body @ frames[:, 1:], sidereal_angles(unix_ms / 1e3)[:, None])
        strips.append(Strip(unix_ms, axes, len(group)))
    return strips


def _epoch(unix_ms: int) -> str:
    return utc_text(unix_ms).removesuffix("Z")


def aem_text(layout: OrbitPass, strips: Sequence[Strip], created_unix_ms: int) -> str:
    # In a pass, precession and nutation move the frame by far less than an arcsecond.
    to_teme = TEME.rotation_at(timescale().utc(1970, 1, 1 + layout.start_unix_ms // 86_400_000, 12))
    lines = ["CCSDS_AEM_VERS = 1.0", *(f"COMMENT {line}" for line in FRAMES)]
    lines += [f"CREATION_DATE = {_epoch(created_unix_ms)}", "ORIGINATOR = FOODSAT"]
    for strip in strips:
        times = list(map(_epoch, strip.unix_ms.tolist()))
        quaternions = Rotation.from_matrix((strip.axes @ to_teme).swapaxes(1, 2)).as_quat()
        # q and -q are one attitude, but a reader interpolates between neighbours.
        quaternions[1:] *= np.cumprod(np.sign(np.sum(quaternions[1:] * quaternions[:-1], axis=1)))[:, None]
        metadata = {
            "OBJECT_NAME": re.sub(r"[^ -~]|=", "_", layout.satellite.name),
            "OBJECT_ID": "UNKNOWN",
            "CENTER_NAME": "EARTH",
            "REF_FRAME_A": "EME2000",
            "REF_FRAME_B": "SC_BODY_1",
            "ATTITUDE_DIR": "A2B",
            "TIME_SYSTEM": "UTC",
            "START_TIME": times[0],
            "STOP_TIME": times[-1],
            "ATTITUDE_TYPE": "QUATERNION",
            "QUATERNION_TYPE": "LAST",
            "INTERPOLATION_METHOD": "LINEAR",
            "INTERPOLATION_DEGREE": "1",
        }
        lines += ["", "META_START", *(f"{key} = {value}" for key, value in metadata.items()), "META_STOP"]
        data = (
            " ".join([time, *map("{:.9f}".format, each)])
            for time, each in zip(times, quaternions.tolist(), strict=True)
        )
        lines += ["", "DATA_START", *data, "DATA_STOP"]
    return "\n".join(lines) + "\n"
