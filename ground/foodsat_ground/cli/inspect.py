"""`foodsat inspect`."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import click

from foodsat_ground.cli.clouds import describe_weather
from foodsat_ground.cli.command import PATH, command
from foodsat_ground.cli.model_card import indented, model_card, settings_text
from foodsat_ground.cli.pass_words import describe_plan
from foodsat_ground.cli.train import describe_landcover
from foodsat_ground.stage import Facts
from foodsat_shared.manifest import read_versioned
from foodsat_shared.words import counted

LISTED_POLICIES = 6


def _size(shape: list[int]) -> str:
    return "×".join(f"{side:,}" for side in shape)


def _corners(facts: Facts) -> Iterator[str]:
    if facts["corners"]:
        first, last = (f"{latitude:.3f}, {longitude:.3f}" for latitude, longitude in facts["corners"])
        yield f"Its first cell lies at {first} and its last at {last} (latitude, longitude)."


def _model(facts: Facts) -> Iterator[str]:
    side, pixel_m = facts["tile_px"], facts["pixel_size_m"]
    yield f"Packed int8 model {facts['id']:08x}, {facts['bytes']:,} bytes."
    size = f" of {pixel_m:,.4g} m" if pixel_m else ""
    yield f"It takes {side}×{side} pixels{size} in {facts['bands']} bands."
    named = [
        f", {name} is number {index}"
        for name in ("need", "cloud")
        if (index := facts[f"{name}_output"]) is not None
    ]
    yield f"It has {counted(facts['outputs'], 'output')}{''.join(named)}."
    yield f"A tile costs {facts['multiply_adds']:,} multiply-adds. Arena: {facts['arena_bytes']:,} bytes."
    yield f"Its self-test passes here ({facts['kernel']})."


def _tflite(facts: Facts) -> Iterator[str]:
    side = facts["tile_px"]
    yield f"TFLite int8 model, {facts['bytes']:,} bytes."
    yield f"It takes {side}×{side} pixels in {facts['bands']} bands, and has {facts['outputs']} outputs."
    yield f"Operators: {', '.join(facts['operators'])}."
    yield (
        f"libfoodsat cannot take {'; '.join(facts['lacking'])}."
        if facts["lacking"]
        else "libfoodsat can run it."
    )


def _policy(facts: Facts) -> Iterator[str]:
    if facts["needs_upgrade"]:
        yield f"Pass policy of {facts['bytes']:,} bytes, in the format of foodsat 0.1.0."
        yield "It flies only after `foodsat upgrade` on its bundle."
        return
    k, model_id = facts["tiles_per_cell"], facts["model_id"]
    made_for = f"model {model_id:08x}" if model_id else "any model"
    yield f"{facts['mission'].capitalize()} policy of {facts['bytes']:,} bytes, for {made_for}."
    yield f"It has {_size(facts['shape'])} cells of {k}×{k} tiles, and looks {facts['look_ahead']} ahead."
    if not facts["start_utc"]:
        yield "It starts at {},{} and makes at most {:,} steps.".format(*facts["start"], facts["max_steps"])
    yield from _corners(facts)
    if facts["start_utc"]:
        yield f"{facts['satellite']} starts at {facts['start_utc']}, and takes {facts['step_s']:.3g} s a row."
        yield f"It ends at {facts['end_utc']}, and lists {counted(facts['targets'], 'named target')}."
    if facts["max_captures"] is not None:
        energy = "" if facts["max_energy_wh"] is None else f" and {facts['max_energy_wh']:.3g} Wh"
        yield f"Its allowance is {counted(facts['max_captures'], 'capture')}{energy}."
    arena = f", {facts['look_bytes']:,} for looking" if facts["look_bytes"] else ""
    yield f"Memory: {facts['flight_bytes']:,} bytes for a flight{arena}, {facts['saved_bytes']:,} when saved."


def _need_map(facts: Facts) -> Iterator[str]:
    size = f" of {facts['cell_km']:.3g} km" if facts["cell_km"] else ""
    maker = f", made with model {facts['model_id']:08x}" if facts["model_id"] else ""
    yield f"Need map of {_size(facts['shape'])} cells{size}, {facts['mapped_cells']:,} with data{maker}."
    yield from _corners(facts)
    yield "Need runs from {:.1%} to {:.1%}, at {},{}.".format(
        facts["lowest_need"], facts["highest_need"], *facts["neediest"]
    )
    if facts["mean_std"] is not None:
        yield f"Its standard deviation is {100 * facts['mean_std']:.1f} points on average."


def _weather(facts: Facts) -> Iterator[str]:
    yield "Weather model."
    yield from describe_weather(facts)


def _section(lines: Iterable[str], name: str = "") -> Iterator[str]:
    first, *rest = lines
    yield f"\n{name}: {first}" if name else f"\n{first}"
    yield from indented(rest)


def _bundle(facts: Facts) -> Iterator[str]:
    yield f"Bundle of format {facts['format']}, by foodsat {facts['foodsat']}. All its files are whole."
    if any(policy["needs_upgrade"] for policy in facts["policies"].values()):
        yield "Its passes are in an older format. Run `foodsat upgrade` on it before they fly."
    if facts["caveat"]:
        yield facts["caveat"]
    if facts["spec"]:
        yield from _section(model_card(facts))
        yield from _section(
            _model(facts["model"]) if facts["model"] else ["It has no model.bin, and flies on LiteRT."]
        )
    if facts["detector"]:
        yield from _section(model_card(facts["detector"]), "cloud.bin")
        yield from _section(_model(facts["detector"]["model"]))
    for name, describe_part in (("need_map", _need_map), ("weather", _weather)):
        if facts[name]:
            yield from _section(describe_part(facts[name]))
    for name, plan in facts["plans"].items():
        yield f"\nPlan {name}: {settings_text(plan['in_force'])}."
        if plan["mission"] == "pass":
            yield from indented(describe_plan(plan["facts"]))
    if facts["schedule"]:
        yield from _section(describe(facts["schedule"]), "schedule.csv")
    for name, policy in list(facts["policies"].items())[:LISTED_POLICIES]:
        yield from _section(_policy(policy), name)
    if (more := len(facts["policies"]) - LISTED_POLICIES) > 0:
        yield f"\nAnd {more} more policies; --json lists all."


def _captures(facts: Facts) -> Iterator[str]:
    made = (
        "that a plan expects" if facts["cloudy"] is None else f"as flown, {facts['cloudy']:,} of them cloudy"
    )
    captures, passes = counted(facts["rows"], "capture"), counted(facts["passes"], "pass", "passes")
    yield f"{captures} {made}, worth {facts['worth']:,.5g}, in {passes}."
    if first := facts["start_utc"]:
        last = facts["end_utc"]
        yield f"They are made by {counted(facts['satellites'], 'satellite')}, from {first} to {last}."
    if facts["targets"]:
        yield f"They aim at {counted(facts['targets'], 'named target')}."


def _spacecraft(facts: Facts) -> Iterator[str]:
    yield f"Spacecraft file, for {', '.join(facts['satellites']) or 'all satellites'}. The values in force:"
    absent = {"lookahead": "no camera", "power": "no limit", "storage": "no limit"}
    for name, table in facts["tables"].items():
        yield f"  {name}: {settings_text(table) if table else absent[name]}."
    yield from indented(f"station: {settings_text(station)}." for station in facts["stations"])


def _mission(facts: Facts) -> Iterator[str]:
    yield f"Mission file, on the map {facts['need']}." if facts["need"] else "Mission file."
    yield from indented(f"{stage['stage']}: {settings_text(stage['settings'])}" for stage in facts["stages"])


def _study(facts: Facts) -> Iterable[str]:
    from foodsat_ground.cli import compare

    return compare.describe(facts)


DESCRIBERS: dict[str, Callable[[Facts], Iterable[str]]] = {
    "bundle": _bundle,
    "run": model_card,
    "detector": model_card,
    "landcover": describe_landcover,
    "study": _study,
    "model": _model,
    "tflite": _tflite,
    "policy": _policy,
    "need_map": _need_map,
    "weather": _weather,
    "mission": _mission,
    "spacecraft": _spacecraft,
    "captures": _captures,
    "saved_flight": lambda facts: [
        f"A saved flight, whole, of {facts['bytes']:,} bytes. Its policy can resume it."
    ],
    "raster": lambda facts: [f"A raster of {_size(facts['shape'])} pixels: {', '.join(facts['bands'])}."],
    "frame": lambda facts: [
        f"A frame of {_size(facts['shape'])} pixels, for `foodsat-onboard run` or foodsat-fly."
    ],
    "recording": lambda facts: [f"A recording of {facts['flights']:,} flights, for `foodsat hil --replay`."],
    "table": lambda facts: [f"A table of {facts['rows']:,} rows: {', '.join(facts['columns'])}."],
    "features": lambda facts: [f"GeoJSON with {facts['features']:,} features, for a GIS."],
    "arrays": lambda facts: [
        "Arrays that stay on the ground:",
        *indented(f"{name}: {_size(shape)}" for name, shape in facts["arrays"].items()),
    ],
}


def describe(facts: Facts) -> Iterable[str]:
    return DESCRIBERS[facts["kind"]](facts)


# The mission layer lies below `paper` and `hil`, so their files' readers are handed to it.
def landcover(index: Path) -> Facts:
    from foodsat_ground.paper.landcover.run import read_landcover_facts

    return read_landcover_facts(index.parent) | {"kind": "landcover"}


def study(index: Path) -> Facts:
    from foodsat_ground.paper.study.stage import FORMAT, KIND

    return read_versioned(index, KIND, FORMAT)


def recording(path: Path) -> Facts:
    from foodsat_ground.hil.recording import RecordedFlight, Recording

    with path.open("rb") as file:
        return {"flights": sum(isinstance(entry, RecordedFlight) for entry in Recording(file, str(path)))}


READERS: dict[str | bytes, Callable[[Path], Facts]] = {
    "landcover": landcover,
    "study": study,
    b"FSRC": recording,
}


@command(describe)
@click.argument("file", type=PATH)
def main(file: Path) -> Facts:
    """It checks the file as the board or the next stage would, and shows a model as a model card."""
    from foodsat_ground.mission.inspect.stage import inspect

    return inspect(file, READERS)
