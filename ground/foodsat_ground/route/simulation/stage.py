"""Flies a route policy under many cloud fields, beside other policies and the clairvoyant bound."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from foodsat_ground.data.files.folders import whole_folder
from foodsat_ground.data.maps.need_map import read_truth
from foodsat_ground.progress import track
from foodsat_ground.report.intervals import mean_interval
from foodsat_ground.report.page import REPORT
from foodsat_ground.route.cost_grid import Floats
from foodsat_ground.route.mdp.discounted import DiscountedPolicy
from foodsat_ground.route.mission import RouteMission, route_mission
from foodsat_ground.route.search.map_errors import map_errors
from foodsat_ground.route.search.study import RouteStudy, study_route
from foodsat_ground.route.settings import RouteSettings
from foodsat_ground.route.simulation import agents
from foodsat_ground.route.simulation.report import simulation_page
from foodsat_ground.route.simulation.results import (
    DISCOUNTED,
    GRADE,
    PAPER,
    SEARCH,
    ExampleRun,
    GradedRuns,
    RouteSimulation,
    grade_runs,
)
from foodsat_ground.stage import Facts, naming
from foodsat_ground.tasking.camera import SimulatedCamera, TerrainPixels, save_frame, terrain_on_grid
from foodsat_ground.tasking.opened import OpenPlan
from foodsat_ground.tasking.settings import SIMULATION_FILES, SimulateOptions
from foodsat_ground.tasking.sky import open_sky
from foodsat_ground.weather.opacity import Opacity
from foodsat_onboard.log import log_row, write_log
from foodsat_shared.grid import TILE_PX
from foodsat_shared.manifest import NEED_MAP
from foodsat_shared.tables import write_csv

DECISIONS, RUNS = "decisions.csv", "runs.csv"
DEFAULT_RUNS, DEFAULT_SAMPLES = 200, 1000
# On a large grid the defaults shrink, to a tenth at the least, to search about this many cells.
DEFAULT_WORK_CELLS = 2 * 10**7
PICTURE_SIDE_PX = 1000


def simulate_route(opened: OpenPlan, out: Path, settings: SimulateOptions) -> Facts:
    need_map, grid, planned = opened.need_map, opened.need_map.grid, opened.record["facts"]
    with naming(opened.bundle / NEED_MAP):
        mission = route_mission(need_map.need, planned["start"], planned["goal"], planned["horizon"])
    notes = [opened.caveat] if opened.caveat else []
    true_need, graded_on = _graded_need(opened, settings.truth, notes)
    sky = open_sky(settings, opened.weather, grid.cell_km())
    places = grid.all_places()
    terrain = _terrain(opened, settings.imagery) if settings.imagery else None
    compared, ours = _agents(opened, mission, terrain, settings, notes)

    def field(run: int) -> Opacity:
        return sky.draw(grid.shape, (settings.seed, run), places)

    runs = settings.runs or _default_count(DEFAULT_RUNS, mission)
    graded = grade_runs(mission, true_need, compared, map(field, track(range(runs), "Flying the route")))
    shown = graded.typical_run(ours, PAPER)
    opacity = field(shown)
    routes = {name: fly(opacity, shown) for name, fly in compared.items()}
    setup: dict[str, object] = {"Clouds": sky.description, "Plan": opened.name, "Seed": settings.seed}
    example = ExampleRun(shown, opacity, routes, terrain.pixels if terrain else None)
    found = RouteSimulation(
        mission, _study(opened, mission, settings.seed), example, graded, ours, graded_on, notes, setup
    )
    with whole_folder(out, outdated=SIMULATION_FILES.__contains__) as draft:
        simulation_page(found).save(draft)
        _write_runs(draft / RUNS, graded)
        _write_flight(draft, opened, compared[ours], example)
    return {
        "start": mission.start,
        "goal": mission.goal,
        "horizon": mission.horizon,
        "runs": runs,
        "cover": graded.cover.mean(),
        "graded_on": graded_on,
        "from_pixels": isinstance(compared[ours], agents.CameraAgent),
        "ours": ours,
        "policies": {name: asdict(score) for name, score in found.scores().items()},
        "bound": asdict(mean_interval(graded.bound)),
        "example": {"run": shown, "cells": routes[ours]},
        "notes": notes,
        "report": out / REPORT,
    }


def _default_count(count: int, mission: RouteMission) -> int:
    return int(np.clip(DEFAULT_WORK_CELLS // mission.moves.size, count // 10, count))


def _study(opened: OpenPlan, mission: RouteMission, seed: int) -> RouteStudy:
    fixed_goal = mission.goal if opened.record["settings"].get("goal") else None
    samples = _default_count(DEFAULT_SAMPLES, mission)
    settings = RouteSettings.model_validate(
        {"start": mission.start, "goal": fixed_goal, "samples": samples, "seed": seed}
    )
    with naming(opened.bundle / NEED_MAP):
        return study_route(opened.need_map, settings, map_errors(opened.need_map))


def _graded_need(opened: OpenPlan, truth: Path | None, notes: list[str]) -> tuple[Floats, str]:
    if truth is None:
        return opened.need_map.need.astype(float), "predicted need"
    need, filled = read_truth(truth, opened.need_map)
    if filled:
        notes.append(
            f"{truth.name} has no data in {filled:.1%} of the cells, which are graded on predicted need."
        )
    return need.astype(float), f"true need ({truth.name})"


def _terrain(opened: OpenPlan, imagery: Path) -> TerrainPixels:
    grid = opened.need_map.grid
    if opened.model and opened.spec:
        cell_px = opened.model.tile_px * opened.policies[opened.name].tiles_per_cell
        return terrain_on_grid(imagery, grid, cell_px, opened.spec.pixels)
    return terrain_on_grid(imagery, grid, int(np.clip(PICTURE_SIDE_PX // max(grid.shape), 1, TILE_PX)))


def _agents(
    opened: OpenPlan,
    mission: RouteMission,
    terrain: TerrainPixels | None,
    settings: SimulateOptions,
    notes: list[str],
) -> tuple[dict[str, agents.Agent], str]:
    """Return all that are compared, and the name of the one that flies as the bundle would."""
    policy, planned = opened.policies[opened.name], opened.record["facts"]
    compared = {SEARCH: agents.search_agent(mission)}
    if planned["discounted"]:
        discounted = DiscountedPolicy(mission, planned["chain"], planned["discounted"]["discount"])
        compared[DISCOUNTED] = agents.discounted_agent(discounted)
    compared[PAPER] = agents.cloud_mask_agent(agents.with_look_ahead(policy, 0))
    ours = f"look-ahead {policy.look_ahead}" if policy.look_ahead else PAPER
    compared[ours] = agents.cloud_mask_agent(policy)
    if not (terrain and opened.model):
        lack = "no imagery was given" if opened.model else "the bundle has no model"
        notes.append(f"No network ran, since {lack}: the flights know the clouds in their view exactly.")
        return compared, ours
    if not opened.model.sees_cloud:
        notes.append("The model has no cloud output, so from pixels the table alone decides.")
    ours = f"look-ahead {policy.look_ahead}, from pixels"
    compared[ours] = agents.CameraAgent(
        policy,
        opened.model,
        lambda opacity, run: SimulatedCamera(terrain, opacity, settings, (settings.seed, run)),
    )
    return compared, ours


def _write_runs(path: Path, graded: GradedRuns) -> None:
    columns = ("run", "policy", "cover", "bound", *GRADE)
    rows = (
        (
            run,
            name,
            *(round(number, 6) for number in (graded.cover[run], graded.bound[run], *grade)),
        )
        for name, grades in graded.grades.items()
        for run, grade in enumerate(grades.tolist())
    )
    write_csv(path, columns, (dict(zip(columns, row, strict=True)) for row in rows))


def _write_flight(draft: Path, opened: OpenPlan, agent: agents.Agent, example: ExampleRun) -> None:
    """With these, `foodsat-onboard run` and `foodsat-fly` can be checked against the simulator."""
    policy = opened.policies[opened.name]
    flight = policy.start()
    if isinstance(agent, agents.CameraAgent):
        save_frame(draft / "frame.ppm", agent.camera(example.opacity, example.run).frame()[0])
        steps = agent.steps(flight, example.opacity, example.run)
    else:
        steps = agents.cloud_mask_steps(flight, example.opacity)
    rows = [log_row(opened.name, flight, number, flight.last_step) for number, _ in enumerate(steps, 1)]
    write_log(draft / DECISIONS, rows)
