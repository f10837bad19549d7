"""What both missions' plans take."""

from pydantic import Field

from foodsat_ground.settings.base import InputPath, Seed, Settings
from foodsat_shared.manifest import MAIN_POLICY


class PlanOptions(Settings):
    weather: InputPath | None = Field(
        None, description="A file from `foodsat clouds`. By default the bundle's, or else the paper's chain."
    )
    look_ahead: int = Field(4, ge=0, description="How many cells ahead the camera sees; 0 is a pure lookup.")
    name: str = Field(
        MAIN_POLICY,
        pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,39}$",
        description="The plan's name in the bundle. It replaces an earlier plan of that name.",
    )
    pixel_a_cell: bool = Field(
        False, description="Take a pixel of the cloud history for a cell, whatever their sizes on the ground."
    )
    seed: Seed = 0
