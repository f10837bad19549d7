"""`foodsat hil`."""

from collections.abc import Iterator
from pathlib import Path

import click
from click.core import ParameterSource

from foodsat_ground.cli.command import PATH, command, out_option
from foodsat_ground.hil.settings import HilSettings
from foodsat_ground.stage import Facts
from foodsat_shared import FoodsatError
from foodsat_shared.words import aligned

RESULTS = {True: "pass", False: "FAIL", None: "-"}


def _board(board: Facts) -> str:
    parts = [board["name"], board["machine"], board["kernel"] and f"kernel {board['kernel']}"]
    parts += [board["peak_memory_kib"] and f"peak memory {board['peak_memory_kib'] / 1024:.1f} MiB"]
    parts += [board["temperature_c"] is not None and f"{board['temperature_c']:.0f} °C"]
    return f"Board: {', '.join(filter(None, parts))}."


def describe(facts: Facts) -> Iterator[str]:
    if "rolled_back_to" in facts:
        yield f"Rolled back: bundle {facts['rolled_back_to']:.12} is live again."
        return
    yield _board(facts["board"])
    checks = ([RESULTS[check["passed"]], check["name"], check["detail"]] for check in facts["checks"])
    yield from aligned(checks, text_columns=(0, 1, 2))
    if times := facts["times_ms"]:
        rows = [["ms a step" + ", emulated" * facts["emulated"], *times["board"]]]
        for stage, percentiles in times.items():
            rows.append([stage.replace("_", " "), *(f"{ms:.3f}" for ms in percentiles.values())])
        yield from aligned(rows)
    yield from facts["notes"]
    if facts["recording"]:
        yield f"Recorded {facts['recording']}"
    if facts["frames"]:
        yield f"Saved the frames that {facts['frames']} lists."
    yield f"{'Passed' if facts['passed'] else 'FAILED'}. Open {facts['report']}"


@command(describe, HilSettings)
@click.argument("bundle", type=PATH, required=False)
@out_option("The report's folder", "hil-report")
def main(bundle: Path | None, out: Path, settings: HilSettings) -> Facts:
    """The board runs `foodsat-onboard serve`. The exit status is 0 for a pass, and 1 for a fail."""
    from foodsat_ground.hil.stage import hil

    if (
        bundle is None
        and click.get_current_context().get_parameter_source("out") is ParameterSource.COMMANDLINE
    ):
        raise FoodsatError("--out: it has an effect only where a bundle is flown. Leave it out.")
    return hil(bundle, out, settings)
