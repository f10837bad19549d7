"""The policy that a pass flies by. docs/reference/pass-table.md gives its bytes."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.opportunities.graph import graph_of
from foodsat_ground.passes.opportunities.layout import MapPass, OrbitPass, Pass
from foodsat_ground.passes.solver.expectation import mean_values
from foodsat_ground.passes.solver.induction import work_of
from foodsat_ground.tasking.policy_file import PolicyHead, policy_bytes
from foodsat_shared.grid import LEVEL_ONE

TREND_ROWS = 6
FULL_CODE = 255
MAX_VALUE, MAX_WORTH, MAX_LOSS_UNIT = 2**29, 2**24 - 2**16, 2**21
PRICE_MANTISSA_BITS, PRICE_EXPONENT_BITS = 12, 4
PRICE_BYTES = 8000
CLOUD_TOLERANCE_LEVELS, CLOUD_BYTES, MAX_SHIFT = 6, 6400, 16
LOSS_COLUMNS = 16  # on an orbit, where the table takes over far ahead
MOST_EDGES, FEWEST_FIELDS = 12_000_000, 4  # in all fields together
NO_ATTITUDE, NO_ENERGY_LIMIT_MJ = -(2**31), 2**62
MJ_PER_WH = 3.6e6  # millijoules
# If clouds went on for ever, what is seen on board would take over this share of the steering, and full
# cover would cut prices by this share. Both were chosen on the history clouds.
TREND_SHARE = 0.5
HASTE = 0.33
# Losses are found for one number of captures left: this share at the first row, and fewer further on.
USUALLY_LEFT = 0.6

TARGET_RECORD = np.dtype(
    [
        ("point", "<i4", 3),
        *[(name, "<u4") for name in ("target", "first_ms", "step_ms", "duration_ms", "worth")],
        *[(name, "<u2") for name in ("count", "row", "col")],
        ("cloud", "u1"),
    ]
)


class Allowance(NamedTuple):
    """What a pass may spend, whatever the clouds make it and the others do."""

    captures: int
    energy_wh: float = np.inf


@dataclass(frozen=True)
class Outlook:
    """What the ground expects of a pass's clouds."""

    cover: Floats  # of each spot
    clear_fields: NDArray[np.bool_]  # [field, spot], drawn from the weather
    persistence: Floats  # the correlation of cloud with that 1 to TREND_ROWS rows on
    miss: float = 0.0  # the detector's
    false_alarm: float = 0.0

    def believed_clear(self) -> NDArray[np.float32]:
        """Return [field, spot]: the chance of a clear sky that the detector reports, as it errs at random."""
        if not (self.miss or self.false_alarm):
            return self.clear_fields.astype(np.float32)
        luck = np.random.default_rng(0).random(self.clear_fields.shape, np.float32)
        called_clear = np.where(self.clear_fields, luck >= self.false_alarm, luck < self.miss)
        # Its probability is calibrated for a sky that is half cloudy.
        clear, cloudy = np.array([[1 - self.false_alarm, self.false_alarm], [self.miss, 1 - self.miss]])
        return np.where(called_clear, *(clear / np.maximum(clear + cloudy, 1e-9)).astype(np.float32))


@dataclass(frozen=True)
class Blend:
    """How far need seen on board replaces the map's."""

    share: float
    need: Floats  # of each cell; NaN for no data


class _Expectation(NamedTuple):
    totals: Floats  # [row, captures left]
    losses: Floats  # of each block of cells


class _TerminalValue(NamedTuple):
    """What the rest of the pass is worth, where the board's search ends."""

    losses: Floats  # of each block of 2**loss_shift cells a side
    loss_shift: int
    prices: Floats  # [seeing | blind, every price_stride-th row, capture]
    price_stride: int
    trend: Floats
    haste: float


class _WorthPlanes(NamedTuple):
    """The worth of a pass's spots, as it flies."""

    scale: float  # the board's units in one of worth
    unit: int  # a cell with code c is worth c² × unit / 256
    codes: Floats  # of each cell; empty if no cell has any worth
    need_levels: Floats  # of each cell where need is blended, and otherwise empty
    flown: Floats  # of each spot, in the board's units


