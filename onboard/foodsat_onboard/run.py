"""`foodsat-onboard run`: chooses a policy, flies it on frames from files, and prints the decisions."""

import argparse
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foodsat_onboard.bundle import choose_policy, load_policies
from foodsat_onboard.engine_option import add_engine_option, refuse_idle_engine
from foodsat_onboard.file_flight import FlightLog, fly_frames, fly_raw_frames
from foodsat_onboard.frame_table import ListedFrame, is_frame_table, read_frame_table
from foodsat_onboard.log import COLUMNS, check_log, write_log
from foodsat_onboard.model import Model
from foodsat_onboard.policy import Policy
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import CLOUD_NETWORK, networks_in, read_manifest
from foodsat_shared.times import parse_unix_ms
from foodsat_shared.words import aligned

STATE_FLAGS = {
    "roll_deg": "the actual roll; by default nadir",
    "pitch_deg": "the actual pitch",
    "free_mb": "the storage that is free",
    "charge_wh": "the battery's charge",
}


def _flag(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def add_arguments(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("bundle", type=Path, metavar="BUNDLE")
    add_engine_option(command)
    add(
        "frames",
        nargs="*",
        type=Path,
        metavar="FRAME",
        help="a .csv of raw frames: file, time_utc, roll_deg, pitch_deg. Or rectified .npy, PPM, PNG or "
        "JPEG: one of the whole grid, or one a step",
    )
    add("--policy", metavar="NAME", help="by default the pass that is due, or else main")
    add("--satellite", metavar="NAME", help="take only this satellite's passes")
    add(
        "--time",
        metavar="UTC",
        help="on an orbit: a time such as 2026-06-01T09:30:00Z, in place of the clock or the first frame's",
    )
    for key, text in STATE_FLAGS.items():
        add(_flag(key), type=float, metavar="X", help=f"on an orbit: {text}")
    add("--out", type=Path, metavar="LOG.csv", help="write the decisions, and a GeoJSON beside")


def _start_unix_ms(given: str | None, listed: list[ListedFrame]) -> int:
    if given is None:
        return listed[0].pose.unix_ms if listed else round(time.time() * 1000)
    try:
        return parse_unix_ms(given)
    except ValueError:
        raise FoodsatError(f"--time: {given} is not a time. Write it as 2026-06-01T09:30:00Z.") from None


def _counts_storage(policy: Policy) -> bool:
    """The policy does not show the size of a capture, so this tries a flight with no storage left."""
    trial = policy.start()
    trial.sync(policy.start_unix_ms or 0, free_mb=0)
    return bool(trial.native.state.captures_left == 0)


def _refuse_idle_state(arguments: argparse.Namespace, policy: Policy) -> None:
    for key in ("time", *STATE_FLAGS):
        if getattr(arguments, key) is None:
            continue
        if not policy.on_orbit:
            needs = "on a pass on an orbit"
        elif key == "free_mb" and not _counts_storage(policy):
            needs = "where the spacecraft file gives `capture_mb`"
        elif key == "charge_wh" and math.isinf(policy.max_energy_wh):
            needs = "where the spacecraft file has [power]"
        else:
            continue
        raise FoodsatError(f"{_flag(key)}: it has an effect only {needs}. Leave it out.")


def _listed_frames(paths: list[Path]) -> list[ListedFrame]:
    """Return the raw frames, if `paths` is a table of them."""
    tables = [path for path in paths if is_frame_table(path)]
    if tables and len(paths) > 1:
        raise FoodsatError(f"{tables[0]}: a table of frames comes alone. List every frame in it.")
    return read_frame_table(tables[0]) if tables else []


def _model_to_see_with(bundle: Path, policy: Policy, engine: str) -> Model:
    if not policy.on_orbit and not networks_in(read_manifest(bundle)):
        raise FoodsatError(f"{bundle}: it has no model to see frames with. Add one with `foodsat export`.")
    model = Model(bundle / CLOUD_NETWORK.packed if policy.on_orbit else bundle, engine=engine)
    model.selftest()
    policy.check_model(model)
    return model


def run(arguments: argparse.Namespace) -> dict[str, Any]:
    bundle, listed = arguments.bundle, _listed_frames(arguments.frames)
    if not arguments.frames:
        refuse_idle_engine(arguments.engine, "where frames are given")
    if arguments.out:
        check_log(arguments.out, [*arguments.frames, *(frame.path for frame in listed)])
    policies = load_policies(bundle, arguments.policy) if arguments.policy else load_policies(bundle)
    unix_ms = _start_unix_ms(arguments.time, listed)
    name = choose_policy(policies, unix_ms, arguments.satellite, bundle)
    _refuse_idle_state(arguments, policies[name])
    flight = policies[name].start()
    flight.sync(
        unix_ms, **{key: value for key in STATE_FLAGS if (value := getattr(arguments, key)) is not None}
    )
    model = _model_to_see_with(bundle, flight.policy, arguments.engine) if arguments.frames else None
    if not model:
        flown = FlightLog(name, flight)
        flown.finish(has_frame=False)
    elif listed:
        flown = fly_raw_frames(name, flight, model, listed)
    else:
        flown = fly_frames(name, flight, model, arguments.frames)
    return {
        "policy": name,
        "mission": policies[name].mission,
        "kernel": model.kernel if model else None,
        "steps": flown.rows,
        "frames_used": flown.frames_used,
        "steps_without_frame": flown.steps_without_frame,
        "unusable_frames": flown.unusable_frames,
        "written": [str(path) for path in write_log(arguments.out, flown.rows)] if arguments.out else [],
    }


def describe(facts: dict[str, Any]) -> Iterator[str]:
    steps = facts["steps"]
    columns = [column for column in COLUMNS[1:] if any(step[column] is not None for step in steps)]
    table = [columns, *(["-" if step[key] is None else str(step[key]) for key in columns] for step in steps)]
    yield from aligned(table, text_columns=())
    yield f"{facts['policy']}: {len(steps)} steps, {sum(step['capture'] for step in steps)} captures."
    yield from (f"Passed over {cause}" for cause in facts["unusable_frames"])
    if facts["steps_without_frame"]:
        yield f"{facts['steps_without_frame']} steps had no frame, and fell back on the table."
    yield from (f"Wrote {path}" for path in facts["written"])
