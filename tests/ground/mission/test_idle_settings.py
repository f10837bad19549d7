"""A setting that would do nothing is refused, as a flag, a keyword or a key of a mission file."""

import ast
import inspect
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import foodsat_ground as fg
from foodsat_ground.cli.group import SUMMARIES
from foodsat_ground.mission.mission_file import read_mission
from foodsat_ground.mission.settings import flight_facts
from foodsat_ground.predict.examples.opening import open_examples
from foodsat_ground.predict.settings import ExampleOptions
from foodsat_ground.settings import Settings
from foodsat_shared import FoodsatError
from tests.policies import need_grid
from tests.scenes import landscape, write_bundle, write_scene

NEED = 'need = "need.npy"\n'
BOTH_MISSIONS = '[[plan]]\nname = "main"\n[[plan]]\nname = "down"\nmission = "pass"\nbudget = 2\n'
TRAINED = 'imagery = "need.npy"\nsurvey = "need.npy"\n'


@pytest.fixture
def mission(tmp_path):
    np.save(tmp_path / "need.npy", need_grid((9, 8)))

    def write(text):
        (tmp_path / "mission.toml").write_text(text)
        return tmp_path / "mission.toml"

    return write


def kinds_of(base):
    return [base, *(kind for child in base.__subclasses__() for kind in kinds_of(child))]


def facts_that_stages_pass():
    sources = (ast.parse(path.read_text()) for path in Path(fg.__file__).parent.rglob("*.py"))
    calls = (node for source in sources for node in ast.walk(source) if isinstance(node, ast.Call))
    return {
        word.arg
        for call in calls
        if getattr(call.func, "attr", "") == "refuse_idle"
        for word in call.keywords
    }


def test_every_rule_names_real_fields_and_facts():
    """A rule that misspelt one would never be checked."""
    facts = facts_that_stages_pass() | flight_facts("pass", True, True).keys()
    for command in SUMMARIES:
        import_module(f"foodsat_ground.cli.{command}")
    for kind in kinds_of(Settings):
        fields = {name for each in kinds_of(kind) for name in each.model_fields}
        for rule in vars(kind).get("APPLIES", ()):
            assert set(rule.fields.split()) <= fields, kind
            assert set(inspect.signature(rule.holds).parameters) <= fields | facts, kind


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gain": 0.3}, "`gain`: it has an effect only with `imagery`"),
        ({"noise_levels": 5, "name": "pass"}, "`noise_levels`.* with `imagery`"),
        ({"lost_frames": 0.5}, "`lost_frames`.* not on a route"),
        ({"show_run": 0}, "`show_run`.* not on a route"),
        ({"coding": "scl"}, "`coding`.* with `clouds`"),
    ],
)
def test_a_simulation_refuses_what_it_would_pass_over(small_bundle, options, cause):
    with pytest.raises(FoodsatError, match=cause):
        fg.simulate(small_bundle, **options)


def test_a_command_spells_them_as_flags(foodsat, small_bundle, tmp_path):
    refusal = foodsat.refusal("simulate", small_bundle, "--pointing-error-px", 2, "--out", tmp_path / "out")
    assert (
        refusal == "--pointing-error-px: it has an effect only with --imagery. Add that, or leave it out.\n"
    )


def test_a_pixel_size_is_refused_for_imagery_that_states_its_own(tmp_path):
    scene = write_scene(tmp_path / "a.tif", landscape(48, 48))
    (survey := tmp_path / "survey.csv").write_text("lat,lon,stunting\n9.99,7.01,0.3\n")
    with pytest.raises(FoodsatError, match="`pixel_size_m`: it has an effect only on plain pictures"):
        fg.map_need(write_bundle(tmp_path / "b"), scene, pixel_size_m=10)
    with pytest.raises(FoodsatError, match="`pixel_size_m`: it has an effect only on plain pictures"):
        open_examples(ExampleOptions(imagery=scene, survey=survey, pixel_size_m=10), tmp_path / "run")


def test_one_pixel_size_may_serve_only_the_training_or_only_the_map(mission):
    read = read_mission(mission(TRAINED + 'pixel_size_m = 2\n[map]\nimagery = "."'))
    for settings in (read.train, read.map):
        assert settings.pixel_size_m == 2 and not settings.idle(plain_pictures=False)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--budget 3", "--budget: it has an effect only with --mission pass"),
        ("--mission pass --budget 3 --goal 1,1", "--goal: it has an effect only on a route"),
        (
            "--mission pass --budget 3 --no-cloud --weather .",
            "--weather: it has an effect only where --cloud",
        ),
        (
            "--mission pass --constellation altitude_km=500,inclination_deg=20 --camera-pixel-m 9",
            "--camera-pixel-m: it has an effect only on a pass down the map",
        ),
    ],
)
def test_a_plan_refuses_what_it_would_pass_over(foodsat, mission, tmp_path, flags, cause):
    assert cause in foodsat.refusal("plan", tmp_path / "need.npy", *flags.split(), "--out", tmp_path / "b")


