"""A bundle on the board: its policies, and which of them to fly."""

import re
from bisect import bisect_left, insort
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from foodsat_onboard.native import OlderFormat
from foodsat_onboard.policy import Policy
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import main_policy_of, no_policy_refusal, policy_file, read_manifest
from foodsat_shared.times import utc_text
from foodsat_shared.words import counted


class Flyable(NamedTuple):
    policies: dict[str, Policy]
    older: dict[str, OlderFormat]  # the refusal of each pass that waits for `foodsat upgrade`


def _load(bundle: Path, name: str, entry: dict[str, Any]) -> Policy:
    return Policy(bundle / policy_file(name), listed_id=entry["id"])


def load_policies(bundle: Path, *names: str) -> dict[str, Policy]:
    """Load the policies or the plans of these names, or else all of them."""
    listed, wanted = read_manifest(bundle)["policies"], set(names)
    for unknown in sorted(wanted - listed.keys() - {entry["plan"] for entry in listed.values()}):
        raise FoodsatError(f"{bundle}: it has no policy `{unknown}`. It has: {', '.join(listed) or 'none'}.")
    return {
        name: _load(bundle, name, entry)
        for name, entry in listed.items()
        if not wanted or name in wanted or entry["plan"] in wanted
    }


def flyable_policies(bundle: Path) -> Flyable:
    """Load all policies but the passes in an older format."""
    found = Flyable({}, {})
    for name, entry in read_manifest(bundle)["policies"].items():
        try:
            found.policies[name] = _load(bundle, name, entry)
        except OlderFormat as refusal:
            found.older[name] = refusal
    return found


def policies_to_test(bundle: Path) -> Flyable:
    """As `flyable_policies`, but refuse a bundle that has only older passes."""
    found = flyable_policies(bundle)
    if found.older and not found.policies:
        raise next(iter(found.older.values()))
    return found


def left_out_words(passes: int) -> str:
    return (
        f"{counted(passes, 'pass', 'passes')} of foodsat 0.1.0 cannot fly, and went untested. On the ground, "
        "run "
        "`foodsat upgrade` on the bundle."
    )


class _Timetable:
    """The passes of one satellite, in order of their starts."""

    def __init__(self) -> None:
        self._passes: list[tuple[int, int, str]] = []  # start, end, plan
        self._longest_ms = 0

    def add(self, start_ms: int, end_ms: int, plan: str) -> None:
        insort(self._passes, (start_ms, end_ms, plan))
        self._longest_ms = max(self._longest_ms, end_ms - start_ms)

    def plans_during(self, start_ms: int, end_ms: int) -> set[str]:
        first, last = (bisect_left(self._passes, (ms,)) for ms in (start_ms - self._longest_ms, end_ms))
        return {plan for _, end, plan in self._passes[first:last] if end > start_ms}


def in_force(policies: dict[str, Policy]) -> dict[str, Policy]:
    """Leave out each pass on an orbit that a newer plan overlaps. A manifest lists the newest plan last."""
    newer: dict[str, _Timetable] = defaultdict(_Timetable)  # by satellite
    kept = {}
    for name, policy in reversed(policies.items()):
        start_ms, end_ms = policy.start_unix_ms, policy.end_unix_ms
        if start_ms is not None and end_ms is not None:
            # A pass is named after its plan and its start, and passes of one plan may overlap.
            plan = re.split(r"-\d{8}T\d{6}Z", name)[0]
            if newer[policy.satellite].plans_during(start_ms, end_ms) - {plan}:
                continue
            newer[policy.satellite].add(start_ms, end_ms, plan)
        kept[name] = policy
    return dict(reversed(kept.items()))


def choose_policy(policies: dict[str, Policy], unix_ms: int, satellite: str | None, bundle: Path) -> str:
    """Name the pass on an orbit that is due at this time or, where none is on an orbit, the main policy."""
    if not policies:
        raise no_policy_refusal(bundle)
    if satellite:
        known = sorted({policy.satellite for policy in policies.values()} - {""})
        policies = {name: one for name, one in policies.items() if one.satellite.lower() == satellite.lower()}
        if not policies:
            raise FoodsatError(
                f"{bundle}: it has no pass of {satellite}. It has: {', '.join(known) or 'none'}."
            )
    policies = in_force(policies)
    starts = {name: one.start_unix_ms for name, one in policies.items() if one.start_unix_ms is not None}
    if not starts:
        if (main := main_policy_of(policies)) is None:
            raise FoodsatError(f"{bundle}: it has the policies {', '.join(policies)}. Choose with --policy.")
        return main
    due = [name for name in sorted(starts, key=starts.__getitem__) if policies[name].suits_time(unix_ms)]
    if len({policies[name].satellite for name in due}) > 1:
        raise FoodsatError(f"{bundle}: {', '.join(due)} are all due. Choose with --satellite or --policy.")
    if due:
        return due[0]
    nearest = min(starts, key=lambda name: abs(starts[name] - unix_ms))
    clockless = " or ".join(name for name in policies if name not in starts)
    raise FoodsatError(
        f"{bundle}: {utc_text(unix_ms)} lies outside the window of every pass. The nearest is {nearest}, "
        f"which starts at {utc_text(starts[nearest])}. Set the clock, or rehearse with --time."
        + (f" To fly {clockless}, name it with --policy." if clockless else "")
    )
