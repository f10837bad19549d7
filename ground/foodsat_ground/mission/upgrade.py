"""Brings what an earlier foodsat stored up to date, in place."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from foodsat_ground.data.bundle import BundleDraft, edit_bundle, holding_bundle, verified_manifest
from foodsat_ground.data.maps.need_map import read_need_map
from foodsat_ground.data.model.detector import built_in_detector, detector_for, read_detector
from foodsat_ground.mission.plan import add_plan, drop_plan
from foodsat_ground.mission.settings import PlanSettings
from foodsat_ground.stage import Facts
from foodsat_ground.tasking.plan import Plan, PlanInputs, own_weather_file, policies_of, weather_of
from foodsat_ground.tasking.schedule import renew_schedule
from foodsat_onboard.bundle import flyable_policies
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import CLOUD_NETWORK, MANIFEST, NEED_MAP, SCHEDULE, read_manifest


class Replanned(NamedTuple):
    plan: Plan
    settings: dict[str, Any]  # as the manifest keeps them


def upgrade(folder: Path) -> Facts:
    """`folder` is a bundle or a run."""
    if (folder / MANIFEST).is_file():
        return {"path": folder, "kind": "bundle", "plans": _upgrade_bundle(folder)}
    if not any((folder / index).is_file() for index in ("run.json", "detector.json")):
        raise FoodsatError(f"{folder}: it is not the folder of a bundle or of a run. Name one.")
    from foodsat_ground.mission.inspect.stage import inspect

    inspect(folder)  # every older run still opens, so it is only checked
    return {"path": folder, "kind": "run", "plans": {}}


def _older_plans(bundle: Path) -> list[str]:
    listed = verified_manifest(bundle)["policies"]
    return list(dict.fromkeys(listed[name]["plan"] for name in flyable_policies(bundle)[1]))


def _upgrade_bundle(out: Path) -> dict[str, Facts]:
    # Asked before the lock is taken, so that an up-to-date bundle may be read-only.
    if not _older_plans(out):
        return {}
    with holding_bundle(out, [SCHEDULE, CLOUD_NETWORK.packed, CLOUD_NETWORK.tflite]):
        replanned = {name: _replan(out, name) for name in _older_plans(out)}
        with edit_bundle(out) as bundle:
            _replace_plans(bundle, replanned)
            renew_schedule(bundle, out)
            if any(each.settings["tle"] for each in replanned.values()) and not read_detector(out):
                built_in_detector().add_to(bundle)
    return {name: each.plan.facts for name, each in replanned.items()}


def _replan(bundle: Path, name: str) -> Replanned:
    # Imported late: the planner is slow to load.
    from foodsat_ground.passes.earlier import Earlier
    from foodsat_ground.passes.plan_stage import solve_passes
    from foodsat_ground.passes.store import problem_file, read_stored
    from foodsat_ground.passes.upgrade import OlderPasses

    manifest, need_map = read_manifest(bundle), read_need_map(bundle / NEED_MAP)
    entry = manifest["plans"][name]
    older = OlderPasses(*read_stored(bundle / problem_file(name)), need_map, entry)
    policies = policies_of(manifest, name)
    inputs = PlanInputs(NEED_MAP, need_map, weather_of(bundle, name), 0, None, bundle, policies)
    try:
        plan = solve_passes(inputs, older.settings, older.opened(detector_for(bundle).errors.real), Earlier())
    except FoodsatError as error:
        raise FoodsatError(
            f"{bundle}: it is unchanged, since its plan `{name}` cannot be made again. Replace that plan "
            f"with `foodsat plan --name {name}`. The cause: {error}"
        ) from None
    if (weather := own_weather_file(name)) in entry["files"]:
        plan = replace(plan, files=plan.files | {weather: (bundle / weather).read_bytes()})
    return Replanned(plan, older.recorded_settings)


def _replace_plans(bundle: BundleDraft, replanned: dict[str, Replanned]) -> None:
    manifest = bundle.manifest
    ages = {name: age for age, name in enumerate(manifest["plans"])}
    for name, (plan, settings) in replanned.items():
        drop_plan(bundle, name)
        add_plan(bundle, plan, PlanSettings.model_construct(mission="pass", name=name))
        manifest["plans"][name]["settings"] = settings
    # The board flies the newest plan for a pass, and knows it by this order.
    manifest["plans"] = {name: manifest["plans"][name] for name in ages}
    manifest["policies"] = dict(sorted(manifest["policies"].items(), key=lambda item: ages[item[1]["plan"]]))
