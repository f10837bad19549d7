"""foodsat-fly under qemu, on each Raspberry Pi's CPU, against LiteRT and this machine's build."""

import os
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from foodsat_ground.data.model.detector import built_in_detector
from foodsat_ground.data.model.spec import ModelSpec
from foodsat_ground.hil.arm_builds import ARM_CPUS, COMPILERS, emulated_fly
from foodsat_ground.predict.export.pack import pack
from foodsat_onboard import Model, Policy, Pose
from foodsat_onboard.fly_process import FlyProcess
from foodsat_onboard.native_engine import KERNELS
from foodsat_shared import FoodsatError
from tests import cameras, networks, policies
from tests.boards import fly_short_passes, host, server_thread

ROOT = Path(__file__).parents[2]
SHAPE = (9, 8)
# The defaults of 32-bit Raspberry Pi OS's compiler.
PI_OS_FLAGS = "-marm -march=armv6+fp -mfpu=vfp -mfloat-abi=hard"
every_cpu = pytest.mark.parametrize("cpu", ARM_CPUS)


@pytest.fixture(scope="module")
def command_for(tmp_path_factory):
    builds = tmp_path_factory.mktemp("arm")
    return cache(lambda cpu: emulated_fly(cpu, ROOT, builds, "-DFOODSAT_WERROR=ON"))


@pytest.fixture(scope="module")
def pi_os_fly(tmp_path_factory):
    """Debian's hard-float libc needs ARMv7, so this build cannot run on the Pi Zero's CPU here."""
    flags = "-DFOODSAT_WERROR=ON", f"-DCMAKE_C_FLAGS={PI_OS_FLAGS}"
    return emulated_fly("cortex-a7", ROOT, tmp_path_factory.mktemp("pi-os"), *flags)[-1]


def started(command, kernel=""):
    environment = {name: value for name, value in os.environ.items() if name != "FOODSAT_KERNEL"}
    return FlyProcess(command, environment | ({"FOODSAT_KERNEL": kernel} if kernel else {}))


@cache
def cases():
    made = []
    tflites = [
        *map(networks.flight_tflite, (0.5, 1, 2)),
        networks.padded_tflite(),
        *map(networks.random_tflite, range(40)),
        networks.mobile_network().tflite(),
        *(networks.random_branched_network(seed).tflite() for seed in range(40)),
        *networks.three_band_tflites(),
    ]
    for seed, tflite in enumerate([*tflites, *networks.extreme_tflites()]):
        packed = pack(tflite, ModelSpec())
        model = Model(packed)
        frame = networks.noise_frame(
            model.tile_px + 1, model.tile_px * (13 + seed % 12) + 2, model.bands, seed
        )
        made.append((packed, frame, networks.litert_scores(tflite, frame)))
    return made


def assert_scores_are_literts(fly):
    for packed, frame, expected in cases():
        policies.activate_in(fly, packed)
        _, reply = fly.ask("score", *frame.shape[:2], 1, payload=frame.tobytes())
        assert reply[: expected.size] == expected.tobytes()


@every_cpu
def test_the_fastest_kernel_is_chosen_and_gives_literts_scores(command_for, cpu):
    with started(command_for(cpu)) as fly:
        assert_scores_are_literts(fly)
        assert fly.ask("kernel")[0] == [KERNELS[ARM_CPUS[cpu].kernel]]


@pytest.mark.parametrize(
    ("cpu", "kernel"), [("cortex-a76", "neon64"), ("cortex-a76", "plain"), ("cortex-a7", "plain")]
)
def test_a_slower_kernel_can_be_forced(command_for, cpu, kernel):
    with started(command_for(cpu), kernel) as fly:
        assert_scores_are_literts(fly)
        assert fly.ask("kernel")[0] == [KERNELS[kernel]]


@pytest.mark.parametrize(("cpu", "kernel"), [("cortex-a72", "neon-dot"), ("arm1176", "neon32")])
def test_a_kernel_that_the_cpu_lacks_is_refused(command_for, cpu, kernel):
    with started(command_for(cpu), kernel) as fly, pytest.raises(FoodsatError, match="kernel"):
        policies.activate_in(fly, networks.brightness_model())


def test_the_pi_zeros_build_uses_neon_on_a_later_pi(command_for):
    with started(["qemu-arm", "-cpu", "cortex-a7", command_for("arm1176")[-1]]) as fly:
        assert_scores_are_literts(fly)
        assert fly.ask("kernel")[0] == [KERNELS["neon32"]]


