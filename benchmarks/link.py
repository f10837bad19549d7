"""Hardware in the loop, between real processes over loopback TCP and a pseudo-terminal."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import Figure, real_data
from foodsat_ground.hil.arm_builds import emulated_fly
from foodsat_ground.hil.bundle import open_bundle
from foodsat_ground.hil.link.line import PacketFaults
from foodsat_ground.hil.link.upload import Upload, uplink
from foodsat_ground.hil.settings import HilSettings
from foodsat_ground.hil.stage import hil
from foodsat_ground.hil.step_log import StepLog
from foodsat_ground.mission.plan import plan
from foodsat_ground.mission.settings import PlanSettings
from foodsat_onboard.link.telemetry import health
from foodsat_shared.link.listing import Role
from tests.boards import KEY, Load, board_process, flight_load, host, kill_trials, plan_real_passes

MEDIA = {"tcp": "TCP", "serial": "pseudo-terminal"}
DEMO_SIZES = {"shape": (33, 33), "look_ahead": 4}
ECHO = """
import socket, sys
peer = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
while peer.recv(int(sys.argv[2]), socket.MSG_WAITALL):
    peer.sendall(bytes(800))
"""


def bare_round_trip_ms(size_bytes: int) -> float:
    """The floor: the same bytes to another Python process and back, with no packets, CRC or key."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        words = [sys.executable, "-c", ECHO, str(listener.getsockname()[1]), str(size_bytes)]
        with subprocess.Popen(words), listener.accept()[0] as peer:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            times = []
            for _ in range(500):
                began = time.perf_counter()
                peer.sendall(bytes(size_bytes))
                peer.recv(800, socket.MSG_WAITALL)
                times.append(time.perf_counter() - began)
    return float(np.median(times)) * 1000


def _differing(name: str, log: StepLog, note: str = "") -> Figure:
    count = sum(bool(flown.faults) for flown in log.flights)
    return Figure(f"{name}: flights that differ", count, at_most=0, note=f"{log.step_count:,} steps{note}")


def step_costs(load: Load, scratch: Path) -> Iterator[Figure]:
    (scratch / "key").write_bytes(KEY)
    for name, key, flags in (("no key", None, ()), ("keyed", KEY, ("--key-file", scratch / "key"))):
        with board_process("tcp", scratch / name, *flags) as (url, _), host(url, key) as remote:
            uplink(remote, load.upload)
            for mission, cells in (("pass", 4 * 33), ("route", 81)):
                link_ms = load.fly(remote, 15, [mission]).times_ms()["link"]
                bare_ms = bare_round_trip_ms(cells * 12 * 12 * 3)
                note = f"p99 {np.percentile(link_ms, 99):.2f} ms; a bare socket takes {bare_ms:.3f} ms"
                what = f"the link adds to a {mission}'s step on loopback, {name}, median"
                yield Figure(what, float(np.median(link_ms)), "ms", at_most=1, note=note)


def over_medium(load: Load, medium: str, scratch: Path, full: bool) -> Iterator[Figure]:
    name, passes = MEDIA[medium], 100 if full else 10
    with board_process(medium, scratch / f"clean-{medium}") as (url, _), host(url) as remote:
        done = uplink(remote, load.upload)
        note = f"{done.bundle_bytes:,} bytes; both directions counted"
        yield Figure(
            f"{name}: upload's cost", done.link_bytes / done.bundle_bytes, "×", at_most=1.1, note=note
        )
        clean = load.fly(remote, passes, ["pass"])
        yield _differing(f"{name}, {passes} passes", clean)
        done = uplink(remote, Load(load.model_bin, seed=1, **DEMO_SIZES).upload)
        ratio, note = done.link_bytes / done.lacking_bytes, f"{done.lacking_bytes:,} bytes"
        yield Figure(f"{name}: cost of new policies alone", ratio, "×", at_most=1.1, note=note)
        lone = Load(load.model_bin, seed=2, shape=(27, 27)).policies["pass"].content
        done = uplink(remote, Upload([(Role.MODEL_BIN, load.model_bin), (Role.POLICY, lone)]))
        note = f"{done.lacking_bytes:,} bytes, so the fixed cost shows"
        yield Figure(
            f"{name}: cost of one small policy", done.link_bytes / done.lacking_bytes, "×", note=note
        )

    faults, runs = PacketFaults(drop=0.05, corrupt=0.01), passes // 5
    with board_process(medium, scratch / f"lossy-{medium}") as (url, _), host(url, faults=faults) as remote:
        uplink(remote, load.upload)
        lossy = load.fly(remote, runs, ["pass", "route"])
    decisions = [log.steps[["row", "col", "capture"]][: 33 * runs] for log in (clean, lossy)]
    harmed = ", ".join(f"{count} {fault}" for fault, count in remote.link.line.traffic.harmed.items())
    yield _differing(f"{name}, 5% dropped and 1% corrupted", lossy, f"; {harmed}")
    yield Figure(f"{name}: decisions changed by that", int((decisions[0] != decisions[1]).sum()), at_most=0)

    kills = 200 if full else 5
    with board_process(medium, scratch / f"killed-{medium}") as (url, server):
        found = kill_trials(url, server, kills)
    note = f"{found['old']} came back with the old bundle, {found['new']} with the new"
    yield Figure(f"{name}, {kills} kills in an upload: broken boards", found["broken"], at_most=0, note=note)


