"""Content hashes of inputs, for manifests and caches."""

import contextlib
import functools
import hashlib
from pathlib import Path
from typing import Any

# What GDAL reads along with a file: a shapefile's parts, world files, masks and added metadata.
SIDECAR_SUFFIXES = (".dbf", ".shx", ".prj", ".cpg", ".tfw", ".pgw", ".jgw", ".wld")
SIDECAR_ENDINGS = (".aux.xml", ".msk")


def sha256_of(path: Path) -> str:
    """Hash a file, or the names and contents of all that a folder holds."""
    if path.is_dir():
        return _sha256_of_files(sorted(path.iterdir()))
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _sha256_of_files(paths: list[Path]) -> str:
    listing = "".join(f"{path.name}\0{sha256_of(path)}" for path in paths if path.exists())
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


def _companions(path: Path) -> list[Path]:
    if path.is_dir():
        return []
    if path.suffix.lower() == ".npy":
        from foodsat_ground.data.survey.npy import positions_beside

        return positions_beside(path)
    if path.suffix.lower() == ".vrt":
        import rasterio

        # One that does not open is left for its reader to refuse.
        with contextlib.suppress(rasterio.RasterioIOError), rasterio.open(path) as mosaic:
            return [Path(name) for name in mosaic.files[1:]]
    suffixes = (*SIDECAR_SUFFIXES, *map(str.upper, SIDECAR_SUFFIXES))
    beside = [*map(path.with_suffix, suffixes), *(Path(f"{path}{ending}") for ending in SIDECAR_ENDINGS)]
    return [other for other in beside if other.exists()]


def recorded(value: Any) -> Any:
    """Return settings as they are kept: a path becomes its name and the hash of its content."""
    if isinstance(value, Path):
        record = {"name": value.name, "sha256": sha256_of(value)}
        companions = _companions(value)
        return record | {"companions_sha256": _sha256_of_files(companions)} if companions else record
    if isinstance(value, dict):
        return {key: recorded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [recorded(item) for item in value]
    return value


@functools.cache
def _source_sha256() -> str:
    """The code can change while the version number stays, as on a checkout."""
    sources = sorted(Path(__file__).parents[2].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def key_of(inputs: object) -> str:
    """Name the work that this code does with these inputs, whose `repr` must tell them apart."""
    return hashlib.sha256(repr((_source_sha256(), inputs)).encode()).hexdigest()[:16]
