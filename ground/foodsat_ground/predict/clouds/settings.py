"""The settings of training a cloud detector."""

from pydantic import Field, model_validator

from foodsat_ground.data.imagery_options import ImageryOptions
from foodsat_ground.predict.settings import Epochs, LearningRate
from foodsat_ground.settings import InputPath, Seed


class DetectorSettings(ImageryOptions):
    clouds: InputPath | None = Field(
        None, description="Train a cloud detector on this folder, in which NAME_mask.png labels NAME.png."
    )
    epochs: Epochs = None
    learning_rate: LearningRate = None
    seed: Seed = 0

    @model_validator(mode="after")
    def _check_bands(self) -> "DetectorSettings":
        if self.clouds and self.bands and len(self.bands) != 3:
            raise ValueError("A cloud detector sees red, green and blue. Give three `bands`.")
        return self
