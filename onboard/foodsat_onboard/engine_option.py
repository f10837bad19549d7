"""The --engine option, which several commands share."""

import argparse

from foodsat_onboard.model_source import ENGINES
from foodsat_shared import FoodsatError


def add_engine_option(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--engine",
        choices=ENGINES,
        default="auto",
        help="what runs the network; auto takes libfoodsat where the bundle has a packed model",
    )


def refuse_idle_engine(engine: str, needs: str) -> None:
    """Call this where no network will run."""
    if engine != "auto":
        raise FoodsatError(f"--engine: it has an effect only {needs}. Leave it out.")
