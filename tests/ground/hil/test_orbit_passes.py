import csv
import shutil

import numpy as np
import pytest

import foodsat_ground as fg
from foodsat_ground.hil.bundle import open_bundle
from foodsat_ground.hil.settings import HilSettings
from foodsat_ground.hil.stage import hil
from foodsat_ground.passes.store import read_problem
from foodsat_onboard import Policy
from foodsat_onboard.frame_table import read_frame_table
from foodsat_onboard.frames import read_raw_frame
from foodsat_onboard.link.board import Board
from foodsat_onboard.link.cameras import CommandCamera, FolderCamera
from foodsat_shared import FoodsatError
from foodsat_shared.link.listing import Role
from foodsat_shared.link.messages import Answer, Command, RawFrame, SpacecraftState
from foodsat_shared.times import utc_text
from tests.boards import SMALL_CAMERA, plan_real_passes, server_thread
from tests.cameras import blotched_frame

CAPTURE = "roll_deg", "pitch_deg"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return plan_real_passes(tmp_path_factory.mktemp("real"))


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    for figure in ("draw_times", "draw_health"):
        monkeypatch.setattr(f"foodsat_ground.hil.report.{figure}", lambda *_: None)


def run(bundle, folder, board=None, **settings):
    with server_thread(folder / "store", **board or {}) as url:
        return hil(bundle, folder / "out", HilSettings(**{"link": url, "runs": 1} | settings))


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def captures_in(facts):
    return [row for row in rows_of(facts["report"].with_name("steps.csv")) if row["capture"] == "1"]


@pytest.mark.parametrize("engine", ["native", "litert"])
def test_the_board_captures_what_foodsat_simulate_did_from_raw_frames(bundle, tmp_path, engine):
    camera = {"imagery": bundle.with_name("day.tif"), "seed": 3}
    fg.simulate(bundle, runs=1, show_run=0, **camera).save(tmp_path / "simulated")
    facts = run(bundle, tmp_path, engine=engine, **camera)
    assert all(check["passed"] for check in facts["checks"]) and facts["raw_frames"] > 20
    simulated, flown = rows_of(tmp_path / "simulated/captures.csv"), captures_in(facts)
    assert [row["start_utc"] for row in simulated] == [row["time_utc"] for row in flown]
    for name in CAPTURE:
        assert [float(row[name]) for row in simulated] == pytest.approx(
            [float(row[name]) for row in flown], abs=1e-3
        )
    assert {bool(row["target_number"]) for row in flown} == {True, False}


def test_the_state_and_failed_captures_reach_the_board_through_every_fault(bundle, tmp_path):
    told = []

    class Listening(Board):
        def answer(self, code, body):
            told.append(SpacecraftState.unpack(body) if code == Command.SYNC else code)
            return super().answer(code, body)

    faults = {"off_plan": True, "failed_captures": 0.5, "flip_bit": True, "drop": 0.01}
    facts = run(bundle, tmp_path, {"kind": Listening, "allows_faults": True}, record=True, **faults)
    states = [each for each in told if isinstance(each, SpacecraftState)]
    assert facts["passed"] and Command.CAPTURE_FAILED in told and len(states) == facts["flights"]
    assert all(each.has_storage and each.has_charge and each.roll_microdeg for each in states)
    flown = captures_in(facts)
    assert hil(bundle, tmp_path / "judged", HilSettings(replay=facts["recording"]))["steps"] == facts["steps"]
    with server_thread(tmp_path / "other") as url:
        again = hil(bundle, tmp_path / "again", HilSettings(link=url, replay=facts["recording"]))
    assert again["passed"] and [row["time_utc"] for row in captures_in(again)] == [
        row["time_utc"] for row in flown
    ]


def test_the_saved_frames_are_those_that_the_board_got_in_the_first_flight(bundle, tmp_path):
    sent = []

    class Listening(Board):
        def answer(self, code, body):
            sent.extend([RawFrame.unpack(body)] if code == Command.SEE else [])
            return super().answer(code, body)

    first = min((bundle / "policies").iterdir())
    run(bundle, tmp_path, name=first.stem, save_frames=True)
    facts = run(
        bundle, tmp_path, {"kind": Listening}, name=first.stem, runs=2, save_frames=True, off_plan=True
    )
    listed = read_frame_table(facts["frames"])
    assert facts["passed"] and 1 < len(listed) < len(sent)
    assert sorted(facts["frames"].parent.glob("*.rgb")) == [path for path, _ in listed]
    for (path, pose), frame in zip(listed, sent, strict=False):
        assert pose.native_fields() == (frame.unix_ms, *frame.angles_microdeg)
        assert np.array_equal(read_raw_frame(path, Policy(first).camera), frame.pixels)


def with_a_full_disk(code, body):
    return SpacecraftState.unpack(body)._replace(free_kb=0).pack() if code == Command.SYNC else body


def with_a_late_clock(code, body):
    return (
        (int.from_bytes(body[:8], "big") + 900).to_bytes(8, "big") + body[8:] if code == Command.SEE else body
    )


@pytest.mark.parametrize(
    ("change", "said"), [(with_a_full_disk, "state, captures_left"), (with_a_late_clock, "step 1, scores")]
)
def test_a_board_that_misreads_a_cue_fails(bundle, tmp_path, change, said):
    class Misreading(Board):
        def answer(self, code, body):
            return super().answer(code, change(code, body))

    facts = run(bundle, tmp_path, {"kind": Misreading}, off_plan=True)
    assert not facts["passed"] and said in facts["first_difference"]


