"""Flies a bundle's plan under clouds, and writes the report."""

from pathlib import Path

from foodsat_ground.pipeline import Facts
from foodsat_ground.pipeline.simulate_parts import open_plan
from foodsat_ground.settings.simulate import SimulateSettings
from foodsat_shared import FoodsatError


def simulate(bundle: Path, out: Path, settings: SimulateSettings) -> Facts:
    if out.exists() and not out.is_dir():
        raise FoodsatError(f"{out}: this is a file. Name a folder to write.")
    opened = open_plan(bundle, settings.name)
    if settings.imagery and not opened.model:
        raise FoodsatError(
            f"{bundle}: it has no model to see {settings.imagery} with. Add one with `foodsat export`, "
            "or leave out the imagery."
        )
    if opened.record["mission"] == "route":
        from foodsat_ground.pipeline.simulate_route import simulate_route

        return {"mission": "route", **simulate_route(opened, out, settings)}
    from foodsat_ground.pipeline.simulate_pass import simulate_passes

    return {"mission": "pass", **simulate_passes(opened, out, settings)}
