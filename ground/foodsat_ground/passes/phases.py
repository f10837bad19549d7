"""Progress bars for the phases of planning. Only a phase that turns out to be slow shows one.

The simulator and sweeps also plan, under progress bars of their own, so bars are shown only on request.
"""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock
from typing import TypeVar

from foodsat_ground.progress import track

Item = TypeVar("Item")

QUIET_S = 1.0
# Held by the phase whose bar is showing, so that the phases within it show none.
_display: ContextVar["Lock | None"] = ContextVar("display", default=None)


@contextmanager
def slow_phases_shown() -> Iterator[None]:
    token = _display.set(Lock())
    try:
        yield
    finally:
        _display.reset(token)


def phase(items: Sequence[Item], description: str, may_end_early: bool = False) -> Iterator[Item]:
    """Yield the items, with a bar for those that are left after QUIET_S.

    Where the caller `may_end_early`, since its result is good enough, the bar is then filled.
    """
    display, quiet_until = _display.get(), time.monotonic() + QUIET_S
    for done, item in enumerate(items):
        if display and not display.locked() and time.monotonic() >= quiet_until:
            with display:
                bar = track(items[done:], description)
                yield from _drained_when_closed(bar) if may_end_early else bar
            return
        yield item


def _drained_when_closed(bar: Iterator[Item]) -> Iterator[Item]:
    try:
        for item in bar:  # noqa: UP028, since `yield from` would close the bar first
            yield item
    finally:
        deque(bar, maxlen=0)
