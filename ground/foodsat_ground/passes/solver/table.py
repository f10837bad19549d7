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
from foodsat_ground.passes.reservoir import level_needed
from foodsat_ground.passes.solver.induction import add_expectation, induce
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
# If clouds went on for ever, what is seen on board would take over this share of the steering, and full
# cover would cut prices by this share. Both were chosen on the history clouds.
TREND_SHARE = 0.5
HASTE = 0.33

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


def pass_policy(
    layout: Pass,
    head: PolicyHead,
    worth: Floats,
    allowance: Allowance,
    outlook: Outlook | None,
    blend: Blend | None = None,
) -> bytes:
    """`worth` is each spot's, if it is clear.

    With no `outlook` there is no table, and all of worth is captured.
    """
    (rows, cols), captures = layout.shape, allowance.captures
    cells = rows * cols
    need = np.zeros(0)
    if blend:
        need = _levels(np.nan_to_num(blend.need))
        # The plane then holds weights. Where need is 0 they are unknown, and the usual one stands in.
        weight = np.divide(worth[:cells], blend.need, out=np.zeros(cells), where=blend.need > 0)
        weight[blend.need == 0] = np.median(weight[weight > 0]) if weight.any() else 1
        worth = np.append(weight, worth[cells:])
    scale = min(MAX_VALUE // captures - 256, MAX_WORTH) / (worth.max() or 1.0)
    worth_unit = int(np.ceil(worth[:cells].max() * scale / 256))
    codes = _root_codes(worth[:cells] * scale, worth_unit * FULL_CODE**2 / 256) if worth_unit else np.zeros(0)
    # Values come from the numbers that fly, in the board's units, so that its sums compare with them.
    flown = np.ceil(worth * scale)
    flown[: len(codes)] = codes**2 * worth_unit / 256 * (need / 256 if blend else 1)

    cover = outlook.cover if outlook else np.zeros(len(worth))
    losses, loss_shift, prices, price_stride, trend, haste = (
        _terminal_value(layout, flown, captures, outlook, PRICE_BYTES // (2 if blend else 1))
        if outlook
        else _TerminalValue(np.zeros(1), MAX_SHIFT, np.zeros((2, 1, 0)), rows, np.zeros(TREND_ROWS), 0.0)
    )
    loss_unit = int(np.clip(np.ceil(losses.max() * 256 / FULL_CODE**2), 1, MAX_LOSS_UNIT))
    cloud, cloud_shift = _coarsest_plane(_levels(cover[:cells]).reshape(rows, cols))

    slew, min_gap = (
        (min(layout.slew, cols - 1), min(layout.min_gap, rows - 1)) if isinstance(layout, MapPass) else (0, 0)
    )
    table = struct.pack(
        "<7HI4B",
        *(
            captures,
            slew,
            min_gap,
            layout.start_col,
            worth_unit,
            min(price_stride, rows),
            prices.shape[2],
            loss_unit,
        ),
        *(round(blend.share * LEVEL_ONE) if blend else 0, round(haste * FULL_CODE), cloud_shift, loss_shift),
    )
    table += _as_bytes(np.rint(trend * FULL_CODE))
    if isinstance(layout, OrbitPass):
        table += _orbit_part(layout, allowance, flown[cells:], cover[cells:], scale)
        clock = {"start_unix_ms": layout.start_unix_ms, "step_us": layout.step_ms * 1000}
        head = replace(head, satellite=layout.satellite.name, place_of=None, **clock)  # type: ignore[arg-type]
    planes = [codes, need[: len(codes)], cloud, _root_codes(losses, loss_unit * FULL_CODE**2 / 256)]
    table += b"".join(map(_as_bytes, planes)) + _price_codes(prices).tobytes()
    if isinstance(layout, OrbitPass) and outlook and (camera := layout.camera):
        table += camera.section(layout.footprint_km, layout.look_ahead, layout.step_ms)
    return policy_bytes(replace(head, shape=layout.shape, look_ahead=layout.look_ahead), table)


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
    if isinstance(layout, MapPass):
        graph, edges = graph_of(layout), rows * cols * 5
    else:
        lanes = int((~np.isnan(layout.attitudes[..., 0])).sum())
        graph = graph_of(layout, pitches=rows * lanes**2 * FEWEST_FIELDS * 4 <= MOST_EDGES)
        edges = rows * graph.lanes**2 * -(-captures // 32)
    fields = fields[: max(MOST_EDGES // edges, FEWEST_FIELDS)]
    usual = np.ceil(captures * 0.6 * np.sqrt(1 - np.arange(rows) / rows)).astype(np.int32)
    totals, entering = np.zeros((rows, captures + 1)), np.zeros((-(-rows // stride), -(-cols // stride)))
    for gains in fields:
        add_expectation(graph, induce(graph, gains, captures), usual, stride, totals, entering)
    totals, entering = totals / len(fields), entering / len(fields)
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
    floor_wh = (
        spacecraft.power.reserve_wh + level_needed(layout.satellite.battery, layout.start_unix_ms)
        if spacecraft.power
        else 0
    )
    column_deg = np.abs(np.diff(layout.attitudes[0, :, 0])).min(initial=90)
    head = struct.pack(
        "<8I2q3H2B5hf",
        *(
            layout.end_ms,
            int(agility.rate_deg_s * 1e6),
            int(agility.accel_deg_s2 * 1e6),
            round(agility.settle_s * 1e3),
        ),
        *(int(column_deg * 1e6), round(agility.slew_w * 1e3), round(agility.imaging_w * 1e3)),
        int(np.ceil((spacecraft.imager.capture_mb or 0) * 1e3)),
        *(int(min(allowance.energy_wh * 3.6e6, NO_ENERGY_LIMIT_MJ)), int(floor_wh * 3.6e6)),
        *(
            layout.lead_rows,
            layout.slew_rows,
            len(targets),
            spacecraft.attitude.pitch,
            len(layout.rows_ahead),
        ),
        *(*layout.rows_ahead, 0, 0, 0, 0)[:5],
        min(256 / LEVEL_ONE / scale, float(np.finfo(np.float32).max)),
    )
    knots = np.rint(layout.ephemeris.knots * np.repeat([1e5, 1e6], 3))
    attitudes = np.nan_to_num(np.rint(layout.attitudes * 1e6), nan=NO_ATTITUDE)
    return head + knots.astype("<i4").tobytes() + attitudes.astype("<i4").tobytes() + targets.tobytes()


def _as_bytes(plane: NDArray) -> bytes:
    return plane.astype(np.uint8).tobytes()


def _levels(shares: Floats) -> Floats:
    return np.rint(np.minimum(shares, 1) * LEVEL_ONE)


def _root_codes(values: Floats, largest: float) -> Floats:
    """Nothing of any worth gets the code 0."""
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
