"""The total cloud cover in a GRIB file, whose every band is one quantity at one level and time."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from foodsat_ground.weather.history.legend import unit_of
from foodsat_ground.weather.history.scene import CloudScene, band_scenes
from foodsat_shared import FoodsatError
from foodsat_shared.times import EPOCH

if TYPE_CHECKING:
    from rasterio.io import DatasetReader

Tags = dict[str, str]
# Models give "total cloud cover" for single layers too.
LAYER = re.compile(r"-(ISBL|HYBL|HTGL|SIGL|[BCLMH]CY|[BCLMH]CLY)\b")


def _field(tags: Tags) -> str:
    """Name a quantity and its level. One that GDAL does not know goes by its category and number."""
    element = tags.get("GRIB_ELEMENT", "")
    if element == "unknown":
        element = "-".join(tags.get("GRIB_PDS_TEMPLATE_NUMBERS", "").split()[:2])
    return f"{element}:{tags.get('GRIB_SHORT_NAME')}"


def _is_total_cover(tags: Tags) -> bool:
    element, _, level = _field(tags).partition(":")
    of_ecmwf = element == "6-192" and "CENTER=98(" in tags.get("GRIB_IDS", "")  # its own number for it
    return (of_ecmwf or element in ("TCDC", "TCC")) and not LAYER.search(level)


def _moment(tags: Tags, key: str) -> datetime:
    return EPOCH + timedelta(seconds=int(tags[key].split()[0]))


def grib_scenes(path: Path, dataset: "DatasetReader", variable: str | None) -> list[CloudScene]:
    bands = list(zip(band_scenes(path, dataset), map(dataset.tags, dataset.indexes), strict=True))
    fields = list(dict.fromkeys(_field(tags) for _, tags in bands))
    if variable:
        wanted = [
            field for field in fields if variable.upper() in (field.upper(), field.upper().split(":")[0])
        ]
    else:
        wanted = list({_field(tags) for _, tags in bands if _is_total_cover(tags)})
        if not wanted and len(fields) == 1 and not LAYER.search(fields[0]):
            wanted = fields
    if len(wanted) != 1:
        raise FoodsatError(
            f"{path}: it holds {', '.join((wanted or fields)[:20])}, and none is clearly the total cloud "
            "cover. Download that, or name the field with `foodsat clouds --cloud-variable`."
        )
    return [
        replace(
            scene,
            day=_moment(tags, "GRIB_VALID_TIME").date(),
            time=_moment(tags, "GRIB_VALID_TIME"),
            issued=_moment(tags, "GRIB_REF_TIME"),
            unit=unit_of(tags.get("GRIB_UNIT")) or ("share" if _is_total_cover(tags) else None),
        )
        for scene, tags in bands
        if _field(tags) in wanted
    ]
