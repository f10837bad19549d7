"""The names in a bundle, and the JSON files that carry a format version."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from foodsat_shared.errors import FoodsatError
from foodsat_shared.files import read_bytes

MANIFEST = "manifest.json"
MODEL_BIN = "model.bin"
MODEL_TFLITE = "model.tflite"
NEED_MAP = "need.tif"
SCHEDULE = "schedule.csv"
WEATHER = "weather.json"
POLICIES = "policies"
MAIN_POLICY = "main"

BUNDLE_FORMAT = 1
MAX_JSON_BYTES = 64 * 2**20
ENTRY_FIELDS: dict[str, dict[str, type]] = {
    "files": {"sha256": str},
    "policies": {"plan": str, "id": int},
    "plans": {"mission": str, "settings": dict, "facts": dict, "files": list},
}


class NewerFormat(FoodsatError):
    pass


class NetworkNames(NamedTuple):
    """Where a bundle keeps one network."""

    section: str  # of the manifest
    packed: str
    tflite: str


NEED_NETWORK = NetworkNames("model", MODEL_BIN, MODEL_TFLITE)
CLOUD_NETWORK = NetworkNames("cloud", "cloud.bin", "cloud.tflite")
NETWORKS = (NEED_NETWORK, CLOUD_NETWORK)


def networks_in(manifest: dict[str, Any]) -> list[NetworkNames]:
    return [names for names in NETWORKS if names.section in manifest]


def policy_file(name: str) -> str:
    return f"{POLICIES}/{name}.bin"


def no_policy_refusal(bundle: Path) -> FoodsatError:
    return FoodsatError(f"{bundle}: it has no policy. Add one with `foodsat plan`.")


def main_policy_of(names: Collection[str]) -> str | None:
    """Return the policy that flies when none is named: the main one, or else the only one."""
    if MAIN_POLICY in names:
        return MAIN_POLICY
    return next(iter(names)) if len(names) == 1 else None


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_bytes(path, MAX_JSON_BYTES))
    except (ValueError, RecursionError) as error:
        raise FoodsatError(
            f"{path}: it is cut or is not JSON ({error}). JSON takes no comment and no trailing comma. "
            "Mend it, or make it again."
        ) from None
    if not isinstance(content, dict):
        raise FoodsatError(f"{path}: it is not a JSON object. Name a file that foodsat wrote.")
    return content


def check_format(source: object, found: float, newest: int) -> None:
    if found > newest:
        raise NewerFormat(
            f"{source}: its format {found} is newer than this foodsat's {newest}. Upgrade foodsat."
        )


def read_versioned(path: Path, kind: str, newest_format: int) -> dict[str, Any]:
    """Read a JSON object that says `"kind": kind` and has a format that this version knows."""
    content = read_json(path)
    if str(content.get("kind")).lower() != kind:
        raise FoodsatError(f'{path}: it lacks "kind": "{kind}". Name a foodsat {kind} file.')
    if type(content.get("format")) not in (int, float) or not content["format"] >= 1:
        raise FoodsatError(f'{path}: it lacks a "format" number. Write "format": {newest_format}.')
    check_format(path, content["format"], newest_format)
    return content


def read_manifest(bundle: Path) -> dict[str, Any]:
    if not (bundle / MANIFEST).is_file():
        raise FoodsatError(
            f"{bundle}: it has no {MANIFEST}, so it is not a bundle. Make one with `foodsat build`."
        )
    manifest = read_versioned(bundle / MANIFEST, "bundle", BUNDLE_FORMAT)
    if not _is_sound(manifest):
        raise FoodsatError(
            f"{bundle / MANIFEST}: its lists of files and plans are damaged. Build it again, elsewhere."
        )
    return manifest


def _is_sound(manifest: dict[str, Any]) -> bool:
    sections: dict[str, Any] = {"plans": {}} | manifest
    for section, fields in ENTRY_FIELDS.items():
        entries = sections.get(section)
        if not isinstance(entries, dict) or not all(_has(entry, fields) for entry in entries.values()):
            return False
    names = [*manifest["files"], *map(policy_file, manifest["policies"])]
    stays_inside = not any(Path(name).is_absolute() or ".." in Path(name).parts for name in names)
    networks = [manifest[names.section] for names in networks_in(manifest)]
    return stays_inside and all(_has(section, {"id": int, "spec": dict}) for section in networks)


def _has(entry: Any, fields: dict[str, type]) -> bool:
    return isinstance(entry, dict) and all(isinstance(entry.get(name), kind) for name, kind in fields.items())
