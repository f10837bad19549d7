"""Progress on standard error. A board has no library for it."""

import sys
from collections.abc import Collection, Iterator
from time import monotonic
from typing import TypeVar

Item = TypeVar("Item")

QUIET_S = 1.0  # work that ends sooner shows nothing
TERMINAL_EVERY_S, LOG_EVERY_S = 0.2, 10.0
ERASE_LINE = "\r\x1b[K"


def track(items: Collection[Item], description: str) -> Iterator[Item]:
    """Yield the items, and count those that are done. A terminal gets one line that is rewritten."""
    in_terminal, due_s = sys.stderr.isatty(), monotonic() + QUIET_S
    start, end = (ERASE_LINE, "") if in_terminal else ("", "\n")
    try:
        for done, item in enumerate(items):
            if monotonic() >= due_s:
                print(
                    f"{start}{description}: {done:,} of {len(items):,}", end=end, file=sys.stderr, flush=True
                )
                due_s = monotonic() + (TERMINAL_EVERY_S if in_terminal else LOG_EVERY_S)
            yield item
    finally:
        print(start, end="", file=sys.stderr, flush=True)
