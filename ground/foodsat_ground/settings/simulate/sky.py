"""Settings of the simulated sky, for every command that flies under clouds."""

from pydantic import Field

from foodsat_ground.settings.base import InputPath
from foodsat_ground.settings.clouds import CloudCoding


class SkyOptions(CloudCoding):
    clouds: InputPath | None = Field(
        None, description="Real clouds (GeoTIFF or .npy) or a weather file, in place of the plan's weather."
    )
    cloudy_from: float | None = Field(
        None,
        gt=0,
        description="In --clouds, this value and above is cloud.  [default: the weather's, else 64 of 255]",
    )
    pixel_a_cell: bool = Field(
        False, description="Take a pixel of the clouds for a cell, whatever their sizes on the ground."
    )
