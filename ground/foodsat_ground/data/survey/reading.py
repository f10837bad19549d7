"""From a survey file to sites: finding its columns, and refusing what would be misread."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.data.survey.npy import read_arrays, with_squares
from foodsat_ground.data.survey.sites import Sites, Texts
from foodsat_ground.data.tables.columns import (
    ADJECTIVES,
    NAMES,
    find_column,
    find_columns,
    folded,
    need_column,
    target_names,
)
from foodsat_ground.data.tables.joining import with_boundaries
from foodsat_ground.data.tables.numbers import Unit, read_amounts, read_shares
from foodsat_ground.data.tables.places import places_of
from foodsat_ground.data.tables.reading import read_table
from foodsat_ground.data.tables.table import Table
from foodsat_shared import FoodsatError

LONGEST_TEXT = 200


def _texts(table: Table, role: str) -> Texts | None:
    column = find_column(table.source, table.header, NAMES[role])
    texts = [] if column is None else table.texts(column)
    longest = 10 * LONGEST_TEXT if role == "picture" else LONGEST_TEXT
    if column is not None and (long := np.array([len(text) > longest for text in texts], bool)).any():
        raise table.fault(
            int(long.argmax()), f"its {role} is over the limit of {longest} letters. Shorten it."
        )
    return np.array(texts) if any(texts) else None


def _amounts(table: Table, names: tuple[str, ...]) -> Floats | None:
    column = find_column(table.source, table.header, names)
    amounts = None if column is None else read_amounts(table, column)
    return None if amounts is None or np.isnan(amounts).all() else amounts


def _children(table: Table, target: str, latitude: Floats) -> Floats | None:
    names = f"{target} children", *NAMES["children"]
    column = find_column(table.source, table.header, names)
    bare_n = column is not None and folded(table.header[column]) == "n"
    if bare_n and find_columns(table.header, ("e", "w")):  # then it is degrees or metres north
        return None
    children = _amounts(table, names)
    if bare_n and children is not None and np.allclose(children, latitude, atol=0.051, equal_nan=True):
        return None
    # A column N may only number the rows.
    numbering = (
        children is not None and len(children) > 2 and (children == np.arange(len(children)) + 1).all()
    )
    return None if numbering else children


def _check_not_counts(table: Table, column: int, sites: Sites) -> None:
    title, percent = table.header[column], (100 * sites.value).round(6)
    if (
        sites.children is None
        or title.lower() not in ADJECTIVES.values()
        or "%" in "".join(table.texts(column))
    ):
        return
    if not (percent % 1 > 0).any() and not (percent > sites.children).any():
        raise FoodsatError(
            f"{table.source}: `{title}` could count children or give percentages. Divide counts by the "
            "children measured, or give --unit percent."
        )


def _one_spelling(regions: Texts) -> Texts:
    """Ségou and SEGOU must fall in one fold."""
    spellings: dict[str, str] = {}
    return np.array([spellings.setdefault(folded(region), region) for region in regions.tolist()])


def _repeats(table: Table, sites: Sites, named: bool, usable: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark rows that repeat a site, and gather their pictures in its first row."""
    first_rows: dict[object, int] = {}
    repeats = np.zeros(len(sites), bool)
    places = zip(sites.latitude.round(6).tolist(), sites.longitude.round(6).tolist(), strict=True)
    for index, (name, place) in enumerate(zip(sites.name.tolist(), places, strict=True)):
        first = (
            first_rows.setdefault((folded(name) if named else "", place), index) if usable[index] else index
        )
        if first == index:
            continue
        if sites.value[first] != sites.value[index]:
            raise table.fault(
                index,
                f"the site {name if named else f'at {place[0]}, {place[1]}'} has two values: "
                f"{sites.value[index]:.4g} here and {sites.value[first]:.4g} in {table.row_word} "
                f"{table.numbers[first]}. Keep one row for each site.",
            )
        repeats[index] = True
        if sites.picture is not None:
            sites.picture[first] += ";" + sites.picture[index]
    return repeats


def _check_no_gaps(table: Table, sites: Sites, kept: NDArray[np.bool_]) -> None:
    """A region or a number of children is optional, but then for all sites."""
    gaps = {
        "region": sites.region is not None and sites.region == "",
        "number of children": sites.children is not None and np.isnan(sites.children),
    }
    for what, gap in gaps.items():
        if (gap & kept).any():
            raise table.fault(int((gap & kept).argmax()), f"it has no {what}, though others do. Fill it in.")


def _sites_from(whole: Table, target: str, unit: Unit | None, boundaries: Path | None = None) -> Sites:
    table = whole.without_totals()
    finding_value = target_names(target), "Name the column with --target."
    if boundaries:
        table = with_boundaries(table, need_column(table.source, table.header, *finding_value), boundaries)
    column = need_column(table.source, table.header, *finding_value)
    if table.shapes is None:
        mend = "Give each site's place under `lat` and `lon`, or the areas that it names with --boundaries."
        need_column(table.source, table.header, NAMES["latitude"], mend)
    latitude, longitude = places_of(table)
    names, regions, pictures = _texts(table, "name"), _texts(table, "region"), _texts(table, "picture")
    displacement_m = _amounts(table, NAMES["displacement"])
    row_names = np.array([f"{table.row_word} {number}" for number in table.numbers], str)
    has_areas = table.shapes is not None and any(shape and shape.area for shape in table.shapes)
    sites = Sites(
        name=row_names if names is None else np.where(names == "", row_names, names),
        latitude=latitude,
        longitude=longitude,
        value=read_shares(table, column, unit),
        region=None if regions is None else _one_spelling(regions),
        children=_children(table, target, latitude),
        displacement_m=np.zeros(len(latitude)) if displacement_m is None else np.nan_to_num(displacement_m),
        areas=table.shapes if has_areas else None,
        picture=None if pictures is None else pictures.astype(object),
        source=table.source,
    )
    if unit is None:
        _check_not_counts(table, column, sites)

    unplaced = np.isnan(latitude + longitude)
    empty = ~unplaced & (np.isnan(sites.value) | (sites.children == 0))
    repeats = _repeats(table, sites, names is not None, ~unplaced & ~empty)
    kept = ~(unplaced | empty | repeats)
    if not kept.any():
        mend = (
            "Fill them in; `foodsat survey` takes places from --gps." if unplaced.any() else "Fill them in."
        )
        raise FoodsatError(f"{table.source}: no row has both a place and a value of {target}. {mend}")
    _check_no_gaps(table, sites, kept)
    counts = {"no place": unplaced.sum(), "no value": empty.sum(), "repeated": repeats.sum()}
    counts["a total"] = len(whole.rows) - len(table.rows)
    return replace(sites.take(kept), left_out={why: int(count) for why, count in counts.items() if count})


def read_survey(
    path: Path, target: str = "stunting", unit: Unit | None = None, boundaries: Path | None = None
) -> Sites:
    """Read a table, a file of points or areas, or .npy arrays. `target` names the column of values.

    A table of names or codes takes its shapes from `boundaries`.
    """
    if path.suffix.lower() == ".npy" or path.is_dir():
        return with_squares(_sites_from(read_arrays(path, target), target, unit, boundaries))
    wanted = target_names(target), NAMES["latitude"], NAMES["longitude"]
    return _sites_from(read_table(path, wanted), target, unit, boundaries)
