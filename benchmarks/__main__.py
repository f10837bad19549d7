"""Prints each area's figures as a Markdown table, and ends with status 1 if a target is missed."""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import Figure

AREAS = sorted(
    path.stem
    for path in Path(__file__).parent.glob("[a-z]*.py")
    if "\ndef figures(" in path.read_text(encoding="utf-8")
)


def table_row(figure: Figure) -> str:
    bounds = (("≥", figure.at_least), ("≤", figure.at_most))
    target = " and ".join(f"{sign} {bound:,g}" for sign, bound in bounds if bound is not None)
    value = f"{figure.value:,.0f}" if abs(figure.value) >= 100 else f"{figure.value:.3g}"
    unit = figure.unit if figure.unit in ("", "×", "%") else f" {figure.unit}"
    return f"| {figure.name} | {value}{unit} | {target}{' **missed**' * figure.missed} | {figure.note} |"


def run_area(area: str, full: bool) -> bool:
    print(f"\n## {area}\n\n| what | measured | target | note |\n|---|---|---|---|", flush=True)
    missed = False
    for figure in importlib.import_module(f"benchmarks.{area}").figures(full):
        print(table_row(figure), flush=True)
        missed |= figure.missed
    return missed


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("areas", nargs="*", metavar="AREA", help=", ".join(AREAS))
    parser.add_argument("--full", action="store_true", help="also the figures that take minutes")
    arguments = parser.parse_args()
    if unknown := set(arguments.areas) - set(AREAS):
        parser.error(f"no area is named {', '.join(unknown)}")
    if len(arguments.areas) == 1:
        return run_area(arguments.areas[0], arguments.full)
    # A process each, so that one area's threads and caches do not touch the next.
    command = [sys.executable, "-m", "benchmarks", *["--full"] * arguments.full]
    return sum(subprocess.call([*command, area]) != 0 for area in arguments.areas or AREAS) > 0


if __name__ == "__main__":
    sys.exit(main())
