"""The settings that routes and passes share."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from foodsat_ground.settings import Applies, InputPath, Seed, Settings, rules
from foodsat_ground.weather.settings import CloudCoding
from foodsat_shared.manifest import MAIN_POLICY

# What a simulation of either mission may write, and so removes where an earlier one left it.
SIMULATION_FILES = (
    "runs.csv",
    "report.html",
    "decisions.csv",
    "decisions.geojson",
    "captures.csv",
    "frame.npy",
    "frame.ppm",
    "captures.png",
    "cover.png",
    "downlink.png",
    "excess-cost.png",
    "panel.png",
    "raw_frame.png",
    "route-odds.png",
    "time.png",
    "visits.png",
)


def _fit_for_a_file(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}", name):
        raise ValueError(
            f"{name[:80]!r} cannot name a file on board. Give up to 40 plain letters, digits, `_`, `.` and "
            "`-`, with a letter or digit first."
        )
    return name


class PlanOptions(Settings):
    weather: InputPath | None = Field(
        None, description="A file from `foodsat clouds`. By default the bundle's, or else a built-in one."
    )
    look_ahead: int = Field(
        4,
        ge=0,
        description=(
            "How many cells ahead the camera sees; 0 is a pure lookup. On an orbit, by default the "
            "spacecraft's."
        ),
    )
    name: Annotated[str, AfterValidator(_fit_for_a_file)] = Field(
        MAIN_POLICY,
        description="The plan's name in the bundle. It replaces an earlier plan of that name.",
    )
    pixel_a_cell: bool = Field(
        False, description="Take a pixel of the cloud history for a cell, whatever their sizes on the ground."
    )
    seed: Seed = 0


CAMERA_FAULTS = "gain noise_levels pointing_error_px"


class SkyOptions(CloudCoding):
    APPLIES = rules(
        Applies(
            " ".join(CloudCoding.model_fields),
            "with `clouds` that names real clouds",
            lambda clouds: clouds and clouds.suffix.lower() != ".json",
        ),
    )

    clouds: InputPath | None = Field(
        None, description="Real clouds (GeoTIFF or .npy) or a weather file, in place of the plan's weather."
    )
    cloudy_from: float | None = Field(
        None,
        gt=0,
        description="In --clouds, this value and above is cloud.  [default: the weather's, else 64 of 255]",
    )
    pixel_a_cell: bool = Field(
        False, description="Take a pixel of the clouds for a cell, whatever their sizes on the ground."
    )


class CameraOptions(SkyOptions):
    APPLIES = rules(
        Applies(CAMERA_FAULTS, "where the bundle has a model to see with", lambda has_model: has_model),
    )

    gain: float = Field(1.0, gt=0, le=10, description="The camera's brightness, as a factor.")
    noise_levels: float = Field(
        0.0, ge=0, le=255, description="The standard deviation of pixel noise, in levels of 255."
    )
    pointing_error_px: float = Field(
        0.0, ge=0, le=1000, description="The standard deviation of each frame's offset, along each axis."
    )


class SimulateOptions(CameraOptions):
    APPLIES = rules(
        Applies(CAMERA_FAULTS, "with `imagery`", lambda imagery: imagery),
    )
    MERGED_LATER = True

    imagery: InputPath | None = Field(
        None, description="Fly from pixels: the network sees this imagery under the clouds."
    )
    truth: InputPath | None = Field(None, description="A map of true need, to grade the flights on.")
    runs: int | None = Field(None, ge=1, le=100_000, description="How many cloud fields to fly under.")
    name: str | None = Field(None, description="Which of the bundle's plans to fly, if it has several.")
    seed: Seed = 0
