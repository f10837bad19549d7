"""What is fixed when a network is trained, and travels with it to every later picture."""

from pydantic import BaseModel, ConfigDict

from foodsat_shared.grid import TILE_PX


class PixelSpec(BaseModel):
    """How imagery becomes the uint8 pixels that a network sees."""

    model_config = ConfigDict(frozen=True)

    pixel_size_m: float | None = None  # north to south; None for pictures that have no place
    pixel_width_m: float | None = None  # west to east; None where pixels are square
    bands: tuple[str, ...] = ("red", "green", "blue")
    source_band_count: int | None = None  # band numbers mean the same only in files of as many bands
    source_dtype: str | None = None  # None for a network that was not trained here
    stretch: tuple[tuple[float, float], ...] = ((0, 255),) * 3  # each band's values that become 0 and 255


class OutputSpec(BaseModel):
    """What a network's dequantised outputs mean."""

    model_config = ConfigDict(frozen=True)

    need_index: int | None = None
    # need = need_offset + need_gain × output: the outputs share one int8 scale, and need must fill it.
    need_gain: float = 1.0
    need_offset: float = 0.0
    cloud_index: int | None = None
    cloud_gain: float = 1.0  # P(cloud) = sigmoid(cloud_gain × output)
    names: tuple[str, ...] = ()


class ModelSpec(BaseModel):
    model_config = ConfigDict(frozen=True)

    tile_px: int = TILE_PX
    pixels: PixelSpec = PixelSpec()
    outputs: OutputSpec = OutputSpec()
    target: str = "stunting"
