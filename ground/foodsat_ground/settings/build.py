"""The settings of `foodsat build`."""

from pathlib import Path

from pydantic import Field

from foodsat_ground.settings.base import Settings


class BuildSettings(Settings):
    cache: Path | None = Field(
        None, description="Where finished stages are kept. By default foodsat-cache, beside the mission file."
    )
