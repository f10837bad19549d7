"""The files that a trial on a board leaves."""

from collections.abc import Iterator
from pathlib import Path

from foodsat_ground.report.hil.junit import junit_xml
from foodsat_ground.report.hil.page import hil_page
from foodsat_ground.simulate.hil.outcome import Outcome
from foodsat_shared.tables import Row, write_csv

JUNIT, STEPS = "junit.xml", "steps.csv"


def write_reports(draft: Path, outcome: Outcome) -> None:
    hil_page(outcome).save(draft)
    (draft / JUNIT).write_bytes(junit_xml(outcome))
    times = [f"{name}_ms" for name in outcome.book.times_ms()]
    write_csv(draft / STEPS, ("policy", "run", "step", "row", "col", "capture", *times), _step_rows(outcome))


def _step_rows(outcome: Outcome) -> Iterator[Row]:
    book, times = outcome.book, outcome.book.times_ms()
    for flown in book.flights:
        for number, (row, col, capture, *_) in enumerate(book.steps_of(flown).tolist()):
            decision = {"step": number + 1, "row": int(row), "col": int(col), "capture": int(capture)}
            taken = {
                f"{name}_ms": round(float(ms[flown.first_step + number]), 4) for name, ms in times.items()
            }
            yield {"policy": flown.name, "run": flown.run} | decision | taken
