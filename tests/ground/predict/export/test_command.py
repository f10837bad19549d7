import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from foodsat_ground.data.bundle import verified_manifest
from foodsat_ground.data.maps.survey_area import area_of_box
from foodsat_ground.data.model.predictor import read_model
from foodsat_ground.data.model.run import StoredRun, write_run
from foodsat_ground.data.model.spec import ErrorModel
from foodsat_ground.mission.plan import plan
from foodsat_ground.mission.settings import PlanSettings
from foodsat_ground.predict.export.settings import ExportSettings
from foodsat_ground.predict.export.stage import export
from foodsat_onboard import Model
from foodsat_shared import FoodsatError
from tests.networks import BRIGHTNESS_SPEC, Network, brightness_tflite, flight_tflite
from tests.passes import FROM, hilly_need, tle_text, write_map

DEFAULTS = ExportSettings()
BEYOND_THE_ENGINE = Network().conv(4, activation="NONE").operator("ABS").tflite()


def brightness_run():
    tiles = np.random.default_rng(0).integers(0, 256, (200, 1, 1, 3), np.uint8) * np.ones(
        (12, 12, 1), np.uint8
    )
    outputs = np.stack([tiles[..., 0].mean((1, 2)) - 127.5, tiles.mean((1, 2, 3)) - 180], axis=1) / 255
    errors = ErrorModel(tile_variance=0.01, held_out_std=0.1, correlated_share=0.4, range_km=25)
    survey_area = area_of_box(2, 4, 15, 14)
    return StoredRun(
        BRIGHTNESS_SPEC,
        brightness_tflite(),
        tiles,
        np.float32(outputs),
        survey_area,
        errors,
        None,
        {"r2": 0.5},
    )


def saved(run, folder):
    write_run(folder / "run", run, [{"site": "a"}])
    return folder / "run"


def own(tflite, folder):
    (folder / "own.tflite").write_bytes(tflite)
    return folder / "own.tflite"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_becomes_a_bundle_that_knows_its_meaning(tmp_path, foodsat):
    facts = foodsat.facts("export", saved(brightness_run(), tmp_path), "--out", tmp_path / "bundle")
    # Rounding to steps of 1/255 errs evenly within half a step.
    assert 0 < facts["int8_errors"]["need"] <= 0.51 / 255 and facts["gap_to_litert"] == 0
    section = verified_manifest(tmp_path / "bundle")["model"]
    assert section["card"] == {"r2": 0.5} and section["errors"]["range_km"] == 25
    model, spec = read_model(tmp_path / "bundle")
    assert (model.id, model.engine, spec) == (facts["id"], "native", BRIGHTNESS_SPEC)


@pytest.mark.parametrize(("shift", "name"), [((0.05, 0), "need"), ((0, 0.1), "cloud"), ((np.nan, 0), "need")])
def test_a_model_that_quantisation_broke_is_not_written(tmp_path, shift, name):
    run = brightness_run()
    broken = replace(run, check_outputs=run.check_outputs + np.float32(shift))
    with pytest.raises(FoodsatError, match=f"quantisation broke the model.*int8 {name}"):
        export(saved(broken, tmp_path), tmp_path / "bundle", DEFAULTS)
    assert not (tmp_path / "bundle").exists()


def test_exporting_again_gives_the_same_bytes_even_from_the_bundles_own_tflite(tmp_path):
    run = saved(brightness_run(), tmp_path)
    for out in "ab":
        export(run, tmp_path / out, DEFAULTS)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    export(tmp_path / "a/model.tflite", tmp_path / "c", DEFAULTS)
    assert (tmp_path / "c/model.bin").read_bytes() == (tmp_path / "a/model.bin").read_bytes()


def test_a_users_network_is_copied_whole_and_told_what_it_lacks(tmp_path, foodsat):
    done = foodsat.run("export", own(flight_tflite(), tmp_path), "--out", tmp_path / "b", "--need-output", 3)
    assert (done.returncode, done.stderr) == (0, "")
    assert "--cloud-output" in done.stdout and "--need-output" not in done.stdout
    assert (tmp_path / "b/model.tflite").read_bytes() == flight_tflite()
    assert Model(tmp_path / "b").native.outputs.need_index == 3


