"""The Python API, used as a notebook would."""

import inspect
import pickle
import re
import subprocess
import sys
from datetime import date
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import rasterio

import foodsat_ground as fg
from foodsat_ground.data.bundle import verified_manifest
from foodsat_ground.spelling import without_flags
from tests.ground.api import write_keywords
from tests.ground.predict.surveys import write_country

ROOT = Path(__file__).parents[3]
STORED = ROOT / "tests/stored/format-1"
NEED, RUN = STORED / "bundle/need.tif", STORED / "run"
WEEK = {"tle": str(STORED / "example.tle"), "days": 3, "budget": 8}
STAGES = [
    "train_model",
    "export_model",
    "map_need",
    "fit_weather",
    "plan_route",
    "plan_passes",
    "simulate",
    "coverage",
    "build",
]


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def need_map(tmp_path_factory):
    imagery, _ = write_country(tmp_path_factory.mktemp("country"))
    return fg.map_need(str(RUN), imagery, area="all", max_cloud=1)


@pytest.fixture(scope="module")
def flown():
    return fg.simulate(fg.plan_route(NEED, start=(30, 4)), runs=3)


def test_the_keywords_are_those_of_the_settings():
    assert write_keywords.FILE.read_text() == write_keywords.keywords_text(), "Run `make keywords`."


def test_every_public_name_is_listed_and_each_stage_has_an_example():
    assert {*STAGES, "find_route", "path_probability", "pass_environment"} <= set(dir(fg))
    assert all(getattr(fg, name).__doc__ for name in dir(fg))
    assert all(f"{name}(" in inspect.getdoc(getattr(fg, name)).partition(">>>")[2] for name in STAGES)


