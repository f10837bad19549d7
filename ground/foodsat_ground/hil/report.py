"""The report of a trial on a board, and the files beside it."""

from pathlib import Path

from foodsat_ground.hil.charts import draw_difference, draw_flights, draw_health, draw_times
from foodsat_ground.hil.junit import junit_xml
from foodsat_ground.hil.step_table import write_step_table
from foodsat_ground.hil.verdict import PERCENTILES, TrialResult, percentiles, throttling_words
from foodsat_ground.report.page import Page

JUNIT, STEPS = "junit.xml", "steps.csv"
NOT_REPORTED = "not reported"
TIME_NAMES = {
    "scrub": "scrub the tables",
    "frame": "take the frame",
    "infer": "infer",
    "reduce": "cut tiles, and observe",
    "decide": "decide",
    "board": "total on the board",
    "link": "link",
    "round_trip": "round trip",
}


def write_reports(draft: Path, result: TrialResult) -> None:
    hil_page(result).save(draft)
    (draft / JUNIT).write_bytes(junit_xml(result))
    write_step_table(draft / STEPS, result.log)


def hil_page(result: TrialResult) -> Page:
    log, failed = result.log, [check.name for check in result.checks if check.passed is False]
    passed = "The board decided as the host did." if log.step_count else "Nothing was flown."
    page = Page(
        f"Hardware in the loop: {'failed' if failed else 'passed'}",
        f"These checks failed: {', '.join(failed)}." if failed else passed,
    )
    headlines = {
        f"steps, in {len(log.flights):,} flight(s)": f"{log.step_count:,}",
        "flights that differ": f"{sum(bool(record.faults) for record in log.flights):,}",
    }
    if log.step_count:
        name = "a step on the board, 99th percentile" + ", emulated" * result.board.emulated
        headlines[name] = f"{percentiles(log.board_ms())['p99']:.3g} ms"
    page.headlines(headlines | {"kernel": result.board.kernel or "none"})
    for note in result.notes:
        page.note(note)
    page.include("hil_checks.html", checks=result.checks)
    if log.first_difference:
        _difference(page, result)
    if log.step_count:
        _times(page, result)
    if any(example.record.steps for example in log.examples.values()):
        page.heading("Flights")
        draw_flights(page, log)
    _board(page, result)
    _link(page, result)
    return page


def _difference(page: Page, result: TrialResult) -> None:
    assert result.log.first_difference
    record, difference = result.log.first_difference
    page.heading("The first difference")
    what = {"Flight": record.title, "Step": difference.step, "What": difference.kind + difference.where}
    page.details(what | {"Host": difference.host, "Board": difference.board})
    draw_difference(page, difference)


def _times(page: Page, result: TrialResult) -> None:
    page.heading("Emulated times" if result.board.emulated else "Times")
    rows = [
        (TIME_NAMES[name], *(f"{ms:,.3f}" for ms in percentiles(times_ms).values()))
        for name, times_ms in result.log.times_ms().items()
    ]
    caption = (
        "The deadline applies to the total on the board. The link's time is the round trip minus that total."
    )
    page.table(("ms a step", *PERCENTILES), rows, caption, ours=TIME_NAMES["board"])
    draw_times(page, result)


def _board(page: Page, result: TrialResult) -> None:
    board, peak_kib, hottest_c = result.board, result.peak_memory_kib, result.hottest_c
    throttling = ", ".join(throttling_words(board.throttled or 0)) or "none"
    page.heading("The board")
    page.details(
        {
            "Name": board.name or NOT_REPORTED,
            "Machine": (board.machine or NOT_REPORTED) + ", running an emulator" * board.emulated,
            "Software": board.software or NOT_REPORTED,
            "The server's peak memory": f"{peak_kib / 1024:.1f} MiB" if peak_kib else NOT_REPORTED,
            "Highest temperature": NOT_REPORTED if hottest_c is None else f"{hottest_c:.1f} °C",
            "Throttling": NOT_REPORTED if board.throttled is None else throttling,
        }
    )
    draw_health(page, result.log)


def _link(page: Page, result: TrialResult) -> None:
    page.heading("Set-up and traffic")
    details = {name: value for name, value in result.setup.items() if value}
    if traffic := result.traffic:
        details["Uplink"] = f"{traffic.bytes_up:,} bytes in {traffic.packets_up:,} packets"
        details["Downlink"] = f"{traffic.bytes_down:,} bytes"
        details["Packets sent again"] = f"{traffic.sent_again:,}"
        details["Garbled replies"] = f"{traffic.garbled:,}"
    page.details(details)
