"""Settings of `foodsat survey`."""

from pydantic import Field

from foodsat_ground.settings import InputPath, Settings


class SurveySettings(Settings):
    gps: InputPath | None = Field(None, description="The survey's GPS file: its shapefile, zip or table.")
    heights: InputPath | None = Field(
        None, description="The height and weight (HW) file of a DHS survey from before 2007."
    )
    region: str | None = Field(None, description="The column of regions, if not hv024, v024 or HH7.")
    min_children: int = Field(
        2,
        ge=1,
        description="Leave out clusters with fewer measured children, to keep one child's result private.",
    )