def test_the_import_loads_no_library():
    code = "import sys, foodsat_ground; print(*sys.modules)"
    assert not {"numpy", "pydantic"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_mypy_passes_the_manuals_script_and_catches_wrong_calls(tmp_path):
    script = re.search(
        r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text("utf-8"), re.DOTALL
    )[1]
    assert len(script.splitlines()) < 15 and script.count("import ") == 1
    wrong = [
        'fg.plan_passes("need.tif", dayz=7)',
        'fg.plan_route("need.tif", start="2026-05-31")',
        'fg.simulate("bundle").summery',
        "fg.find_route([[0.5]], (0, 0)).nothing",
        "fg.trian_model",
    ]
    (tmp_path / "script.py").write_text(script + "\n".join(wrong))
    mypy = [sys.executable, "-m", "mypy", tmp_path / "script.py"]
    found = subprocess.run(mypy, cwd=ROOT, capture_output=True, text=True).stdout
    lines = [int(line) - len(script.splitlines()) for line in re.findall(r":(\d+): error", found)]
    assert lines == list(range(1, len(wrong) + 1)), found


def test_a_function_gives_the_bytes_and_facts_of_its_command(foodsat, tmp_path):
    flags = [f"--{name}={value}" for name, value in WEEK.items()]
    facts = foodsat.facts(
        "plan", NEED, "--mission=pass", "--from=2026-05-31", *flags, "--out", tmp_path / "a"
    )
    plan = fg.plan_passes(str(NEED), start=date(2026, 5, 31), **WEEK)
    assert plan.summary | {"bundle": ""} == facts | {"bundle": ""}
    assert files_of(plan.save(tmp_path / "b")) == files_of(tmp_path / "a")
    assert {policy.satellite for policy in plan.policies.values()} == {"EXAMPLE-1"}


def test_a_plan_carries_the_model_that_made_its_map(need_map):
    weather = fg.fit_weather(chain=(0.1, 0.2, 0.7))
    plan = fg.plan_route(need_map, weather=weather)
    assert plan.summary["chain"] == [0.2, 0.7] == list(weather.model.chain)
    assert plan.model.id == fg.export_model(RUN).model.id == plan.policies["main"].model_id
    assert "model.bin" in verified_manifest(plan.path)["files"]
    assert "model" not in verified_manifest(fg.plan_route(need_map.path).path)


def test_a_plan_that_fails_leaves_no_model_behind(need_map, tmp_path):
    with pytest.raises(fg.FoodsatError):
        fg.plan_route(need_map, start=(999, 999), out=tmp_path / "bundle")
    assert list(tmp_path.iterdir()) == []


def test_a_plan_is_simulated_by_its_own_name(tmp_path):
    fg.plan_route(NEED, out=tmp_path / "bundle")
    second = fg.plan_passes(NEED, budget=2, name="second", out=tmp_path / "bundle")
    assert list(second.policies) == ["second"]
    assert fg.simulate(second, runs=2).summary["mission"] == "pass"


def test_build_plans_what_the_mission_says(tmp_path):
    built = fg.build(STORED / "mission.toml", cache=tmp_path)
    assert [policy.mission for policy in built.policies.values()] == ["route", "pass", "pass"]
    assert built.policies["main"].start().position == (30, 4)


def test_a_maps_arrays_are_its_files_bands(need_map, tmp_path):
    with rasterio.open(need_map.save(tmp_path / "need.tif")) as dataset:
        np.testing.assert_array_equal(dataset.read(), [need_map.need, need_map.std])
        assert dataset.transform == need_map.grid.transform
    assert "data:image/png" in need_map._repr_html_()


def test_tables_hold_numbers_as_numbers_and_names_as_written(flown, tmp_path):
    assert flown.runs["cover"].mean() == pytest.approx(flown.summary["cover"], abs=1e-5)
    assert flown.decisions["row"][-1] == flown.summary["goal"][0]
    (tmp_path / "held-out.csv").write_text("site,group,fold,network\n007,'=x,0,\n8,y,1,0.5\n")
    table = fg.TrainResult(tmp_path, {}).held_out
    assert [table[name].tolist() for name in ("site", "group", "fold")] == [["007", "8"], ["=x", "y"], [0, 1]]
    np.testing.assert_array_equal(table["network"], [np.nan, 0.5])


def test_saving_replaces_an_earlier_result_but_no_file_of_the_users(need_map, flown, tmp_path):
    results = {
        "need.tif": (need_map, ""),
        "weather.json": (fg.fit_weather(chain=(0.2, 0.5, 0.5)), ""),
        "run": (fg.TrainResult(RUN, {}), "held-out.csv"),
        "bundle": (fg.plan_route(NEED), "need.tif"),
        "report": (flown, "runs.csv"),
    }
    for name, (result, inner) in results.items():
        mine = tmp_path / "mine" / name / inner
        mine.parent.mkdir(parents=True, exist_ok=True)
        mine.write_text("mine")
        before = files_of(tmp_path)
        with pytest.raises(fg.FoodsatError, match="would be lost"):
            result.save(tmp_path / "mine" / name)
        assert files_of(tmp_path) == before
        saved = result.save(tmp_path / name)
        if inner:
            (saved / "notes.txt").write_text("mine")
        before = files_of(tmp_path)
        result.save(saved)
        assert files_of(tmp_path) == before


def test_saving_drops_no_other_plan(tmp_path):
    fg.plan_route(NEED, name="other", out=tmp_path / "bundle")
    with pytest.raises(fg.FoodsatError, match="plan `other` would be lost"):
        fg.plan_route(NEED).save(tmp_path / "bundle")


def test_a_fault_names_the_keyword():
    with pytest.raises(fg.FoodsatError, match=r"^start: soon is not a date"):
        fg.plan_passes(NEED, start="soon", **WEEK)
    with pytest.raises(fg.FoodsatError, match="Did you mean `look_ahead`"):
        fg.plan_route(NEED, lookahead=2)
    with pytest.raises(fg.FoodsatError, match=r"^`start`: "):
        fg.plan_passes(NEED, **WEEK)
    with pytest.raises(fg.FoodsatError, match=r"^`start`: it has an effect only with `tle`"):
        fg.plan_passes(NEED, budget=2, start="2026-05-31")


def test_a_fault_names_the_flag_of_a_command_and_the_key_of_a_mission_file(foodsat, tmp_path):
    (mission := tmp_path / "m.toml").write_text(f'need = "{NEED}"\nmission = "pass"\ntle = "{WEEK["tle"]}"')
    assert foodsat.refusal("build", mission, "--out", tmp_path / "b").startswith("`from`: ")
    flags = ["--mission", "pass", "--tle", WEEK["tle"], "--out", tmp_path / "b"]
    assert foodsat.refusal("plan", NEED, *flags).startswith("--from: ")


def test_paths_quoted_commands_and_other_commands_flags_are_not_respelt():
    message = "a/--name.tif: use `foodsat plan --name x`, --name or --name-of."
    assert without_flags(message, ["name"]) == message.replace("--name or", "`name` or")


def test_a_fault_survives_the_way_back_from_a_worker_process():
    with pytest.raises(fg.FoodsatError) as raised:
        fg.plan_route(NEED, budget=3)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_a_plain_install_names_the_extra():
    code = "import sys, foodsat_ground as fg; sys.modules['pydantic'] = None; fg.FoodsatError; fg.train_model"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "foodsat[ground]" in said.splitlines()[-1]


def test_a_simulation_leaves_no_picture_of_another_missions(tmp_path):
    plans = fg.plan_route(NEED), fg.plan_passes(NEED, budget=2)
    fg.simulate(plans[0], runs=2, out=tmp_path / "out")
    after_route = fg.simulate(plans[1], runs=2, out=tmp_path / "out")
    assert files_of(after_route.path).keys() == files_of(fg.simulate(plans[1], runs=2).path).keys()


def test_a_users_text_stays_text_in_a_notebook(flown, tmp_path):
    def tags_in(html):
        parser, tags = HTMLParser(), set()
        parser.handle_starttag = lambda tag, attributes: tags.add(tag)
        parser.feed(html)
        return tags

    text = "<b>"
    facts = {text: text, "scores": {text: {text: [text]}}, "passes": [{text: text}]}
    assert tags_in(fg.TrainResult(tmp_path, facts)._repr_html_()) == {"h4", "table", "tr", "th", "td"}
    assert tags_in(flown._repr_html_()) == {"iframe"}
