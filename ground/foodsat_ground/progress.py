"""Progress bars, on standard error so that standard output stays a result."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    import rich.console
    import rich.progress

    yield from rich.progress.track(items, description, total, console=rich.console.Console(stderr=True))
