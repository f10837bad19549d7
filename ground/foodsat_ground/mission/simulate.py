"""Flies a bundle's plan under clouds, and writes the report."""

from pathlib import Path

from foodsat_ground.data.files.folders import check_out_folder
from foodsat_ground.mission.settings import SimulateSettings, flight_facts
from foodsat_ground.spelling import spelt_as_keys
from foodsat_ground.stage import Facts
from foodsat_ground.tasking.opened import OpenPlan, open_plan
from foodsat_ground.tasking.settings import SIMULATION_FILES
from foodsat_shared import FoodsatError


def simulate(source: Path, out: Path, settings: SimulateSettings) -> Facts:
    """`source` is a bundle or a mission file."""
    check_out_folder(out, SIMULATION_FILES, settings.input_paths())
    if source.is_dir():
        return simulate_bundle(source, out, settings)
    if source.is_file() and source.suffix.lower() != ".toml":
        raise FoodsatError(f"{source}: it is neither a bundle's folder nor a .toml mission file. Name one.")
    from foodsat_ground.mission.build import DEFAULT_CACHE, build
    from foodsat_ground.mission.mission_file import read_mission

    mission = read_mission(source)
    from_file = SimulateSettings.model_fields.keys() - settings.given().keys()
    with spelt_as_keys(from_file):
        merged = mission.simulation(settings.given())
    check_out_folder(out, SIMULATION_FILES, mission.input_paths())
    built = build(mission, out / "bundle", source.parent / DEFAULT_CACHE)
    with spelt_as_keys(from_file):
        return simulate_bundle(out / "bundle", out, merged) | {"build": built}


def _check_likeness(opened: OpenPlan, path: Path) -> None:
    # On an orbit the cloud detector sees the imagery, and this model does not.
    if not (opened.spec and opened.spec.pixels.appearance) or opened.on_orbit:
        return
    from foodsat_ground.predict.map.likeness import MOST_UNLIKE_SHARE
    from foodsat_ground.predict.map.stage import likeness_under
    from foodsat_ground.tasking.camera import imagery_on_grid

    tiles = next(iter(opened.policies.values())).tiles_per_cell
    imagery = imagery_on_grid(path, opened.need_map.grid, tiles * opened.spec.tile_px, opened.spec.pixels)
    share = likeness_under(opened.need_map, opened.bundle, imagery, tiles).unlike_share
    if share > MOST_UNLIKE_SHARE:
        raise FoodsatError(
            f"{path}: {share:.0%} of its clear tiles are unlike all that the model was trained on. Give the "
            "imagery that the need map was made from, or leave out --imagery."
        )


def simulate_bundle(bundle: Path, out: Path, settings: SimulateSettings) -> Facts:
    opened = open_plan(bundle, settings.name)
    settings.refuse_idle(**flight_facts(opened.record["mission"], opened.on_orbit, bool(opened.model)))
    if settings.imagery:
        _check_likeness(opened, settings.imagery)
    if opened.record["mission"] == "route":
        from foodsat_ground.route.simulation.stage import simulate_route

        return {"mission": "route", **simulate_route(opened, out, settings)}
    from foodsat_ground.passes.campaign.stage import simulate_passes

    return {"mission": "pass", **simulate_passes(opened, out, settings)}
