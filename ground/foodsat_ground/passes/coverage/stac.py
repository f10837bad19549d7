"""The captures as a STAC catalogue, with a catalogue for each day."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import pystac
import shapely

from foodsat_ground.data.files.text import json_text
from foodsat_ground.passes.coverage.outlines import Shapes, geometries_of
from foodsat_ground.progress import track
from foodsat_shared.tables import Row

CATALOG = "catalog.json"
MANY_ITEMS = 2000  # enough to show progress for
OWN_FIELDS = (
    "cloud",
    "clear",
    "need",
    "roll_deg",
    "pitch_deg",
    "heading_deg",
    "footprint_km",
    "targets",
    "policy",
)


def _links(**hrefs: str) -> list[dict[str, Any]]:
    return [{"rel": rel, "href": href, "type": pystac.MediaType.JSON.value} for rel, href in hrefs.items()]


def _save(
    path: Path, node: pystac.STACObject, links: list[dict[str, Any]], earlier: Path | None = None
) -> None:
    # pystac's own `save` looks up each link's target, which takes minutes for a year.
    content = node.to_dict(include_self_link=False, transform_hrefs=False) | {"links": links}
    encoded = json_text(content).encode()
    with suppress(OSError):
        # A daily report keeps the items that it has, since a disk is slow to replace thousands of files.
        if earlier and earlier.read_bytes() == encoded:
            path.hardlink_to(earlier)
            return
    path.write_bytes(encoded)


def _item(name: str, row: Row, geometry: str, footprint: shapely.Geometry) -> pystac.Item:
    west, south, east, north = (round(edge, 6) for edge in footprint.bounds)
    if len(parts := getattr(footprint, "geoms", ())) == 2:  # across the date line, a box runs from the east
        (_, _, east, _), (west, _, _, _) = sorted(part.bounds for part in parts)
    properties = {f"foodsat:{key}": row[key] for key in OWN_FIELDS if row[key] not in (None, "")}
    properties |= {"platform": row["satellite"]} if row["satellite"] else {}
    properties |= {"start_datetime": row["start_utc"], "end_datetime": row["end_utc"] or row["start_utc"]}
    if has_cloud := row["cloud"] is not None:
        properties["eo:cloud_cover"] = round(100 * row["cloud"], 4)
    extensions = ["https://stac-extensions.github.io/eo/v1.1.0/schema.json"] * has_cloud
    start = pystac.utils.str_to_datetime(row["start_utc"])
    return pystac.Item(
        name, json.loads(geometry), [west, south, east, north], start, properties, stac_extensions=extensions
    )


def _item_name(row: Row, named: Counter[str]) -> str:
    """`named` counts the names so far, in lower case, since some file systems ignore the case."""
    words = re.findall(r"[A-Za-z0-9]+", row["satellite"])
    name = "-".join([re.sub(r"[-:.]", "", row["start_utc"]), *words])[:80]
    named[name.lower()] += 1
    return name + f"_{named[name.lower()]}" * (named[name.lower()] > 1)


def write_catalog(folder: Path, rows: Sequence[Row], footprints: Shapes | None, earlier: Path) -> int:
    """Return the number of items. A capture with no time or no place cannot be one."""
    captures = [] if footprints is None else zip(rows, geometries_of(footprints), footprints, strict=True)
    timed = [capture for capture in captures if capture[0]["start_utc"]]
    shown = track(timed, "Writing the STAC catalogue") if len(timed) >= MANY_ITEMS else timed
    days, named, up = [], Counter[str](), f"../{CATALOG}"
    folder.mkdir()
    for day, own in groupby(shown, lambda capture: capture[0]["start_utc"][:10]):
        (folder / day).mkdir()
        links = _links(root=up, parent=up)
        for row, geometry, footprint in own:
            name = _item_name(row, named)
            item, file = _item(name, row, geometry, footprint), Path(day, f"{name}.json")
            _save(folder / file, item, _links(root=up, parent=f"./{CATALOG}"), earlier / file)
            links.append({"rel": "item", "href": f"./{name}.json", "type": pystac.MediaType.GEOJSON.value})
        _save(folder / day / CATALOG, pystac.Catalog(day, f"The captures of {day}, in UTC."), links)
        days += _links(child=f"./{day}/{CATALOG}")
    root = pystac.Catalog("foodsat-captures", "Every logged capture, whether clear or cloudy.")
    _save(folder / CATALOG, root, [*_links(root=f"./{CATALOG}"), *days])
    return len(timed)
