"""Finds out what a file is, checks it, and returns its facts."""

from pathlib import Path

from foodsat_ground.pipeline import Facts
from foodsat_ground.pipeline.inspect import flight_files, ground_files
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import MANIFEST, read_json

# The file that describes each kind of folder.
INDEXES = (MANIFEST, "run.json", "landcover.json", "study.json")
KNOWN = "a bundle, a run, a comparison, or a model, policy, map, weather, mission or table file"

BY_MAGIC = {
    b"FSMO": flight_files.model,
    b"FSPL": flight_files.policy,
    b"FSFL": flight_files.saved_flight,
    b"FSRC": ground_files.recording,
}
BY_SUFFIX = {
    ".tflite": flight_files.tflite,
    ".ppm": flight_files.frame,
    ".tif": ground_files.need_map,
    ".tiff": ground_files.need_map,
    ".npy": ground_files.need_map,
    ".toml": ground_files.mission,
    ".csv": ground_files.table,
    ".geojson": ground_files.features,
    ".safetensors": ground_files.arrays,
}
BY_JSON_KIND = {
    "bundle": ground_files.bundle,
    "run": ground_files.run,
    "weather": ground_files.weather,
    "landcover": ground_files.landcover,
    "study": ground_files.study,
}


def inspect(path: Path) -> Facts:
    if path.is_dir():
        index = next((path / name for name in INDEXES if (path / name).is_file()), None)
        if not index:
            raise FoodsatError(f"{path}: this folder has none of {', '.join(INDEXES)}. Name {KNOWN}.")
        return inspect(index) | {"path": path}
    with path.open("rb") as file:
        read = BY_MAGIC.get(file.read(4)) or BY_SUFFIX.get(path.suffix.lower())
    if not read and path.suffix.lower() == ".json":
        read = BY_JSON_KIND.get(str(read_json(path).get("kind")))
    if not read:
        cause = "it is cut or corrupt at its start" if path.suffix == ".bin" else "it is no file of foodsat's"
        raise FoodsatError(f"{path}: {cause}. Name {KNOWN}.")
    return {"path": path, **read(path), "kind": read.__name__}
