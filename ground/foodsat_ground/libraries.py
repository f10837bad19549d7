"""Making sure that the ground's libraries can be imported."""

import functools
import sys
from importlib.util import find_spec

from foodsat_shared import FoodsatError


class MissingExtra(FoodsatError, ImportError):
    """A plain install has the ground's code, but not the libraries behind it."""


@functools.cache
def check_ground_extra() -> None:
    if not all(find_spec(library) for library in ("click", "pydantic", "rasterio", "numba")):
        raise MissingExtra(
            "foodsat: this install has only the onboard part (`foodsat-onboard`). For the ground tools, "
            "install the extra foodsat[ground]: in the source folder, pip install '.[ground]'"
        )


def hide_coverage_reports() -> None:
    """numba imports `coverage` if it can, and fails where that is a mere folder beside the script."""
    if "coverage" not in sys.modules and (found := find_spec("coverage")) and found.origin is None:
        sys.modules["coverage"] = None  # type: ignore[assignment]
