"""The `foodsat-onboard` command."""

import argparse
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from foodsat_onboard import bench, run, selftest, triage
from foodsat_onboard.link import command as serving
from foodsat_shared.errors import exit_on_input_fault

Facts = dict[str, Any]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="foodsat-onboard", description="Tile, infer and look up.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str,
        summary: str,
        act: Callable[[argparse.Namespace], Facts],
        describe: Callable[[Facts], Iterable[str]],
    ) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(act=act, describe=describe)
        command.add_argument("--json", action="store_true", help="print one JSON object")
        return command

    run.add_arguments(add("run", "Fly a bundle on frames, and print the decisions.", run.run, run.describe))
    selftest.add_arguments(add("selftest", "Check a bundle here.", selftest.selftest, selftest.describe))
    triage.add_arguments(
        add("triage", "Score captured pictures, and order them for downlink.", triage.triage, triage.describe)
    )
    serving.add_arguments(add("serve", "Answer `foodsat hil` over a link.", serving.serve, serving.describe))
    timing = add("bench", "Time the engine here.", lambda given: bench.bench(given.model), bench.describe)
    timing.add_argument(
        "model", nargs="?", type=Path, metavar="BUNDLE|MODEL", help="by default a built-in one"
    )
    return parser


def main() -> None:
    parser = _parser()
    arguments, rest = parser.parse_known_args()
    # argparse gives up on frames that come after a flag.
    if rest and (not hasattr(arguments, "frames") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        arguments.frames += map(Path, rest)
    with exit_on_input_fault():
        facts = arguments.act(arguments)
        print(json.dumps(facts) if arguments.json else "\n".join(arguments.describe(facts)))
