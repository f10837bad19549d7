"""A bundle's passes, opened as an environment."""

import os
from pathlib import Path
from typing import Any

from foodsat_ground.passes.campaign.environment.down_the_map import MapPassEnvironment
from foodsat_ground.passes.campaign.environment.on_orbit import OrbitEnvironment
from foodsat_ground.passes.campaign.opening import open_campaign
from foodsat_ground.passes.opportunities.layout import MapPass
from foodsat_ground.passes.settings import CampaignOptions
from foodsat_ground.settings import fill
from foodsat_ground.tasking.opened import open_plan
from foodsat_shared import FoodsatError

# The agent flies one run at a time, takes no uploads, sends nothing down, and gets no report.
ONLY_FOR_SIMULATE = "runs", "scheduler", "show_run", "districts", "replan_every_h", "downlink_order"


def pass_environment(bundle: str | os.PathLike[str], **options: Any) -> MapPassEnvironment | OrbitEnvironment:
    """`options` are the flags of `foodsat simulate`, such as `clouds="clouds.tif"` or `name="week"`."""
    settings = fill(CampaignOptions, options, ".".join)
    for name in ONLY_FOR_SIMULATE:
        if settings.given().get(name) is not None:
            raise FoodsatError(f"{name}: it is for `simulate`, and has no effect on an agent. Leave it out.")
    opened = open_plan(Path(bundle), settings.name)
    if opened.record["mission"] != "pass":
        raise FoodsatError(
            f"{bundle}: its plan `{opened.name}` is a route. Choose a plan of passes with `name`."
        )
    campaign = open_campaign(opened, settings)
    first = campaign.problem.to_fly[0]
    return MapPassEnvironment(campaign, first) if isinstance(first, MapPass) else OrbitEnvironment(campaign)
