"""Progress bars, on standard error so that standard output stays a result."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")
Advance = Callable[[int], None]  # takes the number of further steps that are done


def _console() -> "Console":
    from rich.console import Console

    # A notebook gets the same text. rich's own way there needs ipywidgets, or else it only warns.
    return Console(stderr=True, force_jupyter=False)


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    import rich.progress

    yield from rich.progress.track(items, description, total, console=_console())


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Advance]:
    """Show a bar that any thread may advance, for work that is no single loop."""
    import rich.progress

    with rich.progress.Progress(console=_console(), redirect_stdout=False) as bars:
        yield partial(bars.advance, bars.add_task(description, total=total))
