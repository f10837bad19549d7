"""A spacecraft's limits, as its TOML file gives them. docs/guides/spacecraft.md has the format."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from foodsat_ground.data.files.toml import read_toml
from foodsat_ground.passes.lookahead import LookAheadCamera
from foodsat_ground.passes.settings import MAX_OVERBOOK
from foodsat_ground.settings import Settings, as_list, fill, names_of
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import check_format

SPACECRAFT_FORMAT = 1
MAX_STATIONS = 100
# Keys that may also stand above the tables, since they differ between satellites of one design.
HOMES = {"sensor": "imager", "initial_wh": "power", "used_mb": "storage"}

Watts = Annotated[float, Field(ge=0, le=1e5)]


class Attitude(Settings):
    max_rate_deg_s: float = Field(default=2.0, ge=1e-3, le=360)
    max_accel_deg_s2: float = Field(default=0.5, ge=1e-4, le=3600)
    settle_s: float = Field(default=2.0, ge=0, le=3600)
    max_off_nadir_deg: float = Field(default=30.0, ge=0, le=60)
    pitch: bool = False


class Imager(Settings):
    footprint_km: float = Field(default=10.0, ge=0.1, le=500)
    capture_mb: float | None = Field(default=None, ge=1e-3, le=1e6)
    sensor: str = ""


class Power(Settings):
    battery_wh: float = Field(gt=0, le=1e6)
    reserve_wh: float = Field(default=0.0, ge=0)
    initial_wh: float | None = Field(default=None, ge=0)
    solar_w: Watts
    idle_w: Watts = 0.0
    imaging_w: Watts = 0.0
    slew_w: Watts = 0.0
    downlink_w: Watts = 0.0

    @model_validator(mode="after")
    def _fit_in_the_battery(self) -> "Power":
        for name in ("reserve_wh", "initial_wh"):
            if (getattr(self, name) or 0) > self.battery_wh:
                raise ValueError(f"`{name}` is more than `battery_wh`. Lower it.")
        return self


class Storage(Settings):
    capacity_mb: float = Field(gt=0, le=1e9)
    used_mb: float | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _fit_in_the_storage(self) -> "Storage":
        if (self.used_mb or 0) > self.capacity_mb:
            raise ValueError("`used_mb` is more than `capacity_mb`. Lower it.")
        return self


class Station(Settings):
    name: str = Field(default="", max_length=80)
    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=360)
    min_elevation_deg: float = Field(default=10.0, ge=0, lt=90)
    downlink_mbit_s: float = Field(gt=0, le=1e6)


class Downlink(Settings):
    overbook: float = Field(default=1.0, ge=1, le=MAX_OVERBOOK)
    overwrite_cloudy: bool = False


class Spacecraft(Settings):
    format: int = Field(SPACECRAFT_FORMAT, ge=1)
    satellites: Annotated[list[str], BeforeValidator(names_of)] = Field([])
    attitude: Attitude = Field(default_factory=Attitude)
    imager: Imager = Field(default_factory=Imager)
    lookahead: LookAheadCamera | None = None
    power: Power | None = None
    storage: Storage | None = None
    station: Annotated[list[Station], BeforeValidator(as_list)] = Field([], max_length=MAX_STATIONS)
    downlink: Downlink = Field(default_factory=Downlink)

    @model_validator(mode="after")
    def _size_its_pictures(self) -> "Spacecraft":
        if (self.storage or self.station) and self.imager.capture_mb is None:
            raise ValueError(
                "[storage] and [[station]] need the size of a picture. Add `capture_mb` to [imager]."
            )
        if self.downlink.overbook > 1 and not self.station:
            raise ValueError("`overbook` needs a downlink to overbook. Add a [[station]].")
        if self.downlink.overwrite_cloudy and not (self.storage and self.station):
            raise ValueError(
                "`overwrite_cloudy` has an effect only with [storage] and [[station]]. Add them."
            )
        return self

    def overridden(self, table: str, **values: float | None) -> "Spacecraft":
        """Return it with those of `values` that are not None in that table."""
        given = {key: value for key, value in values.items() if value is not None}
        return self.model_copy(update={table: getattr(self, table).model_copy(update=given)})


def assumed_spacecraft() -> Spacecraft:
    """Return the one that flies when no file is given: it rolls, and has a look-ahead camera."""
    return Spacecraft.model_validate({"lookahead": {}})


def read_spacecraft(path: Path) -> Spacecraft:
    content = read_toml(path)
    if not content:
        raise FoodsatError(f"{path}: it is empty, so it sets no limit. Give the spacecraft's file.")
    if isinstance(version := content.get("format"), int):
        check_format(path, version, SPACECRAFT_FORMAT)
    for key, table in HOMES.items():
        if key in content and isinstance(home := content.setdefault(table, {}), Mapping) and key not in home:
            content[table] = {**home, key: content.pop(key)}
    return checked_spacecraft(content, str(path))


def checked_spacecraft(content: Mapping[str, Any], source: str) -> Spacecraft:
    return fill(Spacecraft, content, lambda key: f"{source}, {'.'.join(key)}" if key else source)
