"""What a simulation of passes takes."""

from pydantic import Field

from foodsat_ground.settings.simulate_common import SimulateOptions


class CampaignOptions(SimulateOptions):
    lost_frames: float = Field(0.0, ge=0, le=1, description="Pass: the share of frames that never arrive.")
    scheduler: str | None = Field(None, description="Pass: the address of a Dask scheduler to run on.")
