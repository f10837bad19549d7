"""What a band's stored numbers measure: from the file's tags, or from its product's metadata."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

from rasterio.io import DatasetReader

from foodsat_ground.data.files.archives import read_if_there
from foodsat_ground.data.files.companions import SENTINEL_DEPTH, SENTINEL_METADATA
from foodsat_ground.data.imagery.products import LANDSAT_BAND, PLANET_ANALYTIC, SENTINEL_BAND
from foodsat_ground.data.model.spec import Calibration
from foodsat_shared import FoodsatError

MAX_METADATA_BYTES = 8 * 2**20
TEN_THOUSANDTHS = (1e-4, 0.0)
SENTINEL_WITH_OFFSET = (1e-4, -0.1)
SENTINEL_OFFSET_BASELINE, SENTINEL_OFFSET_DAY = "0400", "20220125"
SENTINEL_BANDS = ("01", "02", "03", "04", "05", "06", "07", "08", "8A", "09", "10", "11", "12")
SENTINEL_PRODUCT = re.compile(r"S2[A-D]_MSIL\w\w_\d{8}T\d{6}_N(\d{4})")
LANDSAT_SURFACE = (2.75e-5, -0.2)  # the same for all of Collection 2


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (ElementTree.ParseError, ValueError, TypeError, LookupError, ZeroDivisionError):
        raise FoodsatError(
            f"{path}: it is cut or damaged, so the scale of the bands is unknown. Fetch the product again."
        ) from None


def _checked(scale: float, offset: float) -> Calibration:
    if not (0 < scale < math.inf and math.isfinite(offset)):
        raise ValueError
    return scale, offset


@lru_cache(maxsize=4)
def _sentinel_bands(content: bytes) -> dict[str, Calibration]:
    elements = [(each.tag.rpartition("}")[2], each) for each in ElementTree.fromstring(content).iter()]
    steps = [each.text for tag, each in elements if re.fullmatch("(.*BOA_)?QUANTIFICATION_VALUE", tag)]
    offsets = {
        SENTINEL_BANDS[int(each.attrib["band_id"])]: float(each.text or "")
        for tag, each in elements
        if tag in ("BOA_ADD_OFFSET", "RADIO_ADD_OFFSET")
    }
    per_unit = float(steps[0] or "")
    return {band: _checked(1 / per_unit, offsets.get(band, 0) / per_unit) for band in SENTINEL_BANDS}


def _sentinel(path: Path, day: str, band: str) -> Calibration | None:
    folders = path.absolute().parents[:SENTINEL_DEPTH]  # up to the .SAFE folder
    for metadata in (folder / name for folder in folders for name in SENTINEL_METADATA):
        if (content := read_if_there(metadata, MAX_METADATA_BYTES)) is not None:
            with _naming_damage(metadata):
                return _sentinel_bands(content)[band]
    for folder in folders:
        if product := SENTINEL_PRODUCT.match(folder.name):
            return SENTINEL_WITH_OFFSET if product[1] >= SENTINEL_OFFSET_BASELINE else TEN_THOUSANDTHS
    # Earlier days have the offset only if they were processed again, and a converted file may have lost it.
    return SENTINEL_WITH_OFFSET if day >= SENTINEL_OFFSET_DAY and path.suffix == ".jp2" else None


def _landsat(path: Path, product: str, surface: bool, band: str) -> Calibration | None:
    metadata = path.with_name(f"{product}_MTL.txt")
    if (content := read_if_there(metadata, MAX_METADATA_BYTES)) is None:
        return LANDSAT_SURFACE if surface and re.search(r"_L2S[PR]_.*_02_\w\w$", product) else None
    text = content.decode("latin-1")
    # A level-2 file repeats each key for the level-1 product that it was made from.
    group = "LEVEL2_SURFACE_REFLECTANCE_PARAMETERS" if surface else "RADIOMETRIC_RESCALING"
    with _naming_damage(metadata):
        entries = dict(re.findall(r"(\w+) *= *(\S+)", text.split(group)[1:-1][0]))
        if not surface and f"REFLECTANCE_MULT_BAND_{band}" not in entries:
            return None  # a thermal band, or a product from before the collections
        scale, offset = (float(entries[f"REFLECTANCE_{key}_BAND_{band}"]) for key in ("MULT", "ADD"))
        elevation_deg = 90 if surface else float(re.findall(r"SUN_ELEVATION *= *(\S+)", text)[0])
        if elevation_deg <= 0:
            raise FoodsatError(f"{path}: it was taken at night, as {metadata.name} says. Give a day scene.")
        sunlight = math.sin(math.radians(elevation_deg))
        return _checked(scale / sunlight, offset / sunlight)


def _planet_radiance(path: Path, index: int) -> Calibration | None:
    metadata = path.with_name(re.sub(r"(_clip)?$", r"_metadata\1", path.stem, count=1) + ".xml")
    if (content := read_if_there(metadata, MAX_METADATA_BYTES)) is None:
        return None
    with _naming_damage(metadata):
        for band in ElementTree.fromstring(content).iterfind(".//{*}bandSpecificMetadata"):
            coefficient = band.findtext("{*}reflectanceCoefficient")
            if coefficient and int(band.findtext("{*}bandNumber", "")) == index:
                return _checked(float(coefficient), 0.0)
    return None


def calibration_of(path: Path, dataset: DatasetReader, index: int) -> Calibration | None:
    """Return the scale and offset that give band `index` its physical value, or None if nothing says."""
    tagged = dataset.scales[index - 1], dataset.offsets[index - 1]
    if tagged != (1, 0):
        with _naming_damage(path):
            return _checked(*tagged)
    dtype = dataset.dtypes[index - 1]
    # A file of another number type has been converted, and the product's metadata no longer describes it.
    if (found := SENTINEL_BAND.match(path.name)) and dtype == "uint16" and dataset.count == 1:
        return _sentinel(path, found[2], found[3])
    if (found := LANDSAT_BAND.match(path.name)) and dataset.count == 1:
        bytes_as_shipped = dtype == "uint8" and not found[2] and path.name[1] in "TEM"
        if dtype == "uint16" or bytes_as_shipped:
            return _landsat(path, found[1], bool(found[2]), found[3])
    if (found := PLANET_ANALYTIC.match(path.name)) and dtype == "uint16":
        return TEN_THOUSANDTHS if found[2] else _planet_radiance(path, index)
    return None