@pytest.mark.parametrize(("cpu", "kernel"), [("cortex-a7", "neon32"), ("cortex-a7,neon=off", "plain")])
def test_the_flags_of_raspberry_pi_os_build_both_kernels(pi_os_fly, cpu, kernel):
    with started(["qemu-arm", "-cpu", cpu, pi_os_fly]) as fly:
        assert_scores_are_literts(fly)
        assert fly.ask("kernel")[0] == [KERNELS[kernel]]


@every_cpu
def test_cells_are_this_machines(command_for, cpu):
    packed = pack(networks.flight_tflite(), networks.FLIGHT_SPEC)
    model, frame = Model(packed), networks.noise_frame(50, 75)
    valid = np.random.default_rng(0).random(frame.shape[:2]) > 0.005
    scores = model.scores(frame)
    cloud, need = model.cells(scores, model.tiles_valid(valid), 2)
    with started(command_for(cpu)) as fly:
        policies.activate_in(fly, packed)
        _, reply = fly.ask("score", 50, 75, 2, payload=frame.tobytes() + valid.tobytes())
    assert reply == scores.tobytes() + cloud.tobytes() + need.tobytes()


@every_cpu
@pytest.mark.parametrize("mission", policies.MISSIONS)
def test_decisions_are_this_machines(command_for, cpu, mission):
    model = Model(networks.brightness_model())
    flights = set()
    with started(command_for(cpu)) as fly:
        for seed in range(8):
            policy = policies.policy_file(mission, SHAPE, look_ahead=seed % 4, seed=seed)
            frame = policies.clouded_frame(SHAPE, seed)
            here = policies.steps_of(Policy(policy).start(), lambda flight, f=frame: flight.look(model, f))
            policies.activate_in(fly, networks.brightness_model(), policy)
            fly.ask("start")
            there, done = [], False
            while not done:
                fly.ask("look", 0, 0, *SHAPE, *frame.shape[:2], payload=frame.tobytes())
                *step, done = fly.ask("step")[0]
                there.append(tuple(step))
            assert there == here
            flights.add(tuple(there))
    assert len(flights) > 4


@every_cpu
def test_real_passes_from_raw_frames_are_this_machines(command_for, cpu, tmp_path):
    with server_thread(tmp_path, fly=command_for(cpu)) as url, host(url) as remote:
        log = fly_short_passes(remote, runs=2)
    assert log.first_difference is None and not log.unfinished
    assert len({tuple(flown.captures.values()) for flown in log.flights}) == 6


@every_cpu
@pytest.mark.parametrize("bits", [8, 12])
def test_a_distorted_camera_leaves_this_machines_very_bytes(command_for, cpu, bits, tmp_path):
    *qemu, fly = command_for(cpu)
    compiler, library = f"{COMPILERS[ARM_CPUS[cpu].toolchain]}-gcc", Path(fly).with_name("libfoodsat.a")
    sources = Path(__file__).with_name("see_frame.c"), library
    subprocess.run(
        [compiler, "-static", f"-I{ROOT}/cext/include", *sources, "-o", tmp_path / "see"], check=True
    )
    layout = cameras.short_pass(70, 180, (20, 40), bits=bits, distortion=[-0.1], twist_deg=3, gain=1.1)
    policy, detector = cameras.policy_of(layout), built_in_detector()
    flight, model = policy.start(), detector.model()
    while not flight.done and flight.native.state.captures_left:
        frame = cameras.blotched_frame(flight.native.steps).astype(policy.camera.dtype) << (bits - 8)
        unix_ms, roll_microdeg = flight.unix_ms - 777, flight.native.state.roll_microdeg + 123_456
        files = {
            tmp_path / "policy": policy.content,
            tmp_path / "saved": flight.save(),
            tmp_path / "frame": frame,
        }
        for path, content in files.items():
            path.write_bytes(content)
        flight.see(model, frame, Pose(unix_ms, roll_microdeg / 1e6))
        flight.step()
        words = *qemu, tmp_path / "see", detector.files[0], *files, unix_ms, roll_microdeg, 1
        assert subprocess.check_output(list(map(str, words))) == flight.save()
    assert flight.native.captures > 3 and len(set(flight.cloud_seen)) > 50
