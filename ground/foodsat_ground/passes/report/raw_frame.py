"""One raw frame of the look-ahead camera, with the footprints that the flight had found in its frames."""

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import PolyCollection

from foodsat_ground.passes.campaign.camera.render import Exposing, render
from foodsat_ground.passes.campaign.camera.scene import MARGIN_KM
from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.run import PassRecord
from foodsat_ground.passes.opportunities.layout import OrbitPass
from foodsat_ground.report.page import Page
from foodsat_ground.weather.opacity import is_cloudy
from foodsat_onboard import Pose
from foodsat_shared.grid import LEVEL_ONE, UNKNOWN
from foodsat_shared.times import utc_text

# They stand out from white cloud and from the ground, and apart for the colour-blind.
CLEAR, CLOUDY, CAPTURED = "#ffd23f", "#1f6fd0", "#e4007c"
MOST_FOOTPRINTS = 3000


def _telling_moment(shown: Sequence[PassRecord]) -> tuple[PassRecord, Pose] | None:
    """Return the start of a capture at which later ones are in view, among both cloud and clear ground."""
    best, most = None, -1.0
    for record in shown:
        layout, steps, flight = (
            record.overflight.layout,
            record.flown["ours"].steps,
            record.flown["ours"].flight,
        )
        if not isinstance(layout, OrbitPass) or not layout.camera or steps is None or not flight:
            continue
        captures, cols = steps[steps["capture"]], layout.shape[1]
        # The board judges only footprints of some worth, and the picture outlines only those.
        judged = flight.cloud_seen != UNKNOWN
        for step in captures:
            first, end = int(step["row"]) + layout.look_ahead // 4, int(step["row"]) + layout.look_ahead
            in_view = slice(first * cols, min(end, layout.shape[0]) * cols)
            cloudy = is_cloudy(record.opacity[in_view][judged[in_view]])
            later = np.count_nonzero((captures["row"] > first) & (captures["row"] < end))
            if (score := float(np.sqrt(later) * (1 + min(cloudy.sum(), (~cloudy).sum())))) > most:
                attitude = step["roll_microdeg"] / 1e6, step["pitch_microdeg"] / 1e6
                best, most = (record, Pose(int(step["start_unix_ms"]), *attitude)), score
    return best


def add_raw_frame(page: Page, campaign: Campaign, shown_run: int, shown: Sequence[PassRecord]) -> None:
    """Only real passes that have a camera and clouds get this section."""
    if not campaign.sky or not (moment := _telling_moment(shown)):
        return
    record, pose = moment
    layout, (_, _, steps, flight, *_) = record.overflight.layout, record.flown["ours"]
    assert isinstance(layout, OrbitPass) and layout.camera and flight and steps is not None
    camera, options, policy, (rows, cols) = layout.camera, campaign.options, flight.policy, layout.shape
    scene = campaign.raw_camera(layout, shown_run).scene
    counts = render(layout, scene, pose, Exposing(float(options.gain), float(options.noise_levels)))

    edge = (pose.unix_ms - layout.start_unix_ms) // layout.step_ms - layout.lead_rows + layout.look_ahead
    spot_rows = np.append(np.arange(rows).repeat(cols), [target.row for target in policy.targets])
    seen = flight.cloud_seen
    spots = np.flatnonzero((seen != UNKNOWN) & (spot_rows < edge)).tolist()
    outlines = {spot: found for spot in spots if (found := policy.outline(spot, pose)) is not None}
    taken = steps[steps["capture"]]
    captured = np.where(
        taken["target"] < 0, taken["row"] * cols + taken["col"], rows * cols + taken["target"]
    )
    groups = {
        "seen as cloudy": ([spot for spot in outlines if seen[spot] >= LEVEL_ONE / 2], CLOUDY),
        "seen as clear": ([spot for spot in outlines if seen[spot] < LEVEL_ONE / 2], CLEAR),
        "captured later": ([spot for spot in captured.tolist() if spot in outlines], CAPTURED),
    }

    source = "by the cloud detector" if campaign.imagery else "from exact flags, not from these pixels"
    caption = (
        f"{policy.satellite} at {utc_text(pose.unix_ms)[:19].replace('T', ' ')} UTC in run {shown_run}, with "
        f"a roll of {pose.roll_deg:.0f}° and a pitch of {pose.pitch_deg:.0f}°. The frame is rendered, with "
        f"clouds {scene.cloud_height_km:.1f} km high, where the board assumes {camera.cloud_height_km:g} km. "
        f"Each footprint of any worth was judged once, as it came into view, {source}. Beyond "
        f"{MARGIN_KM} km from the pass's reach, the scene is mirrored."
    )
    page.heading("What the camera sees")
    with page.figure("raw_frame", caption, 6.6, 8) as figure:
        axes = figure.subplots()
        axes.imshow(camera.levels_of(counts), interpolation="antialiased")
        width = 0.8 if len(outlines) < MOST_FOOTPRINTS else 0.2
        for label, (chosen, colour) in groups.items():
            # Drawn a little small, so that neighbours do not cover each other's edges.
            polygons = [(3 * outlines[spot] + outlines[spot].mean(axis=0)) / 4 for spot in chosen]
            fill = colour if colour == CAPTURED else "none"
            axes.add_collection(
                PolyCollection(polygons, facecolors=fill, edgecolors=colour, linewidths=width, label=label)
            )
        axes.set_axis_off()
        for handle in figure.legend(loc="outside lower center", ncols=3, frameon=False).get_patches():
            handle.set_linewidth(2)
