"""One raw frame of the look-ahead camera, with the footprints that the flight had found in its frames."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.collections import PolyCollection

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.campaign.camera.render import Exposing, render
from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.run import PassRecord
from foodsat_ground.passes.opportunities.layout import OrbitPass
from foodsat_ground.report.page import Page
from foodsat_ground.weather.opacity import is_cloudy
from foodsat_onboard import Flight, Pose
from foodsat_onboard.steps import Steps
from foodsat_shared.grid import LEVEL_ONE, UNKNOWN
from foodsat_shared.times import utc_text

CLOUDY, CLEAR, CAPTURED = "seen as cloudy", "seen as clear", "captured later"
# They stand out from white cloud and from the ground, and apart for the colour-blind.
COLOURS = {CLOUDY: "#1f6fd0", CLEAR: "#ffd23f", CAPTURED: "#e4007c"}
MOST_FOOTPRINTS = 3000


class _Moment(NamedTuple):
    """The start of a capture."""

    layout: OrbitPass
    flight: Flight  # finished
    captures: Steps  # all those of the pass
    pose: Pose


def _moments(record: PassRecord) -> Iterator[tuple[float, _Moment]]:
    """Score each moment by the later captures in view, and by how much it shows of both cloud and ground."""
    layout, flown = record.overflight.layout, record.flown["ours"]
    if not (isinstance(layout, OrbitPass) and layout.camera and flown.flight and flown.steps is not None):
        return
    captures, (rows, cols) = flown.steps[flown.steps["capture"]], layout.shape
    # The board judges only footprints of some worth, and the picture outlines only those.
    judged = flown.flight.cloud_seen != UNKNOWN
    for step in captures:
        first, end = int(step["row"]) + layout.look_ahead // 4, int(step["row"]) + layout.look_ahead
        in_view = slice(first * cols, min(end, rows) * cols)
        cloudy = is_cloudy(record.opacity[in_view][judged[in_view]])
        later = np.count_nonzero((captures["row"] > first) & (captures["row"] < end))
        score = float(np.sqrt(later) * (1 + min(cloudy.sum(), (~cloudy).sum())))
        pose = Pose(int(step["start_unix_ms"]), step["roll_microdeg"] / 1e6, step["pitch_microdeg"] / 1e6)
        yield score, _Moment(layout, flown.flight, captures, pose)


def _outlines(moment: _Moment) -> dict[str, list[Floats]]:
    """Return the outlines in the frame of the footprints that have been judged by then, by their label."""
    layout, flight, captures, pose = moment
    (rows, cols), policy, seen = layout.shape, flight.policy, flight.cloud_seen
    edge = (pose.unix_ms - layout.start_unix_ms) // layout.step_ms - layout.lead_rows + layout.look_ahead
    spot_rows = np.append(np.arange(rows).repeat(cols), [target.row for target in policy.targets])
    cells = captures["row"] * cols + captures["col"]
    captured = np.where(captures["target"] < 0, cells, rows * cols + captures["target"])
    outlines: dict[str, list[Floats]] = {label: [] for label in COLOURS}
    for spot in np.flatnonzero((seen != UNKNOWN) & (spot_rows < edge)).tolist():
        if (outline := policy.outline(spot, pose)) is not None:
            outlines[CLOUDY if seen[spot] >= LEVEL_ONE / 2 else CLEAR].append(outline)
            if spot in captured:
                outlines[CAPTURED].append(outline)
    return outlines


def _caption(campaign: Campaign, run: int, moment: _Moment, cloud_height_km: float) -> str:
    layout, pose, imagery = moment.layout, moment.pose, campaign.imagery
    assert layout.camera
    judged = (
        "The cloud detector judged each footprint of any worth once, as it came into view."
        if imagery
        else "The outlines show exact cloud flags: no detector looked at these pixels."
    )
    ground = f"{imagery.imagery.name} where that has data, and elsewhere " if imagery else ""
    return (
        f"A rendered frame of the look-ahead camera of {layout.satellite.name}, at "
        f"{utc_text(pose.unix_ms)[:19].replace('T', ' ')} UTC in run {run}, with a roll of "
        f"{pose.roll_deg:.0f}° and a pitch of {pose.pitch_deg:.0f}°. {judged} The clouds are "
        f"{cloud_height_km:.1f} km high, and the board assumes {layout.camera.cloud_height_km:g} km. The "
        f"ground is {ground}NASA's Blue Marble."
    )


def add_raw_frame(page: Page, campaign: Campaign, shown_run: int, shown: Sequence[PassRecord]) -> None:
    """Only passes on an orbit that have a camera and clouds get this section."""
    if not (campaign.sky and (moments := [each for record in shown for each in _moments(record)])):
        return
    _, moment = max(moments, key=lambda scored: scored[0])
    layout, options, outlines = moment.layout, campaign.options, _outlines(moment)
    assert layout.camera
    scene = campaign.scene_in_view(layout, shown_run, moment.pose)
    counts = render(layout, scene, moment.pose, Exposing(float(options.gain), float(options.noise_levels)))
    width = 0.8 if sum(map(len, outlines.values())) < MOST_FOOTPRINTS else 0.2
    page.heading("What the camera sees")
    with page.figure(
        "raw_frame", _caption(campaign, shown_run, moment, scene.cloud_height_km), 6.6, 8
    ) as figure:
        axes = figure.subplots()
        axes.imshow(layout.camera.levels_of(counts), interpolation="antialiased")
        for label, colour in COLOURS.items():
            # Drawn a little small, so that neighbours do not cover each other's edges.
            polygons = [(3 * outline + outline.mean(axis=0)) / 4 for outline in outlines[label]]
            fill = colour if label == CAPTURED else "none"
            axes.add_collection(
                PolyCollection(polygons, facecolors=fill, edgecolors=colour, linewidths=width, label=label)
            )
        axes.set_axis_off()
        for handle in figure.legend(loc="outside lower center", ncols=3, frameon=False).get_patches():
            handle.set_linewidth(2)
