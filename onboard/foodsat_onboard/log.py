"""A flight's decisions, with their times and places, as CSV and GeoJSON."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foodsat_onboard.flight import Flight
from foodsat_shared import FoodsatError
from foodsat_shared.files import read_bytes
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

WHOLE_COLUMNS = ("step", "row", "col", "capture", "target_number")
TEXT_COLUMNS = ("policy", "time_utc", "slew_utc", "end_utc", "frame_fault")
MAX_LOG_BYTES = 64 * 2**20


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
    if flight.policy.on_orbit:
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


def _is_geojson_log(path: Path) -> bool:
    return b'"properties": {"policy": ' in head_of(path)


def check_log(csv_path: Path, inputs: Sequence[Path]) -> None:
    """Refuse to write a log, or its GeoJSON, over anything but an earlier one."""
    geojson_path = csv_path.with_suffix(".geojson")
    if csv_path.suffix.lower() == ".geojson":
        raise FoodsatError(f"{csv_path}: a log is a table, with its GeoJSON beside. Name a .csv file.")
    check_out_file(csv_path, starts_with("policy,step,"), inputs)
    check_out_file(geojson_path, _is_geojson_log, inputs)


def write_log(csv_path: Path, rows: Sequence[Row]) -> list[Path]:
    """Write the CSV and, where the rows have places, a GeoJSON beside it. Return what was written."""
    write_csv(csv_path, COLUMNS, rows)
    placed = [row for row in rows if row["latitude"] is not None]
    geojson_path = csv_path.with_suffix(".geojson")
    if not placed:
        # That of an earlier flight would contradict this log.
        if geojson_path.is_file() and _is_geojson_log(geojson_path):
            geojson_path.unlink()
        return [csv_path]
    write_geojson(
        geojson_path, (feature("Point", [row["longitude"], row["latitude"]], row) for row in placed)
    )
    return [csv_path, geojson_path]


def _value(column: str, text: str) -> Any:
    if not text or column in TEXT_COLUMNS:
        return text or None
    return int(text) if column in WHOLE_COLUMNS else float(text)


def read_log(path: Path) -> list[dict[str, Any]]:
    """Read the CSV that `write_log` wrote."""
    try:
        header, *lines = filter(None, csv.reader(io.StringIO(read_bytes(path, MAX_LOG_BYTES).decode())))
        if tuple(header) != COLUMNS:
            raise ValueError
        return [{key: _value(key, text) for key, text in zip(header, line, strict=True)} for line in lines]
    except (ValueError, csv.Error):
        raise FoodsatError(
            f"{path}: it is not a whole log as `foodsat-onboard run --out` writes it. Name one."
        ) from None
