"""Keeps a flight's simulated raw frames as files, to test flight software without the link."""

import csv
import re
from itertools import count
from pathlib import Path

from foodsat_onboard import Pose
from foodsat_onboard.camera import RawPixels
from foodsat_shared.times import utc_text

FOLDER, TABLE = "frames", "frames.csv"
COLUMNS = "time_utc", *Pose._fields, "file"


def is_saved_frame(name: str) -> bool:
    return bool(re.fullmatch(rf"{FOLDER}/\d+\.rgb", name))


class SavedFrames:
    """Writes bare pixels, and lists them in the table that `foodsat-onboard run` reads."""

    def __init__(self, report_folder: Path) -> None:
        self._folder, self._numbers = report_folder / FOLDER, count(1)
        self._folder.mkdir()
        self._list(COLUMNS)

    def add(self, pixels: RawPixels, pose: Pose) -> tuple[RawPixels, Pose]:
        name = f"{next(self._numbers):04}.rgb"
        pixels.astype(pixels.dtype.newbyteorder("<")).tofile(self._folder / name)
        unix_ms, *angles_microdeg = pose.native_fields()
        self._list((utc_text(unix_ms), unix_ms, *(f"{angle / 1e6:.6f}" for angle in angles_microdeg), name))
        return pixels, pose

    def _list(self, row: tuple[object, ...]) -> None:
        with (self._folder / TABLE).open("a", encoding="utf-8", newline="") as table:
            csv.writer(table, lineterminator="\n").writerow(row)
