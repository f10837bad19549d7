"""libfoodsat as flight software gets it: built by CMake, installed, linked, and flown with no Python."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from foodsat_ground.data.model.detector import built_in_detector
from foodsat_ground.data.model.spec import ModelSpec
from foodsat_ground.hil.link.upload import uplink
from foodsat_ground.hil.saved_frames import SavedFrames
from foodsat_ground.predict.export.pack import pack
from foodsat_onboard import Model, Policy, Pose
from foodsat_onboard.fly_process import FlyProcess
from foodsat_onboard.frames import ppm_bytes, read_raw_frame
from foodsat_shared import FoodsatError
from tests.boards import fly_short_passes, host, server_thread, small_load
from tests.cameras import blotched_frame, policy_of, short_pass
from tests.networks import Network, brightness_model, noise_frame
from tests.policies import activate_in, cloud_levels, clouded_frame, policy_file, steps_of

ROOT = Path(__file__).parents[2]
SHAPE = (9, 8)
EACH_SENSOR = pytest.mark.parametrize("sensor", [{}, {"bits": 12, "bands": "bgr"}], ids=["rgb8", "bgr12"])


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cmake_build(source, build, *flags):
    run("cmake", "-S", source, "-B", build, *flags)
    run("cmake", "--build", build, "--parallel", 2)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    build, prefix = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("prefix")
    cmake_build(ROOT, build, "-DFOODSAT_WERROR=ON", "-DCMAKE_INSTALL_LIBDIR=lib")
    run("cmake", "--install", build, "--prefix", prefix)
    return prefix


def guide_block(language):
    page = (ROOT / "docs/guides/flight-library.md").read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1]


@pytest.fixture(scope="module")
def payload(prefix, tmp_path_factory):
    """The guide's program for raw frames, built with the guide's CMake file."""
    source = tmp_path_factory.mktemp("payload")
    (source / "main.c").write_text(guide_block("c"))
    (source / "CMakeLists.txt").write_text(guide_block("cmake"))
    strict = "-DCMAKE_C_FLAGS=-std=c99 -Wall -Wextra -pedantic -Werror"
    cmake_build(source, source / "build", f"-DCMAKE_PREFIX_PATH={prefix}", strict)
    return source / "build/payload"


def write_orbit_bundle(folder, **sensor):
    """Return the files of the detector and of one pass on an orbit."""
    policy = folder / "policies/main.bin"
    policy.parent.mkdir(parents=True)
    policy.write_bytes(policy_of(short_pass(target_rows=(30, 50), **sensor)).content)
    return shutil.copy(built_in_detector().bundle / "cloud.bin", folder), policy


@EACH_SENSOR
def test_the_guides_program_prints_what_the_guides_script_prints(payload, tmp_path, sensor):
    detector, policy = write_orbit_bundle(tmp_path / "demo/week/bundle", **sensor)
    (report := tmp_path / "hil-report").mkdir()
    loaded, saved = Policy(policy), SavedFrames(report)
    # The first frame makes a late start off nadir, and the last comes after the pass.
    for seed, unix_ms in enumerate(range(loaded.start_unix_ms + 9000, loaded.end_unix_ms + 17000, 17000)):
        pixels = blotched_frame(seed).astype(loaded.camera.dtype) << (loaded.camera.bits - 8)
        saved.add(pixels, Pose(unix_ms, seed - 4.5, 0.5, 0.25))
    from_python = run(sys.executable, "-c", guide_block("python"), cwd=tmp_path)
    assert from_python.count("expose") > 1
    table = (report / "frames/frames.csv").read_text()
    assert run(payload, detector, policy, input=table, cwd=report / "frames") == from_python
    only_first = "".join(table.splitlines(keepends=True)[:2])
    steered_less = run(payload, detector, policy, input=only_first, cwd=report / "frames")
    assert steered_less != from_python, "The frames must steer the flight."


@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -xc++"])
def test_the_rectified_example_links_the_shared_library_with_pkg_config(
    prefix, small_bundle, tmp_path, compiler
):
    environment = os.environ | {
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
    }
    flags = run("pkg-config", "--cflags", "--libs", "foodsat", env=environment).split()
    program, policy = tmp_path / "example", small_bundle / "policies/main.bin"
    run(
        *compiler.split(),
        "-Wall",
        "-Werror",
        ROOT / "cext/examples/rectified_frames.c",
        *flags,
        "-o",
        program,
    )
    printed = run(program, small_bundle / "model.bin", policy, env=environment)
    expected = list(zip(*Policy(policy).fly(cloud_levels(SHAPE) * 0), strict=True))
    assert [tuple(map(int, line.split())) for line in printed.splitlines()] == expected


def test_the_shared_library_exports_the_header_and_nothing_else(prefix):
    exported = re.findall(r" (fs_\w+)", run("nm", "-D", "--defined-only", prefix / "lib/libfoodsat.so"))
    assert set(exported) == set(re.findall(r"(fs_\w+)\(", (prefix / "include/foodsat.h").read_text()))


def test_the_library_has_no_global_state_and_needs_only_memcpy_and_its_kin(prefix):
    symbols = [
        line.split()[-2:] for line in run("nm", prefix / "lib/libfoodsat.a").splitlines() if " " in line
    ]
    outside = {name for kind, name in symbols if kind == "U" and not name.startswith(("fs_", "_"))}
    assert outside <= {"memcpy", "memset", "memcmp", "getauxval"}
    sections = re.findall(
        r"^\.(?:data|bss|tbss|tdata)\s+(\d+)", run("size", "-A", prefix / "lib/libfoodsat.a"), re.M
    )
    assert set(sections) <= {"0"}


@pytest.mark.parametrize("name", ["main", "pass"])
def test_foodsat_fly_decides_as_python_does(prefix, small_bundle, tmp_path, name):
    frame, model = clouded_frame(SHAPE), Model(small_bundle)
    (tmp_path / "frame.ppm").write_bytes(ppm_bytes(frame))
    printed = run(prefix / "bin/foodsat-fly", small_bundle, "--policy", name, tmp_path / "frame.ppm")
    expected = steps_of(Policy(small_bundle / f"policies/{name}.bin").start(), lambda f: f.look(model, frame))
    assert [tuple(map(int, line.split(",")[1:])) for line in printed.splitlines()[1:]] == expected


@EACH_SENSOR
def test_foodsat_fly_flies_a_pass_on_an_orbit_as_python_does(prefix, tmp_path, sensor):
    detector_file, policy_path = write_orbit_bundle(tmp_path, **sensor)
    detector, policy = Model(detector_file), Policy(policy_path)
    flight, words, expected = policy.start(), [f"sync,{policy.start_unix_ms + 9000},-4.5,0"], []
    flight.sync(policy.start_unix_ms + 9000, -4.5)
    while not flight.done:
        if len(expected) % 4 == 0:
            frame, path = blotched_frame(len(expected)), tmp_path / f"a,{len(expected)}.ppm"
            wide = (frame * np.uint16(16)).astype(">u2")
            path.write_bytes(b"P6 640 480 4095 " + wide.tobytes() if sensor else ppm_bytes(frame))
            pose = Pose(flight.unix_ms, *flight.attitude_deg, 0.25)
            flight.see(detector, read_raw_frame(path, policy.camera), pose)
            words.append(",".join(map(str, (*pose, path))))
        flight.step()
        row, col, capture, target, *rest, _, _ = flight.manoeuvre
        expected.append([row, col, capture, *rest, target])
    printed = run(prefix / "bin/foodsat-fly", tmp_path, *words).splitlines()[1:]
    assert [[float(cell) if cell else None for cell in line.split(",")[1:]] for line in printed] == expected
    assert flight.native.captures > 1
    done = subprocess.run(
        [prefix / "bin/foodsat-fly", tmp_path, path.with_name("b.ppm")], capture_output=True
    )
    assert done.returncode == 2 and b"UNIX_MS,ROLL,PITCH,YAW" in done.stderr


def test_a_server_flies_passes_on_an_orbit_and_rolls_back_in_foodsat_fly(prefix, tmp_path, caplog):
    with server_thread(tmp_path, fly=[str(prefix / "bin/foodsat-fly")]) as url, host(url) as remote:
        uplink(remote, small_load().upload)
        assert not any(flown.faults for flown in fly_short_passes(remote).flights)
        assert remote.roll_back().live == small_load().upload.id and small_load().flies_alike(remote)
    assert "from disk" not in caplog.text


def test_foodsat_fly_refuses_a_wrong_flag_and_a_picture_with_other_bands_than_the_model(prefix, tmp_path):
    (tmp_path / "policies").mkdir()
    (tmp_path / "policies/main.bin").write_bytes(policy_file("route"))
    (tmp_path / "model.bin").write_bytes(pack(Network(bands=1).flatten().dense(2).tflite(), ModelSpec()))
    (tmp_path / "frame.ppm").write_bytes(ppm_bytes(clouded_frame(SHAPE)))
    for words, cause in (([tmp_path, tmp_path / "frame.ppm"], "3 bands"), (["--polcy"], "usage")):
        done = subprocess.run([prefix / "bin/foodsat-fly", *words], capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


def test_foodsat_fly_keeps_the_live_pair_until_a_new_one_passes(prefix):
    model, frame = Model(brightness_model()), noise_frame(24, 36)
    with FlyProcess([prefix / "bin/foodsat-fly"]) as board:

        def view_rows():
            board.ask("start")
            return board.ask("view")[0][2]

        activate_in(board, brightness_model(), policy_file("pass", look_ahead=1, model_id=model.id))
        for bad, cause in (
            (policy_file("pass")[:-1], "cut"),
            (policy_file("pass", model_id=7), "mismatched"),
        ):
            with pytest.raises(FoodsatError, match=cause):
                activate_in(board, policy=bad)
            with pytest.raises(FoodsatError, match="nothing is staged, validated"):
                board.ask("activate")
            assert view_rows() == 1
        for look_ahead in range(2, 9):
            activate_in(board, brightness_model(), policy_file("pass", look_ahead=look_ahead))
            assert view_rows() == look_ahead
        board.ask("roll-back")
        assert view_rows() == 7
        assert board.ask("score", 24, 36, 1, payload=frame.tobytes())[1].startswith(
            model.scores(frame).tobytes()
        )
