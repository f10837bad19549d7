"""Progress bars, on standard error so that standard output stays a result."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

Item = TypeVar("Item")
Advance = Callable[[int], None]  # takes the number of further steps that are done


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    import rich.console
    import rich.progress

    yield from rich.progress.track(items, description, total, console=rich.console.Console(stderr=True))


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Advance]:
    """Show a bar that any thread may advance, for work that is no single loop."""
    import rich.console
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), redirect_stdout=False) as bars:
        yield partial(bars.advance, bars.add_task(description, total=total))
