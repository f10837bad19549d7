"""The simulated look-ahead camera, and the detector that real passes are planned with."""

import numpy as np
import pytest

import foodsat_ground as fg
from foodsat_ground.data.model.detector import built_in_detector, read_detector
from foodsat_ground.mission.plan import plan
from foodsat_ground.mission.settings import PlanSettings
from foodsat_ground.orbits.ephemeris import ground_points
from foodsat_ground.passes.campaign.camera.raw_frames import RawCamera
from foodsat_ground.passes.campaign.camera.render import Exposing, render
from foodsat_ground.passes.campaign.camera.scene import camera_axes, scene_of
from foodsat_ground.passes.campaign.camera.shutter import Shutter
from foodsat_ground.passes.campaign.stage import simulate_passes
from foodsat_ground.passes.settings import CampaignOptions
from foodsat_ground.passes.solver.table import Outlook
from foodsat_ground.passes.spacecraft import read_spacecraft
from foodsat_ground.passes.store import read_problem
from foodsat_ground.tasking.opened import open_plan
from foodsat_onboard import Pose
from foodsat_shared import FoodsatError
from tests.cameras import COLS, LEAD_ROWS, ROWS, STEP_MS, policy_of, short_pass
from tests.clouds import save_raster
from tests.passes import FROM, hilly_need, tle_text, write_map

UNKNOWN = 255
ODD_CAMERA = {"distortion": [-0.15, 0.02], "side_deg": -5, "twist_deg": 170, "centre_px": [300, 255]}
ODD_SENSOR = {"bits": 12, "bands": "bgr", "gain": [1.2, 1, 1.5], "offset": 200}
CLOUDY = np.random.default_rng(1).random(ROWS * COLS + 1) < 0.5
SPOTS = np.where(CLOUDY, 0.7, 0.0).astype(np.float32)


def fly(layout, whole=False, **options):
    camera, flight = RawCamera(layout, SPOTS, None, None, CampaignOptions(), 0), policy_of(layout).start()
    camera.options, detector = CampaignOptions.model_construct(**options), built_in_detector().model()

    def watch():
        for pixels, pose in camera.frames(flight, whole):
            flight.see(detector, pixels, pose)

    return flight.fly_watched(watch), flight.cloud_seen


@pytest.mark.parametrize("lookahead", [{}, ODD_CAMERA | ODD_SENSOR], ids=["plain", "odd"])
def test_the_board_finds_each_footprints_cloud_in_rendered_frames(lookahead):
    steps, seen = fly(short_pass(target_rows=(20,), **lookahead))
    known = seen != UNKNOWN
    assert known.sum() > 400 and known[-1] and np.abs(steps["roll_microdeg"]).max() > 3e6
    assert np.mean((seen >= 127)[known] == CLOUDY[known]) > 0.9


def test_frames_that_are_sharp_only_where_sampled_give_the_same_flight():
    layout = short_pass(target_rows=(20,), width_px=320, height_px=240, period_s=10)
    for part, whole in zip(fly(layout, noise_levels=4), fly(layout, True, noise_levels=4), strict=True):
        assert part.tolist() == whole.tolist()


def test_clouds_are_drawn_where_their_height_puts_them():
    spots, spot = np.zeros(ROWS * COLS, np.float32), 20 * COLS + 1
    spots[spot] = 1
    scene = scene_of(short_pass(), spots, None, None, 4)
    layout = short_pass(cloud_height_km=scene.cloud_height_km)
    pose = Pose(layout.start_unix_ms + LEAD_ROWS * STEP_MS, 15, -10, 3)
    white = np.argwhere(render(layout, scene, pose, Exposing())[150:, :, 2] > 200)[:, ::-1] + (0, 150)
    at_height = policy_of(layout).outline(spot, pose).mean(axis=0)
    on_ground = policy_of(short_pass(cloud_height_km=0)).outline(spot, pose).mean(axis=0)
    assert np.hypot(*(white.mean(axis=0) - at_height)) < 1 < 2 < np.hypot(*(on_ground - at_height))


def test_the_scene_of_a_reports_frame_reaches_as_far_as_the_camera_sees():
    """Beyond a scene the ground is mirrored, which would draw coasts and seams that do not exist."""
    layout = short_pass()
    pose = Pose(layout.start_unix_ms + layout.end_ms // 2, 25.0, 0.0)
    position, (right, down, axis) = camera_axes(layout, pose)
    x, y = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 500, 1)) / layout.camera.focal_px
    points = ground_points(
        position, axis + x * layout.camera.width_px * right + y * layout.camera.height_px * down
    )
    points = points[np.isfinite(points[:, 0])]
    sheets = [scene_of(layout, SPOTS, None, None, 0, whole_frame).sheet for whole_frame in (None, pose)]
    usual, wide = (
        ((one.locate(points) >= 0) & (one.locate(points) < one.shape)).all(axis=1) for one in sheets
    )
    assert usual.mean() < 0.9 and wide.mean() > 0.995