def test_a_chain_takes_no_setting_for_history():
    with pytest.raises(FoodsatError, match="`cloudy_from`"):
        fg.fit_weather(chain=(0.2, 0.5, 0.5), cloudy_from=64)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (NEED + "epochs = 3", "`epochs`: no stage"),
        (NEED + "persistence = 0.5", "`persistence`: no stage"),
        (NEED + 'imagery = "need.npy"', "`imagery`: no stage"),
        (
            NEED + 'budget = 3\n[[plan]]\nname = "a"\n[[plan]]\nname = "b"',
            "`budget`: .* only with `mission pass`",
        ),
        (NEED + "[export]\nrequire_bin = true", r"\[export\] has no effect"),
        (NEED + "lost_frames = 0.5", "`lost_frames`.* not on a route"),
        (NEED + "[simulate]\nlost_frames = 0.5", r"\[simulate\], `lost_frames`"),
        (NEED + "[simulate]\ngain = 0.5", r"\[simulate\], `gain`"),
        (NEED + "[clouds]\nchain = [0.2, 0.5, 0.5]\nfill = 9", r"\[clouds\], `fill`"),
        (TRAINED + "need_output = 0", "`need_output`.* a run knows its own"),
        (TRAINED + "[train]\nlit_from = 9", r"\[train\], `lit_from`"),
    ],
    ids=range(11),
)
def test_a_mission_refuses_a_key_that_no_stage_uses(mission, text, cause):
    with pytest.raises(FoodsatError, match=f"mission.toml.*{cause}"):
        read_mission(mission(text))


def test_a_key_above_the_tables_goes_only_to_the_stages_that_it_affects(mission):
    read = read_mission(mission(TRAINED + 'pixel_size_m = 2\nfill = 9\nhistory = "need.npy"'))
    assert (read.train.pixel_size_m, read.export.pixel_size_m) == (2, None)
    assert (read.clouds.fill, read.train.fill) == (9, None)
    read.simulation({"gain": 0.5})


def test_the_mapped_imagery_is_flown_over_only_where_it_has_a_use(mission):
    orbit = TRAINED + 'mission = "pass"\nconstellation = { altitude_km = 500, inclination_deg = 20 }\n'
    assert read_mission(mission(orbit)).simulation({}).imagery
    radar = read_mission(mission(orbit + "cloud = false"))
    assert not radar.simulation({}).imagery and radar.simulation({"imagery": "mine.tif"}).imagery


def test_a_fitted_weather_goes_only_to_the_plans_to_which_cloud_matters(mission):
    clouds = "[clouds]\nchain = [0.2, 0.3, 0.6]\n"
    built = fg.build(mission(NEED + clouds + BOTH_MISSIONS + "cloud = false"))
    assert built.summary["plans"][0]["chain"] == [0.3, 0.6]
    with pytest.raises(FoodsatError, match=r"\[clouds\] has no effect"):
        read_mission(mission(NEED + 'mission = "pass"\nbudget = 2\ncloud = false\n' + clouds))


def test_a_key_for_one_plan_does_not_stop_another_but_a_flag_does_before_the_build(mission, tmp_path):
    file = mission(NEED + BOTH_MISSIONS + "[simulate]\nlost_frames = 0.5")
    read = read_mission(file)
    assert read.simulation({}) and read.simulation({"name": "down"}).lost_frames == 0.5
    with pytest.raises(FoodsatError, match="not on a route"):
        fg.simulate(file, out=tmp_path / "out", lost_frames=0.2)
    assert not (tmp_path / "out").exists()


def test_a_missions_flight_names_a_setting_as_it_was_typed(mission, foodsat, tmp_path):
    def refusal(table, *flags):
        file = mission(f"{NEED}[simulate]\n{table}")
        return foodsat.refusal("simulate", file, *flags, "--out", tmp_path / "out")

    assert "`cloudy_from`: it has an effect" in refusal("cloudy_from = 9")
    assert "--cloudy-from: it has an effect" in refusal("", "--cloudy-from", 9)
    assert "with `name`" in refusal('name = "other"')
    assert "with --name" in refusal("", "--name", "other")
