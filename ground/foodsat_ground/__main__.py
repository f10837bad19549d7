"""The `foodsat` command, which a plain install also has, without the libraries behind it."""

import atexit
import gc
import warnings

from foodsat_ground.libraries import check_ground_extra
from foodsat_shared.errors import exit_on_input_fault


def main() -> None:
    # The collector would walk the libraries' objects many times as they load, and again at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    warnings.filterwarnings("ignore", "ai-edge-litert support for Python 3.10")
    with exit_on_input_fault():
        check_ground_extra()
        from foodsat_ground.cli.group import foodsat

        foodsat(prog_name="foodsat")


if __name__ == "__main__":
    main()
