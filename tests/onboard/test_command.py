"""`foodsat-onboard run` and `selftest`."""

import csv
import itertools
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foodsat_ground.data.bundle import edit_bundle
from foodsat_ground.data.model.detector import built_in_detector
from foodsat_onboard import Model, Policy, progress
from foodsat_onboard.bundle import choose_policy, in_force
from foodsat_onboard.frames import ppm_bytes
from foodsat_onboard.log import COLUMNS, write_log
from foodsat_shared import FoodsatError
from tests.policies import cloud_levels, clouded_frame, policy_file, real_pass_policy, steps_of

SHAPE = (9, 8)
HOUR_MS = 3_600_000


def decisions(facts):
    return [(step["row"], step["col"], step["capture"]) for step in facts["steps"]]


@pytest.fixture
def frame(tmp_path):
    np.save(tmp_path / "frame.npy", clouded_frame(SHAPE, 1))
    return tmp_path / "frame.npy"


@pytest.mark.parametrize(("name", "engine"), [("main", "auto"), ("pass", "auto"), ("main", "litert")])
def test_the_networks_clouds_drive_the_flight(onboard, small_bundle, frame, name, engine):
    policy = Policy(small_bundle / f"policies/{name}.bin")
    flown = decisions(onboard.facts("run", small_bundle, "--policy", name, "--engine", engine, frame))
    assert flown == list(zip(*policy.fly(cloud_levels(SHAPE, 1)), strict=True)) != steps_of(policy.start())


def test_one_frame_a_step_flies_as_the_whole_grid_does(onboard, small_bundle, tmp_path):
    model, pixels, paths = Model(small_bundle), clouded_frame(SHAPE), []

    def photograph(flight):
        view = pixels[tuple(slice(12 * side.start, 12 * side.stop) for side in flight.view)]
        paths.append(tmp_path / f"{len(paths)}.ppm")
        paths[-1].write_bytes(ppm_bytes(view))
        flight.look(model, view)

    expected = steps_of(Policy(small_bundle / "policies/main.bin").start(), photograph)
    assert decisions(onboard.facts("run", small_bundle, *paths, "--out", tmp_path / "log.csv")) == expected
    with (tmp_path / "log.csv").open() as log:
        assert [int(row["col"]) for row in csv.DictReader(log)] == [col for _, col, _ in expected]


def test_a_lost_frame_does_not_end_the_flight(onboard, small_bundle, frame):
    facts = onboard.facts("run", small_bundle, frame, "lost.npy", frame, "--policy", "pass")
    assert (len(facts["steps"]), facts["steps_without_frame"]) == (9, 1)
    assert "lost.npy" in facts["unusable_frames"][0]


def test_a_frame_smaller_than_a_tile_is_refused(onboard, small_bundle, tmp_path):
    np.save(tmp_path / "tiny.npy", np.zeros((5, 5, 3), np.uint8))
    assert "tiny.npy: it has 5×5 pixels, smaller than a tile" in onboard.refusal(
        "run", small_bundle, tmp_path / "tiny.npy"
    )


def test_selftest_passes_a_bundle_and_refuses_a_stranger_in_it(onboard, small_bundle, tmp_path):
    assert onboard.facts("selftest", small_bundle)["policies"] == ["main", "pass"]
    bundle = shutil.copytree(small_bundle, tmp_path / "bundle")
    (bundle / "policies/pass.bin").write_bytes(policy_file("pass"))
    assert "pass.bin: it is mismatched" in onboard.refusal("selftest", bundle)


def test_selftest_says_that_passes_of_the_first_release_need_an_upgrade(onboard):
    older = Path(__file__).parents[1] / "stored/format-1/bundle"
    said = onboard.run("selftest", older).stdout
    assert "Passed" not in said and "`foodsat upgrade`" in said.splitlines()[-1]
    assert onboard.facts("selftest", older)["needs_upgrade"]


@pytest.mark.parametrize("flag", [("--engine", "litert"), ("--time", "2026-06-01T09:30Z"), ("--free-mb", 5)])
def test_a_flag_with_no_effect_on_a_route_is_refused(onboard, small_bundle, flag):
    assert f"{flag[0]}: it has an effect only" in onboard.refusal("run", small_bundle, *flag)


def test_frames_that_come_after_the_last_step_are_reported(onboard, small_bundle, frame):
    (cause,) = onboard.facts("run", small_bundle, "--policy", "pass", *[frame] * 12)["unusable_frames"]
    assert cause.startswith("3 frames") and cause.endswith("the flight had ended.")


def test_a_route_sees_with_the_cloud_detector_where_there_is_no_need_network(onboard, tmp_path, frame):
    with edit_bundle(tmp_path / "bundle") as draft:
        built_in_detector().add_to(draft)
        draft.add("policies/main.bin", policy_file("route"))
        draft.manifest["policies"]["main"] = {"plan": "main", "id": Policy(policy_file("route")).id}
    assert onboard.facts("run", tmp_path / "bundle", frame)["frames_used"] == 1


def test_a_log_with_no_places_leaves_no_geojson_of_an_earlier_flight(tmp_path):
    row = dict.fromkeys(COLUMNS) | {"policy": "main", "step": 1}
    assert len(write_log(tmp_path / "log.csv", [row | {"latitude": 9.0, "longitude": 7.0}])) == 2
    assert write_log(tmp_path / "log.csv", [row]) == list(tmp_path.iterdir())


def test_long_work_is_counted_on_standard_error_and_short_work_is_not(monkeypatch, capsys):
    assert list(progress.track("abc", "Letters")) == list("abc") and capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "monotonic", itertools.count(0, 0.4).__next__)
    assert list(progress.track("abcde", "Letters")) == list("abcde")
    assert capsys.readouterr() == ("", "Letters: 2 of 5\n")


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("AB"), *[st.integers(1, 30)] * 2)))
def test_a_pass_is_in_force_unless_one_of_a_newer_plan_overlaps_it(drawn):
    passes = {
        f"{plan}-20260601T{number:06}Z": SimpleNamespace(
            satellite=satellite, start_unix_ms=3 * start, end_unix_ms=3 * start + length
        )
        for number, (plan, satellite, start, length) in enumerate(sorted(drawn))
    }
    kept = {}
    for name, one in reversed(passes.items()):
        rivals = [
            other for key, other in kept.items() if key[0] != name[0] and other.satellite == one.satellite
        ]
        if not any(
            other.start_unix_ms < one.end_unix_ms and one.start_unix_ms < other.end_unix_ms
            for other in rivals
        ):
            kept[name] = one
    assert list(in_force(passes)) == list(reversed(kept))


def test_the_time_picks_the_pass():
    passes = {
        name: real_pass_policy(name, name[0], hour * HOUR_MS)
        for name, hour in (("A1", 1), ("A2", 2), ("B2", 2))
    }
    passes["main"] = Policy(policy_file("route"))
    assert choose_policy(passes, HOUR_MS, None, Path("bundle")) == "A1"
    assert choose_policy(passes, 2 * HOUR_MS, "b", Path("bundle")) == "B2"
    with pytest.raises(FoodsatError, match="A2, B2 are all due"):
        choose_policy(passes, 2 * HOUR_MS, None, Path("bundle"))
    with pytest.raises(FoodsatError, match=r"outside the window .* A1, which starts at 1970-01-01T01:00"):
        choose_policy(passes, HOUR_MS + 60_000, None, Path("bundle"))
