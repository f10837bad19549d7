"""Content hashes of inputs and of foodsat itself, for manifests and caches."""

import functools
import hashlib
import re
import sys
from collections.abc import Iterable
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from foodsat_ground.data.files.companions import companions_of, files_in
from foodsat_shared.layers import split_layer

PACKAGES = ("foodsat_ground", "foodsat_onboard", "foodsat_shared")


def sha256_of(path: Path) -> str:
    """Hash a file, or the names and contents of all that a folder holds."""
    if path.is_dir():
        return _sha256_of_files({str(file.relative_to(path)): file for file in files_in(path)}.items())
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _sha256_of_files(named: Iterable[tuple[str, Path]]) -> str:
    listing = "".join(f"{name}\0{sha256_of(path)}" for name, path in named)
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


def recorded(value: Any) -> Any:
    """Return settings as they are kept: a path becomes its name and the hash of its content."""
    if isinstance(value, Path):
        file, _ = split_layer(value)
        record = {"name": value.name, "sha256": sha256_of(file)}
        if companions := companions_of(file):
            record["companions_sha256"] = _sha256_of_files((path.name, path) for path in companions)
        return record
    if isinstance(value, dict):
        return {key: recorded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [recorded(item) for item in value]
    return value


def stamps_of(value: Any) -> dict[Path, tuple[int, int]]:
    """Return the size and time of each file that `recorded` hashes, to tell a change cheaply."""
    if isinstance(value, Path):
        value, _ = split_layer(value)
        files = [*(files_in(value) if value.is_dir() else [value]), *companions_of(value)]
        stats = {file: file.stat() for file in files}
        return {file: (stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()}
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return {path: stamp for item in items for path, stamp in stamps_of(item).items()}


def _code_files() -> list[Path]:
    """The three packages' sources and built-in data, and the C engine as it is built."""
    folders = [Path(spec.origin).parent for spec in map(find_spec, PACKAGES) if spec and spec.origin]
    paths = (path for folder in folders for path in sorted(folder.rglob("[!.]*")))
    return [path for path in paths if path.parent.name != "__pycache__" and path.is_file()]


def _plain(name: str) -> str:
    return re.split(r"[^\w.-]", name)[0].lower().replace("-", "_").replace(".", "_")


def _libraries() -> list[str]:
    """Name the releases that we depend on by their folders, since reading their metadata is slow."""
    wanted = {_plain(line) for line in requires("foodsat") or () if 'extra == "dev"' not in line}
    installed = (path.stem for folder in sys.path for path in Path(folder).glob("*.dist-info"))
    return sorted({name for name in installed if _plain(name.partition("-")[0]) in wanted})


@functools.cache
def _source_sha256() -> str:
    """The code can change while the version number stays, as on a checkout."""
    digest = hashlib.sha256(repr((sys.version_info[:2], _libraries())).encode())
    for path in _code_files():
        digest.update(path.read_bytes())
    return digest.hexdigest()


def key_of(inputs: object) -> str:
    """Name the work that this code does with these inputs, whose `repr` must tell them apart."""
    return hashlib.sha256(repr((_source_sha256(), inputs)).encode()).hexdigest()[:16]
