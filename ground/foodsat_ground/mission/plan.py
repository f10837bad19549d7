"""Solves a mission, and writes its policies into a bundle."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from foodsat_ground.data.bundle import (
    BundleDraft,
    edit_bundle,
    holding_bundle,
    manifest_or_empty,
    verified_manifest,
)
from foodsat_ground.data.files.digest import recorded, sha256_of
from foodsat_ground.data.maps.need_map import NeedMap, read_need_map, write_need_map
from foodsat_ground.data.model.detector import detector_for
from foodsat_ground.data.model.spec import ModelSpec
from foodsat_ground.mission.settings import MISSION_OPTIONS, PlanSettings
from foodsat_ground.stage import Facts
from foodsat_ground.tasking.plan import (
    Plan,
    PlanInputs,
    own_weather_file,
    policies_of,
    shared_weather,
    weather_of,
)
from foodsat_ground.tasking.schedule import renew_schedule
from foodsat_ground.weather.built_in import BUILT_IN_WEATHER
from foodsat_ground.weather.model import PAPER_WEATHER, Weather, read_weather
from foodsat_onboard import Policy
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import (
    CLOUD_NETWORK,
    MODEL_BIN,
    MODEL_TFLITE,
    NEED_MAP,
    SCHEDULE,
    WEATHER,
    policy_file,
)


def plan(need: Path | None, out: Path, settings: PlanSettings, exported: Path | None = None) -> Facts:
    """`exported` is a bundle with the model that made the map, which `out` takes if it is new."""
    names = [NEED_MAP, WEATHER, policy_file(settings.name)]
    if settings.mission == "pass":
        names.append(SCHEDULE)
    if _needs_detector(settings):
        names += [CLOUD_NETWORK.packed, CLOUD_NETWORK.tflite]
    with holding_bundle(out, names, settings.input_paths(), copied=(need, settings.weather)):
        return _plan(need, out, settings, exported)


def plan_inputs(
    need: Path | None,
    need_map: NeedMap | None,
    out: Path,
    settings: PlanSettings,
    model: dict[str, Any] | None,
) -> PlanInputs:
    return PlanInputs(
        source=str(need),
        need_map=need_map,
        weather=_weather(out, settings),
        model_id=_model_id(need, need_map, out, model),
        spec=ModelSpec.model_validate(model["spec"]) if model else None,
        bundle=out,
        earlier_policies=_earlier_policies(out, settings),
        detector=detector_for(out) if _needs_detector(settings) else None,
    )


def _plan(need: Path | None, out: Path, settings: PlanSettings, exported: Path | None) -> Facts:
    need_map = read_need_map(need) if need else None
    model, model_files = _model_for(out, settings, need_map, exported)
    inputs = plan_inputs(need, need_map, out, settings, model)
    settings.refuse_idle()
    solved = _solve(inputs, settings)
    with edit_bundle(out) as bundle:
        others = [name for name in bundle.manifest.setdefault("plans", {}) if name != settings.name]
        for name in [settings.name, *others] if settings.replace else [settings.name]:
            drop_plan(bundle, name)
        for file in model_files:
            bundle.add(file.name, file)
            bundle.manifest["model"] = model
        if inputs.detector and inputs.detector.bundle != out:
            inputs.detector.add_to(bundle)
        if need and need_map:
            _add_need_map(bundle, need, need_map, out)
        add_plan(bundle, _with_weather(bundle, solved, inputs, settings.name), settings)
        renew_schedule(bundle, out)
    sizes = {name: len(content) for name, content in solved.policies.items()}
    return {"mission": settings.mission, "bundle": out, "policies": sizes, **solved.facts}


def _earlier_policies(out: Path, settings: PlanSettings) -> list[str] | None:
    """Return those of the plan of passes that this one follows on from, if there is one."""
    manifest = manifest_or_empty(out)
    if settings.replace or manifest.get("plans", {}).get(settings.name, {}).get("mission") != "pass":
        return None
    return policies_of(manifest, settings.name)


def _with_weather(bundle: BundleDraft, solved: Plan, inputs: PlanInputs, name: str) -> Plan:
    """The weather becomes the bundle's, unless other plans were made for another one."""
    weather = inputs.weather.to_json().encode()
    if bundle.manifest["plans"] and weather != shared_weather(inputs.bundle).to_json().encode():
        return replace(solved, files=solved.files | {own_weather_file(name): weather})
    bundle.add(WEATHER, weather)
    return solved


