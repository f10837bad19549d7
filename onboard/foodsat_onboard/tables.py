"""Load, validate, activate and roll back, in libfoodsat's fs_tables."""

from typing import NamedTuple, TypeVar

from foodsat_onboard.model import Model
from foodsat_onboard.native import check, ffi, lib
from foodsat_onboard.policy import Policy

Network = TypeVar("Network")


def network_for(policy: Policy, need: Network | None, detector: Network | None) -> Network | None:
    """Return the network that a policy sees its frames with."""
    return detector if policy.on_orbit else need or detector


class Pair(NamedTuple):
    """A network and a policy that fly together."""

    model: Model | None = None
    policy: Policy | None = None


class Tables:
    """The live pair stays in use until a new one has passed. This keeps alive what C points into."""

    def __init__(self) -> None:
        self.live = self._staged = self._previous = Pair()
        self._native = ffi.new("fs_tables *")

    def stage(self, pair: Pair) -> None:
        """Load and validate a pair beside the live one."""
        self.discard()
        self._staged = pair
        self._load_and_validate(pair)

    def discard(self) -> None:
        self._call("discard")
        self._staged = Pair()

    def activate(self) -> None:
        self._call("activate")
        self._previous, self.live = self.live, self._staged

    def advance(self) -> None:
        """Activate, but keep the pair that a roll back returns to."""
        self._call("advance")
        self.live = self._staged

    def roll_back(self) -> None:
        self._call("roll_back")
        self.live, self._previous = self._previous, Pair()

    def _call(self, name: str) -> None:
        check(getattr(lib, f"fs_tables_{name}")(self._native) or lib.FS_OK, name)

    def _load_and_validate(self, pair: Pair) -> None:
        (model, policy), tables = pair, self._native
        self._call("start_anew")
        if model and model.native is not None:
            check(lib.fs_tables_load_model(tables, model.native.bytes, model.native.size), model.source)
            check(
                lib.fs_model_use_kernel(ffi.addressof(tables.staged, "model"), model.native.kernel), "kernel"
            )
        elif model:
            # The tables cannot hold a network of LiteRT's.
            model.selftest()
            if not policy:
                return
            policy.check_model(model)
        if policy:
            check(lib.fs_tables_load_policy(tables, policy.content, len(policy.content)), policy.source)
        arena = ffi.new("uint8_t[]", tables.staged.model.arena_bytes)
        status = lib.fs_tables_validate(tables, arena, len(arena))
        at_fault = model if status == lib.FS_SELFTEST else policy or model
        check(status, at_fault.source if at_fault else "tables")
