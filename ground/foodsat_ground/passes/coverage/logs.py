"""Reading flight logs, real or simulated, and folders of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.files.text import read_text
from foodsat_ground.data.grid import Floats, Grid
from foodsat_ground.data.tables.columns import NAMES, find_column, find_columns, need_column
from foodsat_ground.data.tables.numbers import (
    read_amounts,
    read_degrees,
    read_numbers,
    read_shares,
    refuse_any,
)
from foodsat_ground.data.tables.reading import MAX_TABLE_BYTES, read_table
from foodsat_ground.data.tables.table import MAX_SITES, Table
from foodsat_ground.data.tables.times import read_moments
from foodsat_ground.passes.coverage.settings import COVERAGE_FILES
from foodsat_ground.passes.flight_log import CLEAR_BELOW, Captures, captures_of
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass, headings_at
from foodsat_ground.progress import track
from foodsat_shared import FoodsatError

YES, NO = {"1", "1.0", "1,0", "true", "yes"}, {"0", "0.0", "0,0", "false", "no", ""}
MEND = "Give a log that `foodsat-onboard run` or `foodsat simulate` wrote."
MARKS = ("capture", "start utc"), ("cloud",)
BOARD_HEADER = "policy,step,row,col,capture,"
TEXT_SUFFIXES = ".csv", ".tsv"
SUFFIXES = *TEXT_SUFFIXES, ".xlsx", ".geojson"
MAX_FILES, MAX_CAPTURES = 200_000, 2_000_000
MANY_FILES = 200  # enough to show progress for
MEASURES = {
    "footprint km": (0.1, 500),
    "heading": (-360, 360),
    "roll": (-180, 180),
    "pitch": (-90, 90),
    "need": (0, 100),
}
# The columns that decide what was imaged.
COUNTED = (
    *("capture", "cloud", "fate", "latitude", "longitude", "row", "col"),
    *("start utc", "time utc", "footprint km", "heading"),
)
# `is_step` is set in a board's log, whose cloud is what the look-ahead camera expected.
DETAILS = np.dtype(
    [
        *[(name, object) for name in ("policy", "satellite")],
        *[(name, float) for name in ("end_unix_s", "roll_deg", "pitch_deg", "need")],
        *[(name, bool) for name in ("is_step", "undelivered")],
    ]
)


@dataclass(frozen=True)
class Log:
    """Each capture once, in order of time."""

    captures: Captures
    details: NDArray[np.void]
    policies: frozenset[str] = frozenset()  # that any row names, with or without a capture
    files: int = 0
    repeats: int = 0
    passed_over: list[str] = field(default_factory=list)  # tables in a folder that are no logs

    @property
    def for_planning(self) -> Captures:
        """A picture that has not come down is as good as cloudy, even to a plan that assumes no cloud."""
        return self.captures._replace(cloud=np.where(self.details["undelivered"], 1, self.captures.cloud))

    def laid_on(self, passes: Sequence[Pass]) -> "Log":
        """Find each capture's pass, which knows what a board does not log: its footprint and heading."""
        captures, details = Captures(*(part.copy() for part in self.captures)), self.details.copy()
        names = {layout.name for layout in passes}
        free = np.array([name not in names for name in details["policy"]], bool)
        for layout in (each for each in passes if isinstance(each, OrbitPass)):
            span_s = layout.start_unix_ms / 1e3 - 1, layout.end_unix_ms / 1e3
            during = np.arange(*np.searchsorted(captures.unix_s, span_s))
            satellite, rows = layout.satellite.name, details[during]
            unclaimed = free[during] & ((rows["satellite"] == "") | (rows["satellite"] == satellite))
            if len(own := during[(rows["policy"] == layout.name) | unclaimed]):
                ends_s = np.fmax(details["end_unix_s"][own], captures.unix_s[own])
                middles_ms = 500 * (captures.unix_s[own] + ends_s) - layout.start_unix_ms
                headings = headings_at(layout.ephemeris, middles_ms, *captures.where[own].T)
                for part, known in (
                    (captures.heading_deg, headings),
                    (captures.footprint_km, layout.footprint_km),
                ):
                    part[own] = np.where(np.isnan(part[own]), known, part[own])
                details["policy"][own], details["satellite"][own], free[own] = layout.name, satellite, False
        return replace(self, captures=captures, details=details)


