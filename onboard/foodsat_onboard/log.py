"""A flight's decisions, with their times and places, as CSV and GeoJSON."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foodsat_onboard.flight import Flight
from foodsat_shared import FoodsatError
from foodsat_shared.grid import LEVEL_ONE, UNKNOWN
from foodsat_shared.outputs import check_out_file, head_of, starts_with
from foodsat_shared.tables import Row, feature, write_csv, write_geojson
from foodsat_shared.times import utc_text

COLUMNS = (
    "policy",
    "step",
    "row",
    "col",
    "capture",
    "time_utc",
    "latitude",
    "longitude",
    "roll_deg",
    "cloud",
    "need",
    "pitch_deg",
    "slew_utc",
    "end_utc",
    "target_number",
    "frame_fault",
)


def share_of(level: int) -> float | None:
    return None if level == UNKNOWN else round(int(level) / LEVEL_ONE, 3)


def log_row(
    name: str, flight: Flight, number: int, step: np.void, faults: Iterable[str] = ()
) -> dict[str, Any]:
    """Describe step `number`, counted from 1, with the levels that were seen where it looked.

    `faults` are those of the frames that came since the step before.
    """
    manoeuvre, (cloud, need) = flight.policy.manoeuvre(step), flight.seen_by(step)
    row = dict.fromkeys(COLUMNS) | {
        "policy": name,
        "step": number,
        "row": manoeuvre.row,
        "col": manoeuvre.col,
        "capture": int(manoeuvre.capture),
        "latitude": manoeuvre.latitude,
        "longitude": manoeuvre.longitude,
        "cloud": share_of(cloud),
        "need": share_of(need),
        "frame_fault": " ".join(dict.fromkeys(faults)) or None,
    }
    if flight.policy.step_us:
        times = {
            "time_utc": manoeuvre.start_unix_ms,
            "end_utc": manoeuvre.end_unix_ms,
            "slew_utc": manoeuvre.decided_unix_ms,
        }
        row |= {key: utc_text(unix_ms) for key, unix_ms in times.items()}
        row |= {
            "roll_deg": manoeuvre.roll_deg,
            "pitch_deg": manoeuvre.pitch_deg,
            "target_number": manoeuvre.target,
        }
    return row


def check_log(csv_path: Path, inputs: Sequence[Path]) -> None:
    """Refuse to write a log, or its GeoJSON, over anything but an earlier one."""
    geojson_path = csv_path.with_suffix(".geojson")
    if csv_path.suffix.lower() == ".geojson":
        raise FoodsatError(f"{csv_path}: a log is a table, with its GeoJSON beside. Name a .csv file.")
    check_out_file(csv_path, starts_with("policy,step,"), inputs)
    check_out_file(geojson_path, lambda path: b'"properties": {"policy": ' in head_of(path), inputs)


def write_log(csv_path: Path, rows: Sequence[Row]) -> list[Path]:
    """Write the CSV and, where the rows have places, a GeoJSON beside it. Return what was written."""
    write_csv(csv_path, COLUMNS, rows)
    placed = [row for row in rows if row["latitude"] is not None]
    if not placed:
        return [csv_path]
    geojson_path = csv_path.with_suffix(".geojson")
    write_geojson(
        geojson_path, (feature("Point", [row["longitude"], row["latitude"]], row) for row in placed)
    )
    return [csv_path, geojson_path]
