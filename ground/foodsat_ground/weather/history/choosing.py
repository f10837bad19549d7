"""Choosing the legend of cloud history from its names, units and values, or saying what is in doubt."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.weather.history.legend import NAMED_KINDS, SCL_LAST, Kind, Legend, Mask, Unit
from foodsat_ground.weather.settings import CloudCoding
from foodsat_shared import FoodsatError

BYTE_FILL = 255
COLDEST_CELSIUS = -120
MOST_FILL_CODES = 5
KELVINS = 150, 350
LANDSAT_CLEAR_AND_CLOUD = 21824, 21952, 22280, 55052, 5440, 5504, 5896  # the commonest QA_PIXEL codes


def _distinct(scenes: Iterable[tuple[NDArray, Mask]]) -> Floats:
    """Return the values that occur. Where they are many, the extremes and a few hundred others will do."""
    found = np.empty(0)
    for values, valid in scenes:
        rows = max(2**20 // values.shape[1], 1)
        for top in range(0, len(values), rows):
            known = values[top : top + rows][valid[top : top + rows]]
            if known.dtype == np.uint8:
                known = np.flatnonzero(np.bincount(known))
            found = np.union1d(found, known)
            if len(found) > 512:
                found = np.append(found[: -2 : len(found) // 256], found[-2:])
    return found


def _advice(found: Floats, unit: Unit | None) -> str:
    """Name only the readings that these values allow, and a number only where they show its scale."""
    low, top, whole = found[0], found[-1], not (found % 1).any()
    if unit == "clear sky":
        return "Its band measures clear sky, so low means cloud: give --cloudy-below N."
    if (
        unit in ("kelvin", "celsius")
        or low < 0
        or (KELVINS[0] <= low and top <= KELVINS[1] and len(found) > 2)
    ):
        return (
            "If they are infrared temperatures, cold means cloud: give --cloudy-below N, in their own unit."
        )
    if whole and np.isin(found, LANDSAT_CLEAR_AND_CLOUD).any() and len(found) < 200:
        return "They look like Landsat's QA_PIXEL. If so, give --coding qa-pixel."
    if whole and len(found) <= SCL_LAST + 1:
        scl = ", or --coding scl for Sentinel-2's SCL" if 4 <= top <= SCL_LAST else ""
        modis = " (2 in MODIS's MOD35)" if top == 3 else ""
        return (
            f"They are the classes {', '.join(f'{value:g}' for value in found)}, so look them up in the "
            "product's legend. Give --cloudy-from N if the highest mean cloud, or --cloudy-below N if the "
            f"lowest do{modis}{scl}; --fill names one that means no data."
        )
    if top > 255:
        return (
            "If they are packed or coded, fetch the file with its scale and offset. Otherwise give "
            "--cloudy-from N if high means cloud, or --cloudy-below N if low does."
        )
    usual = "50 for a percentage of cloud" if top <= 100 else "64 for brightness from 0 to 255"
    return f"Give --cloudy-from N if high means cloud ({usual}), or --cloudy-below N if low does."


def _given(name: str, found: Floats, legend: Legend, coding: CloudCoding) -> Legend:
    """Take the user's threshold, unless it is clearly on another scale than the values."""
    flag = "--cloudy-from" if coding.cloudy_below is None else "--cloudy-below"
    limit, top = coding.cloudy_from or coding.cloudy_below or 0, found[-1]
    if 0 < top <= 1 < limit and not legend.percent:
        raise FoodsatError(
            f"{name}: its values run from 0 to 1, so none reaches {limit:g}. Give {flag} as a share, such as "
            "0.5."
        )
    if 0 < limit < 1 and legend.percent:
        raise FoodsatError(f"{name}: it is in percent. Give {flag} in percent too, such as {100 * limit:g}.")
    if 0 < limit < 1 < top and len(found) > 2 and not (found % 1).any():
        raise FoodsatError(
            f"{name}: it stores whole numbers up to {top:g}, so {limit:g} would set only 0 apart. Give "
            f"{flag} in the stored units, or 1 if that is meant."
        )
    if coding.cloudy_below is None:
        return replace(legend, cloudy_from=limit, thickest=max(legend.thickest, limit))
    if (limit < KELVINS[0] <= found[0]) or (top < 100 < KELVINS[0] <= limit):
        raise FoodsatError(
            f"{name}: its values run from {found[0]:g} to {top:g}, far from {limit:g}. Give {flag} in their "
            "unit."
        )
    return replace(legend, cloudy_below=limit)