def test_an_operator_that_the_engine_lacks_is_named_and_no_stale_model_bin_stays(tmp_path, foodsat):
    export(own(flight_tflite(), tmp_path), tmp_path / "b", DEFAULTS)
    arguments = ("export", own(BEYOND_THE_ENGINE, tmp_path), "--out", tmp_path / "b")
    assert "cannot take ABS" in foodsat.refusal(*arguments, "--require-bin")
    assert (tmp_path / "b/model.bin").exists()
    assert "cannot take ABS" in foodsat.run(*arguments).stdout
    assert not (tmp_path / "b/model.bin").exists() and Model(tmp_path / "b").engine == "litert"


def test_a_model_that_comes_after_passes_on_an_orbit_may_have_any_scale(tmp_path):
    (tmp_path / "one.tle").write_text(tle_text())
    (tmp_path / "own.tflite").write_bytes(brightness_tflite())
    orbit = PlanSettings(mission="pass", budget=6, tle=tmp_path / "one.tle", from_=FROM, days=3, cell_km=24)
    plan(write_map(tmp_path / "need.tif", hilly_need()), tmp_path / "b", orbit)
    export(tmp_path / "own.tflite", tmp_path / "b", ExportSettings(pixel_size_m=100))
    assert verified_manifest(tmp_path / "b")["policies"]


def test_plans_for_another_model_are_kept_unless_the_user_gives_them_up(tmp_path, small_bundle):
    bundle = shutil.copytree(small_bundle, tmp_path / "bundle")
    export(bundle / "model.tflite", bundle, DEFAULTS)
    assert contents(bundle) == contents(small_bundle)
    with pytest.raises(FoodsatError, match="--replace"):
        export(own(flight_tflite(), tmp_path), bundle, DEFAULTS)
    assert contents(bundle) == contents(small_bundle)
    export(tmp_path / "own.tflite", bundle, ExportSettings(replace=True))
    assert not verified_manifest(bundle)["policies"] and not list(bundle.glob("policies/*"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a TFLite model"),
        (b"PK\3\4" * 9, "not a TFLite model"),
        (flight_tflite()[:5000], "cut or corrupt"),
    ],
    ids=["empty", "keras", "cut"],
)
def test_a_file_that_is_no_network_is_refused(tmp_path, content, cause):
    with pytest.raises(FoodsatError, match=f"own.tflite: .*{cause}"):
        export(own(content, tmp_path), tmp_path / "bundle", DEFAULTS)


def test_a_run_takes_no_settings_meant_for_a_tflite(tmp_path):
    with pytest.raises(FoodsatError, match=r"`need_output`.*knows its own"):
        export(saved(brightness_run(), tmp_path), tmp_path / "bundle", ExportSettings(need_output=1))


def test_a_missing_run_is_named_before_its_settings_are_judged(tmp_path):
    with pytest.raises(FoodsatError, match="run: there is no such file"):
        export(tmp_path / "run", tmp_path / "bundle", ExportSettings(max_need_error=0.1))


def test_a_damaged_model_section_is_refused(tmp_path):
    export(own(flight_tflite(), tmp_path), tmp_path / "b", DEFAULTS)
    manifest = json.loads((tmp_path / "b/manifest.json").read_text())
    del manifest["model"]["spec"]
    (tmp_path / "b/manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(FoodsatError, match="damaged"):
        read_model(tmp_path / "b")


def test_another_tools_manifest_beside_a_network_is_no_obstacle(tmp_path):
    (tmp_path / "manifest.json").write_text('{"modelFile": "model.tflite"}')
    (tmp_path / "model.tflite").write_bytes(flight_tflite())
    assert export(tmp_path / "model.tflite", tmp_path / "b", DEFAULTS)["engine"] == "native"
