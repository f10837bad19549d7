"""Named places to take pictures of, from a table, points or areas."""

import difflib
import math
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foodsat_ground.data.grid import Floats, nearest_turn
from foodsat_ground.data.tables.columns import NAMES, find_column, words_of
from foodsat_ground.data.tables.numbers import BLANKS, read_flags, read_numbers, refuse_any
from foodsat_ground.data.tables.places import places_in_columns
from foodsat_ground.data.tables.reading import read_table
from foodsat_ground.data.tables.table import Table
from foodsat_ground.data.tables.times import read_moments
from foodsat_ground.orbits.elements import DAY_S
from foodsat_shared import FoodsatError

MAX_TARGETS = 100_000
LONGEST_NAME = 200
ALTITUDES_M = -500, 9_000


def _with_utc(*names: str) -> tuple[str, ...]:
    return tuple(
        f"{name}{part}{zone}" for name in names for part in ("", " time", " date") for zone in ("", " utc")
    )


# Earlier names win where a table has several.
COLUMNS = {
    "name": ("name", "target", "target name", "place", "town", "city", "label", *NAMES["name"], "target id"),
    "worth": ("worth", "weight", "priority", "value", "reward"),
    "required": ("required", "mandatory", "must"),
    "from": (*_with_utc("from", "start", "begin"), "window start", "not before", "earliest"),
    "until": (*_with_utc("until", "end", "to"), "window end", "not after", "latest", "deadline"),
    "duration_s": ("duration_s", "duration", "duration sec", "duration seconds", "dwell s", "dwell"),
    "satellites": ("satellites", "satellite", "sats", "sat", "spacecraft"),
    "sensor": ("sensor", "sensor type", "instrument"),
    "altitude_m": ("altitude_m", "altitude", "alt m", "alt", "elevation m", "elevation", "elev", "height m"),
}


class Target(NamedTuple):
    name: str
    latitude: float
    longitude: float
    altitude_m: float = 0.0
    worth: float | None = None  # None: the plan's default
    required: bool = False
    from_unix_s: float | None = None
    until_unix_s: float | None = None
    duration_s: float = 0.0
    satellites: tuple[str, ...] = ()  # names or patterns; none means any
    sensor: str = ""


def _find_columns(table: Table) -> dict[str, int]:
    found = {role: find_column(table.source, table.header, names) for role, names in COLUMNS.items()}
    # A limit that is misspelt, or in another unit, must not be dropped unsaid.
    missing = [role for role, column in found.items() if column is None and role != "name"]
    for column, title in enumerate(table.header):
        words = words_of(title)
        if words and column not in found.values():
            near = difflib.get_close_matches("_".join(words), missing, n=1, cutoff=0.85)
            if words[1:] in (["min"], ["minutes"], ["h"], ["hours"], ["ms"], ["km"], ["ft"], ["feet"]):
                near = [role for role in missing if words[0] in COLUMNS[role] and "_" in role]
            if near:
                raise FoodsatError(
                    f"{table.source}: is the column `{title}` meant as `{near[0]}`? If so, give it that "
                    "title and unit. If not, rename or remove it."
                )
    return {role: column for role, column in found.items() if column is not None}


def _texts(table: Table, column: int | None) -> list[str]:
    if column is None:
        return [""] * len(table.rows)
    return ["" if text.lower() in BLANKS else text for text in table.texts(column)]


def _numbers(table: Table, column: int | None, low: float, high: float) -> Floats:
    if column is None:
        return np.full(len(table.rows), np.nan)
    numbers = read_numbers(table, column)
    rule = f"it must lie between {low:,} and {high:,}. Correct it, or empty it."
    refuse_any(table, column, (numbers < low) | (numbers > high), rule)
    return numbers


def _windows(table: Table, columns: dict[str, int], duration_s: Floats) -> tuple[list[float | None], ...]:
    given = [role for role in ("from", "until") if role in columns]
    moments = dict(zip(given, read_moments(table, [columns[role] for role in given]), strict=True))
    open_ended = [None] * len(table.rows)
    starts = [moment.unix_s if moment else None for moment in moments.get("from", open_ended)]
    ends = [
        moment.unix_s + DAY_S * moment.whole_day if moment else None
        for moment in moments.get("until", open_ended)
    ]
    if len(given) == 2:
        window_s = np.array(ends, float) - np.array(starts, float)
        refuse_any(table, columns["until"], window_s <= 0, "the window must end after it starts. Correct it.")
        rule = "that leaves less time than the duration. Widen the window."
        refuse_any(table, columns["until"], window_s < duration_s, rule)
    return starts, ends


