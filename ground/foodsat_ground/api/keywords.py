"""The API's keyword options. `make keywords` writes this file from the settings: edit those."""

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Literal, TypedDict

StrPath = str | PathLike[str]


class TrainKeywords(TypedDict, total=False):
    bands: Sequence[str | int] | None
    boundaries: StrPath | None
    cloud_bands: Sequence[str | int] | None
    cloud_imagery: StrPath | None
    cloud_mask: StrPath | None
    cloud_stretch: Sequence[float] | None
    cloud_variable: str | None
    cloudy_below: float | None
    cloudy_from: float | None
    coding: Literal["auto", "mask", "qa-pixel", "scl"]
    distil: bool
    epochs: float | None
    fill: float | None
    insist: bool
    learning_rate: float | None
    lit_from: float | None
    night: StrPath | None
    pixel_size_m: float | None
    seed: int
    stretch: Sequence[float] | None
    target: str
    tile_px: int
    unit: Literal["share", "percent"] | None
    window_px: int


class ExportKeywords(TypedDict, total=False):
    cloud_output: int | None
    input_mean: Sequence[float] | None
    input_range: tuple[float, float] | None
    input_std: Sequence[float] | None
    max_cloud_error: float
    max_need_error: float
    need_output: int | None
    pixel_size_m: float | None
    replace: bool
    require_bin: bool


class MapKeywords(TypedDict, total=False):
    area: StrPath | tuple[float, float, float, float] | None
    bands: Sequence[str | int] | None
    ground_map: bool
    insist: bool
    max_cloud: float
    pixel_size_m: float | None
    scheduler: str | None
    stretch: Sequence[float] | None
    tiles_per_cell: int


class WeatherKeywords(TypedDict, total=False):
    chain: tuple[float, float, float] | None
    chain_along: Literal["space", "rows", "columns", "dates"] | None
    cloud_variable: str | None
    cloudy_below: float | None
    cloudy_from: float | None
    coding: Literal["auto", "mask", "qa-pixel", "scl"]
    dates: StrPath | None
    fill: float | None
    persistence: float | None
    pixel_km: float | None
    seed: int


class RouteKeywords(TypedDict, total=False):
    discount: float | None
    goal: tuple[int, int] | None
    horizon: int | None
    look_ahead: int
    name: str
    pixel_a_cell: bool
    replace: bool
    seed: int
    start: tuple[int, int] | None
    weather: StrPath | None


class PassKeywords(TypedDict, total=False):
    blend: float
    budget: int | None
    camera_pixel_m: float | None
    camera_stretch: Sequence[float]
    captured: StrPath | Sequence[StrPath]
    cell_km: float | None
    chance_runs: int | None
    cloud: bool
    constellation: Mapping[str, object] | str | None
    daylight: bool
    days: float
    deliver_within_h: float
    forecast: StrPath | Sequence[StrPath]
    look_ahead: int
    min_gap: int
    min_sun_deg: float
    name: str
    off_nadir_deg: float | None
    overbook: float | None
    overwrite_cloudy: bool | None
    pixel_a_cell: bool
    products: bool
    replace: bool
    satellite: str | Sequence[str]
    seed: int
    settle_s: float | None
    slew: int
    slew_deg_s: float | None
    spacecraft: StrPath | Sequence[StrPath]
    start: date | str | None
    targets: StrPath | None
    time_step_s: float
    tle: StrPath | None
    weather: StrPath | None
    weight: StrPath | None


class SimulateKeywords(TypedDict, total=False):
    cloud_variable: str | None
    clouds: StrPath | None
    cloudy_below: float | None
    cloudy_from: float | None
    coding: Literal["auto", "mask", "qa-pixel", "scl"]
    districts: StrPath | None
    downlink_order: Literal["worth", "fifo"]
    fill: float | None
    gain: float
    imagery: StrPath | None
    lost_frames: float
    name: str | None
    noise_levels: float
    pixel_a_cell: bool
    pointing_error_px: float
    replan_every_h: float | None
    runs: int | None
    scheduler: str | None
    seed: int
    show_run: int | None
    truth: StrPath | None


class CoverageKeywords(TypedDict, total=False):
    districts: StrPath | None
    population: StrPath | None


class SweepKeywords(TypedDict, total=False):
    baselines: bool
    cache: StrPath | None
    goal: float | None
    pixels: bool
    runs: int | None
    scheduler: str | None


class BuildKeywords(TypedDict, total=False):
    cache: StrPath | None
