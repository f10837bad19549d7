import csv
import socket
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from foodsat_ground.cli.hil import describe
from foodsat_ground.hil.arm_builds import ARM_CPUS
from foodsat_ground.hil.settings import HilSettings
from foodsat_ground.hil.stage import hil
from foodsat_ground.mission.demo.stage import write_blue_marble
from foodsat_ground.mission.plan import plan
from foodsat_ground.mission.settings import PlanSettings, SimulateSettings
from foodsat_ground.mission.simulate import simulate
from foodsat_ground.predict.export.settings import ExportSettings
from foodsat_ground.predict.export.stage import export
from foodsat_onboard.link.board import Board
from foodsat_shared import FoodsatError
from foodsat_shared.link.messages import Answer, Command, Observation, Source
from tests.boards import board_process, server_thread
from tests.networks import Network, brightness_tflite
from tests.passes import hilly_need, tle_text, write_map
from tests.policies import clouded_frame, need_grid, write_bundle


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return write_bundle(tmp_path_factory.mktemp("hil"))


@pytest.fixture
def url(tmp_path):
    with server_thread(tmp_path / "store") as url:
        yield url


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes longer than flying."""
    for figure in ("draw_times", "draw_flights", "draw_health"):
        monkeypatch.setattr(f"foodsat_ground.hil.report.{figure}", lambda *_: None)


def run(bundle, tmp_path, **settings):
    return hil(bundle, tmp_path / "out", HilSettings(**settings))


def results(facts):
    return {check["name"]: check["passed"] for check in facts["checks"]}


def decisions(path, **only):
    with path.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if all(row[key] == value for key, value in only.items())]
    return [(row["step"], row["row"], row["col"], row["capture"]) for row in rows]


def test_a_local_board_passes_through_every_fault(foodsat, bundle, tmp_path):
    faults = ["--drop", 0.05, "--corrupt", 0.01, "--flip-bit", "--restart-in-upload", "--restart-in-pass"]
    facts = foodsat.facts("hil", bundle, "--link", "local", "--runs", 2, "--out", tmp_path / "out", *faults)
    assert facts["passed"] and facts["flights"] == 4 and not facts["notes"]
    assert [name for name, passed in results(facts).items() if not passed] == ["deadline"]
    assert len(facts["checks"]) == 9 and facts["board"]["repairs"] == 0 < facts["board"]["peak_memory_kib"]
    assert ElementTree.parse(facts["junit"]).getroot().attrib["tests"] == "13"
    assert "Hardware in the loop: passed" in (tmp_path / "out/report.html").read_text()


def test_a_late_board_on_a_serial_port_ends_with_status_1(foodsat, bundle, tmp_path):
    with board_process("serial", tmp_path / "store", "--allow-faults") as (url, _):
        flags = ["--deadline-ms", 1e-4, "--restart-in-pass", "--out", tmp_path / "out"]
        done = foodsat.run("hil", bundle, "--link", url, *flags)
    assert done.returncode == 1 and done.stdout.count("FAIL ") == 1 and "in 2 flights" in done.stdout
    failed = ElementTree.parse(tmp_path / "out/junit.xml").findall(".//testcase[failure]")
    assert [case.attrib["name"] for case in failed] == ["deadline"]


@pytest.mark.parametrize("mission", ["route", "pass"])
def test_the_board_decides_as_foodsat_simulate_did(tmp_path, url, no_report, mission):
    (tmp_path / "own.tflite").write_bytes(brightness_tflite())
    export(tmp_path / "own.tflite", tmp_path / "bundle", ExportSettings(need_output=0, cloud_output=1))
    write_map(tmp_path / "need.tif", need_grid((14, 10)), step_deg=0.24)
    own = {"start": (0, 0)} if mission == "route" else {"budget": 4}
    plan(tmp_path / "need.tif", tmp_path / "bundle", PlanSettings(mission=mission, look_ahead=3, **own))
    # It ends short of the map's east edge, so that frames have a mask.
    write_blue_marble(tmp_path / "picture.tif", (4, 8, 6.3, 12))
    camera = {
        "imagery": tmp_path / "picture.tif",
        "noise_levels": 30,
        "pointing_error_px": 3,
        "seed": 4,
        "runs": 2,
    }
    shown = {"show_run": 0} if mission == "pass" else {}
    simulate(tmp_path / "bundle", tmp_path / "simulated", SimulateSettings(**camera, **shown))
    simulated = decisions(tmp_path / "simulated/decisions.csv")
    for engine in ("native", "litert"):
        assert run(tmp_path / "bundle", tmp_path, link=url, engine=engine, **camera)["passed"]
        assert decisions(tmp_path / "out/steps.csv", run="0") == simulated


def test_passes_on_an_orbit_fly_on_raw_frames_by_default_against_their_step_time(tmp_path, url, no_report):
    write_map(tmp_path / "need.tif", hilly_need())
    (tmp_path / "food.tle").write_text(tle_text())
    orbit = {"tle": tmp_path / "food.tle", "from": "2026-05-31", "days": 5, "cell_km": 25}
    planned = plan(
        tmp_path / "need.tif", tmp_path / "bundle", PlanSettings(mission="pass", budget=3, **orbit)
    )
    facts = run(tmp_path / "bundle", tmp_path, link=url, runs=1)
    assert results(facts) == {"upload": True, "scores": True, "decisions": True, "deadline": True}
    assert facts["flights"] == len(planned["policies"]) > 1 and facts["raw_frames"]


def test_a_model_that_needs_litert_flies_on_it(bundle, tmp_path, url, no_report):
    network = Network().conv(2, (12, 12), same=False, activation="NONE")
    (tmp_path / "own.tflite").write_bytes(network.operator("ABS").sigmoid().tflite())
    export(tmp_path / "own.tflite", tmp_path / "bundle", ExportSettings(need_output=0, cloud_output=1))
    plan(bundle / "need.tif", tmp_path / "bundle", PlanSettings(mission="pass", budget=3, look_ahead=2))
    for folder, engine in ((tmp_path / "bundle", "auto"), (bundle, "litert")):
        facts = run(folder, tmp_path, link=url, runs=1, engine=engine)
        assert facts["passed"] and "litert" in facts["board"]["kernel"].lower()
        assert "LiteRT is allowed" in facts["checks"][1]["detail"]
    with pytest.raises(FoodsatError, match="--link local"):
        run(tmp_path / "bundle", tmp_path, link="qemu")


class OneScoreOff(Board):
    def answer(self, code, body):
        reply = super().answer(code, body)
        if code != Command.STEP or not (answer := Answer.unpack(reply)).scores:
            return reply
        return answer._replace(scores=bytes([answer.scores[0] ^ 1]) + answer.scores[1:]).pack()


def test_a_failure_is_shown_and_replays_with_and_without_a_board(bundle, tmp_path, url, no_report):
    with server_thread(tmp_path / "bad", kind=OneScoreOff) as bad_url:
        failed = run(bundle, tmp_path, link=bad_url, runs=2, record=True, noise_levels=9)
    assert failed["first_difference"].startswith("main, run 0, step 1, scores, output 0 of a tile in row 0")
    assert any(line.startswith("FAILED") for line in describe(failed))
    assert (
        "The first difference" in failed["report"].read_text() and (tmp_path / "out/difference.png").exists()
    )
    flown = decisions(tmp_path / "out/steps.csv")

    judged = run(bundle, tmp_path, replay=failed["recording"])
    assert (judged["first_difference"], judged["times_ms"]) == (
        failed["first_difference"],
        failed["times_ms"],
    )
    assert run(bundle, tmp_path, link=url, replay=failed["recording"])["passed"]
    assert decisions(tmp_path / "out/steps.csv") == flown and not (tmp_path / "out/difference.png").exists()

    whole = failed["recording"].read_bytes()
    for content, cause in (
        (whole[:-3], "cut or corrupt"),
        (whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:], "cut or corrupt"),
        (whole[:7] + b"\3" + whole[8:], "newer"),
        (whole[:8] + bytes(32) + whole[40:], "other files"),
        (b"P6", "not a recording"),
    ):
        (tmp_path / "bad.bin").write_bytes(content)
        with pytest.raises(FoodsatError, match=cause):
            run(bundle, tmp_path, replay=tmp_path / "bad.bin")


def test_the_route_in_a_recording_of_the_first_release_replays(tmp_path, url, no_report):
    """It holds the first steps of a route and of two passes, as 0.1.0 recorded them."""
    here = Path(__file__).parent
    for link in (None, url):
        facts = run(
            here.parents[1] / "stored/format-1/bundle",
            tmp_path,
            link=link,
            replay=here / "recording-0.1.0.bin",
        )
        assert results(facts)["scores"] and results(facts)["decisions"]
        assert (facts["flights"], facts["steps"]) == (1, 4) and "Only routes" in " ".join(facts["notes"])


def test_passes_of_the_first_release_are_reported_as_untested(tmp_path, url, no_report):
    older = Path(__file__).parents[2] / "stored/format-1/bundle"
    assert "`foodsat upgrade`" in run(older, tmp_path, link=url, runs=1)["notes"][0]
    with pytest.raises(FoodsatError, match="foodsat upgrade"):
        run(older, tmp_path, link=url, name="real")


def test_an_engine_with_no_model_and_a_folder_with_no_report_are_refused(foodsat, bundle, tmp_path, url):
    plan(bundle / "need.tif", tmp_path / "bare", PlanSettings(start=(0, 0)))
    with pytest.raises(FoodsatError, match="`engine`: it has an effect only"):
        run(tmp_path / "bare", tmp_path, link=url, engine="litert")
    assert "--out: it has" in foodsat.refusal("hil", "--link", url, "--roll-back", "--out", tmp_path / "out")


def upset_at(steps, in_model=False):
    class Upset(Board):
        """A bit flips with no command, as it would in orbit."""

        done = 0

        def answer(self, code, body):
            self.done += code == Command.STEP
            if code == Command.STEP and self.done in steps:
                self._core.flip(in_model, 999)
            return super().answer(code, body)

    return Upset


@pytest.mark.parametrize("in_model", [False, True])
def test_a_bit_that_flips_unasked_is_mended_before_the_next_step(bundle, tmp_path, no_report, in_model):
    with server_thread(tmp_path / "store", kind=upset_at([3], in_model)) as url:
        facts = run(bundle, tmp_path, link=url, runs=1)
    assert facts["passed"] and "damaged table 1 time unasked" in facts["notes"][0]


def test_a_board_that_gave_up_in_flight_fails_in_its_recording_too(bundle, tmp_path, no_report):
    with server_thread(tmp_path / "store", kind=upset_at(range(3, 99))) as url:
        flown = run(bundle, tmp_path, link=url, runs=1, record=True)
    judged = run(bundle, tmp_path, replay=flown["recording"])
    assert results(flown)["flight"] is results(judged)["flight"] is judged["passed"] is False
    assert "1 flight stopped early" in judged["notes"][-1]


def test_a_board_that_steps_on_a_flipped_bit_fails(bundle, tmp_path, no_report):
    class Careless(Board):
        def answer(self, code, body):
            return b"" if code == Command.FLIP else super().answer(code, body)

    with server_thread(tmp_path / "store", kind=Careless, allows_faults=True) as url:
        found = results(run(bundle, tmp_path, link=url, runs=1, flip_bit=True))
    assert found["flipped bit in the policy"] is False and found["decisions"]


def test_a_board_that_sends_back_a_wrong_frame_fails(bundle, tmp_path, no_report):
    class Cropping(Board):
        def answer(self, code, body):
            reply = super().answer(code, body)
            if code != Command.STEP:
                return reply
            answer = Answer.unpack(reply)
            taken = Observation.unpack(answer.taken)
            return answer._replace(taken=taken._replace(pixels=taken.pixels[1:]).pack()).pack()

    camera = SimpleNamespace(
        take=lambda shot: Observation(Source.PIXELS, shot.grid, clouded_frame(shot.grid[2:]))
    )
    with server_thread(tmp_path / "store", kind=Cropping, camera=camera) as url:
        facts = run(bundle, tmp_path, link=url, board_frames=True)
    assert not facts["passed"] and "wrong frame" in facts["checks"][-1]["detail"]


def test_a_board_that_refuses_the_bundle_fails_and_its_words_stay_text(bundle, tmp_path):
    class Refusing(Board):
        def answer(self, code, body):
            if code == Command.VALIDATE:
                raise FoodsatError("<b>no</b>\x1b")
            return super().answer(code, body)

    with server_thread(tmp_path / "store", kind=Refusing) as url:
        facts = run(bundle, tmp_path, link=url)
    assert not facts["passed"] and facts["steps"] == 0
    assert "&lt;b&gt;no" in facts["report"].read_text()
    assert ElementTree.parse(facts["junit"]).find(".//failure").attrib["message"].endswith("<b>no</b> ")


def test_upload_alone_and_roll_back_alone(bundle, tmp_path, url):
    first = run(bundle, tmp_path, link=url, runs=0)
    assert first["passed"] and first["steps"] == 0
    assert run(bundle, tmp_path, link=url, runs=0, engine="litert")["board"]["previous"] == first["bundle"]
    assert run(None, tmp_path, link=url, roll_back=True)["rolled_back_to"] == first["bundle"]


def test_bad_requests_are_refused_before_the_board_changes(bundle, tmp_path, url):
    (tmp_path / "clouds.npy").write_text("no array")
    for settings, cause in (
        ({"link": None}, "--link: it is required"),
        ({"link": "locale"}, "`local` or `qemu`"),
        ({"name": "other"}, "Its plans: main, pass"),
        ({"flip_bit": True}, "--allow-faults"),
        ({"board_frames": True}, "--frames or --camera"),
        ({"cpu": "cortex-a7"}, "`cpu`: it has an effect only with `link qemu`"),
        ({"runs": 0, "deadline_ms": 5}, "`deadline_ms`: .* only uploads"),
        ({"runs": 0, "name": "main"}, "`name`: .* only uploads"),
        ({"runs": 0, "restart_in_pass": True}, "`restart_in_pass`: .* only uploads"),
        ({"runs": 0, "seed": 3}, "`seed`: .* at random"),
        ({"deadline_percentile": 99}, "only with `deadline_ms`"),
        ({"clouds": tmp_path / "clouds.npy"}, "clouds.npy"),
    ):
        with pytest.raises(FoodsatError, match=cause):
            run(bundle, tmp_path, **{"link": url} | settings)
    assert not (tmp_path / "store/board.json").exists() and not (tmp_path / "out").exists()


def test_a_port_where_nothing_answers_is_named(bundle, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        pytest.raises(FoodsatError, match="no board answers"),
    ):
        run(bundle, tmp_path, link=f"tcp://127.0.0.1:{mute.getsockname()[1]}", timeout_s=0.3)


def test_qemu_with_a_program_that_is_no_arm_build_says_so(bundle, tmp_path):
    with pytest.raises(FoodsatError, match=r"does not run on a cortex-a76|needs qemu-aarch64"):
        run(bundle, tmp_path, link="qemu", fly=bundle / "model.bin")
    assert set(HilSettings.model_fields["cpu"].annotation.__args__) == set(ARM_CPUS)
