import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import foodsat_ground as fg
from foodsat_ground.passes.store import read_problem
from foodsat_onboard.bundle import load_policies
from foodsat_shared import FoodsatError
from tests.passes import FROM, fleet_text, hilly_need, keeps_rules, write_map

SPACECRAFT = """
attitude = {max_rate_deg_s = 3, max_accel_deg_s2 = 1, settle_s = 2, pitch = true}
imager = {footprint_km = 25}
lookahead = {}
power = {battery_wh = 4, solar_w = 20, idle_w = 0.1, imaging_w = 100, slew_w = 50}
"""


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    need, out = write_map(folder / "need.tif", hilly_need((30, 36))), folder / "bundle"
    (folder / "fleet.tle").write_text(fleet_text())
    (folder / "craft.toml").write_text(SPACECRAFT)
    (folder / "towns.csv").write_text("name,latitude,longitude\nA,10,5\nB,11,7\n")
    fg.plan_passes(need, out=out, budget=8, min_gap=1)
    orbit = {"tle": folder / "fleet.tle", "satellite": "*", "start": FROM, "days": 2, "budget": 8}
    orbit |= {"targets": folder / "towns.csv", "out": out}
    fg.plan_passes(need, name="fleet", spacecraft=folder / "craft.toml", **orbit)
    fg.plan_passes(name="towns", cloud=False, **orbit)
    return out


def fly(environment, choose, **start):
    """Return the reward, and each capture's `info` with what was seen of it."""
    (seen, _), total, captures, done = environment.reset(**start), 0.0, [], False
    while not done:
        assert seen in environment.observation_space
        slot, before = choose(seen), seen
        seen, reward, done, _, info = environment.step(slot)
        total += reward
        if info["capture"]:
            captures.append(info | {key: before[key][slot] for key in ("cloud", "energy_wh", "worth")})
    return total, captures


def soonest_clear(seen):
    return (seen["cloud"] < 127).argmax()


@pytest.mark.parametrize("name", ["main", "fleet", "towns"])
def test_it_passes_gymnasiums_check(bundle, name):
    check_env(fg.pass_environment(bundle, name=name), skip_render_check=True)


def test_down_the_map_what_is_forbidden_is_cut_down(bundle):
    environment = fg.pass_environment(bundle, name="main")
    environment.reset(seed=1)
    rules, rows = environment.stage.rules, len(environment.worth)
    steps = [environment.step(np.array([99 * (row % 3 - 1), 1]))[4] for row in range(rows)]
    assert keeps_rules([step["col"] for step in steps], [step["capture"] for step in steps], rules)
    assert sum(step["capture"] for step in steps) == rules.budget


def test_down_the_map_our_policy_earns_what_it_earns_in_the_simulator(bundle):
    environment = fg.pass_environment(bundle, name="main", lost_frames=0.3)
    seen, _ = environment.reset(seed=3, options={"run": 2})
    flight, total, done = environment.stage.policy.start(), 0.0, False
    while not done:
        rows, _ = flight.view
        flight.observe(seen["cloud"][: rows.stop - rows.start])
        step = flight.step()
        action = [environment.max_slew + step.col - seen["col"], step.capture]
        seen, reward, done, _, _ = environment.step(np.array(action))
        total += reward
    simulated = fg.simulate(bundle, name="main", seed=3, lost_frames=0.3, runs=3).runs
    assert total == pytest.approx(simulated["ours"][2]) != 0


def test_on_orbit_random_choices_keep_the_slew_rule_and_the_allowances(bundle):
    environment, rng = fg.pass_environment(bundle, name="fleet"), np.random.default_rng(0)
    passes = read_problem(bundle, "fleet").passes
    policies = load_policies(bundle, "fleet")
    _, captures = fly(environment, lambda seen: rng.choice(np.flatnonzero(seen["mask"])), seed=0)
    assert len(captures) > 8
    for number, layout in enumerate(passes):
        own, policy = [each for each in captures if each["pass"] == number], policies[layout.name]
        assert len(own) <= policy.max_captures
        assert sum(each["energy_wh"] for each in own) <= policy.max_energy_wh + 1e-6
        roll, pitch = np.radians([(0, 0), *((each["roll_deg"], each["pitch_deg"]) for each in own)]).T
        sights = np.column_stack([np.sin(pitch), np.cos(pitch) * np.sin(roll), np.cos(pitch) * np.cos(roll)])
        ends_ms = [layout.start_unix_ms, *(each["end_unix_ms"] for each in own)]
        for each, end_ms, sight, following in zip(own, ends_ms, sights, sights[1:], strict=False):
            spare_s = (each["start_unix_ms"] - end_ms) / 1e3
            # The orbit's frame turns by under 0.07°/s.
            angle = np.degrees(np.arccos(min(sight @ following, 1))) - 0.07 * spare_s
            assert spare_s >= (0 if angle < 1e-3 else 2 + (2 * angle**0.5 if angle < 9 else 3 + angle / 3))


def test_on_orbit_clouds_are_seen_truly_and_the_simulators_bound_holds(bundle):
    environment = fg.pass_environment(bundle, name="fleet")
    total, captures = fly(environment, soonest_clear, seed=4, options={"run": 1})
    assert captures and all(each["clear"] for each in captures)
    assert 0 < total <= fg.simulate(bundle, name="fleet", seed=4, runs=2).runs["bound"][1]
    assert fly(environment, soonest_clear, seed=4, options={"run": 1})[0] == total
    assert fly(fg.pass_environment(bundle, name="fleet", lost_frames=1), soonest_clear) == (0, [])


def test_on_orbit_a_target_pays_once(bundle):
    total, captures = fly(fg.pass_environment(bundle, name="towns"), soonest_clear)
    assert total == len(captures) == 2


@pytest.mark.parametrize("option", [{"runs": 3}, {"show_run": 0}, {"replan_every_h": 24}])
def test_options_that_only_a_simulation_uses_are_refused(bundle, option):
    with pytest.raises(FoodsatError, match="no effect on an agent"):
        fg.pass_environment(bundle, name="fleet", **option)
