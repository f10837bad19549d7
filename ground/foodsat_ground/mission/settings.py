"""The settings of `build`, `plan` and `simulate`, which span both missions."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from foodsat_ground.passes.settings import CampaignOptions, PassOptions
from foodsat_ground.route.settings import RouteOptions
from foodsat_ground.settings import Applies, Settings, fields_beyond, rules
from foodsat_ground.tasking.settings import PlanOptions, SimulateOptions


class BuildSettings(Settings):
    cache: Path | None = Field(
        None, description="Where finished stages are kept. By default foodsat-cache, beside the mission file."
    )


MISSION_OPTIONS: dict[str, type[PlanOptions]] = {"route": RouteOptions, "pass": PassOptions}


class _Choice(PlanOptions):
    mission: Literal["route", "pass"] = Field(
        "route",
        description="The paper's route, or a satellite's passes on an orbit or down the map.",
    )
    replace: bool = Field(False, description="Remove the bundle's other plans.")


class PlanSettings(PassOptions, RouteOptions, _Choice):
    APPLIES = rules(
        Applies(
            fields_beyond(PassOptions, PlanOptions), "with `mission pass`", lambda mission: mission == "pass"
        ),
        Applies(fields_beyond(RouteOptions, PlanOptions), "on a route", lambda mission: mission == "route"),
    )


class SimulateSettings(CampaignOptions):
    APPLIES = rules(
        Applies(
            fields_beyond(CampaignOptions, SimulateOptions),
            "on a plan of passes, and not on a route",
            lambda mission: mission == "pass",
        ),
    )


def flight_facts(mission: str, on_orbit: bool, has_need_network: bool) -> dict[str, Any]:
    """Return what the rules of `SimulateSettings` need to know of the plan that is flown."""
    # A pass on an orbit sees with a cloud detector, and one is built in.
    return {"mission": mission, "has_model": on_orbit or has_need_network}