def test_frames_keep_coming_late_while_the_body_turns_within_its_limits():
    layout = short_pass(period_s=1, latency_s=2)
    shutter, flight, poses = Shutter(layout, 0), policy_of(layout).start(), []

    def watch():
        poses.extend(exposure.pose for exposure in shutter.arrived(flight))
        assert 2000 <= flight.unix_ms - poses[-1].unix_ms <= 3000

    steps = flight.fly_watched(watch)
    unix_ms, roll_deg = np.array(poses)[:, :2].T
    assert np.ptp(roll_deg) > 3 and set(np.diff(unix_ms)) <= {999, 1000, 1001}
    assert np.abs(np.diff(roll_deg)).max() < 1.5 * layout.satellite.agility.rate_deg_s
    for step in steps[steps["capture"] & (steps["end_unix_ms"] < unix_ms[-1])]:
        during = (step["start_unix_ms"] <= unix_ms) & (unix_ms <= step["end_unix_ms"])
        assert roll_deg[during] == pytest.approx(step["roll_microdeg"] / 1e6)


def test_the_plan_expects_what_a_detector_that_errs_would_report():
    clear = np.random.default_rng(3).random((20, 5000)) < 0.5
    believed = Outlook(np.zeros(5000), clear, np.zeros(6), miss=0.1, false_alarm=0.3).believed_clear()
    for level in np.unique(believed):
        assert clear[believed == level].mean() == pytest.approx(level, abs=0.01)
    assert np.mean(believed[clear] < 0.5) == pytest.approx(0.3, abs=0.01)


@pytest.fixture
def planned(tmp_path):
    (tmp_path / "one.tle").write_text(tle_text())

    def planned(lookahead):
        (tmp_path / "craft.toml").write_text(f"[imager]\nfootprint_km = 23\n{lookahead}")
        orbit = {
            "tle": tmp_path / "one.tle",
            "spacecraft": [tmp_path / "craft.toml"],
            "from": FROM,
            "days": 3,
        }
        settings = PlanSettings(mission="pass", budget=6, **orbit)
        plan(write_map(tmp_path / "need.tif", hilly_need()), tmp_path / "bundle", settings)
        return tmp_path / "bundle"

    return planned


def simulated(bundle, **options):
    return simulate_passes(open_plan(bundle, None), bundle.parent / "out", CampaignOptions(runs=6, **options))


def test_real_passes_get_the_shipped_detector_and_fly_on_its_pixels(planned, tmp_path):
    bundle = planned("[lookahead]")
    assert read_detector(bundle).section == built_in_detector().section
    assert read_problem(bundle, "main").choices.miss == built_in_detector().errors.real.miss
    imagery = save_raster(tmp_path / "day.tif", np.full((3, 40, 40), 70, np.uint8))
    flags, pixels = simulated(bundle), simulated(bundle, imagery=imagery)
    assert "exact cloud flags" in flags["sees"] and "raw frames" in pixels["sees"]
    assert (tmp_path / "out/raw_frame.png").exists()
    for facts in flags, pixels:
        policies = facts["overall"]["policies"]
        assert policies["ours"]["share_lost"]["value"] < policies["blind"]["share_lost"]["value"] / 2


def test_the_detector_is_model_enough_for_a_camera_with_faults(planned, tmp_path):
    imagery = save_raster(tmp_path / "day.tif", np.full((3, 40, 40), 70, np.uint8))
    flown = fg.simulate(planned("[lookahead]"), imagery=imagery, noise_levels=3, runs=1)
    assert "raw frames" in flown.summary["sees"]


def test_a_simulation_sees_only_what_the_camera_could(planned):
    bundle = planned("[lookahead]\nside_deg = 80\nhfov_deg = 20")
    simulated(bundle)
    seen = np.genfromtxt(bundle.parent / "out/decisions.csv", delimiter=",", names=True)["cloud"]
    assert len(seen) and np.isnan(seen).all()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("distortion = -0.6", "turns back"),
        ("gain = [1, 2]", "one each"),
        ("offset = 255", "not below 255"),
        ("centre_px = [700, 10]", "outside"),
        ('bands = "rgba"', "bands"),
    ],
)
def test_an_impossible_camera_is_refused(tmp_path, keys, cause):
    (tmp_path / "craft.toml").write_text(f"[lookahead]\n{keys}")
    with pytest.raises(FoodsatError, match=f"craft.toml, lookahead.*{cause}"):
        read_spacecraft(tmp_path / "craft.toml")
