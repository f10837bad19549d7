"""A bundle's plan, opened for flying on the ground."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foodsat_ground.data.bundle import verified_manifest
from foodsat_ground.data.maps.need_map import NeedMap, read_need_map
from foodsat_ground.data.model.predictor import read_model
from foodsat_ground.data.model.spec import ModelSpec, PixelSpec
from foodsat_ground.tasking.plan import policies_of, weather_of
from foodsat_ground.weather.model import Weather
from foodsat_onboard import Model, Policy
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import MAIN_POLICY, NEED_MAP, policy_file


@dataclass(frozen=True)
class OpenPlan:
    bundle: Path
    name: str
    record: dict[str, Any]  # the manifest's: mission, settings, facts, files
    policies: dict[str, Policy]
    any_need_map: NeedMap | None  # passes on an orbit with named targets may have none
    weather: Weather
    model: Model | None
    spec: ModelSpec | None
    caveat: str  # what the mission's author wants every report to say; may be empty

    @property
    def need_map(self) -> NeedMap:
        assert self.any_need_map
        return self.any_need_map

    @property
    def on_orbit(self) -> bool:
        settings = self.record["settings"]
        return bool(settings.get("tle") or settings.get("constellation"))


def _as_mapped(spec: ModelSpec, need_map: NeedMap) -> ModelSpec:
    """The map may have been made from other bands, or with another stretch, than training's."""
    if "pixels" not in need_map.tags:
        return spec
    pixels = PixelSpec.model_validate_json(need_map.tags["pixels"])
    if "insist" not in need_map.tags:
        pixels = pixels.model_copy(update={"appearance": spec.pixels.appearance})
    return spec.model_copy(update={"pixels": pixels})


def open_plan(bundle: Path, name: str | None) -> OpenPlan:
    manifest = verified_manifest(bundle)
    plans = manifest.get("plans", {})
    if not plans:
        raise FoodsatError(f"{bundle}: it has no policy. Add one with `foodsat plan`.")
    name = name or (next(iter(plans)) if len(plans) == 1 else MAIN_POLICY)
    if name not in plans:
        raise FoodsatError(f"{bundle}: it has no plan `{name}`. Choose from {', '.join(plans)} with --name.")
    policies = {key: Policy(bundle / policy_file(key)) for key in policies_of(manifest, name)}
    model, spec = read_model(bundle) if "model" in manifest else (None, None)
    if model:
        for policy in policies.values():
            policy.check_model(model)
    need_map = read_need_map(bundle / NEED_MAP) if NEED_MAP in manifest["files"] else None
    if model and spec and need_map and need_map.model_id == model.id:
        spec = _as_mapped(spec, need_map)
    caveat, weather = manifest.get("caveat", ""), weather_of(bundle, name)
    return OpenPlan(bundle, name, plans[name], policies, need_map, weather, model, spec, caveat)
