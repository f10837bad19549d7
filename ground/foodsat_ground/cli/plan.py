"""`foodsat plan`."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

import click

import foodsat_ground as fg
from foodsat_ground.cli.command import PATH, command, out_option
from foodsat_ground.mission.settings import PlanSettings
from foodsat_ground.stage import Facts
from foodsat_shared.manifest import policy_file


def describe(facts: Facts) -> Iterator[str]:
    words = import_module(f"foodsat_ground.cli.{facts['mission']}_words")
    yield from words.describe_plan(facts)
    sizes = facts["policies"]
    if not sizes:
        yield f"No pass has anything to capture, so {facts['bundle']} has no policy of this plan yet."
    elif len(sizes) == 1:
        ((name, size),) = sizes.items()
        yield f"Wrote {Path(facts['bundle'], policy_file(name))} ({size:,} bytes)."
    else:
        yield (
            f"The plan has {len(sizes)} policies in {facts['bundle']}, of up to {max(sizes.values()):,} "
            "bytes."
        )


@command(describe, PlanSettings)
@click.argument("need", type=PATH, required=False)
@out_option("The bundle")
def main(need: Path | None, out: Path, settings: PlanSettings) -> Facts:
    """NEED is a need map: a GeoTIFF or a .npy array. Passes on an orbit with --targets can do without."""
    options = {name: value for name, value in settings.given().items() if name != "mission"}
    plan: Callable[..., fg.PlanResult] = fg.plan_passes if settings.mission == "pass" else fg.plan_route
    return plan(need, out=out, **options).summary
