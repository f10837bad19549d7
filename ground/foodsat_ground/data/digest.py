"""Content hashes of inputs, for manifests and caches."""

import hashlib
from pathlib import Path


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