def pass_policy(
    layout: Pass,
    head: PolicyHead,
    worth: Floats,
    allowance: Allowance,
    outlook: Outlook | None,
    blend: Blend | None = None,
) -> bytes:
    """`worth` is each spot's, if it is clear.

    With no `outlook` there is no terminal value, and every spot with any worth is captured.
    """
    (rows, cols), captures = layout.shape, allowance.captures
    cells = rows * cols
    planes = _worth_planes(worth, cells, captures, blend)
    if outlook:
        # Values come from the numbers that fly, so that the board's sums compare with them.
        value = _terminal_value(layout, planes.flown, captures, outlook, PRICE_BYTES // (2 if blend else 1))
        cover = outlook.cover
    else:
        value = _TerminalValue(np.zeros(1), MAX_SHIFT, np.zeros((2, 1, 0)), rows, np.zeros(TREND_ROWS), 0.0)
        cover = np.zeros(len(worth))
    loss_unit = int(np.clip(np.ceil(value.losses.max() * 256 / FULL_CODE**2), 1, MAX_LOSS_UNIT))
    cloud, cloud_shift = _coarsest_plane(_levels(cover[:cells]).reshape(rows, cols))

    table = struct.pack("<4H", captures, *_map_limits(layout), layout.start_col)
    table += struct.pack("<3HI", planes.unit, min(value.price_stride, rows), value.prices.shape[2], loss_unit)
    blend_level = round(blend.share * LEVEL_ONE) if blend else 0
    table += struct.pack("<4B", blend_level, round(value.haste * FULL_CODE), cloud_shift, value.loss_shift)
    table += _as_bytes(np.rint(value.trend * FULL_CODE))
    if isinstance(layout, OrbitPass):
        table += _orbit_part(layout, allowance, planes.flown[cells:], cover[cells:], planes.scale)
        clock = {"start_unix_ms": layout.start_unix_ms, "step_us": layout.step_ms * 1000}
        head = replace(head, satellite=layout.satellite.name, place_of=None, **clock)  # type: ignore[arg-type]
    for plane in (planes.codes, planes.need_levels, cloud, _root_codes(value.losses, loss_unit)):
        table += _as_bytes(plane)
    table += _price_codes(value.prices).tobytes()
    if isinstance(layout, OrbitPass) and outlook and (camera := layout.camera):
        table += camera.section(layout.footprint_km, layout.look_ahead, layout.step_ms)
    return policy_bytes(replace(head, shape=layout.shape, look_ahead=layout.look_ahead), table)


def _map_limits(layout: Pass) -> tuple[int, int]:
    """Return the slew and the gap of a pass down a map; zeros on an orbit."""
    if isinstance(layout, OrbitPass):
        return 0, 0
    return min(layout.slew, layout.shape[1] - 1), min(layout.min_gap, layout.shape[0] - 1)


def _worth_planes(worth: Floats, cells: int, captures: int, blend: Blend | None) -> _WorthPlanes:
    need_levels = np.zeros(0)
    if blend:
        need_levels = _levels(np.nan_to_num(blend.need))
        # The plane then holds weights. Where need is 0 they are unknown, and the usual one stands in.
        weight = np.divide(worth[:cells], blend.need, out=np.zeros(cells), where=blend.need > 0)
        weight[blend.need == 0] = np.median(weight[weight > 0]) if weight.any() else 1
        worth = np.append(weight, worth[cells:])
    scale = min(MAX_VALUE // captures - 256, MAX_WORTH) / (worth.max() or 1.0)
    unit, flown = int(np.ceil(worth[:cells].max() * scale / 256)), np.ceil(worth * scale)
    if not unit:
        return _WorthPlanes(scale, unit, np.zeros(0), np.zeros(0), flown)
    codes = _root_codes(worth[:cells] * scale, unit)
    flown[:cells] = codes**2 * unit / 256 * (need_levels / 256 if blend else 1)
    return _WorthPlanes(scale, unit, codes, need_levels, flown)


def _terminal_value(
    layout: Pass, worth: Floats, captures: int, outlook: Outlook, price_bytes: int
) -> _TerminalValue:
    rows, cols = layout.shape
    shift = 0 if isinstance(layout, MapPass) else int(np.log2(max(cols / LOSS_COLUMNS, 1)))
    persistence = np.clip(outlook.persistence, 0, 1)
    trend, haste = TREND_SHARE * persistence, HASTE * persistence[-1]
    gains = (worth * LEVEL_ONE / 256).astype(np.float32)
    seeing = blind = _expect(layout, [gains * (1 - outlook.cover).astype(np.float32)], captures, shift, 0.0)
    if layout.look_ahead:
        seeing = _expect(layout, gains * outlook.believed_clear(), captures, shift, trend[0])
    # The board's haste is made good here, so that prices are right under the usual cover.
    row_cover = 1 - outlook.clear_fields[:, : rows * cols].reshape(-1, rows, cols).mean(axis=2)
    totals = np.stack([seeing.totals / (1 - haste * np.mean(row_cover**2)), blind.totals])
    count = int(np.flatnonzero(np.diff(totals).any(axis=(0, 1))).max(initial=-1)) + 1
    stride = max(-(-4 * count * rows // price_bytes), 1)
    prices = np.diff(totals[:, ::stride, : count + 1])
    return _TerminalValue(seeing.losses, shift, prices, stride, trend, haste)


def _expect(
    layout: Pass, fields: Sequence[NDArray] | NDArray, captures: int, shift: int, trend_share: float
) -> _Expectation:
    """Solve each field exactly, and take the mean.

    A large pass gets fewer fields, and is solved without pitch.
    """
    (rows, cols), stride = layout.shape, 1 << shift
    pitches = True
    if isinstance(layout, OrbitPass):
        lanes = int((~np.isnan(layout.attitudes[..., 0])).sum())
        pitches = rows * lanes**2 * FEWEST_FIELDS * 4 <= MOST_EDGES
    graph = graph_of(layout, pitches)
    fields = fields[: max(MOST_EDGES // work_of(graph, captures), FEWEST_FIELDS)]
    usual = np.ceil(captures * USUALLY_LEFT * np.sqrt(1 - np.arange(rows) / rows)).astype(np.int32)
    totals, entering = mean_values(graph, cols, fields, captures, usual, stride)
    row = np.arange(0, rows, stride)
    price = (totals[row, usual[row]] - totals[row, usual[row] - 1])[:, None]
    losses = entering.max(axis=1, keepdims=True) - entering
    # The board's trend steers only over the next rows. A large loss, such as a far city, must stay whole.
    return _Expectation(totals, losses - trend_share * np.minimum(losses, price))


def _orbit_part(layout: OrbitPass, allowance: Allowance, worth: Floats, cover: Floats, scale: float) -> bytes:
    spacecraft, agility = layout.satellite.spacecraft, layout.satellite.agility
    visits, targets = layout.visits[worth > 0], np.zeros(np.count_nonzero(worth), TARGET_RECORD)
    for name in ("target", "first_ms", "step_ms", "duration_ms", "count", "row", "col"):
        targets[name] = visits[name]
    targets["point"], targets["worth"] = np.rint(visits["point"] * 1e5), worth[worth > 0]
    targets["cloud"] = _levels(cover[worth > 0])
    floor_wh = layout.satellite.least_charge_wh(layout.start_unix_ms)
    column_deg = np.abs(np.diff(layout.attitudes[0, :, 0])).min(initial=90)
    limits = int(agility.rate_deg_s * 1e6), int(agility.accel_deg_s2 * 1e6), round(agility.settle_s * 1e3)
    head = struct.pack("<5I", layout.end_ms, *limits, int(column_deg * 1e6))
    capture_kb = int(np.ceil((spacecraft.imager.capture_mb or 0) * 1e3))
    head += struct.pack("<3I", round(agility.slew_w * 1e3), round(agility.imaging_w * 1e3), capture_kb)
    allowed_mj = int(min(allowance.energy_wh * MJ_PER_WH, NO_ENERGY_LIMIT_MJ))
    head += struct.pack("<2q", allowed_mj, int(floor_wh * MJ_PER_WH))
    head += struct.pack("<3H", layout.lead_rows, layout.slew_rows, len(targets))
    rows_ahead = (*layout.rows_ahead, 0, 0, 0, 0)[:5]
    head += struct.pack("<2B5h", spacecraft.attitude.pitch, len(layout.rows_ahead), *rows_ahead)
    head += struct.pack("<f", min(256 / LEVEL_ONE / scale, float(np.finfo(np.float32).max)))
    knots = np.rint(layout.ephemeris.knots * np.repeat([1e5, 1e6], 3))
    attitudes = np.nan_to_num(np.rint(layout.attitudes * 1e6), nan=NO_ATTITUDE)
    return head + knots.astype("<i4").tobytes() + attitudes.astype("<i4").tobytes() + targets.tobytes()


def _as_bytes(plane: NDArray) -> bytes:
    return plane.astype(np.uint8).tobytes()


def _levels(shares: Floats) -> Floats:
    return np.rint(np.minimum(shares, 1) * LEVEL_ONE)


def _root_codes(values: Floats, unit: int) -> Floats:
    """Code c stands for c² × unit / 256. Nothing of any worth gets the code 0."""
    largest = unit * FULL_CODE**2 / 256
    return np.maximum(np.rint(np.sqrt(np.clip(values / largest, 0, 1)) * FULL_CODE), values > 0)


def _price_codes(prices: Floats) -> NDArray[np.uint16]:
    prices = np.clip(prices, 0, MAX_WORTH)
    exponents = np.maximum(np.frexp(prices)[1] - PRICE_MANTISSA_BITS, 0)
    return (np.ldexp(prices, -exponents).astype(int) << PRICE_EXPONENT_BITS | exponents).astype("<u2")


def _coarsest_plane(levels: Floats) -> tuple[Floats, int]:
    """Return the largest blocks, of 2**shift cells a side, that still keep every cell's level."""
    low = high = levels
    if np.ptp(levels) <= 2 * CLOUD_TOLERANCE_LEVELS:
        return np.array([(levels.min() + levels.max()) // 2]), MAX_SHIFT
    for shift in range(MAX_SHIFT):
        rows, cols = (np.arange(0, size, 2) for size in low.shape)
        lower = np.minimum.reduceat(np.minimum.reduceat(low, rows), cols, axis=1)
        higher = np.maximum.reduceat(np.maximum.reduceat(high, rows), cols, axis=1)
        if low.size <= CLOUD_BYTES and (higher - lower).max() > 2 * CLOUD_TOLERANCE_LEVELS:
            return (low + high) // 2, shift
        low, high = lower, higher
    return (low + high) // 2, MAX_SHIFT
