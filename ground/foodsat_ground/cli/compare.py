"""`foodsat compare`"""

from collections.abc import Iterable
from pathlib import Path

from foodsat_ground.cli.command import command, out_option
from foodsat_ground.paper.study.settings import CompareSettings
from foodsat_ground.paper.study.words import (
    LEAKY_WARNING,
    cautions,
    interval_text,
    rows_by_split,
    score_text,
    size_text,
    summary,
)
from foodsat_ground.stage import Facts
from foodsat_shared.words import aligned

HEADER = (
    "method",
    "tile bin",
    "site bin",
    "secure",
    "R²",
    "its 95% range",
    "within",
    "neediest",
    "size",
    "CPU s",
)
TEXT_COLUMNS = (0, len(HEADER))


def _cells(row: Facts) -> list[str]:
    scores = ("tile_bin", "site_bin", "secure", "r2", "within_regions", "neediest_fifth")
    texts = [score_text(row[score], score) for score in scores]
    texts.insert(scores.index("r2") + 1, interval_text(row["r2"], "r2"))
    return [row["method"], *texts, size_text(row["size_bytes"]), f"{row['cpu_s']:,.0f}"]


def _flattery(row: Facts) -> str:
    if "flattered_by" not in row:
        return ""
    gain = row["flattered_by"]
    return f"{100 * gain['tile_bin']['value']:+.1f} points of tile bin, {gain['r2']['value']:+.2f} of R²"


def describe(facts: Facts) -> Iterable[str]:
    held_out, leaky = rows_by_split(facts)
    yield summary(facts)
    yield from aligned(
        [[*HEADER, "budget"], *([*_cells(row), row["budget"]] for row in held_out)], TEXT_COLUMNS
    )
    if leaky:
        yield f"\n{LEAKY_WARNING}"
        yield from aligned(
            [[*HEADER, "flattered by"], *([*_cells(row), _flattery(row)] for row in leaky)], TEXT_COLUMNS
        )
    yield ""
    yield from cautions(facts)
    if "report" in facts:  # `inspect` describes a study too
        yield f"Report: {facts['report']}"


@command(describe, CompareSettings)
@out_option("The folder of the report, its tables and the cache of finished methods")
def main(out: Path, settings: CompareSettings) -> Facts:
    """You may interrupt it. With the same --out, it resumes after the last finished method."""
    from foodsat_ground.paper.study.stage import compare

    return compare(out, settings)
