"""The figures in the report of a trial."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from foodsat_ground.hil.comparator import Difference
from foodsat_ground.hil.step_log import ExampleFlight, StepLog
from foodsat_ground.hil.verdict import TrialResult, deadlines_ms
from foodsat_ground.report import style
from foodsat_ground.report.maps import draw_path, draw_picture
from foodsat_ground.report.page import Page
from foodsat_shared.grid import LEVEL_ONE, UNKNOWN
from foodsat_shared.link.messages import Observation, RawFrame, Source

UNSEEN_RGB, CLEAR_RGB = (214, 205, 185), (25, 65, 105)
LEAST_FLIGHTS_WIDTH = 8.0  # inches, for a title that holds a pass's name
MAX_DRAWN_STEPS = 2000
LEAST_DRAWN_STATUSES = 5
LEAST_MS = 1e-3
# Beyond this many times the slowest step, a deadline would flatten the chart.
FARTHEST_DEADLINE = 100


def draw_times(page: Page, result: TrialResult) -> None:
    times = result.log.times_ms()
    deadline_ms = deadlines_ms(result.log, result.deadline_ms).min()
    stride = -(-result.log.step_count // MAX_DRAWN_STEPS)
    starts = np.arange(0, result.log.step_count, stride)
    caption = "Left: each step in turn" + (f" (the slowest of every {stride})" if stride > 1 else "")
    with page.figure(
        "times", f"{caption}. Right: the percentage of steps that took no longer.", 3.6
    ) as figure:
        in_turn, ranked = figure.subplots(1, 2, width_ratios=(2, 1), sharey=True)
        shares = np.linspace(0, 100, 1001)
        for name, label, colour in (
            ("round_trip", "round trip", style.ORANGE),
            ("board", "on the board", style.BLUE),
        ):
            ms = np.maximum(times[name], LEAST_MS)
            in_turn.plot(starts + 1, np.maximum.reduceat(ms, starts), ".", color=colour, ms=3, label=label)
            ranked.plot(shares, np.percentile(ms, shares), color=colour)
        for axes in (in_turn, ranked):
            if deadline_ms < FARTHEST_DEADLINE * times["round_trip"].max():
                axes.axhline(deadline_ms, color=style.INK, linestyle="--", linewidth=1, label="deadline")
            axes.grid(axis="y")
        in_turn.set(xlabel="step", ylabel="ms, emulated" if result.board.emulated else "ms", yscale="log")
        in_turn.yaxis.set_major_formatter("{x:g}")
        in_turn.yaxis.set_minor_formatter(lambda ms, _: f"{ms:g}" if f"{ms:e}"[0] in "25" else "")
        ranked.set_xlabel("percentile")
        figure.legend(*in_turn.get_legend_handles_labels(), loc="outside upper left", ncols=3, markerscale=3)


def _seen_in(example: ExampleFlight) -> NDArray[np.uint8]:
    if example.camera:
        return example.camera.frame()[0]
    policy = example.flight.policy
    levels = example.flight.cloud_seen[: policy.cells].reshape(*policy.shape, 1)
    shades = CLEAR_RGB + levels / LEVEL_ONE * np.subtract(255, CLEAR_RGB)
    # Several pixels a cell keep their edges sharp.
    return np.where(levels == UNKNOWN, UNSEEN_RGB, shades).astype(np.uint8).repeat(4, 0).repeat(4, 1)


def draw_flights(page: Page, log: StepLog) -> None:
    examples = [example for example in log.examples.values() if example.record.steps]
    caption = "The board's own decisions in the first flight of each mission, over what its camera saw."
    if any(example.camera is None for example in examples):
        caption += " On an orbit, blue ground was found clear and white cloudy, and beige was not inferred."
    with page.figure("flights", caption, 5.0, max(5.4 * len(examples), LEAST_FLIGHTS_WIDTH)) as figure:
        for axes, example in zip(figure.subplots(1, len(examples), squeeze=False)[0], examples, strict=True):
            steps = log.steps_of(example.record)
            draw_picture(axes, _seen_in(example), example.flight.policy.shape, title=example.record.title)
            cells = np.column_stack([steps["row"], steps["col"]])
            if example.start:
                draw_path(axes, [example.start, *cells])
            else:
                draw_path(axes, cells if example.camera else cells[steps["capture"] > 0], ends=False)
                rows, cols = cells[steps["capture"] > 0].T
                axes.plot(cols, rows, "s", color=style.YELLOW, mec=style.INK, ms=7, label="capture")
                axes.legend(loc="lower right")


def draw_difference(page: Page, difference: Difference) -> None:
    observation = difference.cue
    if isinstance(observation, RawFrame) and observation.pixels.size:
        caption = (
            "The raw frame, in the camera's order of bands. It is rendered sharply only where it is sampled."
        )
        with page.figure("difference", caption, 5.0, 7.0) as figure:
            figure.subplots().imshow(observation.pixels / max(observation.pixels.max(), 1))
    if not isinstance(observation, Observation) or observation.source != Source.PIXELS:
        return
    if observation.pixels.shape[2] != 3:
        return
    row, col, rows, cols = observation.cells
    caption = "The frame of that step. A box marks the host's cell, where it lies in the frame."
    with page.figure("difference", caption, float(np.clip(8 * rows / cols + 1, 1.5, 4)), 8) as figure:
        axes: Axes = figure.subplots()
        edges = col - 0.5, col + cols - 0.5, row + rows - 0.5, row - 0.5
        axes.imshow(observation.pixels[..., :3], extent=edges)
        if difference.cell:
            corner = difference.cell[1] - 0.5, difference.cell[0] - 0.5
            axes.add_patch(Rectangle(corner, 1, 1, fill=False, color=style.VERMILION, linewidth=2.5))
        axes.set(xlim=edges[:2], ylim=edges[2:], xlabel="column", ylabel="row")
        axes.locator_params(integer=True, min_n_ticks=1)


def draw_health(page: Page, log: StepLog) -> None:
    series = {
        "memory, MiB": [(step, each.memory_kib / 1024) for step, each in log.statuses if each.memory_kib],
        "temperature, °C": [
            (step, each.temperature_c) for step, each in log.statuses if each.temperature_c is not None
        ],
    }
    series = {label: points for label, points in series.items() if len(points) >= LEAST_DRAWN_STATUSES}
    if not series:
        return
    with page.figure("health", "As the board reported between flights.", 2.6, 5.4 * len(series)) as figure:
        for axes, label in zip(figure.subplots(1, len(series), squeeze=False)[0], series, strict=True):
            steps, values = np.array(series[label]).T
            axes.plot(steps, values)
            axes.set(xlabel="step", ylabel=label, ylim=(min(values.min(), 0), 1.2 * values.max()))
            axes.grid(axis="y")
