"""A plan's problem as one file of its bundle, for simulating it and planning on. It stays on the ground."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from affine import Affine
from numpy.typing import NDArray

from foodsat_ground.data.grid import Grid
from foodsat_ground.orbits.ephemeris import Ephemeris
from foodsat_ground.passes.flight_log import Captures
from foodsat_ground.passes.opportunities.layout import VISIT, MapPass, OrbitPass, Pass
from foodsat_ground.passes.problem import Choices, Forecasts, Problem
from foodsat_ground.passes.satellite import Satellite
from foodsat_ground.passes.spacecraft import Spacecraft
from foodsat_ground.passes.targets import Target
from foodsat_ground.passes.terrain import PatchGrid, Terrain
from foodsat_ground.weather.model import Weather
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import check_format

PROBLEM_FORMAT = 2
MAP_FIELDS = ("name", "shape", "look_ahead", "budget", "slew", "min_gap", "start_col")
ORBIT_FIELDS = (
    *("name", "end_ms", "step_ms", "lead_rows", "slew_rows"),
    *("rows_ahead", "look_ahead", "budget", "follows_on"),
)

Arrays = dict[str, NDArray]


class OlderPlan(FoodsatError):
    """Its passes must be planned again."""


def problem_file(plan_name: str) -> str:
    return f"plans/{plan_name}.safetensors"


def _grid_record(grid: Grid) -> list[Any]:
    return [grid.rows, grid.cols, grid.transform[:6], grid.crs]


def _grid(record: list[Any]) -> Grid:
    return Grid(record[0], record[1], Affine(*record[2]), record[3])


def problem_bytes(problem: Problem) -> bytes:
    terrain, forecasts = problem.terrain, problem.forecasts
    arrays: Arrays = {f"logged_{name}": part for name, part in problem.logged._asdict().items()}
    arrays |= {"need": terrain.need, "weight": terrain.weight} if terrain else {}
    arrays |= {"forecasts": np.stack(forecasts.days)} if forecasts else {}
    fleet, passes = [], []
    for number, one in enumerate(problem.fleet):
        fleet.append([one.name, one.spacecraft.model_dump(), one.span, one.initial_wh, one.used_mb])
        arrays |= {f"eclipses_{number}": one.eclipses, f"contacts_{number}": one.contacts}
    numbers = {satellite: number for number, satellite in enumerate(problem.fleet)}
    for number, layout in enumerate(problem.passes):
        if isinstance(layout, MapPass):
            passes.append({name: getattr(layout, name) for name in MAP_FIELDS})
            continue
        passes.append({name: getattr(layout, name) for name in ORBIT_FIELDS})
        passes[-1] |= {"satellite": numbers[layout.satellite], "start_unix_ms": layout.start_unix_ms}
        arrays[f"knots_{number}"], arrays[f"attitudes_{number}"] = layout.ephemeris.knots, layout.attitudes
        arrays[f"mapped_{number}"], arrays[f"visits_{number}"] = layout.mapped, layout.visits.view(np.uint8)
    record = {
        "format": PROBLEM_FORMAT,
        "terrain": terrain
        and [_grid_record(terrain.patches.map_grid), terrain.patches.footprint_km, terrain.weighted],
        "forecasts": forecasts and _grid_record(forecasts.grid),
        "targets": problem.targets,
        "weather": problem.weather and problem.weather.model_dump(),
        "choices": asdict(problem.choices),
        "window_unix_ms": problem.window_unix_ms,
        "flown": sorted(problem.flown),
        "fleet": fleet,
        "passes": passes,
    }
    arrays["record"] = np.frombuffer(json.dumps(record).encode(), np.uint8)
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def read_stored(path: Path) -> tuple[dict[str, Any], Arrays]:
    """Return the record and the arrays of a problem in any format."""
    try:
        arrays = safetensors.numpy.load_file(path)
        record = json.loads(arrays["record"].tobytes())
        check_format(path, record["format"], PROBLEM_FORMAT)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise FoodsatError(f"{path}: it is corrupt. Plan the passes again.") from None
    return record, arrays


def read_problem(bundle: Path, plan_name: str) -> Problem:
    record, arrays = read_stored(bundle / problem_file(plan_name))
    if record["format"] < PROBLEM_FORMAT:
        raise OlderPlan(
            f"{bundle}: its plan `{plan_name}` was made by foodsat 0.1.0. Run `foodsat upgrade` on it."
        )
    fleet = [
        Satellite(
            name,
            Spacecraft.model_validate(craft),
            tuple(span),
            arrays[f"eclipses_{number}"],
            arrays[f"contacts_{number}"],
            *state,
        )
        for number, (name, craft, span, *state) in enumerate(record["fleet"])
    ]
    terrain = None
    if record["terrain"]:
        grid, footprint_km, weighted = record["terrain"]
        terrain = Terrain(PatchGrid(_grid(grid), footprint_km), arrays["need"], arrays["weight"], weighted)
    return Problem(
        passes=[_pass(each, number, arrays, fleet) for number, each in enumerate(record["passes"])],
        terrain=terrain,
        targets=[
            (one := Target(*each))._replace(satellites=tuple(one.satellites)) for each in record["targets"]
        ],
        weather=record["weather"] and Weather.model_validate(record["weather"]),
        choices=Choices(**record["choices"]),
        fleet=fleet,
        window_unix_ms=tuple(record["window_unix_ms"]),
        forecasts=record["forecasts"] and Forecasts(_grid(record["forecasts"]), list(arrays["forecasts"])),
        logged=Captures(*(arrays[f"logged_{name}"] for name in Captures._fields)),
        flown=frozenset(record["flown"]),
    )


def _pass(record: dict[str, Any], number: int, arrays: Arrays, fleet: list[Satellite]) -> Pass:
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in record.items()
    }
    if "satellite" not in fields:
        return MapPass(**fields)
    return OrbitPass(
        satellite=fleet[fields.pop("satellite")],
        ephemeris=Ephemeris(fields.pop("start_unix_ms"), arrays[f"knots_{number}"]),
        attitudes=arrays[f"attitudes_{number}"],
        mapped=arrays[f"mapped_{number}"],
        visits=arrays[f"visits_{number}"].view(VISIT),
        **fields,
    )
