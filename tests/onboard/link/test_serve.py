import json
import shlex
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from foodsat_ground.hil.comparator import Reference
from foodsat_ground.hil.link.transport import BoardFault
from foodsat_ground.hil.link.upload import uplink
from foodsat_ground.hil.scripts import board_frames, flown_with
from foodsat_ground.hil.test_flight import TestFlight
from foodsat_ground.hil.trial import Trial
from foodsat_ground.hil.verdict import throttling_words
from foodsat_onboard.file_flight import fly_frames
from foodsat_onboard.frames import ppm_bytes
from foodsat_onboard.link import command, telemetry, timed_flight
from foodsat_onboard.link.cameras import CommandCamera, FolderCamera
from foodsat_onboard.link.core import Core
from foodsat_shared import FoodsatError
from foodsat_shared.link.listing import Role, entry_for
from foodsat_shared.link.messages import FLIP, Command, Observation
from tests.boards import ServerProcess, host, server_thread, small_load
from tests.policies import MISSIONS, clouded_frame, steps_of


def fly_on_own_frames(store, camera, mission):
    load, trial = small_load(), Trial(Reference(small_load().model))
    with server_thread(store, camera=camera) as url, host(url, piece_bytes=3000) as remote:
        uplink(remote, load.upload)
        trial.fly(remote, [TestFlight(mission, 0, load.policies[mission], flown_with(board_frames()))])
    assert trial.log.first_difference is None
    return trial.log


def decisions(log):
    return log.steps[["row", "col", "capture"]].tolist()


@pytest.mark.parametrize("mission", MISSIONS)
@pytest.mark.parametrize("count", [1, 11])
def test_frames_from_a_folder_fly_as_the_run_command_flies_them(tmp_path, mission, count):
    paths = [tmp_path / f"frame{number}.npy" for number in range(count)]
    for seed, path in enumerate(paths):
        frame = np.dstack([clouded_frame((9, 8), seed), np.ones((108, 96), np.uint8)])
        frame[40:45, :30, 3] = 0
        np.save(path, frame)
    flown = fly_frames(mission, small_load().policies[mission].start(), small_load().model, paths)
    log = fly_on_own_frames(tmp_path / "store", FolderCamera(tmp_path), mission)
    assert decisions(log) == [(row["row"], row["col"], row["capture"]) for row in flown.rows]


def test_the_table_decides_when_the_frames_run_out(tmp_path):
    (tmp_path / "0.ppm").write_bytes(ppm_bytes(clouded_frame((2, 8))))
    assert fly_on_own_frames(tmp_path / "store", FolderCamera(tmp_path), "pass").steps_without_frame == 8


def test_a_camera_command_is_told_each_view(tmp_path):
    policy, model, frame = small_load().policies["route"], small_load().model, clouded_frame((9, 8))

    def photograph(flight):
        rows, cols = flight.view
        part = frame[12 * rows.start : 12 * rows.stop, 12 * cols.start : 12 * cols.stop]
        (tmp_path / f"{rows.start}-{cols.start}-{len(part)}x{part.shape[1]}").write_bytes(ppm_bytes(part))
        flight.look(model, part)

    expected = steps_of(policy.start(), photograph)
    camera = CommandCamera(["cat", str(tmp_path / "{row}-{col}-{height}x{width}")])
    assert decisions(fly_on_own_frames(tmp_path / "store", camera, "route")) == expected


def test_a_camera_command_may_print_bare_rgb(tmp_path):
    camera = CommandCamera(["sh", "-c", "head -c $(({width} * {height} * 3)) /dev/zero"])
    assert fly_on_own_frames(tmp_path, camera, "pass").frame_faults == {"black": 9}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("false", "ended with status 1"),
        ("echo hello", "its output: it is neither"),
        (r"printf 'P6 1 1 255 abc'", r"1×1 pixels. At step 1 it must cover the view \(24×96\)"),
    ],
)
def test_a_camera_that_fails_says_how(tmp_path, words, cause):
    with pytest.raises(BoardFault, match=cause):
        fly_on_own_frames(tmp_path, CommandCamera(shlex.split(words)), "pass")


def test_large_tables_are_scrubbed_less_often_but_a_flip_is_found_at_once(tmp_path, monkeypatch):
    load, scrubs, scrub = small_load(), [], Core.scrub
    table_bytes = len(load.model_bin) + len(load.policies["pass"].content)
    monkeypatch.setattr(timed_flight, "SCRUBBED_BYTES_A_CUE", table_bytes // 3 + 1)
    monkeypatch.setattr(Core, "scrub", lambda core: (scrubs.append(core), scrub(core)))
    with server_thread(tmp_path, allows_faults=True) as url, host(url) as remote:
        uplink(remote, load.upload)
        scrubs.clear()
        assert load.fly(remote, missions=["pass"]).step_count == 9 and len(scrubs) == 1 + 3
        remote.tell(Command.START, entry_for(Role.POLICY, load.policies["pass"].content).digest)
        remote.tell(Command.STEP, Observation().pack())
        remote.tell(Command.FLIP, FLIP.pack(False, 999))
        assert remote.link.ask(Command.STEP, Observation().pack()) == b"" and remote.status().repairs == 1


def test_temperature_and_throttling_are_read_where_the_board_has_them(tmp_path, monkeypatch):
    monkeypatch.setattr(telemetry, "TEMPERATURE", tmp_path / "temp")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (telemetry.health()["temperature_c"], telemetry.health()["throttled"]) == (None, None)
    (tmp_path / "temp").write_text("61835\n")
    (tmp_path / "vcgencmd").write_text("#!/bin/sh\necho throttled=0x50001\n")
    (tmp_path / "vcgencmd").chmod(0o755)
    health = telemetry.health()
    assert health["temperature_c"] == 61.835
    assert throttling_words(health["throttled"]) == ["under-voltage now", "throttled since boot"]


def test_the_server_stops_cleanly_and_loads_no_ground_library(tmp_path):
    with ServerProcess(tmp_path, "--json") as server:
        with host(server.url) as remote:
            uplink(remote, small_load().upload)
        if sys.platform == "linux":
            maps = Path(f"/proc/{server.process.pid}/maps").read_text()
            assert not any(name in maps for name in ("numba", "tensorflow", "pydantic"))
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(20) == 0
        assert json.load(server.process.stdout)["live"] == small_load().upload.id


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--link", "/dev/no-such-port"], "No such file"),
        (["--camera", "no-such-camera -o -"], "no program `no-such-camera`"),
        (["--frames", "."], "it has no frame"),
    ],
)
def test_a_server_that_cannot_start_says_why(onboard, tmp_path, flags, cause):
    flags = [str(tmp_path) if flag == "." else flag for flag in flags]
    assert cause in onboard.refusal("serve", "--store", tmp_path, "--link", "tcp://:0", *flags, timeout=60)


def test_without_the_link_extra_the_server_names_it(monkeypatch):
    monkeypatch.setattr(command, "find_spec", lambda name: None)
    with pytest.raises(FoodsatError, match=r"foodsat\[link\]"):
        command.serve(None)