def _files_in(folder: Path) -> Iterator[Path]:
    """Leave out hidden files, reports on coverage, and the GeoJSON that repeats a log."""
    entries = [] if (folder / COVERAGE_FILES[0]).exists() else sorted(folder.iterdir())
    known = set(entries)
    for path in (each for each in entries if not each.name.startswith((".", "~$"))):
        suffix = path.suffix.lower()
        if suffix in SUFFIXES and not (suffix == ".geojson" and path.with_suffix(".csv") in known):
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _files_in(path)


def _as_a_board_wrote_it(path: Path) -> Table | None:
    """Read a board's log directly. Searching for a header and a separator would take most of the time."""
    if path.suffix != ".csv" or '"' in (text := read_text(path, MAX_TABLE_BYTES)):
        return None
    if not (
        text.startswith(BOARD_HEADER) and text.count(BOARD_HEADER) == 1 and text.count("\n") <= MAX_SITES
    ):
        return None
    header, *rows = (line.split(",") for line in text.splitlines())
    if any(len(row) != len(header) for row in rows):
        return None
    return Table(str(path), header, rows, range(2, len(rows) + 2))


def read_logs(paths: Sequence[Path], unplaced: Grid | None = None) -> Log:
    """`unplaced` is the map's grid, where that is not georeferenced."""
    files = {file: False for path in paths if path.is_dir() for file in _files_in(path)}
    files |= {path: True for path in paths if not path.is_dir()}
    if len(files) > MAX_FILES:
        raise FoodsatError(f"{paths[0]}: there are more than {MAX_FILES:,} logs, the limit. Give a part.")
    columns, details = [np.zeros((0, 6))], [np.zeros(0, DETAILS)]
    policies, passed_over, count = set[str](), [], 0
    for path, is_named in track(files.items(), "Reading logs") if len(files) >= MANY_FILES else files.items():
        table = _as_a_board_wrote_it(path) or read_table(path, MARKS)
        if not (is_named or all(find_columns(table.header, names) for names in MARKS)):
            passed_over.append(str(path))
            continue
        _refuse_cut(path, table)
        policies.update(_texts(table, "policy"))
        numbers, rows = _captures_in(table, unplaced)
        columns.append(numbers)
        details.append(rows)
        if (count := count + len(rows)) > MAX_CAPTURES:
            raise FoodsatError(
                f"{path}: the logs pass {MAX_CAPTURES:,} captures here, the limit. Give a part."
            )
    captures, rows = captures_of(np.concatenate(columns)), np.concatenate(details)
    kept = _once_each(captures, rows)
    read = len(files) - len(passed_over)
    return Log(captures.only(kept), rows[kept], frozenset(policies), read, count - len(kept), passed_over)


def _once_each(captures: Captures, rows: NDArray[np.void]) -> NDArray[np.intp]:
    """Keep one row of each capture, and return those in order of time.

    A row that knows the cloud is preferred. Next, a table of captures outranks a board's log, which holds
    only what the look-ahead camera expected. Among equals the cloudier row is kept.
    """
    if not len(rows):
        return np.zeros(0, np.intp)
    # A picture that never came down has no cloud in its table, and the board's guess must not stand in.
    unknown = np.isnan(captures.cloud) & ~rows["undelivered"]
    ranked = np.lexsort((-captures.unix_s, -captures.cloud, rows["undelivered"], rows["is_step"], unknown))
    kept = ranked[np.unique(captures.identities()[ranked], return_index=True)[1]]
    return kept[np.lexsort((*captures.where[kept].T, captures.unix_s[kept]))]


def _refuse_cut(path: Path, table: Table) -> None:
    """A file may lack its last line break, unless a cut could then have changed a value, as 0.8 to 0."""
    if not (table.rows and path.suffix.lower() in TEXT_SUFFIXES):
        return
    if read_text(path, MAX_TABLE_BYTES).rstrip(" \t,;").endswith(("\r", "\n")):
        return
    last = len(table.header) - 1
    counted = (find_columns(table.header, NAMES.get(name, (name,))) for name in COUNTED)
    if len(table.rows[-1]) <= last or [last] in counted:
        raise table.fault(
            len(table.rows) - 1,
            "this last row has no line break, so the log may be cut off. Fetch it again or, if the row is "
            "whole, end it with a line break.",
        )


