"""The settings of planning and simulating passes."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from foodsat_ground.orbits.constellation import Constellation, keys_and_values
from foodsat_ground.settings import Applies, InputPath, InputPaths, names_of, rules, split_commas
from foodsat_ground.tasking.settings import PlanOptions, SimulateOptions
from foodsat_shared.times import parse_utc

DAY_MS = 86_400_000
MAX_BUDGET = 1000
MAX_OVERBOOK = 20
MAX_LOOK_AHEAD = 32
MAX_DAYS, MAX_CONSTELLATION_DAYS = 60, 3660


def _moment(value: Any) -> datetime:
    try:
        return parse_utc(str(value))
    except ValueError:
        raise ValueError(f"{value} is not a date. Write it as 2026-05-31 or 2026-05-31T09:00Z.") from None


Moment = Annotated[datetime, BeforeValidator(_moment)]


class PassOptions(PlanOptions):
    APPLIES = rules(
        Applies(
            "from_ days spacecraft targets off_nadir_deg slew_deg_s cell_km settle_s daylight min_sun_deg "
            "deliver_within_h time_step_s products chance_runs",
            "with `tle` or `constellation`",
            lambda tle, constellation: tle or constellation,
        ),
        Applies("satellite", "with `tle`", lambda tle: tle),
        Applies("constellation", "without `tle`", lambda tle: not tle),
        Applies(
            "slew min_gap",
            "on a pass down the map; on an orbit see `slew_deg_s` and `settle_s`",
            lambda tle, constellation: not (tle or constellation),
        ),
        Applies(
            "camera_pixel_m camera_stretch",
            "on a pass down the map; on an orbit see [lookahead] in the spacecraft file",
            lambda tle, constellation: not (tle or constellation),
        ),
        Applies("weight blend", "with a need map", lambda has_map: has_map),
        Applies("weather forecast pixel_a_cell", "where `cloud` matters", lambda cloud: cloud),
        Applies("min_sun_deg", "where `daylight` matters", lambda daylight: daylight),
        Applies("time_step_s", "with `targets`", lambda targets: targets),
        Applies(
            "deliver_within_h overbook overwrite_cloudy", "with `spacecraft`", lambda spacecraft: spacecraft
        ),
        Applies("chance_runs", "with `targets`", lambda targets: targets),
        Applies("chance_runs", "where `cloud` matters", lambda cloud: cloud),
        Applies("chance_runs", "where `products` are written", lambda products: products),
    )

    budget: int | None = Field(
        None, ge=1, le=MAX_BUDGET, description="Pass: the most captures in one pass. Optional on an orbit."
    )
    slew: int = Field(2, ge=0, description="Pass down the map: the most columns from one row to the next.")
    min_gap: int = Field(0, ge=0, description="Pass down the map: rows that must lie between two captures.")
    weight: InputPath | None = Field(
        None, description="Pass: a raster, such as population, by which need is multiplied."
    )
    captured: InputPaths = Field(
        [], description="Pass: a flight log or a folder of them. Clear captures lose their value."
    )
    forecast: InputPaths = Field(
        [], description="Pass: a raster of p(cloud). On an orbit, give one for each day from the first."
    )
    blend: float = Field(0.0, ge=0, le=1, description="Pass: how far need seen on board replaces the map's.")
    camera_pixel_m: float | None = Field(
        None, gt=0, description="Pass down the map: the camera's pixel size, to check the model's."
    )
    camera_stretch: Annotated[tuple[float, ...], BeforeValidator(split_commas)] = Field(
        (), description="Pass down the map: the camera's values that become 0 and 255, to check the model's."
    )
    cloud: bool = Field(True, description="Pass: a capture counts only if it is clear.")
    tle: InputPath | None = Field(None, description="Pass: TLE or OMM elements, to plan passes on an orbit.")
    constellation: Annotated[Constellation, BeforeValidator(keys_and_values)] | None = Field(
        None, description="Pass: in place of --tle, such as altitude_km=500,local_time=10:30,satellites=4."
    )
    satellite: Annotated[list[str], BeforeValidator(names_of)] = Field(
        [], description="Orbit: a name, a catalogue number, or a pattern such as 'SKYSAT*'."
    )
    from_: Moment | None = Field(None, description="Orbit: the first day or moment, in UTC.")
    days: float = Field(1, gt=0, le=MAX_CONSTELLATION_DAYS, description="Orbit: how many days to plan.")
    spacecraft: InputPaths = Field([], description="Orbit: a TOML file of limits. Give one for each design.")
    targets: InputPath | None = Field(None, description="Orbit: named places, as a table, points or areas.")
    off_nadir_deg: float | None = Field(
        None, ge=0, le=60, description="Orbit: overrides the largest angle off nadir."
    )
    slew_deg_s: float | None = Field(
        None, ge=1e-3, le=360, description="Orbit: overrides the fastest rate of slew."
    )
    cell_km: float | None = Field(
        None, ge=0.1, le=500, description="Orbit: overrides the side of a footprint."
    )
    settle_s: float | None = Field(
        None, ge=0, le=3600, description="Orbit: overrides the time to settle after a slew."
    )
    daylight: bool = Field(True, description="Orbit: capture only by daylight.")
    min_sun_deg: float = Field(
        10, ge=-90, le=90, description="Orbit: the lowest sun that counts as daylight."
    )
    deliver_within_h: float = Field(
        48, ge=0, le=720, description="Orbit: a picture must be down within this long of the plan's end."
    )
    overbook: float | None = Field(
        None,
        ge=1,
        le=MAX_OVERBOOK,
        description="Orbit: capture this many times what the downlink carries, and choose on board.",
    )
    overwrite_cloudy: bool | None = Field(
        None, description="Orbit: when storage runs out, a cloudy picture may be overwritten."
    )
    time_step_s: float = Field(
        5,
        ge=0.5,
        le=600,
        description="Orbit: a target that has a duration starts on a multiple of this from --from.",
    )
    products: bool = Field(
        True, description="Orbit: also write a report, GIS layers, attitude files and the targets' chances."
    )
    chance_runs: int | None = Field(
        None,
        ge=2,
        le=100_000,
        description="Orbit: the flights behind each target's chance. By default 20 to 200, as time allows.",
    )

    @field_validator("days")
    @classmethod
    def _stay_near_real_elements(cls, days: float, info: ValidationInfo) -> float:
        if days > MAX_DAYS and info.data.get("tle"):
            raise ValueError(
                f"it is {days:g}, but elements serve for at most {MAX_DAYS}. Lower it, or state a "
                "constellation."
            )
        return days

    @property
    def window_unix_ms(self) -> tuple[int, int]:
        assert self.from_
        first_ms = round(self.from_.timestamp() * 1e3)
        return first_ms, first_ms + round(self.days * DAY_MS)

    @property
    def has_orbits(self) -> bool:
        return bool(self.tle or self.constellation)


class CampaignOptions(SimulateOptions):
    APPLIES = rules(
        Applies("replan_every_h", "on an orbit", lambda on_orbit: on_orbit),
        Applies("downlink_order", "where a spacecraft has a station", lambda has_station: has_station),
        Applies("truth", "on a plan with a need map", lambda has_map: has_map),
        Applies("clouds lost_frames", "on a plan to which cloud matters", lambda has_cloud: has_cloud),
    )

    replan_every_h: float | None = Field(
        None,
        ge=0.001,
        description="Pass: upload a new plan this often, made on the logs that are down by then.",
    )
    downlink_order: Literal["worth", "fifo"] = Field(
        "worth", description="Pass: send by worth with cloudy pictures last, or first in, first out."
    )
    lost_frames: float = Field(0.0, ge=0, le=1, description="Pass: the share of frames that never arrive.")
    districts: InputPath | None = Field(
        None, description="Pass: areas, or a table of points, to count the districts reached."
    )
    show_run: int | None = Field(
        None, ge=0, lt=2**31, description="Pass: the run that the report's maps and player replay."
    )
    scheduler: str | None = Field(None, description="Pass: the address of a Dask scheduler to run on.")
