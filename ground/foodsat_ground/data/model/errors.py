"""How wrong a need map is likely to be."""

from pydantic import BaseModel, ConfigDict, Field


class ErrorModel(BaseModel):
    """The errors of two cells d km apart correlate as `correlated_share` × exp(−d / `range_km`)."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    tile_variance: float = Field(ge=0)  # the paper's σ²: of tiles within a picture, averaged over pictures
    held_out_std: float = Field(ge=0)  # of errors at held-out sites, less the survey's own sampling noise
    correlated_share: float = Field(ge=0, le=1)
    range_km: float = Field(gt=0)
