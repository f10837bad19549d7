"""The persons in a DHS recode, or in the children's file of a MICS survey."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.data.tables.table import cell_text
from foodsat_ground.predict.dhs import codes
from foodsat_ground.predict.dhs.codes import decoded
from foodsat_ground.predict.dhs.heights import JOIN_COLUMNS, with_heights
from foodsat_ground.predict.dhs.recode_file import Recode, read_recode
from foodsat_shared import FoodsatError

INDICATORS = "stunting", "wasting", "underweight"
PLAUSIBLE_HUNDREDTHS = (-600, 600), (-500, 500), (-600, 500)  # for each, by the WHO


class RecodeLayout(NamedTuple):
    """A kind of file, and the names of its columns."""

    name: str
    cluster: str
    weight: str
    region: str
    residence: str
    scores: tuple[str, ...]  # in the order of INDICATORS, by the WHO standards
    country: str = ""
    slept_here: str = ""
    flags: tuple[str, ...] = ()  # of scores that are not plausible


MEMBERS = RecodeLayout(
    "household members", "hv001", "hv005", "hv024", "hv025", ("hc70", "hc72", "hc71"), "hv000", "hv103"
)
CHILDREN = RecodeLayout("children", "v001", "v005", "v024", "v025", ("hw70", "hw72", "hw71"), "v000")
MICS = RecodeLayout(
    "children",
    "hh1",
    "chweight",
    "hh7",
    "hh6",
    ("haz2", "whz2", "waz2"),
    flags=("hazflag", "whzflag", "wazflag"),
)
LAYOUTS = MEMBERS, CHILDREN, MICS
COLUMNS = {
    name for layout in LAYOUTS for part in layout[1:] for name in ([part] if isinstance(part, str) else part)
} - {""}


@dataclass(frozen=True, eq=False)
class Persons:
    kind: str
    country: str  # the two letters of DHS, or empty
    cluster: NDArray[np.int64]
    weight: Floats
    slept_here: NDArray[np.bool_]
    z_hundredths: dict[str, Floats]  # by indicator; NaN for a person who was not to be measured
    region: NDArray[np.object_]
    residence: NDArray[np.object_]  # urban, rural or empty


def _layout_of(recode: Recode) -> RecodeLayout:
    has = recode.columns.__contains__
    layout = next((layout for layout in LAYOUTS if has(layout.cluster)), None)
    if layout is None and has("hwline"):
        raise FoodsatError(
            f"{recode.source}: it is an HW file, which has no clusters or sample weights. Give it with "
            "--heights, and name that survey's household-member (PR) or children's (KR) file."
        )
    if layout is None:
        raise FoodsatError(
            f"{recode.source}: it has none of hv001, v001 and HH1, so it is no DHS recode or MICS file. Give "
            "the household-member (PR) or the children's (KR) file of DHS, or ch.sav of MICS."
        )
    if not any(map(has, layout.scores)):
        mend = (
            "Give the children's file, ch.sav, of MICS round 4 or later."
            if layout is MICS
            else "Give the household-member (PR) or the children's (KR) file of a survey that measured "
            "children; for one from before 2007, add its HW file with --heights."
        )
        raise FoodsatError(
            f"{recode.source}: it has no {layout.scores[0]}, height for age by the WHO standards. {mend}"
        )
    for name in filter(None, (layout.weight, layout.slept_here)):
        if not has(name):
            raise FoodsatError(
                f"{recode.source}: it has no {name}, which the survey's rules need. Keep that column."
            )
    return layout


def _z_hundredths(recode: Recode, layout: RecodeLayout, index: int) -> Floats:
    name = layout.scores[index]
    if layout is not MICS:
        return np.array(decoded(recode, name, codes.as_z_hundredths, "a z-score in whole hundredths"), float)
    z = np.array(decoded(recode, name, codes.as_mics_z_hundredths, "a z-score"), float)
    low, high = PLAUSIBLE_HUNDREDTHS[index]
    flagged = (z < low) | (z > high)
    if layout.flags[index] in recode.columns:
        flagged |= np.array(decoded(recode, layout.flags[index], codes.as_mics_flag), bool)
    return np.where(flagged & (z < codes.IMPLAUSIBLE), codes.IMPLAUSIBLE, z)


def _weights(recode: Recode, layout: RecodeLayout) -> Floats:
    if layout is MICS:  # a child whose interview was not completed may have none
        return np.nan_to_num(decoded(recode, layout.weight, codes.as_number, "a weight"))
    return np.array(decoded(recode, layout.weight, codes.as_count, "a weight in millionths"), float) / 1e6


def read_persons(path: Path, region_column: str | None, heights: Path | None = None) -> Persons:
    names = COLUMNS | {"hwline"} | (JOIN_COLUMNS if heights else set())
    recode = read_recode(path, names | ({region_column.lower()} if region_column else set()))
    recode = with_heights(recode, heights) if heights else recode
    layout, has = _layout_of(recode), recode.columns.__contains__
    if region_column and not has(region_column.lower()):
        raise FoodsatError(f"{recode.source}: it has no column {region_column}. Correct --region.")
    region = (region_column or layout.region).lower()

    cluster = np.array(decoded(recode, layout.cluster, codes.as_count, "a cluster's number"), float)
    weight = _weights(recode, layout)
    z_hundredths = {
        indicator: _z_hundredths(recode, layout, index)
        for index, indicator in enumerate(INDICATORS)
        if has(layout.scores[index])
    }
    measured = (np.array(list(z_hundredths.values())) < codes.UNMEASURED).any(axis=0)
    if (broken := measured & ~((weight >= 0) & (cluster >= 0))).any():
        raise FoodsatError(
            f"{recode.source}, row {recode.first_row + broken.argmax()}: a measured child has no cluster or "
            "weight. Give the file as it was downloaded."
        )
    kept, blank = np.isfinite(cluster), [""] * len(cluster)
    slept_here = (
        decoded(recode, layout.slept_here, codes.as_slept_here, "yes or no") if layout.slept_here else kept
    )
    residence = decoded(recode, layout.residence, codes.as_residence) if has(layout.residence) else blank
    countries = (cell_text(cell)[:2].upper() for cell in recode.columns.get(layout.country, ()))
    return Persons(
        kind=layout.name,
        country=next(filter(None, countries), ""),
        cluster=cluster[kept].astype(np.int64),
        weight=weight[kept],
        slept_here=np.array(slept_here, bool)[kept],
        z_hundredths={indicator: z[kept] for indicator, z in z_hundredths.items()},
        region=np.array(codes.labelled(recode, region) if has(region) else blank, object)[kept],
        residence=np.array(residence, object)[kept],
    )
