"""What both missions' plans take."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from foodsat_ground.settings.base import InputPath, Seed, Settings
from foodsat_shared.manifest import MAIN_POLICY


def _fit_for_a_file(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}", name):
        raise ValueError(
            f"{name[:80]!r} cannot name a file on board. Give up to 40 plain letters, digits, `_`, `.` and "
            "`-`, with a letter or digit first."
        )
    return name


class PlanOptions(Settings):
    weather: InputPath | None = Field(
        None, description="A file from `foodsat clouds`. By default the bundle's, or else the paper's chain."
    )
    look_ahead: int = Field(4, ge=0, description="How many cells ahead the camera sees; 0 is a pure lookup.")
    name: Annotated[str, AfterValidator(_fit_for_a_file)] = Field(
        MAIN_POLICY,
        description="The plan's name in the bundle. It replaces an earlier plan of that name.",
    )
    pixel_a_cell: bool = Field(
        False, description="Take a pixel of the cloud history for a cell, whatever their sizes on the ground."
    )
    seed: Seed = 0
