"""What a simulation of passes takes."""

from pydantic import Field

from foodsat_ground.settings.base import InputPath
from foodsat_ground.settings.simulate.common import SimulateOptions


class CampaignOptions(SimulateOptions):
    lost_frames: float = Field(0.0, ge=0, le=1, description="Pass: the share of frames that never arrive.")
    districts: InputPath | None = Field(
        None, description="Pass: areas, or a table of their centres, to count the districts reached."
    )
    show_run: int | None = Field(
        None, ge=0, lt=2**31, description="Pass: the run that the report's maps and player replay."
    )
    scheduler: str | None = Field(None, description="Pass: the address of a Dask scheduler to run on.")
