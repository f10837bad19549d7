"""Load, validate and activate, as libfoodsat does it."""

from typing import Any

from foodsat_onboard.native import FileOrBytes, check, ffi, lib, name_and_bytes


class Tables:
    """The live model and policy stay in use until the new ones have passed."""

    def __init__(self) -> None:
        self.native = ffi.new("fs_tables *")
        self._files: list[Any] = []

    def load_model(self, source: FileOrBytes) -> None:
        self._load(lib.fs_tables_load_model, *name_and_bytes(source, "model"))

    def load_policy(self, source: FileOrBytes) -> None:
        self._load(lib.fs_tables_load_policy, *name_and_bytes(source, "policy"))

    def validate(self, name: object = "staged files") -> None:
        arena = ffi.new(
            "uint8_t[]", max(self.native.staged.model.arena_bytes, self.native.live.model.arena_bytes)
        )
        check(lib.fs_tables_validate(self.native, arena, len(arena)), name)

    def activate(self) -> None:
        check(lib.fs_tables_activate(self.native), "activate")

    def _load(self, load: Any, name: str, content: bytes) -> None:
        file = ffi.from_buffer("uint8_t[]", bytearray(content))
        check(load(self.native, file, len(content)), name)
        pairs = (self.native.live, self.native.staged, self.native.previous)
        in_use = [table.bytes for pair in pairs for table in (pair.model, pair.policy)]
        self._files = [kept for kept in (*self._files, file) if kept in in_use]
