"""Keeps each stage's output under a hash of its inputs."""

import hashlib
import json
from collections.abc import Callable
from functools import cache as once
from pathlib import Path
from typing import Any, NamedTuple

import foodsat_ground
from foodsat_ground.data.files.digest import recorded, sha256_of
from foodsat_ground.data.files.plain_json import json_text
from foodsat_ground.pipeline import Facts
from foodsat_shared.files import write_whole

# Written last, so it also marks the stage as finished.
RECEIPT = "receipt.json"


class Stage(NamedTuple):
    output: Path
    sha256: str
    facts: Facts


@once
def _source_sha256() -> str:
    """The code can change while the version number stays, as on a checkout."""
    sources = sorted(Path(foodsat_ground.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def cached(cache: Path, stage: str, output_name: str, inputs: Any, make: Callable[[Path], Facts]) -> Stage:
    """Call `make(output)`, unless the cache holds what it made of the same inputs, unchanged."""
    key = hashlib.sha256(json_text([_source_sha256(), recorded(inputs)]).encode()).hexdigest()
    folder = cache / f"{stage}-{key[:12]}"
    output, receipt_path = folder / output_name, folder / RECEIPT
    if receipt_path.exists() and output.exists():
        receipt = json.loads(receipt_path.read_bytes())
        if receipt["sha256"] == sha256_of(output):
            return Stage(output, receipt["sha256"], receipt["facts"] | {"cached": True})
    folder.mkdir(parents=True, exist_ok=True)
    facts = make(output)
    digest = sha256_of(output)
    write_whole(receipt_path, json_text({"sha256": digest, "facts": facts}))
    return Stage(output, digest, facts | {"cached": False})
