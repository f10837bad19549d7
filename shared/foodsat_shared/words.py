"""Numbers and tables, as the commands print them."""

from collections.abc import Iterable, Iterator, Sequence


def number_text(value: float | None, spec: str) -> str:
    """None and NaN become a dash."""
    return "–" if value is None or value != value else format(value, spec)


def counted(number: int, one: str, many: str = "") -> str:
    return f"1 {one}" if number == 1 else f"{number:,} {many or one + 's'}"


def aligned(rows: Iterable[Sequence[str]], text_columns: Sequence[int] = (0,)) -> Iterator[str]:
    """Yield an indented line a row. Text stands on the left of its column, and numbers on the right."""
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    pads = [str.ljust if column in text_columns else str.rjust for column in range(len(widths))]
    for row in table:
        cells = (pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True))
        yield "  ".join(["", *cells]).rstrip()
