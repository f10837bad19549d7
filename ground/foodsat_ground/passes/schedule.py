"""Captures as rows: those that a plan expects to make, and those that a simulated flight made."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.fleet.ledger import Ledger
from foodsat_ground.passes.fleet.outlook import Forecaster
from foodsat_ground.passes.fleet.pilots import PassFlown, PolicyOrders, Rests
from foodsat_ground.passes.flight_log import Captures, TargetIndex, captures_of
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass, headings_at
from foodsat_ground.passes.phases import phase
from foodsat_ground.passes.problem import Problem
from foodsat_shared.tables import FORMULA_STARTS, Row
from foodsat_shared.times import parse_utc, utc_text

COLUMNS = (
    *("satellite", "start_utc", "end_utc", "latitude", "longitude", "roll_deg", "pitch_deg"),
    *("target", "worth", "footprint_km", "heading_deg", "policy", "row", "col"),
)
LIKELY = 0.5  # the forecast chance of cloud above which the schedule expects it


def capture_rows(problem: Problem, layout: Pass, flown: PassFlown, worth: Floats) -> Iterator[dict[str, Any]]:
    """Describe the captures of a flight in libfoodsat."""
    assert flown.steps is not None and flown.flight
    steps, policy = flown.steps[flown.steps["capture"]], flown.flight.policy
    manoeuvres = [policy.manoeuvre(step) for step in steps]
    extras: list[dict[str, Any]] = [{} for _ in steps]
    if isinstance(layout, OrbitPass) and manoeuvres:
        middles_ms = (steps["start_unix_ms"] + steps["end_unix_ms"]) / 2 - layout.start_unix_ms
        headings = headings_at(
            layout.ephemeris, middles_ms, *np.transpose([(one.latitude, one.longitude) for one in manoeuvres])
        )
        extras = [
            {
                "satellite": layout.satellite.name,
                "start_utc": utc_text(one.start_unix_ms),
                "end_utc": utc_text(one.end_unix_ms),
                "roll_deg": one.roll_deg,
                "pitch_deg": one.pitch_deg,
                "target": None if one.target is None else problem.targets[one.target].name,
                "footprint_km": layout.footprint_km,
                "heading_deg": round(heading, 2),
            }
            for one, heading in zip(manoeuvres, headings.tolist(), strict=True)
        ]
    for one, extra, gain in zip(manoeuvres, extras, worth.tolist(), strict=True):
        place = {"latitude": one.latitude, "longitude": one.longitude, "row": one.row, "col": one.col}
        yield place | extra | {"worth": float(f"{gain:.6g}"), "policy": layout.name}


def expected_captures(
    problem: Problem, forecaster: Forecaster, orders: Mapping[Pass, PolicyOrders]
) -> list[dict[str, Any]]:
    """Fly the policies under a sky that is clear, but for where a forecast makes cloud likely."""
    ledger, rests = Ledger.empty(problem.patch_worth, problem.target_worth), Rests()
    rows: list[dict[str, Any]] = []
    for layout in phase(problem.to_fly, "Flying the schedule"):
        rest = rests.before(layout)
        if layout in orders:
            overflight = problem.overflight(layout)
            flown = orders[layout].fly(~(forecaster.forecast(overflight) > LIKELY), rest)
            rests.after(layout, flown)
            rows += capture_rows(problem, layout, flown, ledger.take(overflight, flown.spots)[:, 0])
    return in_order_of_time(rows)


def in_order_of_time(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(rows, key=lambda row: row.get("start_utc") or "")


def clear_captures(rows: Sequence[Row]) -> Captures:
    """Return the captures of a schedule on an orbit, as a log would show them under a clear sky."""
    columns = [
        (
            row["latitude"],
            row["longitude"],
            0,
            parse_utc(row["start_utc"]).timestamp(),
            row["footprint_km"],
            row["heading_deg"],
        )
        for row in rows
    ]
    return captures_of(np.array(columns, float).reshape(-1, 6))


def targets_scheduled(problem: Problem, rows: Sequence[Row]) -> NDArray[np.bool_]:
    """Tell which targets these captures aim at, or hold in a footprint that they take anyway."""
    aimed_at = {row.get("target") for row in rows}
    scheduled = np.array([target.name in aimed_at for target in problem.targets], bool)
    if problem.targets:
        _, held = TargetIndex(problem.targets).held_by(clear_captures(rows), problem.choices.cell_km)
        scheduled[held] = True
    return scheduled


def read_schedule(path: Path) -> list[dict[str, Any]]:
    """Read one that foodsat wrote. Numbers come back as numbers, lest they be guarded like formulas."""
    kinds: dict[str, Any] = dict.fromkeys(
        ("satellite", "start_utc", "end_utc", "target", "policy"), _unguarded
    )
    kinds |= {"row": int, "col": int}
    with path.open(encoding="utf-8", newline="") as file:
        return [
            {key: kinds.get(key, float)(text) if text else None for key, text in row.items()}
            for row in csv.DictReader(file)
        ]


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text