def test_a_board_that_starts_a_capture_a_millisecond_late_fails(bundle, tmp_path):
    class Late(Board):
        def answer(self, code, body):
            reply = super().answer(code, body)
            if code != Command.STEP or not (step := Answer.unpack(reply).decision).capture:
                return reply
            return (
                Answer.unpack(reply)
                ._replace(decision=step._replace(start_unix_ms=step.start_unix_ms + 1))
                .pack()
            )

    assert "decision, start_unix_ms" in run(bundle, tmp_path, {"kind": Late})["first_difference"]


def test_bare_rgb_from_a_camera_command_steers_a_pass(bundle, tmp_path):
    height, width = SMALL_CAMERA["height_px"], SMALL_CAMERA["width_px"]
    frame = blotched_frame(0, (height, width))
    frame.tofile(tmp_path / f"{width}x{height}.rgb")
    facts = run(
        bundle,
        tmp_path,
        {"camera": CommandCamera(["cat", f"{tmp_path}/{{width}}x{{height}}.rgb"])},
        board_frames=True,
    )
    # Only its first frame is new.
    assert facts["passed"] and f"{facts['raw_frames'] - facts['flights']} frozen" in facts["notes"][0]
    frame[1:].tofile(tmp_path / "short.rgb")
    facts = run(
        bundle, tmp_path, {"camera": CommandCamera(["cat", f"{tmp_path}/short.rgb"])}, board_frames=True
    )
    assert not facts["passed"] and f"Save {width}×{height} pixels" in facts["checks"][-1]["detail"]


def test_a_folder_of_raw_frames_may_run_out(bundle, tmp_path):
    for number in range(5):
        np.save(
            tmp_path / f"{number}.npy",
            blotched_frame(number, (SMALL_CAMERA["height_px"], SMALL_CAMERA["width_px"])),
        )
    facts = run(bundle, tmp_path, {"camera": FolderCamera(tmp_path)}, board_frames=True)
    assert facts["passed"] and 0 < facts["raw_frames"] <= 5 * facts["flights"]


def test_only_the_newest_plan_for_a_pass_is_uplinked_and_it_flies_on_flags_without_a_camera(bundle, tmp_path):
    older = list(open_bundle(shutil.copytree(bundle, tmp_path / "bundle"), "auto").policies)
    opened = open_bundle(plan_real_passes(tmp_path, camera=None, name="newer"), "auto")
    assert opened.superseded == older and set(opened.plan_of.values()) == {"newer"}
    assert {entry.role for entry in opened.upload.listing} == {Role.POLICY, Role.CLOUD_BIN}
    facts = run(opened.folder, tmp_path)
    assert (
        facts["passed"] and not facts["raw_frames"] and "A newer plan replaces 2 passes" in facts["notes"][0]
    )
    assert any(row["target_number"] for row in captures_in(facts))
    with pytest.raises(FoodsatError, match="`gain`: it has an effect only"):
        run(opened.folder, tmp_path, gain=2)
    with pytest.raises(FoodsatError, match="a newer plan"):
        run(opened.folder, tmp_path, name=older[0])


def test_each_policy_of_a_chain_starts_on_the_board_as_the_one_before_left_it(tmp_path, monkeypatch):
    monkeypatch.setattr("foodsat_ground.passes.opportunities.finding.LONGEST_MS", 40_000)
    bundle, told = plan_real_passes(tmp_path, budget=20, products=False), []
    camera = {"imagery": bundle.with_name("day.tif"), "seed": 3}

    class Listening(Board):
        def answer(self, code, body):
            told.extend([SpacecraftState.unpack(body)] if code == Command.SYNC else [])
            return super().answer(code, body)

    facts, uploaded = (
        run(bundle, tmp_path, {"kind": Listening}, **camera),
        open_bundle(bundle, "auto").policies,
    )
    chain = [each for each in read_problem(bundle, "main").passes if each.name in uploaded]
    assert facts["passed"] and facts["raw_frames"]
    assert {each.follows_on for state, each in zip(told, chain, strict=True) if state.roll_microdeg} == {True}
    simulated = fg.simulate(bundle, runs=1, show_run=0, **camera).table("captures")
    assert [row["time_utc"] for row in captures_in(facts)] == list(simulated["start_utc"])


def test_a_pass_that_the_logs_account_for_is_not_passed_unflown(tmp_path):
    bundle = plan_real_passes(tmp_path, camera=None, products=False)
    (first, earliest), *later = open_bundle(bundle, "auto").policies.items()
    (tmp_path / "log.csv").write_text(f"policy,capture,latitude,longitude,cloud\n{first},0,9,7,0\n")
    after = {"from": utc_text(earliest.start_unix_ms + 3_600_000), "captured": [tmp_path / "log.csv"]}
    plan_real_passes(tmp_path, camera=None, products=False, **after)
    facts = run(bundle, tmp_path)
    assert facts["flights"] >= len(later) > 0 and "1 earlier pass," in facts["notes"][0]
    with pytest.raises(FoodsatError, match=f"the logs account for {first}"):
        run(bundle, tmp_path, name=first)


def test_clouds_and_camera_faults_are_refused_on_a_plan_that_ignores_cloud(tmp_path):
    bundle = plan_real_passes(tmp_path, cloud=False, products=False)
    np.save(tmp_path / "clouds.npy", np.zeros((50, 50), np.uint8))
    for name, value in ("clouds", tmp_path / "clouds.npy"), ("gain", 2):
        with pytest.raises(FoodsatError, match=f"`{name}`: it has an effect only"):
            run(bundle, tmp_path, **{name: value})
