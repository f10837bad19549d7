"""Settings of the simulated camera, with those of the sky that it looks through."""

from pydantic import Field

from foodsat_ground.settings.simulate.sky import SkyOptions


class CameraOptions(SkyOptions):
    gain: float = Field(1.0, gt=0, le=10, description="The camera's brightness, as a factor.")
    noise_levels: float = Field(
        0.0, ge=0, le=255, description="The standard deviation of pixel noise, in levels of 255."
    )
    pointing_error_px: float = Field(
        0.0, ge=0, le=1000, description="The standard deviation of each frame's offset, along each axis."
    )
