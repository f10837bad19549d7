"""The folder that `foodsat train --landcover` writes."""

import json
from pathlib import Path
from typing import Any

from foodsat_shared import FoodsatError
from foodsat_shared.files import read_bytes

FORMAT_VERSION = 1
FACTS = "landcover.json"
NETWORK = "network.keras"
TFLITE = "model.tflite"
TENSORBOARD = "tensorboard"
LIMIT_BYTES = 2**24


def is_landcover_run(path: Path) -> bool:
    return (path / FACTS).is_file()


def write_landcover_facts(draft: Path, facts: dict[str, Any]) -> None:
    (draft / FACTS).write_text(json.dumps({"format_version": FORMAT_VERSION, **facts}, indent=1))


def read_landcover_facts(run: Path) -> dict[str, Any]:
    try:
        facts = json.loads(read_bytes(run / FACTS, LIMIT_BYTES))
    except (ValueError, RecursionError):
        facts = None
    if (
        not isinstance(facts, dict)
        or facts.get("format_version") != FORMAT_VERSION
        or not (run / NETWORK).is_file()
    ):
        raise FoodsatError(
            f"{run}: this run is damaged, or is from another version of foodsat. Train it again."
        )
    return facts