def _needs_detector(settings: PlanSettings) -> bool:
    return bool(settings.has_orbits and settings.cloud)


def _weather(out: Path, settings: PlanSettings) -> Weather:
    if settings.weather:
        return read_weather(settings.weather)
    weather = weather_of(out, settings.name)
    # The paper's cells are independent, and no real sky is like that.
    return BUILT_IN_WEATHER if settings.has_orbits and weather == PAPER_WEATHER else weather


def _model_for(
    out: Path, settings: PlanSettings, need_map: NeedMap | None, exported: Path | None
) -> tuple[dict[str, Any] | None, list[Path]]:
    """Return the manifest's section on the model to plan for, and those of its files that `out` lacks."""
    manifest = manifest_or_empty(out)
    # Plans that were made for no model may not fit this one's tiles.
    others_stay = not settings.replace and set(manifest.get("plans", {})) - {settings.name}
    if exported is None or need_map is None or "model" in manifest or others_stay:
        return manifest.get("model"), []
    offered = verified_manifest(exported)
    if offered["model"]["id"] != need_map.model_id:
        raise FoodsatError("The model that made this need map has since been replaced. Map again.")
    return offered["model"], [
        exported / name for name in (MODEL_TFLITE, MODEL_BIN) if name in offered["files"]
    ]


def _solve(inputs: PlanInputs, settings: PlanSettings) -> Plan:
    # Imported late: each mission's libraries are slow to load.
    if settings.mission == "route":
        from foodsat_ground.route.plan_stage import plan_route

        return plan_route(inputs, settings)
    from foodsat_ground.passes.plan_stage import plan_passes

    return plan_passes(inputs, settings)


def _model_id(need: Path | None, need_map: NeedMap | None, out: Path, model: dict[str, Any] | None) -> int:
    mapped_with = need_map.model_id if need_map else None
    if model and mapped_with and mapped_with != model["id"]:
        raise FoodsatError(
            f"{need}: it is mismatched: it was mapped with another model than the one in {out}. "
            "Map again with that model, or plan into another bundle."
        )
    return int(model["id"] if model else mapped_with or 0)


def drop_plan(bundle: BundleDraft, name: str) -> None:
    for file in bundle.manifest["plans"].pop(name, {}).get("files", ()):
        bundle.drop(file)
    policies = bundle.manifest["policies"]
    bundle.manifest["policies"] = {key: entry for key, entry in policies.items() if entry["plan"] != name}


def _add_need_map(bundle: BundleDraft, need: Path, need_map: NeedMap, out: Path) -> None:
    old = bundle.manifest["files"].get(NEED_MAP)
    if old and sha256_of(need) == old["sha256"]:
        bundle.add(NEED_MAP, need)
        return
    # Written anew, since the user's file may be an array or may lean on files beside it.
    with tempfile.TemporaryDirectory() as scratch:
        write_need_map(Path(scratch) / NEED_MAP, need_map)
        bundle.add(NEED_MAP, Path(scratch) / NEED_MAP)
    if bundle.manifest["plans"] and bundle.manifest["files"][NEED_MAP] != old:
        raise FoodsatError(
            f"{out}: its other plans ({', '.join(bundle.manifest['plans'])}) rest on another need map than "
            f"{need}. Plan into a new bundle, or remove them with --replace."
        )


def add_plan(bundle: BundleDraft, solved: Plan, settings: PlanSettings) -> None:
    files = {policy_file(name): content for name, content in solved.policies.items()} | solved.files
    if taken := sorted(set(files) & set(bundle.manifest["files"])):
        raise FoodsatError(f"{taken[0]}: another plan in the bundle has this file. Choose another --name.")
    for name, content in solved.policies.items():
        # Loaded as on board, so that nothing goes up that would be refused there.
        entry = {"plan": settings.name, "mission": settings.mission, "id": Policy(content).id}
        bundle.manifest["policies"][name] = entry
    for file, content in files.items():
        bundle.add(file, content)
    used = {name: getattr(settings, name) for name in MISSION_OPTIONS[settings.mission].model_fields}
    bundle.manifest["plans"][settings.name] = {
        "mission": settings.mission,
        "settings": recorded(used),
        "facts": solved.facts,
        "files": list(files),
    }
