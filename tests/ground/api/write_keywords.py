"""Writes api/keywords.py from the settings, since a type checker cannot read those: `make keywords`."""

import subprocess
import sys
from datetime import datetime
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from foodsat_ground.api.functions import PASS_KEYWORDS
from foodsat_ground.mission.settings import MISSION_OPTIONS, BuildSettings, PlanSettings, SimulateSettings
from foodsat_ground.mission.sweep.settings import SweepSettings
from foodsat_ground.passes.coverage.settings import CoverageSettings
from foodsat_ground.predict.export.settings import ExportSettings
from foodsat_ground.predict.map.settings import MapSettings
from foodsat_ground.predict.settings import TrainSettings
from foodsat_ground.weather.settings import CloudSettings

FILE = Path(__file__).parents[3] / "ground/foodsat_ground/api/keywords.py"
HEAD = '''"""The API's keyword options. `make keywords` writes this file from the settings: edit those."""

from collections.abc import Mapping, Sequence
from datetime import date
from os import PathLike
from typing import Literal, TypedDict

StrPath = str | PathLike[str]
'''
PLAIN = {NoneType: "None", Path: "StrPath", datetime: "date | str"}
PLAIN |= {kind: kind.__name__ for kind in (bool, int, float, str)}
# Fields whose validators take more than their annotations say.
WIDER = {
    "area": "StrPath | tuple[float, float, float, float] | None",
    "constellation": "Mapping[str, object] | str | None",
    "bands": "Sequence[str | int] | None",
    "cloud_bands": "Sequence[str | int] | None",
}
POSITIONAL = {"SweepKeywords": ("vary",), "TrainKeywords": ("imagery", "survey")}


def plan_fields(mission):
    return {
        name: PlanSettings.model_fields[name] for name in [*MISSION_OPTIONS[mission].model_fields, "replace"]
    }


FIELDS = {
    "TrainKeywords": TrainSettings.model_fields,
    "ExportKeywords": ExportSettings.model_fields,
    "MapKeywords": MapSettings.model_fields,
    "WeatherKeywords": CloudSettings.model_fields,
    "RouteKeywords": plan_fields("route"),
    "PassKeywords": plan_fields("pass"),
    "SimulateKeywords": SimulateSettings.model_fields,
    "CoverageKeywords": CoverageSettings.model_fields,
    "SweepKeywords": SweepSettings.model_fields,
    "BuildKeywords": BuildSettings.model_fields,
}


def spelled(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return spelled(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(map(spelled, parts))
    if origin is Literal:
        return f"Literal[{', '.join(map(repr, parts))}]"
    if origin is list:  # a repeated flag, which also takes one value
        return f"{spelled(parts[0])} | Sequence[{spelled(parts[0])}]"
    if origin is tuple:
        return (
            f"Sequence[{spelled(parts[0])}]" if ... in parts else f"tuple[{', '.join(map(spelled, parts))}]"
        )
    if annotation not in PLAIN:
        raise TypeError(f"Say in PLAIN or WIDER what a caller may pass for {annotation}.")
    return PLAIN[annotation]


def keywords_text():
    lines = [HEAD]
    for title, fields in FIELDS.items():
        lines.append(f"class {title}(TypedDict, total=False):")
        lines += sorted(
            f"    {PASS_KEYWORDS.get(name, name)}: {WIDER.get(name) or spelled(field.annotation)}"
            for name, field in fields.items()
            if name not in POSITIONAL.get(title, ())
        )
    formatter = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(FILE)]
    return subprocess.check_output(formatter, input="\n".join(lines), text=True)


if __name__ == "__main__":
    FILE.write_text(keywords_text())
