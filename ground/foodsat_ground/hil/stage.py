"""Flies a bundle on a board, compares it with the host, and writes the verdict."""

from contextlib import ExitStack, closing
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path

from foodsat_ground.data.files.folders import check_out_folder, whole_folder
from foodsat_ground.hil import saved_frames, verdict
from foodsat_ground.hil.boards import address_of, open_board
from foodsat_ground.hil.bundle import OpenBundle, open_bundle
from foodsat_ground.hil.recording import Recorder, Recording
from foodsat_ground.hil.settings import LOCAL, QEMU, HilSettings
from foodsat_ground.hil.trial import Trial, recorded_flights, run_trial
from foodsat_ground.hil.verdict import TrialResult
from foodsat_ground.progress import track
from foodsat_ground.stage import Facts
from foodsat_onboard.bundle import left_out_words
from foodsat_shared import FoodsatError
from foodsat_shared.link.address import EXAMPLES, SerialAddress
from foodsat_shared.words import counted

RECORDING = "recording.bin"
# An earlier trial's pictures would contradict this one. Its recording may be what is being replayed.
PICTURES = ("times.png", "flights.png", "difference.png", "health.png")


def hil(folder: Path | None, out: Path, settings: HilSettings) -> Facts:
    _check(folder, settings)
    if folder is None:
        with open_board(settings) as remote:
            return {"passed": True, "rolled_back_to": remote.roll_back().live}
    frame_table = f"{saved_frames.FOLDER}/{saved_frames.TABLE}"
    kept = *[RECORDING] * settings.record, *[frame_table] * settings.save_frames
    check_out_folder(out, ("junit.xml", "report.html", "steps.csv", *PICTURES, *kept), settings.input_paths())
    bundle = open_bundle(folder, settings.engine)
    settings.refuse_idle(
        has_model=bool(bundle.need or bundle.detector),
        has_orbit_pass=any(policy.on_orbit for policy in bundle.policies.values()),
    )
    if bundle.on_litert and settings.link == QEMU:
        raise FoodsatError(
            f"{folder}: its model runs on LiteRT, which the ARM foodsat-fly lacks. Use --link local."
        )

    def is_outdated(name: str) -> bool:
        return name in PICTURES or (settings.save_frames and saved_frames.is_saved_frame(name))

    with whole_folder(out, is_outdated) as draft:
        trial = Trial(bundle.need, bundle.detector)
        result = _run(trial, bundle, draft, settings)
        has_frames = (draft / frame_table).exists()
        _conclude(result, bundle, trial, settings)
        # Imported late: a refusal should not wait for the drawing library.
        from foodsat_ground.hil.report import JUNIT, write_reports
        from foodsat_ground.report.page import REPORT

        write_reports(draft, result)
    written = {
        "report": out / REPORT,
        "junit": out / JUNIT,
        "recording": out / RECORDING if settings.record else None,
        "frames": out / frame_table if has_frames else None,
    }
    return {"bundle": bundle.upload.id, "link": settings.link, **_facts(result), **written}


def _check(folder: Path | None, settings: HilSettings) -> None:
    if not (settings.link or (settings.replay and folder)):
        raise FoodsatError(
            f"--link: it is required. Give {EXAMPLES}, or with no board `{LOCAL}` or `{QEMU}`."
        )
    if folder is None and not settings.roll_back:
        raise FoodsatError("BUNDLE: it is missing. Name the bundle to fly, or give --roll-back.")
    settings.refuse_idle(has_bundle=folder is not None, draws_at_random=settings.draws_at_random)


def _run(trial: Trial, bundle: OpenBundle, draft: Path, settings: HilSettings) -> TrialResult:
    """Fly or replay, and record it if that is asked for."""
    with ExitStack() as files:
        if settings.record:
            file = files.enter_context((draft / RECORDING).open("wb"))
            trial.recorder = files.enter_context(closing(Recorder(file, bundle.upload.id)))
        if settings.replay:
            recording = Recording(files.enter_context(settings.replay.open("rb")), str(settings.replay))
            result = _replay(recording, bundle, trial, settings)
        else:
            result = _fly(bundle, trial, draft, settings)
        for check in result.checks:
            if trial.recorder and check.passed is False:
                trial.recorder.failure(check)
    return result


