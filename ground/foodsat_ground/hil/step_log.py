"""What a trial leaves: a few numbers for each step, and the first differences."""

from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.hil.comparator import Comparator, Difference, Exchange
from foodsat_ground.hil.link.remote import Status
from foodsat_ground.hil.test_flight import TestFlight
from foodsat_ground.tasking.camera import SimulatedCamera
from foodsat_onboard import Flight
from foodsat_onboard.steps import Manoeuvre
from foodsat_shared.link.messages import STAGES, Observation, RawFrame

STEP = np.dtype([(name, np.float32) for name in ("row", "col", "capture", *STAGES, "round_trip")])


@dataclass
class FlightRecord:
    name: str
    run: int
    first_step: int  # among the step log's
    step_ms: float | None  # on an orbit
    steps: int = 0
    faults: dict[str, str] = field(default_factory=dict)  # the first difference of each kind, in words
    captures: dict[int, Manoeuvre] = field(default_factory=dict)  # on an orbit, by step

    @property
    def title(self) -> str:
        return f"{self.name}, run {self.run}"


@dataclass(frozen=True)
class ExampleFlight:
    """A flight to draw."""

    record: FlightRecord
    camera: SimulatedCamera | None  # a pass on an orbit has none that covers its grid
    flight: Flight  # the host's
    start: tuple[int, int] | None  # of a route


class StepLog:
    def __init__(self) -> None:
        self.flights: list[FlightRecord] = []
        self.statuses: list[tuple[int, Status]] = []  # each after so many steps
        self.first_difference: tuple[FlightRecord, Difference] | None = None
        self.examples: dict[str, ExampleFlight] = {}  # by mission, and one on an orbit
        self.step_count = self.steps_without_frame = self.unfinished = self.scores = self.largest_gap = 0
        self.raw_frames = 0
        self.frame_faults: Counter[str] = Counter()
        self._numbers = array("f")

    def add_flight(
        self, test_flight: TestFlight, comparator: Comparator, exchanges: Iterable[Exchange]
    ) -> None:
        """Enter a flight. What it did before an exception stays in the log."""
        policy = test_flight.policy
        record = FlightRecord(
            test_flight.name, test_flight.run, self.step_count, policy.step_us / 1000 or None
        )
        self.flights.append(record)
        kind = "orbit" if policy.on_orbit else policy.mission
        if (test_flight.camera or policy.on_orbit) and kind not in self.examples:
            start = comparator.flight.position if kind == "route" else None
            self.examples[kind] = ExampleFlight(record, test_flight.camera, comparator.flight, start)
        try:
            self._compare(record, comparator, exchanges)
        finally:
            self._add_findings(record, comparator)

    def _compare(self, record: FlightRecord, comparator: Comparator, exchanges: Iterable[Exchange]) -> None:
        # Frames come while a slew is under way, so only the slowest of them counts towards the next step.
        slowest_ns = nothing = np.zeros(len(STAGES) + 1)
        for exchange in exchanges:
            if comparator.flight.done:
                break
            comparator.compare(exchange)
            times_ns = np.array((*exchange.answer.stage_ns, exchange.round_trip_ns), float)
            if isinstance(exchange.cue, Observation):
                self._add_step(record, comparator, exchange, times_ns + slowest_ns)
                slowest_ns = nothing
            elif times_ns[:-1].sum() > slowest_ns[:-1].sum():
                slowest_ns = times_ns
            self.raw_frames += isinstance(exchange.cue, RawFrame) and exchange.cue.pixels.size > 0
            if comparator.has_diverged:
                break

    def _add_findings(self, record: FlightRecord, comparator: Comparator) -> None:
        record.faults = {kind: str(difference) for kind, difference in comparator.differences.items()}
        self.scores += comparator.scores
        self.frame_faults += comparator.frame_faults
        self.unfinished += not (comparator.flight.done or comparator.has_diverged)
        self.steps_without_frame += comparator.steps_without_frame
        self.largest_gap = max(self.largest_gap, comparator.largest_gap)
        if comparator.differences and not self.first_difference:
            self.first_difference = record, next(iter(comparator.differences.values()))

    def _add_step(
        self, record: FlightRecord, comparator: Comparator, exchange: Exchange, times_ns: NDArray
    ) -> None:
        self._numbers.extend((*exchange.answer.decision[:3], *(times_ns / 1e6).tolist()))
        self.step_count += 1
        record.steps += 1
        if record.step_ms and exchange.answer.decision.capture and not comparator.has_diverged:
            record.captures[record.steps] = comparator.flight.manoeuvre

    def note_status(self, status: Status) -> None:
        self.statuses.append((self.step_count, status))

    @property
    def steps(self) -> NDArray:
        """The board's decisions, and times in milliseconds."""
        return np.frombuffer(self._numbers, STEP)

    def steps_of(self, record: FlightRecord) -> NDArray:
        return self.steps[record.first_step : record.first_step + record.steps]

    def board_ms(self) -> NDArray[np.float32]:
        return np.sum([self.steps[stage] for stage in STAGES], axis=0)

    def times_ms(self) -> dict[str, NDArray[np.float32]]:
        steps, board = self.steps, self.board_ms()
        link = np.maximum(steps["round_trip"] - board, 0)
        stages = {stage: steps[stage] for stage in STAGES}
        return stages | {"board": board, "link": link, "round_trip": steps["round_trip"]}
