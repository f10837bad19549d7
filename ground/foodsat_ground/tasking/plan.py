"""What a mission's planner is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foodsat_ground.data.maps.need_map import NeedMap
from foodsat_ground.data.model.detector import Detector
from foodsat_ground.data.model.spec import ModelSpec
from foodsat_ground.stage import Facts
from foodsat_ground.weather.model import PAPER_WEATHER, Weather, read_weather
from foodsat_shared.manifest import SCHEDULE, WEATHER


@dataclass(frozen=True)
class PlanInputs:
    source: str  # names the need map in messages
    need_map: NeedMap | None  # passes on an orbit with named targets may have none
    weather: Weather
    model_id: int  # 0 where there is no model
    spec: ModelSpec | None  # of the bundle's model
    bundle: Path
    earlier_policies: list[str] | None  # of the plan of passes that this one takes the place of
    detector: Detector | None = None  # what passes on an orbit will see clouds with


@dataclass(frozen=True)
class Plan:
    policies: dict[str, bytes]  # by name; each name starts with the plan's
    facts: Facts  # printed, and kept in the manifest
    files: dict[str, bytes] = field(default_factory=dict)  # for the ground alone, by path in the bundle


def policies_of(manifest: dict[str, Any], plan_name: str) -> list[str]:
    return [name for name, entry in manifest["policies"].items() if entry["plan"] == plan_name]


def schedule_file(plan_name: str) -> str:
    return f"plans/{plan_name}.{SCHEDULE}"


def own_weather_file(plan_name: str) -> str:
    return f"plans/{plan_name}.{WEATHER}"


def shared_weather(bundle: Path) -> Weather:
    return read_weather(bundle / WEATHER) if (bundle / WEATHER).exists() else PAPER_WEATHER


def weather_of(bundle: Path, plan_name: str) -> Weather:
    own = bundle / own_weather_file(plan_name)
    return read_weather(own) if own.exists() else shared_weather(bundle)
