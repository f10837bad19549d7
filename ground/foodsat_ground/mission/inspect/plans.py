"""The values that are in force in a plan, and in a spacecraft's file."""

from pathlib import Path

from foodsat_ground.data.files.toml import read_toml
from foodsat_ground.mission.settings import MISSION_OPTIONS
from foodsat_ground.passes.spacecraft import read_spacecraft
from foodsat_ground.stage import Facts

SPACECRAFT_TABLES = ("attitude", "imager", "lookahead", "power", "storage", "downlink")
# The planner chooses these where they are not given, and its facts hold the values.
SETTLED = ("look_ahead", "start", "goal", "horizon")


def settings_in_force(plan: Facts, has_map: bool) -> Facts:
    """`plan` is the manifest's entry. Leave out each setting that had no effect on it."""
    settings, facts = plan["settings"], plan["facts"]
    known = settings | {"has_map": has_map}
    rules = MISSION_OPTIONS[plan["mission"]].all_rules()
    idle = {name for rule in rules if rule.fails(known) for name in rule.fields.split()}
    settled = settings | {name: facts[name] for name in SETTLED if name in settings and name in facts}
    return {name: value for name, value in settled.items() if name not in idle and value not in (None, [])}


def is_spacecraft(path: Path) -> bool:
    return not read_toml(path).keys().isdisjoint({*SPACECRAFT_TABLES, "station", "satellites"})


def spacecraft_facts(path: Path) -> Facts:
    limits = read_spacecraft(path).model_dump()
    if power := limits["power"]:
        power["initial_wh"] = power["battery_wh"] if power["initial_wh"] is None else power["initial_wh"]
    tables = {
        name: limits[name] and {key: value for key, value in limits[name].items() if value not in (None, "")}
        for name in SPACECRAFT_TABLES
    }
    return {"satellites": limits["satellites"], "tables": tables, "stations": limits["station"]}
