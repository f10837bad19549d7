"""`foodsat coverage`."""

from collections.abc import Iterator
from pathlib import Path

import click

import foodsat_ground as fg
from foodsat_ground.cli.command import PATH, command, out_option
from foodsat_ground.passes.coverage.settings import CoverageSettings
from foodsat_ground.stage import Facts
from foodsat_shared.words import counted

NAMED = 8
SHARES = {"need_share": "the need", "people_share": "the people"}


def _some(names: list[str]) -> str:
    return ", ".join(names[:NAMED]) + f" and {len(names) - NAMED:,} more" * (len(names) > NAMED)


def describe(facts: Facts) -> Iterator[str]:
    repeats = f" Repeated rows: {facts['repeated_rows']:,}." * bool(facts["repeated_rows"])
    logs = "one log" if facts["logs"] == 1 else f"{facts['logs']:,} logs"
    clear = facts["clear_captures"]
    yield f"Read {counted(facts['captures'], 'capture')} from {logs}, {clear:,} of them clear.{repeats}"
    if others := sorted({Path(path).name for path in facts["passed_over"]}):
        yield f"Skipped tables that are not flight logs: {_some(others)}."
    if unseen := facts["unseen_captures"]:
        yield (
            f"Not counted, because `cloud` is empty or the picture has not come down: {unseen:,}. "
            "Write 0 in `cloud` for each picture that came down clear."
        )
    if shares := [f"{facts[key]:.1%} of {words}" for key, words in SHARES.items() if facts[key] is not None]:
        yield f"Imaged clear: {' and '.join(shares)}."
    if facts["targets"]:
        left = f" Left: {_some(facts['targets_left'])}." * bool(facts["targets_left"])
        yield f"Reached {facts['targets_reached']:,} of {counted(facts['targets'], 'target')}.{left}"
    if facts["districts"]:
        yield f"Reached {facts['districts_reached']:,} of {counted(facts['districts'], 'district')}."
    passes = counted(facts["passes"], "pass", "passes")
    scheduled = counted(facts["scheduled_captures"], "scheduled capture")
    yield (
        f"The logs cover {facts['logged_passes']:,} of {passes}, and show "
        f"{facts['captures_as_scheduled']:,} of their {scheduled}."
    )
    if strays := facts["captures_of_no_pass"]:
        yield f"Captures that belong to no pass of this bundle, but count as imaged: {strays:,}."
    if untimed := facts["captures"] - facts["stac_items"]:
        yield f"The STAC catalogue leaves out {counted(untimed, 'capture')} with no time or no place."
    yield f"Open {facts['report']}"


@command(describe, CoverageSettings)
@click.argument("bundle", type=PATH)
@click.argument("logs", metavar="LOG|FOLDER...", type=PATH, nargs=-1, required=True)
@out_option("The report's folder")
def main(bundle: Path, logs: tuple[Path, ...], out: Path, settings: CoverageSettings) -> Facts:
    """The logs are those of `foodsat-onboard run` or `foodsat simulate`. A repeated capture counts once."""
    return fg.coverage(bundle, logs, out=out, **settings.given()).summary
