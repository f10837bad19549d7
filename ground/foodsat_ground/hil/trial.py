"""One trial on a board: uplink the bundle, fly or replay the test flights, and perhaps roll back."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from rich import progress
from rich.console import Console

from foodsat_ground.hil import board_faults
from foodsat_ground.hil.board_faults import BoardFaults
from foodsat_ground.hil.bundle import OpenBundle
from foodsat_ground.hil.comparator import Comparator, Exchange, Reference
from foodsat_ground.hil.link.remote import Remote, Status
from foodsat_ground.hil.link.transport import BoardFault
from foodsat_ground.hil.link.upload import UplinkCost, uplink
from foodsat_ground.hil.recording import RecordedFlight, Recorder, Recording
from foodsat_ground.hil.settings import HilSettings
from foodsat_ground.hil.step_log import StepLog
from foodsat_ground.hil.test_flight import BoardFlight, TestFlight
from foodsat_ground.hil.verdict import Check, TrialResult
from foodsat_ground.progress import track
from foodsat_onboard import Policy
from foodsat_onboard.tables import network_for
from foodsat_shared import FoodsatError
from foodsat_shared.link.messages import View, asks_for_frame
from foodsat_shared.words import counted

STATUS_EVERY_S = 0.5


@dataclass
class Trial:
    need: Reference | None
    detector: Reference | None = None
    recorder: Recorder | None = None
    log: StepLog = field(default_factory=StepLog)

    @property
    def tolerance(self) -> int:
        return max((each.tolerance for each in (self.need, self.detector) if each), default=0)

    def _comparator(self, policy: Policy) -> Comparator:
        return Comparator(policy, network_for(policy, self.need, self.detector))

    def note_status(self, status: Status) -> None:
        self.log.note_status(status)
        if self.recorder:
            self.recorder.status(status)

    def fly(
        self,
        remote: Remote,
        test_flights: Iterable[TestFlight],
        before_step: Callable[[BoardFlight, int], None] = lambda flight, steps: None,
    ) -> None:
        asked_s = -STATUS_EVERY_S
        for test_flight in test_flights:
            if time.monotonic() > asked_s + STATUS_EVERY_S:
                self.note_status(remote.status())
                asked_s = time.monotonic()
            comparator = self._comparator(test_flight.policy)
            flight = BoardFlight(remote, test_flight, comparator)
            self._enter(test_flight, comparator, flight.first_view, flight.exchanges(before_step))
        self.note_status(remote.status())

    def compare_recording(self, recording: Recording, policies: Mapping[str, Policy]) -> list[Check]:
        """Return the failures that lie outside the steps, such as a board that went away."""
        failures = []
        for item in track(recording, "Comparing the recording"):
            if isinstance(item, Status):
                self.note_status(item)
            elif isinstance(item, Check):
                failures.append(item)
            elif test_flight := _test_flight(item, policies, recording):
                self._enter(test_flight, self._comparator(test_flight.policy), item.view, item.exchanges)
        return failures

    def _enter(
        self, test_flight: TestFlight, comparator: Comparator, view: View, exchanges: Iterable[Exchange]
    ) -> None:
        comparator.compare_view(view)
        if self.recorder:
            exchanges = self.recorder.flight(test_flight.name, test_flight.run, view, exchanges)
        self.log.add_flight(test_flight, comparator, exchanges)


def _test_flight(
    flight: RecordedFlight, policies: Mapping[str, Policy], recording: Recording
) -> TestFlight | None:
    """Return None for a pass of 0.1.0, which no longer flies."""
    policy = policies.get(flight.name)
    if recording.is_older and not (policy and policy.mission == "route"):
        return None
    if not policy:
        raise FoodsatError(
            f"{recording.source}: it flies a policy that the bundle names otherwise. Give its own bundle."
        )
    # A raw frame that never came would ask the board for one of its own.
    cues = (exchange.cue for exchange in flight.exchanges if not asks_for_frame(exchange.cue))
    return TestFlight(flight.name, flight.run, policy, lambda _: cues)


def recorded_flights(recording: Recording, policies: Mapping[str, Policy]) -> Iterator[TestFlight]:
    flights = (item for item in recording if isinstance(item, RecordedFlight))
    return filter(None, (_test_flight(flight, policies, recording) for flight in flights))


def run_trial(
    remote: Remote,
    bundle: OpenBundle,
    test_flights: Iterable[TestFlight],
    count: int,
    trial: Trial,
    settings: HilSettings,
) -> TrialResult:
    result = TrialResult(trial.log, settings.deadline_ms, traffic=remote.link.line.traffic)
    status = remote.status()
    faults = BoardFaults(remote, _wanted_faults(status, settings), settings.seed)
    with _checking("upload", result):
        result.uploaded = _uplink(remote, bundle, faults)
        result.checks.append(Check("upload", True, str(result.uploaded)))
    if result.uploaded is None:
        trial.note_status(status)
        return result
    with _checking("flight", result):
        _fly(remote, test_flights, count, trial, faults)
    if harmed := remote.link.line.traffic.harmed:
        counts = ", ".join(f"{number:,} {fault}" for fault, number in sorted(harmed.items()))
        result.checks.append(Check("harmed packets", result.passed, f"{counts}."))
    result.checks += faults.checks()
    if settings.roll_back:
        with _checking("roll back", result):
            result.checks.append(
                Check("roll back", True, f"Bundle {remote.roll_back().live:.12} is live again.")
            )
    result.notes += _unasked_faults(remote, _repairs_since(status, result.statuses), faults)
    return result


def _unasked_faults(remote: Remote, repairs: int, injected: BoardFaults) -> Iterator[str]:
    if (unasked := repairs - injected.flips) > 0:
        yield f"The board found a damaged table {counted(unasked, 'time')} unasked. Check its memory."
    if (unasked := len(remote.boots) - 1 - injected.restarts) > 0:
        yield f"The board restarted {counted(unasked, 'time')} unasked. Read the server's log."
    elif len(remote.breaks) > injected.restarts:
        yield f"The link broke {counted(len(remote.breaks), 'time')}. The last cause: {remote.breaks[-1]}."


def _repairs_since(first: Status, later: list[Status]) -> int:
    """The board counts anew at each boot."""
    return sum({status.boot: status.repairs for status in (first, *later)}.values()) - first.repairs


@contextmanager
def _checking(name: str, result: TrialResult) -> Iterator[None]:
    """Turn a failure of the board into a failed check, since it is no fault in the user's input."""
    try:
        yield
    except BoardFault as fault:
        result.checks.append(Check(name, False, str(fault)))


