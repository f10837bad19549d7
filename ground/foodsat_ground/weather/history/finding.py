"""Finding the files of clouds in a folder, or in a product as it was downloaded."""

import re
from pathlib import Path, PurePath
from typing import NamedTuple

from foodsat_ground.data.files.archives import GDAL_PREFIXES, members
from foodsat_ground.data.files.inputs import files_below
from foodsat_ground.weather.history.dates import date_in
from foodsat_ground.weather.history.legend import kind_in
from foodsat_shared import FoodsatError
from foodsat_shared.files import check_is_file, natural_order

RASTER_SUFFIXES = {".tif", ".tiff", ".jp2", ".vrt", ".png"}
NETCDF_SUFFIXES = {".nc", ".nc4", ".cdf", ".netcdf"}
# NOAA names a GRIB file by its hour alone, as in gfs.t00z.pgrb2.0p25.f024.
GRIB_SUFFIXES = {".grib", ".grib1", ".grib2", ".grb", ".grb2", *(f".f{hour:03}" for hour in range(1000))}
ARCHIVE_SUFFIXES = set(GDAL_PREFIXES)
SUFFIXES = RASTER_SUFFIXES | NETCDF_SUFFIXES | GRIB_SUFFIXES | ARCHIVE_SUFFIXES | {".npy"}
RESOLUTION = re.compile(r"_(\d\d)m$")
COLOUR_BAND = re.compile(r"^(T\d\d[A-Z]{3}_\d{8}T\d{6}|L[CETO]0\d_L.*)_B\d[\dA]?(_\d\dm)?$|_AnalyticMS")


class CloudFile(NamedTuple):
    path: Path
    member: str | None = None  # within an archive

    @property
    def name(self) -> str:
        return self.member or str(self.path)

    @property
    def stem(self) -> str:
        return PurePath(self.name).stem

    @property
    def address(self) -> str | None:
        """GDAL's name for a member of an archive."""
        if self.member is None:
            return None
        return f"{GDAL_PREFIXES[self.path.suffix.lower()]}{{{self.path.absolute()}}}/{self.member}"


def _members(archive: Path) -> list[CloudFile]:
    check_is_file(archive)
    rasters = (path for path in members(archive) if path.suffix.lower() in RASTER_SUFFIXES)
    return [CloudFile(archive, str(path.relative_to(archive))) for path in sorted(rasters, key=natural_order)]


def _once_each(files: list[CloudFile]) -> list[CloudFile]:
    """A product holds its quality band at several resolutions, and may lie beside its own archive."""

    def scene(file: CloudFile) -> object:
        return RESOLUTION.sub("", file.stem) if date_in(file.stem) else file

    finest = {scene(file): file for file in sorted(files, key=lambda file: file.stem, reverse=True)}
    return [file for file in files if finest[scene(file)] is file]


def cloud_files(path: Path) -> list[CloudFile]:
    if path.is_dir():
        kinds = "GeoTIFF, JPEG 2000, VRT, PNG, NetCDF, GRIB or .npy"
        paths = sorted(files_below(path, SUFFIXES, kinds), key=natural_order)
    elif path.suffix.lower() in ARCHIVE_SUFFIXES:
        paths = [path]
    else:
        return [CloudFile(path)]
    loose = [CloudFile(each) for each in paths if each.suffix.lower() not in ARCHIVE_SUFFIXES]
    packed = [file for each in paths if each.suffix.lower() in ARCHIVE_SUFFIXES for file in _members(each)]
    # A scene as downloaded has its colour bands beside the quality band.
    if quality := [file for file in loose + packed if kind_in(file.stem)]:
        return _once_each(quality)
    if any(COLOUR_BAND.search(file.stem) for file in loose or packed):
        raise FoodsatError(
            f"{path}: it holds a scene's colour bands, but no band of clouds. Download Sentinel-2 at L2A "
            "with its SCL, Landsat Collection 2 with its QA_PIXEL, or PlanetScope with its udm2."
        )
    if not loose + packed:
        raise FoodsatError(f"{path}: no GeoTIFF, JPEG 2000 or PNG file is packed there. Unpack it first.")
    return loose or packed
