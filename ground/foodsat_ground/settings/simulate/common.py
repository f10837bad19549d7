"""What both missions' simulations take."""

from pydantic import Field

from foodsat_ground.settings.base import InputPath, Seed
from foodsat_ground.settings.simulate.camera import CameraOptions


class SimulateOptions(CameraOptions):
    imagery: InputPath | None = Field(
        None, description="Fly from pixels: the network sees this imagery under the clouds."
    )
    truth: InputPath | None = Field(None, description="A map of true need, to grade the flights on.")
    runs: int | None = Field(None, ge=1, le=100_000, description="How many cloud fields to fly under.")
    name: str | None = Field(None, description="Which of the bundle's plans to fly, if it has several.")
    seed: Seed = 0
