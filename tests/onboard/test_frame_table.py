"""`foodsat-onboard run` on a table of raw frames."""

import csv

import numpy as np
import pytest
from PIL import Image

from foodsat_ground.data.bundle import edit_bundle
from foodsat_ground.data.model.detector import built_in_detector
from foodsat_onboard import Pose
from foodsat_onboard.frame_table import read_frame_table
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import policy_file
from foodsat_shared.times import utc_text
from tests.cameras import blotched_frame, policy_of, short_pass
from tests.policies import steps_of

HEADER = "file,time_utc,roll_deg,pitch_deg\n"


@pytest.fixture(scope="module")
def policy():
    return policy_of(short_pass(width_px=320, height_px=240, bands="bgr"))


@pytest.fixture
def bundle(tmp_path, policy):
    with edit_bundle(tmp_path / "bundle") as draft:
        built_in_detector().add_to(draft)
        draft.add(policy_file("short"), policy.content)
        draft.manifest["policies"]["short"] = {"plan": "short", "mission": "pass", "id": policy.id}
    return tmp_path / "bundle"


def write_table(folder, policy, frames):
    """One frame every 20 s from the start. Return their poses."""
    poses = [Pose(policy.start_unix_ms + 20_000 * number, 2.5 * number) for number in range(len(frames))]
    for number, frame in enumerate(frames):
        if frame is not None:
            Image.fromarray(frame).save(folder / f"{number}.png")
    lines = [
        f"{number}.png,{utc_text(pose.unix_ms)},{pose.roll_deg},0\n" for number, pose in enumerate(poses)
    ]
    (folder / "frames.csv").write_text(HEADER + "".join(reversed(lines)))
    return poses


@pytest.mark.parametrize("engine", ["native", "litert"])
def test_a_table_flies_as_the_library_does(onboard, bundle, policy, tmp_path, engine):
    frames, detector = [blotched_frame(seed, (240, 320)) for seed in range(8)], built_in_detector().model()
    waiting = list(zip(frames, write_table(tmp_path, policy, frames), strict=True))

    def show(flight):
        while waiting and waiting[0][1].unix_ms <= flight.unix_ms:
            frame, pose = waiting.pop(0)
            flight.see(detector, frame[..., ::-1], pose)

    facts = onboard.facts("run", bundle, tmp_path / "frames.csv", "--engine", engine)
    flown = [(step["row"], step["col"], step["capture"]) for step in facts["steps"]]
    assert flown == steps_of(policy.start(), show) != steps_of(policy.start())
    assert facts["frames_used"] == 8


def test_the_log_has_no_cloud_from_unusable_frames_and_gives_each_cause(onboard, bundle, policy, tmp_path):
    write_table(tmp_path, policy, [np.full((240, 320, 3), level, np.uint8) for level in (0, 255)] + [None])
    said = onboard.run("run", bundle, tmp_path / "frames.csv", "--out", tmp_path / "log.csv").stdout
    rows = list(csv.DictReader((tmp_path / "log.csv").open()))
    assert " ".join(row["frame_fault"] for row in rows).split() == ["black", "saturated", "unreadable"]
    assert {row["cloud"] for row in rows} == {""} and "0.png: it is black" in said


def test_triage_reads_a_log_that_has_frame_faults(onboard, bundle, policy, tmp_path):
    write_table(tmp_path, policy, [np.zeros((240, 320, 3), np.uint8)])
    steps = onboard.facts("run", bundle, tmp_path / "frames.csv", "--out", tmp_path / "log.csv")["steps"]
    pictures = [tmp_path / "0.png"] * sum(step["capture"] for step in steps)
    assert len(onboard.facts("triage", bundle, *pictures, "--log", tmp_path / "log.csv")["queue"]) == len(
        pictures
    )
    assert next(csv.DictReader((tmp_path / "log.csv").open()))["frame_fault"] == "black"


@pytest.mark.parametrize(("flag", "needs"), [("--free-mb", "capture_mb"), ("--charge-wh", "[power]")])
def test_a_state_that_the_spacecraft_does_not_count_is_refused(onboard, bundle, policy, flag, needs):
    assert needs in onboard.refusal("run", bundle, "--time", utc_text(policy.start_unix_ms), flag, 0)


def test_frames_of_another_camera_are_a_mistake(onboard, bundle, policy, tmp_path):
    write_table(tmp_path, policy, [blotched_frame()])
    assert "0.png: it is uint8 [480, 640, 3], but" in onboard.refusal("run", bundle, tmp_path / "frames.csv")


def test_a_table_as_a_spreadsheet_saves_it_is_read_alike(tmp_path):
    (tmp_path / "plain.csv").write_text(HEADER + "a.png,2026-06-01T09:30:00.250Z,-1.5,2\n")
    saved = "\ufeffFrames;;;\r\n\r\nRoll deg;Time UTC;PITCH_DEG;File\r\n;;;\r\n"
    saved += "-1,5;2026-06-01 10:30:00.250+01:00;2; a.png"
    (tmp_path / "saved.csv").write_text(saved, encoding="utf-8")
    expected = [(tmp_path / "a.png", (1_780_306_200_250, -1.5, 2, 0))]
    assert read_frame_table(tmp_path / "plain.csv") == read_frame_table(tmp_path / "saved.csv") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,time_utc\na.png,2026-06-01T09:30Z", "names the columns"),
        (HEADER, "no frame"),
        (HEADER + "a.png,2026-06-01,0,0", "line 2: time_utc"),
        (HEADER + "a.png,2026-06-01T09:30Z,,0", "line 2: roll_deg"),
        (HEADER + "a.png,2026-06-01T09:30Z,1,5,2", "more cells"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, text, cause):
    (tmp_path / "frames.csv").write_text(text)
    with pytest.raises(FoodsatError, match=cause):
        read_frame_table(tmp_path / "frames.csv")


def test_bare_pixels_fly_as_an_array_does(onboard, bundle, policy, tmp_path):
    frame, start = blotched_frame(0, (240, 320)), utc_text(policy.start_unix_ms + 20_000)
    np.save(tmp_path / "0.npy", frame)
    frame.tofile(tmp_path / "0.rgb")
    frame[1:].tofile(tmp_path / "cut.rgb")
    facts = {}
    for name in "0.npy", "0.rgb":
        (tmp_path / "frames.csv").write_text(f"{HEADER}{name},{start},0,0\ncut.rgb,{start},0,0\n")
        facts[name] = onboard.facts("run", bundle, tmp_path / "frames.csv")
    assert facts["0.rgb"] == facts["0.npy"] and facts["0.rgb"]["frames_used"] == 1
    assert "229,440 bytes" in facts["0.rgb"]["unusable_frames"][0]


def test_bare_pixels_without_a_table_are_refused_as_a_raw_frame(onboard, bundle, policy, tmp_path):
    blotched_frame(0, (240, 320)).tofile(tmp_path / "0.rgb")
    said = onboard.refusal("run", bundle, tmp_path / "0.rgb", "--time", utc_text(policy.start_unix_ms))
    assert "0.rgb: it is a raw frame" in said


def test_frames_of_a_later_pass_are_not_dropped_in_silence(onboard, bundle, policy, tmp_path):
    write_table(tmp_path, policy, [blotched_frame(0, (240, 320))])
    with (tmp_path / "frames.csv").open("a") as table:
        table.write(f"later.png,{utc_text(policy.end_unix_ms + 6_000_000)},0,0\n")
    (cause,) = onboard.facts("run", bundle, tmp_path / "frames.csv")["unusable_frames"]
    assert "later.png on: taken after this pass" in cause
