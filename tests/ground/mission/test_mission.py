"""Mission files, and building from them."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from foodsat_ground.mission.build import build
from foodsat_ground.mission.cache import cached
from foodsat_ground.mission.mission_file import read_mission
from foodsat_ground.mission.plan import plan
from foodsat_ground.mission.settings import PlanSettings
from foodsat_ground.tasking.opened import open_plan
from foodsat_ground.weather.model import PAPER_WEATHER
from foodsat_onboard import Policy
from foodsat_shared import FoodsatError
from tests.policies import need_grid

CLEAN = 'need = "need.npy"\n[plan]\nmission = "pass"\nbudget = 3\nlook_ahead = 2\n'


@pytest.fixture
def mission_of(tmp_path):
    np.save(tmp_path / "need.npy", need_grid((9, 8)))

    def read(text):
        (tmp_path / "mission.toml").write_bytes(text.encode())
        return read_mission(tmp_path / "mission.toml")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("look_ahead", "Look-Ahead").replace("[plan]", "[Plan]").replace("pass", "Pass"),
        CLEAN.replace("[plan]\n", ""),
        CLEAN.replace("[plan]", "[[plan]]").replace("3", '"3"'),
    ],
    ids=["windows", "case", "no table", "quoted"],
)
def test_a_mission_as_people_save_it_reads_as_the_clean_one(mission_of, text):
    assert mission_of(text).plans[0].model_dump() == mission_of(CLEAN).plans[0].model_dump()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("budget", "bugdet"), r"\[plan\]: `bugdet` is an unknown key. Did you mean `budget`"),
        (CLEAN.replace("[plan]", "[plans]"), "`plans` is an unknown key. Did you mean `plan`"),
        (CLEAN.replace("3", "0"), r"\[plan\], budget: it should be greater than or equal to 1, but it is 0"),
        (CLEAN.replace("3", "true"), "budget: true is only for a switch"),
        (CLEAN.replace("3", "3,5"), "not valid TOML: .* line 4"),
        (CLEAN + "horizon = 5", "`horizon`: it has an effect only on a route"),
        (CLEAN + "Budget = 5", "`budget` is given twice"),
        (CLEAN.replace("need.npy", "lost.npy"), r"need: .*lost\.npy does not exist"),
        ("format = 2\nnew_key = 1\n" + CLEAN, "newer"),
        (CLEAN + 'name = "a/b"', "name: .a/b. cannot name a file"),
        ("[plan]", "no `survey`"),
        ("a = " + "[" * 5000 + "]" * 5000, "not valid TOML"),
    ],
    ids=range(12),
)
def test_a_fault_is_named_with_its_place(mission_of, text, cause):
    with pytest.raises(FoodsatError, match=f"mission.toml.*{cause}"):
        mission_of(text)


def test_build_plans_again_only_when_an_input_has_changed(mission_of, tmp_path):
    def built(text):
        facts = build(mission_of(text), tmp_path / "bundle", tmp_path / "cache")
        return facts["plans"][0]["cached"], Policy(tmp_path / "bundle/policies/main.bin").look_ahead

    texts = (CLEAN, CLEAN, CLEAN.replace("ahead = 2", "ahead = 3"), CLEAN)
    assert [built(text) for text in texts] == [(False, 2), (True, 2), (False, 3), (True, 2)]
    np.save(tmp_path / "need.npy", need_grid((9, 8), seed=1))
    assert built(CLEAN) == (False, 2)


def test_the_same_mission_gives_the_same_bytes_anywhere(mission_of, tmp_path):
    for name in "ab":
        build(mission_of(CLEAN), tmp_path / name, tmp_path / f"cache-{name}")
    manifest = (tmp_path / "a/manifest.json").read_text()
    assert manifest == (tmp_path / "b/manifest.json").read_text()
    assert str(tmp_path) not in manifest


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: (entry / "out/file").write_text("cut"),
        lambda entry: (entry / "out/stray").write_text("stray"),
        lambda entry: (entry / "receipt.json").write_text('{"sha'),
        lambda entry: (entry / "receipt.json").write_text("{}"),
        lambda entry: (path := entry / "receipt.json").write_text(path.read_text().replace("five", "six")),
    ],
    ids=["cut", "added to", "cut receipt", "empty receipt", "other facts"],
)
def test_a_damaged_cache_entry_is_made_again(tmp_path, damage):
    def make(output):
        output.mkdir()
        (output / "file").write_text("whole")
        return {"bytes": "five"}

    first = cached(tmp_path, "stage", "out", [], make)
    damage(first.output.parent)
    assert cached(tmp_path, "stage", "out", [], make) == first


def test_what_was_made_of_a_changing_input_is_not_kept(tmp_path):
    (given := tmp_path / "given").write_text("a")
    with pytest.raises(FoodsatError, match="given: it changed"):
        cached(tmp_path, "stage", "out", [given], lambda out: {"n": given.write_text("longer")})
    assert not list(tmp_path.glob("stage-*"))


def test_other_code_does_not_take_the_cached_stage(tmp_path, monkeypatch):
    def was_cached():
        return cached(tmp_path, "stage", "file", [], lambda out: {"n": out.write_text("a")}).facts["cached"]

    assert [was_cached(), was_cached()] == [False, True]
    monkeypatch.setattr("foodsat_ground.data.files.digest._source_sha256", lambda: "newer")
    assert not was_cached()


def test_each_plan_keeps_the_weather_that_it_was_made_for(small_bundle, tmp_path):
    bundle = shutil.copytree(small_bundle, tmp_path / "bundle")
    dull = PAPER_WEATHER.model_copy(update={"cloud_after_cloud": 0.9})
    (tmp_path / "dull.json").write_text(dull.to_json())
    plan(bundle / "need.tif", bundle, PlanSettings(weather=tmp_path / "dull.json"))
    assert open_plan(bundle, "main").weather == dull
    assert open_plan(bundle, "pass").weather == PAPER_WEATHER


@pytest.mark.parametrize("orbit", [{"tle": "example.tle"}, {"constellation": {"altitude_km": 500}}])
def test_elements_and_a_constellation_both_make_a_plan_on_an_orbit(small_bundle, orbit):
    opened = open_plan(small_bundle, "pass")
    assert not opened.on_orbit and replace(opened, record={"settings": orbit}).on_orbit


def test_a_new_map_does_not_slip_under_other_plans(small_bundle, tmp_path):
    bundle = shutil.copytree(small_bundle, tmp_path / "bundle")
    np.save(tmp_path / "other.npy", need_grid((9, 8), seed=1))
    with pytest.raises(FoodsatError, match=r"other plans \(pass\) rest on another need map"):
        plan(tmp_path / "other.npy", bundle, PlanSettings())
    assert (bundle / "need.tif").read_bytes() == (small_bundle / "need.tif").read_bytes()
    plan(tmp_path / "other.npy", bundle, PlanSettings(replace=True))
    assert list(json.loads((bundle / "manifest.json").read_text())["policies"]) == ["main"]
    assert not (bundle / "policies/pass.bin").exists()