def _wanted_faults(status: Status, settings: HilSettings) -> list[str]:
    asked = {
        board_faults.FLIPPED_BIT: settings.flip_bit,
        board_faults.UPLOAD_RESTART: settings.restart_in_upload,
        board_faults.PASS_RESTART: settings.restart_in_pass,
    }
    wanted = [fault for fault, is_asked in asked.items() if is_asked]
    if wanted and not status.allows_faults:
        raise FoodsatError(f"{settings.link}: the board takes no {wanted[0]}. Start it with --allow-faults.")
    if settings.board_frames and not status.has_frames:
        raise FoodsatError(f"{settings.link}: the board has no frames. Start it with --frames or --camera.")
    return wanted


def _uplink(remote: Remote, bundle: OpenBundle, faults: BoardFaults) -> UplinkCost:
    columns = progress.DownloadColumn(), progress.TransferSpeedColumn(), progress.TimeElapsedColumn()
    with progress.Progress("Uploading", progress.BarColumn(), *columns, console=Console(stderr=True)) as bar:
        task = bar.add_task("", visible=False)

        def show(held_bytes: int, needed_bytes: int) -> None:
            bar.update(task, completed=held_bytes, total=needed_bytes, visible=True)
            faults.during_upload(held_bytes, needed_bytes)

        return uplink(remote, bundle.upload, show)


def _fly(
    remote: Remote, test_flights: Iterable[TestFlight], count: int, trial: Trial, faults: BoardFaults
) -> None:
    # Over a slow line one flight takes minutes, so the steps are counted too.
    columns = (
        progress.MofNCompleteColumn(),
        "flights, {task.fields[steps]:,} steps",
        progress.TimeElapsedColumn(),
    )
    with progress.Progress("Flying", progress.BarColumn(), *columns, console=Console(stderr=True)) as bar:
        task, log = bar.add_task("", total=count, steps=0, visible=count > 0), trial.log

        def show(flight: BoardFlight, steps: int) -> None:
            bar.update(task, completed=len(log.flights) - 1, steps=log.step_count)
            faults.before_step(flight, steps)

        trial.fly(remote, test_flights, show)
        bar.update(task, completed=count, steps=log.step_count)
