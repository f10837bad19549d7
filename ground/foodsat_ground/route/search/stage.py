"""Finds the cheapest route over a need map, and how sure it is."""

import math
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from foodsat_ground.data.files.folders import check_out_folder, whole_folder
from foodsat_ground.data.maps.need_map import NeedMap, read_need_map
from foodsat_ground.route.search.map_errors import CORRELATED, INDEPENDENT, MapErrors, map_errors
from foodsat_ground.route.search.study import RouteStudy, study_route
from foodsat_ground.route.settings import RouteSettings
from foodsat_ground.stage import Facts, naming
from foodsat_shared import FoodsatError
from foodsat_shared.tables import feature, write_csv, write_geojson

CSV, GEOJSON, ODDS = "route.csv", "route.geojson", "odds.tif"
ODDS_BANDS = ("path probability", "its Monte Carlo standard error", "goal probability")
ODDS_TAGS = {"foodsat_odds_format": "1"}
# Only some runs write these, and an earlier run's would contradict this one.
OCCASIONAL = (ODDS, "route-odds.png")


def route(need: Path, out: Path | None, settings: RouteSettings) -> Facts:
    settings.refuse_idle(has_report=bool(out))
    if out:
        check_out_folder(out, (CSV, GEOJSON, "report.html", "route.png", *OCCASIONAL), [need])
    need_map = read_need_map(need)
    with naming(need):
        study = study_route(need_map, settings, _errors_to_draw(need_map, settings, has_report=bool(out)))
    facts = {
        "start": study.route.cells[0],
        "goal": study.route.cells[-1],
        "moves": study.route.moves,
        "cost": study.route.cost,
        "cost_kind": settings.cost,
        "cells": study.route.cells,
        "odds": _odds_facts(study) if study.odds else None,
    }
    return facts | (_write(study, need.name, out) if out else {"files": [], "report": None})


def _errors_to_draw(need_map: NeedMap, settings: RouteSettings, has_report: bool) -> dict[str, MapErrors]:
    """Return the kind that was asked for first. Only a report shows the other kind too."""
    if not settings.samples:
        return {}
    errors = map_errors(need_map, settings.sigma, settings.correlation_cells)
    chosen = settings.draws or (CORRELATED if CORRELATED in errors else INDEPENDENT)
    if chosen not in errors:
        raise FoodsatError(
            "its errors' correlation is unknown. Give --correlation-cells, or --draws independent."
        )
    return {chosen: errors[chosen]} | (errors if has_report else {})


def _odds_facts(study: RouteStudy) -> Facts:
    name, odds = next(iter(study.odds.items()))
    return {
        "draws": name,
        "errors": str(study.errors[name]),
        "samples": odds.samples,
        "sharpness": odds.sharpness,
        "spread_cells": odds.spread_cells,
        "reading": odds.reading,
        "largest_standard_error": odds.error.max(),
        "likely_goals": [{"cell": cell, "probability": share} for cell, share in odds.likely_goals()],
        "path_probability": odds.path,
        "goal_probability": odds.goal,
    }


def _rows(study: RouteStudy) -> list[dict[str, Any]]:
    rows, cols = np.transpose(study.route.cells)
    grid = study.need_map.grid
    columns = {"step": np.arange(rows.size), "row": rows, "col": cols}
    if grid.crs:
        columns["latitude"], columns["longitude"] = np.round(grid.places(rows, cols), 6)
    columns["need"] = study.need_map.need[rows, cols].astype(float).round(6)
    if study.odds:
        columns["path_probability"] = next(iter(study.odds.values())).path[rows, cols]
    return [
        dict(zip(columns, row, strict=True))
        for row in zip(*(c.tolist() for c in columns.values()), strict=True)
    ]


def _cut_at_the_date_line(points: list[list[float]]) -> list[list[list[float]]]:
    """GeoJSON wants a line cut where it crosses, with both parts reaching the meridian."""
    lines = [points[:1]]
    for (from_x, from_y), (to_x, to_y) in pairwise(points):
        if abs(to_x - from_x) > 180:
            edge = math.copysign(180, from_x)
            width = to_x + 2 * edge - from_x
            crossing = round(from_y + (to_y - from_y) * (edge - from_x) / width, 6) if width else from_y
            lines[-1].append([edge, crossing])
            lines.append([[-edge, crossing]])
        lines[-1].append([to_x, to_y])
    return lines


def _features(study: RouteStudy, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A map that is not georeferenced gets x = column and y = row."""
    points = [[row.get("longitude", row["col"]), row.get("latitude", row["row"])] for row in rows]
    lines = _cut_at_the_date_line(points if len(points) > 1 else points * 2)
    whole = {"moves": study.route.moves, "cost": study.route.cost, "cost_kind": study.settings.cost}
    if len(lines) == 1:
        return [feature("LineString", lines[0], whole)]
    return [feature("MultiLineString", lines, whole)]


def _write(study: RouteStudy, source: str, out: Path) -> Facts:
    # Imported late: drawing takes longer to load than a route takes to find.
    from foodsat_ground.data.files.cog import write_cog
    from foodsat_ground.report.page import REPORT
    from foodsat_ground.route.search.report import study_page

    rows, grid = _rows(study), study.need_map.grid
    with whole_folder(out, outdated=OCCASIONAL.__contains__) as draft:
        write_csv(draft / CSV, list(rows[0]), rows)
        write_geojson(draft / GEOJSON, _features(study, rows))
        if study.odds:
            odds = next(iter(study.odds.values()))
            layers = np.where(np.isnan(study.need_map.need), np.nan, [odds.path, odds.error, odds.goal])
            write_cog(draft / ODDS, grid, ODDS_BANDS, ODDS_TAGS, [(grid.window, layers.astype(np.float32))])
        files = sorted(out / path.name for path in draft.iterdir())
        study_page(study, source).save(draft)
    return {"files": files, "report": out / REPORT}