def memory(load: Load, scratch: Path, steps: int) -> Iterator[Figure]:
    with board_process("tcp", scratch / "memory") as (url, _), host(url) as remote:
        uplink(remote, load.upload)
        load.fly(remote, 10, ["pass"])
        board_kib, host_kib = remote.status().memory_kib, health()["memory_kib"]
        log = load.fly(remote, -(-steps // 33), ["pass"])
        after_kib = remote.status().memory_kib
    if board_kib and after_kib:
        over, note = f"over {log.step_count:,} steps", f"from {board_kib / 1024:.1f} MiB"
        yield Figure(
            f"the server's memory grows {over}", after_kib - board_kib, "KiB", at_most=512, note=note
        )
        grown_kib = health()["memory_kib"] - host_kib
        yield Figure(f"the host's memory grows {over}", grown_kib, "KiB", note="it keeps each step's times")


def on_arm(load: Load, scratch: Path) -> Figure:
    fly = " ".join(emulated_fly("cortex-a76", Path(__file__).parents[1], scratch / "builds"))
    with board_process("tcp", scratch / "arm", "--fly", fly) as (url, _), host(url) as remote:
        uplink(remote, load.upload)
        return _differing("the ARM build under qemu, 100 passes", load.fly(remote, 100, ["pass"]))


def _real_passes(scratch: Path) -> tuple[Path, dict[str, Any], str]:
    """Return a bundle, what its camera is to see, and both in words."""
    if not (data := real_data()):
        return plan_real_passes(scratch, {"period_s": 3}, days=7, budget=15), {}, "a made-up map"
    orbit = {"tle": data / "orbits/resource.tle", "satellite": ["SKYSAT*"], "from": "2026-05-31", "days": 2}
    # With a month to deliver, the budget binds and not the downlink.
    limits = {"spacecraft": [data / "spacecraft/cubesat.toml"], "budget": 15, "deliver_within_h": 720}
    settings = {"mission": "pass", "targets": data / "nigeria/towns.csv", **orbit, **limits}
    plan(data / "nigeria/stunting.tif", scratch / "bundle", PlanSettings.model_validate(settings))
    scene = {"imagery": data / "nigeria/day.tif", "clouds": data / "clouds/tropics-test.tif"}
    return scratch / "bundle", scene, "cubesat.toml over Nigeria"


def from_raw_frames(scratch: Path, full: bool) -> Iterator[Figure]:
    """`foodsat hil` itself, on passes over a map and named places, with a camera of 640×480 pixels."""
    bundle, scene, words = _real_passes(scratch)
    runs = -(-100 // len(open_bundle(bundle, "auto").policies)) if full else 1
    boards: dict[str, dict[str, Any]] = {
        "libfoodsat's engine": {"link": "local"},
        "LiteRT": {"link": "local", "engine": "litert"},
    }
    if full:
        boards["the Pi 4 build under qemu"] = {"link": "qemu", "cpu": "cortex-a72"}
    for name, flags in boards.items():
        facts = hil(bundle, scratch / "report", HilSettings(runs=runs, noise_levels=3, **scene, **flags))
        checks = {check["name"]: check for check in facts["checks"]}
        failed = sum(not checks[check]["passed"] for check in ("scores", "decisions")) + ("flight" in checks)
        note = f"{words}, {facts['raw_frames']:,} frames, {facts['steps']:,} steps. "
        note += f"Scores: {checks['scores']['detail']}"
        what = f"{facts['flights']} passes on an orbit from raw frames, {name}: comparisons that fail"
        yield Figure(what, failed, at_most=0, note=note)


def figures(full: bool) -> Iterator[Figure]:
    load = flight_load(**DEMO_SIZES)
    with tempfile.TemporaryDirectory() as folder:
        yield from step_costs(load, Path(folder))
        for medium in MEDIA:
            yield from over_medium(load, medium, Path(folder), full)
        yield from memory(load, Path(folder), 100_000 if full else 5000)
        yield from from_raw_frames(Path(folder), full)
        if full:
            yield on_arm(load, Path(folder))
