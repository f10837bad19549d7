"""The table of every step of a trial: the board's decision and its times."""

from collections.abc import Iterator
from pathlib import Path

from foodsat_ground.hil.step_log import StepLog
from foodsat_onboard.steps import Manoeuvre
from foodsat_shared.tables import Row, write_csv
from foodsat_shared.times import utc_text

MANOEUVRE_COLUMNS = ("slew_utc", "time_utc", "end_utc", "roll_deg", "pitch_deg", "target_number")


def _manoeuvre_row(capture: Manoeuvre | None) -> dict[str, object]:
    if capture is None:
        return dict.fromkeys(MANOEUVRE_COLUMNS)
    times = map(utc_text, (capture.decided_unix_ms, capture.start_unix_ms, capture.end_unix_ms))
    values = *times, capture.roll_deg, capture.pitch_deg, capture.target
    return dict(zip(MANOEUVRE_COLUMNS, values, strict=True))


def _step_rows(log: StepLog) -> Iterator[Row]:
    times = log.times_ms()
    for record in log.flights:
        for number, (row, col, capture, *_) in enumerate(log.steps_of(record).tolist()):
            decision = {"step": number + 1, "row": int(row), "col": int(col), "capture": int(capture)}
            taken = {
                f"{name}_ms": round(float(ms[record.first_step + number]), 4) for name, ms in times.items()
            }
            manoeuvre = _manoeuvre_row(record.captures.get(number + 1))
            yield {"policy": record.name, "run": record.run, **decision, **taken, **manoeuvre}


def write_step_table(path: Path, log: StepLog) -> None:
    times = [f"{name}_ms" for name in log.times_ms()]
    columns = "policy", "run", "step", "row", "col", "capture", *times, *MANOEUVRE_COLUMNS
    write_csv(path, columns, _step_rows(log))
