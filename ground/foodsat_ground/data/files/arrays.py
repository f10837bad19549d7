"""Opening a user's .npy file without unpickling it or reading it whole."""

from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foodsat_shared import FoodsatError
from foodsat_shared.files import check_is_file


def map_npy(path: Path) -> NDArray[Any]:
    check_is_file(path)
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise FoodsatError(
            f"{path}: it is cut, or is not a .npy array of plain numbers ({error}). "
            "Save it again with numpy.save."
        ) from None