def _in_celsius(found: Floats, unit: Unit | None, coding: CloudCoding) -> bool:
    """A few negative values are codes for fill, but many are temperatures."""
    frosts = np.count_nonzero((found < -1) & (found >= COLDEST_CELSIUS))
    return unit == "celsius" or bool(frosts > MOST_FILL_CODES and found[-1] < 100 and not coding.cloudy_from)


def _has_byte_fill(name: str, found: Floats, unit: Unit | None) -> bool:
    """Tell whether 255 marks nodata, as it does in a mask or a percentage. Refuse where that is in doubt."""
    if len(found) < 2 or found[-1] != BYTE_FILL:
        return False
    if (found[-2] == 1 and np.isin(found[:-1], (0, 1)).all()) or unit == "percent":
        return True
    if found[-2] <= 100 and len(found) > 3:
        raise FoodsatError(
            f"{name}: its values reach {found[-2]:g} and then jump to 255, which looks like fill. "
            "Give --fill 255 if so, or else --fill -1."
        )
    return False


def choose_legend(
    name: str,
    named: Kind | None,
    unit: Unit | None,
    scenes: Iterable[tuple[NDArray, Mask]],
    coding: CloudCoding,
    usual: Legend | None = None,
) -> Legend:
    """Settle one legend for all scenes, or refuse where their values could mean several things.

    The threshold of `usual` stands in for that of `coding`, where it suits the values.
    """
    kind = named if coding.coding == "auto" or named == "udm2" else coding.coding
    has_threshold = coding.cloudy_from is not None or coding.cloudy_below is not None
    if kind in NAMED_KINDS:
        if has_threshold:
            flag = "--cloudy-from" if coding.cloudy_from else "--cloudy-below"
            raise FoodsatError(f"{name}: {Legend(kind)} holds codes, not brightness. Leave out {flag}.")
        return Legend(kind, fill=coding.fill)

    found, fill = _distinct(scenes), coding.fill
    lowest = COLDEST_CELSIUS if _in_celsius(found, unit, coding) else 0
    found = found[found >= lowest]
    if not len(found):
        raise FoodsatError(f"{name}: every pixel is nodata. Give a cloud history that has data.")
    if fill is None and _has_byte_fill(name, found, unit):
        found, fill = found[:-1], BYTE_FILL
    top, percent = float(found[-1]), unit == "percent"
    thickest = 100 if percent or 1 < top <= 100 else 1 if top <= 1 else max(top, 255)
    legend = Legend("threshold", thickest=thickest, fill=fill, lowest=lowest, percent=percent)
    if has_threshold:
        return _given(name, found, legend, coding)
    usual_from = usual.cloudy_from if usual and usual.cloudy_below is None else np.inf
    high_is_cloud = unit in (None, "share", "percent") and not lowest
    if kind == "mask" or (high_is_cloud and not percent and np.isin(found, (0, 1)).all()):
        return Legend("mask", np.finfo(np.float16).tiny.item(), fill=fill)
    if high_is_cloud and (top <= 1 or (percent and top < 101)):
        return replace(legend, cloudy_from=thickest * (usual_from if usual_from <= 1 else 0.5))
    if usual and usual.cloudy_below is not None and found[0] < usual.cloudy_below <= top:
        return replace(legend, cloudy_below=usual.cloudy_below)
    if high_is_cloud and 1 < usual_from <= top <= 255:
        return replace(legend, cloudy_from=usual_from, thickest=255)
    raise FoodsatError(
        f"{name}: its values run from {found[0]:g} to {top:g}, and it does not say which are cloud. "
        + _advice(found, unit)
    )
