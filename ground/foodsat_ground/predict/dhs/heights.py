"""The height and weight (HW) file, which holds the WHO z-scores of DHS surveys from before 2007."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from foodsat_ground.predict.dhs.codes import as_count, decoded
from foodsat_ground.predict.dhs.recode_file import Recode, read_recode
from foodsat_shared import FoodsatError

SCORES = "70", "71", "72"
LEAST_SHARE_FOUND = 0.95


class Join(NamedTuple):
    """How a recode identifies a child."""

    key: str
    line_columns: tuple[str, ...]
    score_prefix: str
    recode_name: str


# By the HW file's own key.
JOINS = {
    "hwhhid": Join("hhid", ("hvidx", "hc0"), "hc", "household-member (PR)"),
    "hwcaseid": Join("caseid", ("bidx", "midx", "hwidx"), "hw", "children's (KR)"),
}
JOIN_COLUMNS = {name for join in JOINS.values() for name in (join.key, *join.line_columns)}


def _children(recode: Recode, key: str, line: str) -> list[tuple[str, float]]:
    lines = decoded(recode, line, as_count, "a line number")
    return list(zip((str(cell).strip() for cell in recode.columns[key]), lines, strict=True))


def with_heights(recode: Recode, path: Path) -> Recode:
    heights = read_recode(path, {*JOINS, "hwline", *(prefix + n for prefix in ("hc", "hw") for n in SCORES)})
    key = next((key for key in JOINS if any(heights.columns.get(key, ()))), None)
    if key is None or "hwline" not in heights.columns:
        raise FoodsatError(
            f"{heights.source}: it lacks hwhhid or hwcaseid, or hwline, so it is no HW file. Give one such "
            "as NGHW4BDT.zip."
        )
    own_key, lines, prefix, wanted = JOINS[key]
    line = next((name for name in lines if name in recode.columns), None)
    if own_key not in recode.columns or line is None:
        raise FoodsatError(
            f"{recode.source}: it lacks {own_key} or {lines[0]}, by which {heights.source} knows a child. "
            f"Give that survey's {wanted} file."
        )
    rows = {child: row for row, child in enumerate(_children(heights, key, "hwline"))}
    children = _children(recode, own_key, line)
    if (found := len(rows.keys() & children)) < LEAST_SHARE_FOUND * len(rows):
        raise FoodsatError(
            f"{heights.source}: only {found:,} of its {len(rows):,} children are in {recode.source}. Give "
            "the two files of one survey."
        )
    scores = {
        prefix + name[2:]: [cells[rows[child]] if child in rows else None for child in children]
        for name, cells in heights.columns.items()
        if name[2:] in SCORES
    }
    return replace(recode, columns=recode.columns | scores)
