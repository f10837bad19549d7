"""Opens a bundle's passes as a Gymnasium environment."""

import os
from pathlib import Path
from typing import Any

from foodsat_ground.pipeline.simulate.campaign import open_campaign
from foodsat_ground.pipeline.simulate.opened import open_plan
from foodsat_ground.settings.base import fill
from foodsat_ground.settings.simulate.passes import CampaignOptions
from foodsat_ground.simulate.environment import PassEnvironment
from foodsat_shared import FoodsatError


def pass_environment(bundle: str | os.PathLike[str], **options: Any) -> PassEnvironment:
    """`options` are the flags of `foodsat simulate`, such as `clouds="clouds.tif"` or `name="week"`."""
    settings = fill(CampaignOptions, options, ".".join)
    opened = open_plan(Path(bundle), settings.name)
    if opened.record["mission"] != "pass":
        raise FoodsatError(
            f"{bundle}: its plan `{opened.name}` is a route. Choose a plan of passes with `name`."
        )
    return PassEnvironment(open_campaign(opened, settings))
