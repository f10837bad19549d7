"""`foodsat-onboard triage`: scores pictures, enters them in the log, and orders them for downlink."""

import argparse
import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from foodsat_onboard.bundle import load_policies
from foodsat_onboard.downlink import DownlinkQueue, score_picture, step_worth
from foodsat_onboard.engine_option import add_engine_option
from foodsat_onboard.frames import read_frame
from foodsat_onboard.log import COLUMNS, check_log, share_of, write_log
from foodsat_onboard.model import Model
from foodsat_onboard.policy import Policy
from foodsat_onboard.steps import STEP_LAYOUT
from foodsat_shared import FoodsatError
from foodsat_shared.files import read_bytes
from foodsat_shared.words import aligned, number_text

MAX_LOG_BYTES = 64 * 2**20
WHOLE_COLUMNS = ("step", "row", "col", "capture", "target_number")

Row = dict[str, Any]


def add_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("bundle", type=Path, metavar="BUNDLE")
    command.add_argument(
        "pictures", nargs="+", type=Path, metavar="PICTURE", help=".npy or PPM, in the order of capture"
    )
    command.add_argument(
        "--log", type=Path, metavar="LOG.csv", help="from `run --out`; its captures get their cloud and need"
    )
    add_engine_option(command)


def _value(column: str, text: str) -> Any:
    if not text or column == "policy" or column.endswith("_utc"):
        return text or None
    return int(text) if column in WHOLE_COLUMNS else float(text)


def _read_log(path: Path) -> list[Row]:
    try:
        header, *lines = filter(None, csv.reader(io.StringIO(read_bytes(path, MAX_LOG_BYTES).decode())))
        if tuple(header) != COLUMNS:
            raise ValueError
        return [{key: _value(key, text) for key, text in zip(header, line, strict=True)} for line in lines]
    except (ValueError, csv.Error):
        raise FoodsatError(
            f"{path}: it is not a whole log as `foodsat-onboard run --out` writes it. Name one."
        ) from None


def _planned_worth(policy: Policy, row: Row) -> float:
    listed = {target.number: index for index, target in enumerate(policy.targets)}
    step = np.zeros(1, STEP_LAYOUT)
    step["row"], step["col"], step["target"] = row["row"], row["col"], listed.get(row["target_number"], -1)
    return step_worth(policy, step[0])


def _levels(model: Model, path: Path) -> tuple[int, int]:
    frame = read_frame(path, model.bands)
    try:
        return score_picture(model, *frame)
    except FoodsatError as error:
        raise FoodsatError(f"{path}: {str(error).removeprefix('frame: ')}") from None


def triage(arguments: argparse.Namespace) -> dict[str, Any]:
    paths, log = arguments.pictures, arguments.log
    rows = _read_log(log) if log else []
    captures = [row for row in rows if row["capture"]]
    if log:
        check_log(log, paths)
        if len(captures) != len(paths):
            raise FoodsatError(
                f"{log}: it has {len(captures):,} captures, but there are {len(paths):,} pictures. Give one "
                "for each capture, in order."
            )
    policies = {name: load_policies(arguments.bundle, name)[name] for name in {row["policy"] for row in rows}}
    model = Model(arguments.bundle, engine=arguments.engine)
    model.selftest()
    queue, pictures = DownlinkQueue(len(paths), len(paths)), []
    for number, path in enumerate(paths):
        cloud, need = _levels(model, path)
        scores = {"cloud": share_of(cloud), "need": share_of(need)}
        if log:
            row = captures[number]
            # Where the picture is unusable, what the look-ahead camera expected must not stand.
            judged = {"cloud": model.sees_cloud, "need": scores["need"] is not None}
            row |= {key: value for key, value in scores.items() if judged[key]}
            worth = _planned_worth(policies[row["policy"]], row)
        else:
            # Unknown need is not low need.
            worth = 1.0 if scores["need"] is None else scores["need"]
        queue.add(number, 1, worth, cloud)
        pictures.append({"picture": str(path), **scores, "worth": float(f"{worth:.6g}")})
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
