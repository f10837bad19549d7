"""`foodsat-onboard triage`: scores pictures, enters them in the log, and orders them for downlink."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from foodsat_onboard.bundle import load_policies
from foodsat_onboard.downlink import DownlinkQueue, score_picture, step_worth
from foodsat_onboard.engine_option import add_engine_option
from foodsat_onboard.frames import read_frame
from foodsat_onboard.log import check_log, read_log, share_of, write_log
from foodsat_onboard.model import Model
from foodsat_onboard.progress import track
from foodsat_onboard.steps import STEP_LAYOUT
from foodsat_shared import FoodsatError
from foodsat_shared.words import aligned, number_text


def add_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("bundle", type=Path, metavar="BUNDLE")
    command.add_argument(
        "pictures",
        nargs="+",
        type=Path,
        metavar="PICTURE",
        help=".npy, PPM, PNG or JPEG, in the order of capture",
    )
    command.add_argument(
        "--log", type=Path, metavar="LOG.csv", help="from `run --out`; its captures get their cloud and need"
    )
    add_engine_option(command)


def _captures_in(rows: list[dict[str, Any]], log: Path, paths: list[Path]) -> list[dict[str, Any]]:
    check_log(log, paths)
    captures = [row for row in rows if row["capture"]]
    if len(captures) != len(paths):
        raise FoodsatError(
            f"{log}: it has {len(captures):,} captures, but there are {len(paths):,} pictures. Give one "
            "for each capture, in order."
        )
    return captures


def _planned_worths(bundle: Path, captures: list[dict[str, Any]]) -> list[float | None]:
    """Return what the plan gives for each capture. A route gives no worths."""
    policies = load_policies(bundle, *{row["policy"] for row in captures})
    target_index = {
        (name, target.number): index
        for name, policy in policies.items()
        for index, target in enumerate(policy.targets)
    }
    worths, step = [], np.zeros(1, STEP_LAYOUT)[0]
    for row in captures:
        if not (policy := policies.get(row["policy"])):
            raise FoodsatError(f"{bundle}: it has no policy `{row['policy']}`. Give the log's own bundle.")
        step["row"], step["col"] = row["row"], row["col"]
        step["target"] = target_index.get((row["policy"], row["target_number"]), -1)
        worths.append(step_worth(policy, step) if policy.mission == "pass" else None)
    return worths


def _levels(model: Model, path: Path) -> tuple[int, int]:
    frame = read_frame(path, model.bands)
    try:
        return score_picture(model, *frame)
    except FoodsatError as error:
        raise FoodsatError(f"{path}: {str(error).removeprefix('frame: ')}") from None


def triage(arguments: argparse.Namespace) -> dict[str, Any]:
    paths, log = arguments.pictures, arguments.log
    rows = read_log(log) if log else []
    captures = _captures_in(rows, log, paths) if log else []
    worths = _planned_worths(arguments.bundle, captures) if log else [None] * len(paths)
    model = Model(arguments.bundle, engine=arguments.engine)
    model.selftest()
    # Only the order matters, so each picture counts as one byte.
    queue, pictures = DownlinkQueue(free_bytes=len(paths), slots=len(paths)), []
    for number, path in enumerate(track(paths, "Pictures scored")):
        cloud_level, need_level = _levels(model, path)
        cloud, need = share_of(cloud_level), share_of(need_level)
        if (worth := worths[number]) is None:
            worth = 1.0 if need is None else need  # unknown need is not low need
        queue.add(number, 1, worth, cloud_level)
        pictures.append({"picture": str(path), "cloud": cloud, "need": need, "worth": float(f"{worth:.6g}")})
        # Even an unknown cloud replaces what the look-ahead camera expected, since the picture is unusable.
        if log and model.sees_cloud:
            captures[number]["cloud"] = cloud
        if log and need is not None:
            captures[number]["need"] = need
    return {
        "queue": [pictures[part.id] for part in queue.send(len(paths))],
        "written": [str(path) for path in write_log(log, rows)] if log else [],
    }


def describe(facts: dict[str, Any]) -> Iterator[str]:
    yield "In the order of downlink:"
    specs = {"cloud": ".3f", "need": ".3f", "worth": ".4g"}
    lines = (
        [each["picture"], *(number_text(each[key], spec) for key, spec in specs.items())]
        for each in facts["queue"]
    )
    yield from aligned([["picture", *specs], *lines])
    yield from (f"Wrote {path}" for path in facts["written"])
