"""Content hashes of inputs, for manifests and caches."""

import hashlib
from pathlib import Path
from typing import Any


def sha256_of(path: Path) -> str:
    """Hash a file, or the names and contents of all that a folder holds."""
    digest = hashlib.sha256()
    if path.is_dir():
        for child in sorted(path.iterdir()):
            digest.update(f"{child.name}\0{sha256_of(child)}".encode(errors="surrogateescape"))
        return digest.hexdigest()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def recorded(value: Any) -> Any:
    """Return settings as they are kept: a path becomes its name and the hash of its content."""
    if isinstance(value, Path):
        return {"name": value.name, "sha256": sha256_of(value)}
    if isinstance(value, dict):
        return {key: recorded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [recorded(item) for item in value]
    return value
