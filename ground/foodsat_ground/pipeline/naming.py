"""Computation never sees a path, so the stage that opened a file names it in a fault."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foodsat_shared import FoodsatError


@contextmanager
def naming(source: str | Path) -> Iterator[None]:
    try:
        yield
    except FoodsatError as error:
        raise FoodsatError(f"{source}: {error}") from None