def _fly(bundle: OpenBundle, trial: Trial, draft: Path, settings: HilSettings) -> TrialResult:
    # Imported late: a replay needs no imagery library.
    from foodsat_ground.hil.scenarios import TestFlights

    slow_link = isinstance(address_of(settings.link or ""), SerialAddress)
    test_flights = TestFlights(bundle, settings, slow_link, draft)
    # The first is made now, so that bad imagery or clouds are refused before the board is changed.
    rest = iter(test_flights)
    flights = chain(list(islice(rest, 1)), rest)
    with open_board(settings) as remote:
        result = run_trial(remote, bundle, flights, len(test_flights), trial, settings)
    if logged := len(test_flights.logged):
        result.notes.append(
            f"The logs account for {counted(logged, 'earlier pass', 'earlier passes')}, which did not fly."
        )
    result.setup |= {
        "Frames": "; ".join(test_flights.frames),
        "Clouds": " ".join(test_flights.clouds),
        "Seed": str(settings.seed),
    }
    return result


def _replay(recording: Recording, bundle: OpenBundle, trial: Trial, settings: HilSettings) -> TrialResult:
    # The id in a recording of 0.1.0 covers passes that have since been left out, or planned again.
    has_lost_passes = recording.is_older and bundle.has_passes
    if recording.bundle_id != bundle.upload.id and not has_lost_passes:
        raise FoodsatError(
            f"{recording.source}: it was recorded with other files than those of {bundle.folder}. "
            "Give the same bundle and --engine."
        )
    if settings.link:
        # Counting also reads it all, so a damaged one is refused before the board is changed.
        count = sum(1 for _ in track(recorded_flights(recording, bundle.policies), "Checking the recording"))
        with open_board(settings) as remote:
            result = run_trial(
                remote, bundle, recorded_flights(recording, bundle.policies), count, trial, settings
            )
    else:
        result = TrialResult(
            trial.log, settings.deadline_ms, trial.compare_recording(recording, bundle.policies)
        )
        result.notes.append("No board flew now: the answers and times are the recording's.")
    if has_lost_passes:
        if not trial.log.flights and result.passed:
            raise FoodsatError(
                f"{recording.source}: foodsat 0.1.0 made it, and it holds no route of {bundle.folder}. "
                "Record its passes again."
            )
        result.notes.append("Only routes were replayed, since foodsat 0.1.0 made the recording.")
    if unfinished := trial.log.unfinished:
        result.notes.append(
            f"{counted(unfinished, 'flight')} stopped early, since the recording has no more frames."
        )
    result.setup["Frames"] = f"those of {Path(recording.source).name}"
    return result


def _conclude(result: TrialResult, bundle: OpenBundle, trial: Trial, settings: HilSettings) -> None:
    log, board = result.log, result.board
    result.checks[1:1] = [
        verdict.scores_check(log, trial.tolerance),
        verdict.decisions_check(log),
        verdict.deadline_check(log, settings.deadline_ms, settings.deadline_percentile, board.emulated),
    ]
    if log.steps_without_frame:
        result.notes.append(f"{log.steps_without_frame:,} steps had no frame, and fell back on the table.")
    if log.frame_faults:
        causes = ", ".join(f"{count:,} {fault}" for fault, count in log.frame_faults.items())
        result.notes.append(f"Some frames were not usable, and left their ground unknown: {causes}.")
    if bundle.superseded:
        result.notes.append(
            f"A newer plan replaces {counted(len(bundle.superseded), 'pass', 'passes')}, which the board was "
            "not sent."
        )
    if bundle.needs_upgrade:
        result.notes.append(left_out_words(len(bundle.needs_upgrade)))
    if board.emulated:
        result.notes.append("All times are emulated, and say nothing of a real board's speed.")
    if throttling := verdict.throttling_words(board.throttled or 0):
        result.notes.append(f"The board reports {', '.join(throttling)}. Check its supply and cooling.")
    link = f"{QEMU}, as a {settings.cpu}" if settings.link == QEMU else settings.link or ""
    result.setup = {
        "Bundle": f"{bundle.folder.resolve().name} ({bundle.upload.id:.12})",
        "Caveat": bundle.caveat,
        "Link": link,
    } | result.setup


def _facts(result: TrialResult) -> Facts:
    log, first = result.log, result.log.first_difference
    times = log.times_ms() if log.step_count else {}
    return {
        "passed": result.passed,
        "checks": [check._asdict() for check in result.checks],
        "first_difference": f"{first[0].title}, {first[1]}" if first else None,
        "flights": len(log.flights),
        "steps": log.step_count,
        "raw_frames": log.raw_frames,
        "emulated": result.board.emulated,
        "times_ms": {name: verdict.percentiles(ms) for name, ms in times.items()},
        "board": result.board.model_dump() | {"peak_memory_kib": result.peak_memory_kib},
        "upload": asdict(result.uploaded) if result.uploaded else None,
        "traffic": vars(result.traffic) if result.traffic else None,
        "notes": result.notes,
    }
