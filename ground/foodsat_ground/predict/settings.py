"""The settings of training on a survey."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from foodsat_ground.data.imagery_options import Bands, ImageryOptions, Stretch
from foodsat_ground.settings import Applies, InputPath, Seed, rules
from foodsat_ground.weather.settings import CloudCoding
from foodsat_shared.grid import TILE_PX

Epochs = Annotated[
    float | None,
    Field(gt=0, le=10_000, description="Passes over the training data. Each network has its own default."),
]
LearningRate = Annotated[
    float | None,
    Field(gt=0, le=1, description="The highest learning rate. Each network has its own default."),
]


class ExampleOptions(ImageryOptions):
    APPLIES = rules(Applies("lit_from", "with `night`", lambda night: night))

    imagery: InputPath | None = Field(None, description="A GeoTIFF, or a folder of scenes or pictures.")
    survey: InputPath | None = Field(None, description="The sites: a table, a file of areas, or .npy arrays.")
    boundaries: InputPath | None = Field(
        None, description="A file of areas, for a survey that gives only their names or codes."
    )
    target: str = Field("stunting", min_length=1, description="The survey's column of shares to predict.")
    unit: Literal["share", "percent"] | None = Field(
        None, description="What that column holds, where its values could be either."
    )
    tile_px: int = Field(
        TILE_PX, ge=8, le=64, description="The side of the square of pixels that the network scores."
    )
    window_px: int = Field(
        36,
        ge=8,
        le=1200,
        description="The side of the picture that gets a site's value, cut to whole tiles.",
    )
    night: InputPath | None = Field(None, description="A GeoTIFF of night lights.")
    lit_from: float | None = Field(
        None,
        description="The value in the first band of --night up to which a place is unlit: 60 for a colour "
        "picture, else 0.",
    )

    @model_validator(mode="after")
    def _check_window(self) -> "ExampleOptions":
        if self.window_px < self.tile_px:
            raise ValueError(
                f"`window_px` is {self.window_px}, less than one tile. Raise it to {self.tile_px} or more, "
                "or lower `tile_px`."
            )
        return self


class RealCloudOptions(CloudCoding):
    APPLIES = rules(
        Applies(
            " ".join([*CloudCoding.model_fields, "cloud_bands", "cloud_stretch"]),
            "with `cloud_imagery` and `cloud_mask`",
            lambda cloud_imagery: cloud_imagery,
        )
    )

    cloud_imagery: InputPath | None = Field(
        None, description="Real cloudy imagery to learn cloud from, beside generated clouds."
    )
    cloud_mask: InputPath | None = Field(
        None, description="Where --cloud-imagery is cloudy. --cloudy-from, --coding and --fill apply to it."
    )
    cloud_bands: Bands | None = Field(None, description="As --bands, for --cloud-imagery.")
    cloud_stretch: Stretch | None = Field(None, description="As --stretch, for --cloud-imagery.")


class TrainSettings(RealCloudOptions, ExampleOptions):
    distil: bool = Field(
        False, description="Also learn from tiles between the sites, which the kriging model labels."
    )
    insist: bool = Field(False, description="Keep a network that does not beat the mean on held-out places.")
    epochs: Epochs = None
    learning_rate: LearningRate = None
    seed: Seed = 0

    @model_validator(mode="after")
    def _check_inputs(self) -> "TrainSettings":
        if not (self.imagery and self.survey):
            raise ValueError("Training needs both `imagery` and `survey`. Add what is missing.")
        self.check_pairs()
        return self

    def check_pairs(self) -> None:
        if bool(self.cloud_imagery) != bool(self.cloud_mask):
            raise ValueError("Real clouds need both `cloud_imagery` and `cloud_mask`. Add what is missing.")
