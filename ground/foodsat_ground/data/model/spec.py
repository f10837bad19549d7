"""What is fixed when a model is trained, and travels with it: its inputs, outputs and error model."""

from pydantic import BaseModel, ConfigDict, Field

from foodsat_shared.grid import TILE_PX

SIZE_TOLERANCE = 0.05  # how far two pixel sizes may differ and count as one

Calibration = tuple[float, float]  # a scale and an offset: physical value = scale × stored number + offset


class PixelSpec(BaseModel):
    """How imagery becomes the uint8 pixels that a network sees."""

    model_config = ConfigDict(frozen=True)

    pixel_size_m: float | None = None  # the GSD, north to south; None where it is unknown
    pixel_width_m: float | None = None  # west to east; None where pixels are square
    bands: tuple[str, ...] = ("red", "green", "blue")  # by name or number; any others follow these three
    source_band_count: int | None = None  # band numbers mean the same only in files of as many bands
    source_dtype: str | None = None  # None for a network that was not trained here
    stretch: tuple[tuple[float, float], ...] = ((0, 255),) * 3  # each band's values that become 0 and 255
    # Of the numbers in `stretch`, for each band. None where the imagery stated none; empty in 0.1.0.
    calibration: tuple[Calibration, ...] | None = ()
    appearance: str | None = None  # the colours of the training imagery: see data/imagery/appearance.py

    def at_any_size(self) -> "PixelSpec":
        """Return the same with no pixel size, so that imagery is not resampled for it."""
        return self.model_copy(update={"pixel_size_m": None, "pixel_width_m": None})

    @property
    def physical_stretch(self) -> tuple[float, float] | None:
        """The first band's stretch, in physical units such as reflectance."""
        if not self.calibration:
            return None
        (low, high), (scale, offset) = self.stretch[0], self.calibration[0]
        return round(low * scale + offset, 8) + 0.0, round(high * scale + offset, 8)


class OutputSpec(BaseModel):
    """What a network's dequantised outputs mean."""

    model_config = ConfigDict(frozen=True)

    need_index: int | None = None
    # need = need_offset + need_gain × output: the outputs share one int8 scale, and need must fill it.
    need_gain: float = 1.0
    need_offset: float = 0.0
    cloud_index: int | None = None
    cloud_gain: float = 1.0  # P(cloud) = sigmoid(cloud_gain × output)
    cloud_is_probability: bool = False  # P(cloud) = output, where the network has its own sigmoid or softmax
    names: tuple[str, ...] = ()


class ModelSpec(BaseModel):
    model_config = ConfigDict(frozen=True)

    tile_px: int = TILE_PX
    pixels: PixelSpec = PixelSpec()
    outputs: OutputSpec = OutputSpec()
    target: str = "stunting"


def tile_km_of(spec: ModelSpec | None) -> float | None:
    return spec.tile_px * spec.pixels.pixel_size_m / 1000 if spec and spec.pixels.pixel_size_m else None


class ErrorModel(BaseModel):
    """The errors of two cells d km apart correlate as `correlated_share` × exp(−d / `range_km`)."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    tile_variance: float = Field(ge=0)  # the paper's σ²: of tiles within a picture, averaged over pictures
    held_out_std: float = Field(ge=0)  # of errors at held-out sites, less the survey's own sampling noise
    correlated_share: float = Field(ge=0, le=1)
    range_km: float = Field(gt=0)
