"""The names in a bundle, and the JSON files that carry a format version."""

import json
from pathlib import Path
from typing import Any

from foodsat_shared.errors import FoodsatError
from foodsat_shared.files import read_bytes

MANIFEST = "manifest.json"
MODEL_BIN = "model.bin"
MODEL_TFLITE = "model.tflite"
NEED_MAP = "need.tif"
WEATHER = "weather.json"
POLICIES = "policies"
MAIN_POLICY = "main"

BUNDLE_FORMAT = 1
MAX_JSON_BYTES = 64 * 2**20


def policy_file(name: str) -> str:
    return f"{POLICIES}/{name}.bin"


def read_versioned(path: Path, kind: str, newest_format: int) -> dict[str, Any]:
    """Read a JSON object that says `"kind": kind` and has a format that this version knows."""
    try:
        content = json.loads(read_bytes(path, MAX_JSON_BYTES))
    except (ValueError, RecursionError) as error:
        raise FoodsatError(f"{path}: it is cut or is not JSON ({error}). Make the {kind} again.") from None
    if not isinstance(content, dict) or content.get("kind") != kind or type(content.get("format")) is not int:
        raise FoodsatError(f'{path}: it lacks "kind": "{kind}" and a "format" number. Name a foodsat {kind}.')
    if content["format"] > newest_format:
        raise FoodsatError(
            f"{path}: its format {content['format']} is newer than this foodsat's {newest_format}. "
            "Upgrade foodsat."
        )
    return content


def read_manifest(bundle: Path) -> dict[str, Any]:
    if not (bundle / MANIFEST).is_file():
        raise FoodsatError(
            f"{bundle}: it has no {MANIFEST}, so it is not a bundle. Make one with `foodsat build`."
        )
    manifest = read_versioned(bundle / MANIFEST, "bundle", BUNDLE_FORMAT)
    if not all(isinstance(manifest.get(section), dict) for section in ("files", "policies")):
        raise FoodsatError(f'{bundle / MANIFEST}: it lacks "files" or "policies". Build the bundle again.')
    return manifest
