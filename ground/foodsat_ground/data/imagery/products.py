"""Which files of a downloaded product are pictures of the ground, rather than masks, previews or copies."""

import re
from collections import defaultdict
from pathlib import Path

from foodsat_ground.data.files.archives import GDAL_PREFIXES, is_archive, members
from foodsat_ground.data.files.inputs import files_below
from foodsat_shared import FoodsatError

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg"}
SCENE_SUFFIXES = {".tif", ".tiff", ".jp2", ".vrt"}
KINDS = "GeoTIFF, JPEG 2000, VRT, PNG or JPEG"

SENTINEL_BAND = re.compile(r"(?:L2A_)?(T\d\d[A-Z]{3}_(\d{8})T\d{6})_B(\d\d|8A)")
SENTINEL_TRUE_COLOUR = re.compile(r"(?:L2A_)?(T\d\d[A-Z]{3}_\d{8}T\d{6})_TCI(?:_(\d\d)m)?")
LANDSAT_BAND = re.compile(r"(L[COTEM]0?\d\w+?)(_SR)?_B(\d{1,2})(?!\d)")
PLANET_ANALYTIC = re.compile(r"(.+?)(?:_3B|_BGRN)?_(?:AnalyticMS|Analytic(?=_SR)|BGRN(?=_SR))(_SR)?")
PLANET_VISUAL = re.compile(r"(.+?)(?:_3B)?_Visual")
PRODUCT_ARCHIVE = re.compile(r"S2[A-D]_MSIL|L[COTEM]0\d_L[12]")
NOT_GROUND = re.compile(
    r"/(QI_DATA|AUX_DATA)/[^/]*$|\.SAFE/HTML/"
    r"|/L[COTEM]0\d_[^/]*_(GM|QA|ST|BQA|thumb|refl|tir|qb)(?![a-zA-Z0-9])[^/]*$"
    r"|_udm2?(?![a-zA-Z0-9])[^/]*$"
)


def _rendition(path: Path, true_colour: bool) -> tuple[str, int] | None:
    """Return the take that a file shows, and its rank among that take's renditions, the lowest first."""
    eight_bits = -100 if true_colour else 0
    if found := SENTINEL_BAND.match(path.name):
        return found[1], 0
    if found := SENTINEL_TRUE_COLOUR.match(path.name):
        return found[1], eight_bits + int(found[2] or 10)
    if found := PLANET_ANALYTIC.match(path.name):
        return found[1], 0 if found[2] else 1
    if found := PLANET_VISUAL.match(path.name):
        return found[1], eight_bits + 2
    return None


def _best_renditions(paths: list[Path], true_colour: bool) -> list[Path]:
    renditions = {path: rendition for path in paths if (rendition := _rendition(path, true_colour))}
    ranks = defaultdict(set)
    for take, rank in renditions.values():
        ranks[take].add(rank)
    worse = {path for path, (take, rank) in renditions.items() if rank > min(ranks[take])}
    return [path for path in paths if path not in worse]


def _rasters_in(archive: Path) -> list[Path]:
    suffixes = (SCENE_SUFFIXES | PICTURE_SUFFIXES) - {".vrt"}
    return [path for path in members(archive) if path.suffix.lower() in suffixes]


def _raster_files(path: Path) -> list[Path]:
    """Return the rasters in a folder or an archive, masks included.

    An archive in a folder counts if it is a product whose files are not there too, or if nothing else is.
    """
    if is_archive(path):
        rasters = _rasters_in(path)
    else:
        files = files_below(path, SCENE_SUFFIXES | PICTURE_SUFFIXES | set(GDAL_PREFIXES), KINDS)
        rasters = [file for file in files if file.suffix.lower() not in GDAL_PREFIXES]
        unpacked = {file.name for file in rasters}
        for archive in filter(is_archive, files):
            if not unpacked or PRODUCT_ARCHIVE.match(archive.name):
                inside = _rasters_in(archive)
                rasters += [] if {file.name for file in inside} <= unpacked else inside
    if not rasters:
        raise FoodsatError(f"{path}: it holds no {KINDS} file. Check the path.")
    return rasters


def ground_files(path: Path, true_colour: bool) -> list[Path]:
    """Return one rendition of each take: its reflectance, or its 8-bit picture if `true_colour` says so."""
    files = [file for file in _raster_files(path) if not NOT_GROUND.search(f"/{file.as_posix()}")]
    if not files:
        raise FoodsatError(
            f"{path}: it holds only a product's masks and previews. Name the folder of the whole product."
        )
    return _best_renditions(files, true_colour)


def check_is_ground(path: Path) -> None:
    """Refuse those files of a product that people take for its picture."""
    if re.search(r"^MTD_\w+\.xml$|^manifest\.safe$|_MTL\.\w+$|_metadata\w*\.(xml|json)$", path.name):
        raise FoodsatError(f"{path}: this is a product's metadata. Name the folder that holds it.")
    if re.search(r"_udm2?(?![a-zA-Z0-9])", path.name):
        raise FoodsatError(f"{path}: this is a scene's mask of clouds. Name the folder that holds both.")
    if path.name.lower().endswith((".tar.gz", ".tgz")):
        raise FoodsatError(f"{path}: it cannot be read a piece at a time. Unpack it, and name the folder.")
