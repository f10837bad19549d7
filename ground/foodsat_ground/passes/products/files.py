"""The products' files, by their paths in the bundle. None of them flies."""

from collections.abc import Sequence

import numpy as np
import shapely

from foodsat_ground.data.maps.need_map import NeedMap
from foodsat_ground.passes.coverage.outlines import features_text, outline_of, outlines_of
from foodsat_ground.passes.fleet.upload import Uploaded
from foodsat_ground.passes.problem import Problem
from foodsat_ground.passes.products.attitude import aem_text
from foodsat_ground.passes.products.chances import chances_of
from foodsat_ground.passes.products.handover import Handover
from foodsat_ground.passes.products.report import plan_page
from foodsat_ground.passes.settings import PassOptions
from foodsat_ground.stage import Facts
from foodsat_shared.tables import Row, csv_text

CONTACT_COLUMNS = "satellite", "station", "start_utc", "end_utc", "latitude", "longitude", "downlink_mb"
ACCESS_COLUMNS = "target", "satellite", "start_utc", "end_utc", "policy"
CHANCE_COLUMNS = "target", "day", "chance", "low", "high"


def products_of(
    settings: PassOptions,
    problem: Problem,
    orders: Uploaded,
    schedule: Sequence[Row],
    need_map: NeedMap | None,
    unreachable: dict[str, str],
) -> tuple[dict[str, bytes], Facts]:
    ahead = {layout: orders[layout] for layout in problem.to_fly if layout in orders}
    plan = Handover(problem, ahead, [row for row in schedule if row["policy"] not in problem.flown])
    stations = np.reshape([(row["longitude"], row["latitude"]) for row in plan.contact_rows], (-1, 2))
    texts = {
        "footprints.geojson": features_text(outlines_of(plan.corners), plan.schedule),
        "corridors.geojson": features_text(np.array(list(map(outline_of, plan.corridors))), plan.pass_rows),
        "contacts.geojson": features_text(shapely.points(stations), plan.contact_rows),
        "contacts.csv": csv_text(CONTACT_COLUMNS, plan.contact_rows),
    }
    for layout, strips in plan.strips.items():
        if strips:
            texts[f"attitude/{layout.name}.aem"] = aem_text(layout, strips, problem.window_unix_ms[0])
    if chances := chances_of(problem, ahead, settings.chance_runs) if problem.targets else None:
        texts["access.csv"] = csv_text(ACCESS_COLUMNS, plan.access_rows())
        texts["chances.csv"] = csv_text(CHANCE_COLUMNS, chances.rows([one.name for one in problem.targets]))
    files = {name: text.encode() for name, text in texts.items()}
    files |= plan_page(plan, need_map, chances, unreachable).files()
    folder = f"products/{settings.name}"
    facts: Facts = {"products": folder, "chance_runs": chances and chances.runs}
    facts["expected_targets"] = chances and float(chances.chance[:, -1].sum())
    return {f"{folder}/{name}": content for name, content in files.items()}, facts
