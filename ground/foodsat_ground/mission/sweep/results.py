"""A sweep's figures with their intervals, and its tables."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foodsat_ground.mission.sweep.combinations import Combination
from foodsat_ground.mission.sweep.flying import Runs
from foodsat_ground.report.intervals import mean_interval, ratio_interval
from foodsat_ground.stage import Facts
from foodsat_shared.tables import write_csv


class Outcome(NamedTuple):
    facts: Facts
    runs: Runs  # empty where the combination cannot be flown


def _figures(runs: Runs, first: Runs) -> dict[str, dict[str, float]]:
    figures = {name: mean_interval(values) for name, values in runs.items() if name != "summed_delay_h"}
    if runs:
        # Both met the same clouds, so the runs are compared in pairs.
        figures["times_first"] = ratio_interval(runs["worth"], first["worth"])
    if "summed_delay_h" in runs:
        figures["delay_h"] = ratio_interval(runs["summed_delay_h"], runs["delivered_clear"])
    return {name: asdict(interval) for name, interval in figures.items()}


def _reaches(share: dict[str, float] | None, goal: float) -> str:
    if not share:
        return "no"
    if share["low"] < goal <= share["high"]:
        return "unsure"
    return "yes" if share["value"] >= goal else "no"


def summary_of(combinations: Sequence[Combination], outcomes: Sequence[Outcome], goal: float | None) -> Facts:
    first = next(outcome.runs for outcome in outcomes if outcome.runs)
    rows = [
        {"values": combination.values, **facts, "figures": _figures(runs, first)}
        for combination, (facts, runs) in zip(combinations, outcomes, strict=True)
    ]
    if goal:
        for row in rows:
            row["reaches_goal"] = _reaches(row["figures"].get("share"), goal)
    return {"keys": list(combinations[0].values), "goal": goal, "combinations": rows}


def _rounded(value: float) -> float | None:
    return None if np.isnan(value) else float(f"{value:.7g}")


def _cell(text: str) -> Any:
    """As text, a negative number would be guarded like a formula."""
    try:
        return float(text) if text.startswith("-") else text
    except ValueError:
        return text


def write_tables(folder: Path, summary: Facts, outcomes: Sequence[Outcome]) -> None:
    means, runs = [], []
    for row, outcome in zip(summary["combinations"], outcomes, strict=True):
        values = {key: _cell(text) for key, text in row["values"].items()}
        cells = {
            name + suffix: _rounded(figure[part])
            for name, figure in row["figures"].items()
            for part, suffix in (("value", ""), ("low", "_low"), ("high", "_high"))
        }
        means.append(
            values | cells | {key: row[key] for key in ("passes", "reaches_goal", "note") if key in row}
        )
        runs += [
            values | {"run": run} | dict(zip(outcome.runs, map(_rounded, measures), strict=True))
            for run, measures in enumerate(zip(*outcome.runs.values(), strict=True))
        ]
    for name, table in (("sweep.csv", means), ("sweep-runs.csv", runs)):
        columns = dict.fromkeys(key for row in sorted(table, key=len, reverse=True) for key in row)
        write_csv(folder / name, list(columns), table)