def _names(table: Table, column: int | None) -> list[str]:
    # Nan is a town, and NA a code.
    names = [""] * len(table.rows) if column is None else table.texts(column)
    for index, name in enumerate(names):
        if len(name) > LONGEST_NAME:
            raise table.fault(index, f"its name is over the limit of {LONGEST_NAME} letters. Shorten it.")
    # Names are printed, so none keeps a code that a terminal would obey.
    names = [
        name if name.isprintable() else re.sub(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f-\x9f]", "", name)
        for name in names
    ]
    return [name if name not in ("", "nan") else f"target {number}" for number, name in enumerate(names, 1)]


def _places(table: Table) -> tuple[Floats, Floats]:
    if table.shapes is not None:
        return np.zeros(len(table.rows)), np.zeros(len(table.rows))  # until its shapes are tiled
    latitude, longitude = places_in_columns(table)
    if (unplaced := np.isnan(latitude + longitude)).any():
        raise table.fault(
            int(unplaced.argmax()), "it has no latitude or no longitude. Fill it in, or remove it."
        )
    return latitude, nearest_turn(longitude, 0)


def _of_rows(table: Table) -> list[Target]:
    columns = _find_columns(table)
    latitude, longitude = _places(table)
    duration_s = np.nan_to_num(_numbers(table, columns.get("duration_s"), 0, DAY_S))
    satellites = _texts(table, columns.get("satellites"))
    patterns = {text: tuple(filter(None, re.split(r" ?[;|,] ?", text))) for text in set(satellites)}
    fields = (
        _names(table, columns.get("name")),
        latitude.tolist(),
        longitude.tolist(),
        np.nan_to_num(_numbers(table, columns.get("altitude_m"), *ALTITUDES_M)).tolist(),
        [
            None if math.isnan(worth) else worth
            for worth in _numbers(table, columns.get("worth"), 0, 10**12).tolist()
        ],
        read_flags(table, columns["required"]).tolist() if "required" in columns else [False] * len(latitude),
        *_windows(table, columns, duration_s),
        duration_s.tolist(),
        [patterns[text] for text in satellites],
        _texts(table, columns.get("sensor")),
    )
    return list(map(Target._make, zip(*fields, strict=True)))


def _tiled(
    table: Table, targets: list[Target], shapes: Iterable[object], footprint_km: float
) -> Iterator[Target]:
    from foodsat_ground.data.maps.tiling import tile_centres

    for index, (target, shape) in enumerate(zip(targets, shapes, strict=True)):
        centres = list(islice(tile_centres(shape, footprint_km), MAX_TARGETS + 1)) if shape else []
        if not centres:
            raise table.fault(index, "it has no shape. Give it one, or remove it.")
        for number, (latitude, longitude) in enumerate(centres, 1):
            name = f"{target.name} #{number}" if len(centres) > 1 else target.name
            yield target._replace(name=name, latitude=latitude, longitude=longitude)


def _named_apart(targets: list[Target]) -> list[Target]:
    """Schedules and logs know a target by its name alone."""
    taken = {target.name for target in targets}
    counts: dict[str, int] = {}
    for index, target in enumerate(targets):
        counts[target.name] = counts.get(target.name, 0) + 1
        if counts[target.name] > 1:
            while (name := f"{target.name} ({counts[target.name]})") in taken:
                counts[target.name] += 1
            targets[index] = target._replace(name=name)
    return targets


def _targets(table: Table, footprint_km: float) -> list[Target]:
    if not table.rows:
        raise FoodsatError(f"{table.source}: it holds no target. Give a row for each place.")
    too_many = f"{table.source}: it makes more than {MAX_TARGETS:,} targets, the limit. Give a part of it"
    if len(table.rows) > MAX_TARGETS:
        raise FoodsatError(f"{too_many}.")
    targets = _named_apart(_of_rows(table))
    if table.shapes is None:
        return targets
    targets = list(islice(_tiled(table, targets, table.shapes, footprint_km), MAX_TARGETS + 1))
    if len(targets) > MAX_TARGETS:
        raise FoodsatError(f"{too_many}, or a larger footprint than {footprint_km:g} km.")
    return _named_apart(targets)


def read_targets(path: Path, footprint_km: float) -> list[Target]:
    """Read a table, points or areas. An area gives a target for each footprint that covers it."""
    return _targets(read_table(path, [NAMES["latitude"], NAMES["longitude"]]).without_footer(), footprint_km)
