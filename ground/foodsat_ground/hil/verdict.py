"""What a trial found, and whether it passes."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.hil import comparator
from foodsat_ground.hil.link.line import Traffic
from foodsat_ground.hil.link.remote import Status
from foodsat_ground.hil.link.upload import UplinkCost
from foodsat_ground.hil.step_log import StepLog
from foodsat_shared.words import counted

NO_STEP = "No step was flown."
PERCENTILES = {"p50": 50, "p95": 95, "p99": 99, "max": 100}
# Raspberry Pi's `vcgencmd get_throttled`. The same bits, 16 places higher, mean "at some time since boot".
THROTTLING = ("under-voltage", "frequency capped", "throttled", "soft temperature limit")


class Check(NamedTuple):
    name: str
    passed: bool | None  # None where it did not apply
    detail: str


def percentiles(times_ms: NDArray) -> dict[str, float]:
    found = np.percentile(times_ms, list(PERCENTILES.values()), method="inverted_cdf")
    return dict(zip(PERCENTILES, found.tolist(), strict=True))


def throttling_words(bits: int) -> list[str]:
    return [
        f"{cause} {'now' if bits >> bit & 1 else 'since boot'}"
        for bit, cause in enumerate(THROTTLING)
        if bits >> bit & 0x10001
    ]


def _agreement(log: StepLog, name: str, kinds: tuple[str, ...], agreed: str) -> Check:
    faults = [
        f"{record.title}, {next(record.faults[kind] for kind in record.faults if kind in kinds)}"
        for record in log.flights
        if record.faults.keys() & set(kinds)
    ]
    if not faults:
        return Check(name, True, agreed)
    return Check(name, False, f"{len(faults):,} of {len(log.flights):,} flights differ. First: {faults[0]}.")


def scores_check(log: StepLog, tolerance: int) -> Check:
    if not (log.scores or any(comparator.SCORES in record.faults for record in log.flights)):
        return Check("scores", None, "No frame was scored.")
    agreed = f"All {log.scores:,} equal the host's."
    if tolerance:
        agreed = (
            f"All {log.scores:,} lie within {log.largest_gap} of the host's; LiteRT is allowed {tolerance}."
        )
    return _agreement(log, "scores", (comparator.SCORES, comparator.LEVELS), agreed)


def decisions_check(log: StepLog) -> Check:
    agreed = f"All {log.step_count:,} equal the host's, in {counted(len(log.flights), 'flight')}."
    check = _agreement(log, "decisions", (comparator.DECISION, comparator.VIEW, comparator.STANDING), agreed)
    return Check("decisions", None, NO_STEP) if check.passed and not log.step_count else check


def deadlines_ms(log: StepLog, deadline_ms: float | None) -> NDArray[np.float64]:
    """Return each step's deadline: the one given, or on an orbit the time between rows, or infinity."""
    each = [deadline_ms or record.step_ms or np.inf for record in log.flights]
    return np.repeat(np.array(each, float), [record.steps for record in log.flights])


def deadline_check(log: StepLog, deadline_ms: float | None, percentile: float, emulated: bool) -> Check:
    deadlines = deadlines_ms(log, deadline_ms)
    timed = np.isfinite(deadlines)
    if not timed.any():
        return Check("deadline", None, "No step had one. Give --deadline-ms." if log.step_count else NO_STEP)
    times, deadlines = log.board_ms()[timed], deadlines[timed]
    late = int((times > deadlines).sum())
    limit = (
        f"{deadline_ms:g} ms" if deadline_ms else f"the passes' step time ({deadlines.min():,.0f} ms or more)"
    )
    detail = f"{late:,} of {len(times):,} steps took over {limit}; the slowest took {times.max():.3g} ms"
    allowed = int(len(times) * (100 - percentile) / 100 + 1e-9)
    detail += f", and {allowed:,} may be late" if percentile < 100 else ""
    return Check("deadline", late <= allowed, detail + (" (emulated)." if emulated else "."))


@dataclass
class TrialResult:
    log: StepLog
    deadline_ms: float | None
    checks: list[Check] = field(default_factory=list)
    setup: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    uploaded: UplinkCost | None = None
    traffic: Traffic | None = None

    @property
    def passed(self) -> bool:
        return all(check.passed is not False for check in self.checks)

    @property
    def statuses(self) -> list[Status]:
        return [status for _, status in self.log.statuses]

    @property
    def board(self) -> Status:
        return self.statuses[-1] if self.statuses else Status(boot="")

    @property
    def peak_memory_kib(self) -> int | None:
        return max(filter(None, (status.peak_memory_kib for status in self.statuses)), default=None)

    @property
    def hottest_c(self) -> float | None:
        return max(
            (each.temperature_c for each in self.statuses if each.temperature_c is not None), default=None
        )
