"""A table of raw frames: each one's file, time and attitude."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from foodsat_onboard.camera import Pose
from foodsat_shared import FoodsatError
from foodsat_shared.files import read_bytes
from foodsat_shared.times import parse_unix_ms

SUFFIXES = (".csv", ".tsv", ".txt")
REQUIRED = ("file", "time_utc", "roll_deg", "pitch_deg")
ANGLES = ("roll_deg", "pitch_deg", "yaw_deg")
SEPARATORS = ",;\t|"
MOST_BYTES = 32 * 2**20


class ListedFrame(NamedTuple):
    path: Path
    pose: Pose


def is_frame_table(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def _rows(path: Path, text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row below the header, with its line's number."""
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        lines = ([cell.strip() for cell in cells] for cells in reader)
        for cells in lines:
            header = ["_".join(cell.lower().replace("-", " ").split()) for cell in cells]
            if not set(REQUIRED) <= set(header):
                continue
            if twice := [name for name in (*REQUIRED, *ANGLES) if header.count(name) > 1]:
                raise FoodsatError(f"{path}: it has two columns `{twice[0]}`. Keep one.")
            for values in lines:
                if any(values[len(header) :]):
                    raise FoodsatError(
                        f"{path}, line {reader.line_num}: it has more cells than the header. Write numbers "
                        "with a decimal point, and quote a name that holds the separator."
                    )
                if any(values) and values != cells:
                    yield reader.line_num, dict(zip(header, values + [""] * len(header), strict=False))
            return
    raise FoodsatError(f"{path}: no line of it names the columns {', '.join(REQUIRED)}. Add that header.")


def _unix_ms(text: str, where: str) -> int:
    try:
        # A day alone would be read as midnight.
        if ":" in text:
            return parse_unix_ms(text)
    except ValueError:
        pass
    raise FoodsatError(f"{where}: time_utc is `{text[:40]}`. Write it as 2026-06-01T09:30:00.250Z.")


def _degrees(text: str, name: str, where: str) -> float:
    try:
        if abs(angle := float(text.replace(",", ".").replace("−", "-"))) <= 180:
            return angle
    except ValueError:
        pass
    raise FoodsatError(f"{where}: {name} is `{text[:40]}`. Give a number of degrees within ±180.")


def read_frame_table(path: Path) -> list[ListedFrame]:
    """Return the frames in order of time. Their files are named from the table's own folder."""
    frames = []
    try:
        for line, row in _rows(path, read_bytes(path, MOST_BYTES).decode("utf-8-sig")):
            where = f"{path}, line {line}"
            if not row["file"]:
                raise FoodsatError(f"{where}: it names no file. Name the frame's, or remove the line.")
            angles = (_degrees(row.get(name, "0"), name, where) for name in ANGLES)
            frames.append(
                ListedFrame(path.parent / row["file"], Pose(_unix_ms(row["time_utc"], where), *angles))
            )
    except (UnicodeDecodeError, csv.Error):
        raise FoodsatError(f"{path}: it is not a table in UTF-8. Save it as CSV UTF-8.") from None
    if not frames:
        raise FoodsatError(f"{path}: it lists no frame. Add a line for each.")
    return sorted(frames, key=lambda frame: frame.pose.unix_ms)
