"""The files that a reader takes in along with the one that it was given."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# What GDAL reads along with a file: a shapefile's parts, world files, headers, masks and added metadata.
SIDECAR_SUFFIXES = (".dbf", ".shx", ".prj", ".cpg", ".csvt", ".tfw", ".pgw", ".jgw", ".j2w", ".wld", ".hdr")
SIDECAR_ENDINGS = (".aux.xml", ".msk", ".ovr", "w", "-wal")
DATES_BESIDE = "timestamps.json"  # as eo-learn saves a series
# A product's own metadata lies beside its bands or, for Sentinel-2, up to four folders above them.
METADATA_BESIDE = ("*_MTL.*", "*_metadata*.xml")
SENTINEL_METADATA, SENTINEL_DEPTH = ("MTD_MSIL2A.xml", "MTD_MSIL1C.xml"), 5
RASTER_SUFFIXES = (".tif", ".tiff", ".jp2")


def _beside(path: Path) -> Iterator[Path]:
    suffixes = (*SIDECAR_SUFFIXES, *map(str.upper, SIDECAR_SUFFIXES))
    yield from map(path.with_suffix, suffixes)
    yield from (Path(f"{path}{ending}") for ending in SIDECAR_ENDINGS)
    if path.suffix.lower() == ".npy":
        from foodsat_ground.data.survey.npy import positions_beside

        yield from positions_beside(path)
        yield path.with_name(DATES_BESIDE)


def _product_metadata(folder: Path) -> Iterator[Path]:
    for pattern in METADATA_BESIDE:
        yield from sorted(folder.glob(pattern))
    for above in [folder.absolute(), *folder.absolute().parents][:SENTINEL_DEPTH]:
        yield from (above / name for name in SENTINEL_METADATA)


def _mosaic_parts(path: Path) -> list[Path]:
    import rasterio

    # One that does not open is left for its reader to refuse.
    with suppress(rasterio.RasterioIOError), rasterio.open(path) as mosaic:
        return [_file_on_disk(name) for name in mosaic.files[1:]]
    return []


def _file_on_disk(name: str) -> Path:
    """GDAL names a layer as DRIVER:"file":layer, and an archive's member as /vsizip/file/member."""
    name = name.split('"')[1] if '"' in name else name
    if not name.startswith(("/vsizip/", "/vsitar/", "/vsigzip/")):
        return Path(name)
    inner = Path(name.split("/", 2)[2].replace("{", "").replace("}", ""))
    return next((above for above in (inner, *inner.parents) if above.is_file()), inner)


def files_in(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield all that a folder holds, through links, but for foodsat's own drafts and locks."""
    if (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir()):
        if path.is_dir() and not path.name.startswith(".foodsat-"):
            yield from files_in(path, above | {real})
        elif path.is_file() and not path.name.endswith(".foodsat-lock"):
            yield path


def companions_of(path: Path) -> list[Path]:
    """Return them for a file, or for a folder those that lie outside it."""
    inside = list(files_in(path)) if path.is_dir() else [path]
    found = dict.fromkeys(map(os.path.abspath, inside), None)
    companions: list[Path] = []
    left = [file for file in inside if file.suffix.lower() == ".vrt"] if path.is_dir() else [path]
    searched: set[Path] = set()

    def add(others: Iterator[Path] | list[Path]) -> None:
        for other in others:
            if other.is_file() and (name := os.path.abspath(other)) not in found:  # noqa: PTH100
                found[name] = None
                companions.append(other)
                left.append(other)

    if path.is_dir():
        add(_product_metadata(path))
    while left:
        file = left.pop(0)
        add(_beside(file))
        if file.suffix.lower() == ".vrt":
            add(_mosaic_parts(file))
        elif file.suffix.lower() in RASTER_SUFFIXES and file.parent not in searched:
            searched.add(file.parent)
            add(_product_metadata(file.parent))
    return companions