def _optional(table: Table, *names: str) -> int | None:
    return find_column(table.source, table.header, names)


def _column(table: Table, name: str) -> int:
    return need_column(table.source, table.header, NAMES.get(name, (name,)), MEND)


def _texts(table: Table, name: str) -> list[str]:
    column = _optional(table, name)
    return [""] * len(table.rows) if column is None else [text.lstrip("'") for text in table.texts(column)]


def _measure(table: Table, name: str, low: float, high: float) -> Floats:
    if (column := _optional(table, name)) is None:
        return np.full(len(table.rows), np.nan)
    values = read_numbers(table, column)
    rule = f"it must lie between {low:g} and {high:g}. Correct it."
    refuse_any(table, column, (values < low) | (values > high), rule)
    return values


def _times(table: Table) -> Floats:
    """Return [start | end, capture]."""
    columns = _optional(table, "start utc", "time utc"), _optional(table, "end utc")
    moments = iter(read_moments(table, [column for column in columns if column is not None]))
    none = [None] * len(table.rows)
    return np.array(
        [[one and one.unix_s for one in (none if column is None else next(moments))] for column in columns],
        float,
    )


def _places(table: Table, unplaced: Grid | None) -> tuple[Floats, Floats]:
    if unplaced is None:
        columns = _column(table, "latitude"), _column(table, "longitude")
        where = read_degrees(table, columns[0], "NS"), read_degrees(table, columns[1], "EW")
        for column, degrees, limit in zip(columns, where, (90, 360), strict=True):
            refuse_any(table, column, np.abs(degrees) > limit, f"it must lie within ±{limit}. Correct it.")
    else:
        columns = _column(table, "row"), _column(table, "col")
        where = read_amounts(table, columns[0]), read_amounts(table, columns[1])
        another = (
            f"so this log is of another grid than the map's, which has {unplaced.rows}×{unplaced.cols} cells "
            "and is not georeferenced. Leave it out."
        )
        for column, indices, size in zip(columns, where, unplaced.shape, strict=True):
            refuse_any(table, column, indices >= size, another)
        if (index := _optional(table, *NAMES["latitude"])) is not None:
            refuse_any(table, index, np.isfinite(read_degrees(table, index, "NS")), another)
    if (lost := np.isnan(where[0] + where[1])).any():
        missing = "row or col" if unplaced else "latitude or longitude"
        raise table.fault(int(lost.argmax()), f"this capture has no {missing}. Add it, or remove the row.")
    return where


def _captures_in(table: Table, unplaced: Grid | None) -> tuple[NDArray, NDArray]:
    table = table.without_footer()
    # A table of captures has no row for a step that made none.
    is_step = _optional(table, "capture") is not None or _optional(table, "start utc") is None
    if is_step:
        column = _column(table, "capture")
        answers = [text.lower() for text in table.texts(column)]
        wrong = np.array([each not in YES and each not in NO for each in answers], bool)
        refuse_any(table, column, wrong, "it must be 1 or 0. Correct it.")
        table = table.take([index for index, each in enumerate(answers) if each in YES])
    cloud, where = read_shares(table, _column(table, "cloud"), None), _places(table, unplaced)
    start_s, end_s = _times(table)
    footprint_km, heading_deg, *others = (_measure(table, name, *span) for name, span in MEASURES.items())
    undelivered = np.array([fate.lower() not in ("", "delivered") for fate in _texts(table, "fate")], bool)
    # However clear, a picture that has not come down has imaged nothing.
    cloud[undelivered & (cloud < CLEAR_BELOW)] = np.nan
    details = np.empty(len(cloud), DETAILS)
    parts = _texts(table, "policy"), _texts(table, "satellite"), end_s, *others, is_step, undelivered
    for name, part in zip(DETAILS.names or (), parts, strict=True):
        details[name] = part
    return np.column_stack([*where, cloud, start_s, footprint_km, heading_deg]), details
