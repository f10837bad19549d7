"""Small policies and bundles, for tests of what flies them."""

from dataclasses import replace

import numpy as np

from foodsat_ground.orbits.elements import ElementSet
from foodsat_ground.orbits.ephemeris import propagate
from foodsat_ground.passes.opportunities.layout import VISIT, MapPass, OrbitPass
from foodsat_ground.passes.satellite import satellite_of
from foodsat_ground.passes.solver.table import TREND_ROWS, Allowance, Blend, Outlook, pass_policy
from foodsat_ground.passes.spacecraft import Spacecraft
from foodsat_ground.route.mdp.table import solve_route
from foodsat_ground.route.mission import route_mission
from foodsat_ground.tasking.policy_file import PolicyHead, policy_bytes
from foodsat_onboard import Policy
from tests.passes import EPOCH_MS, orbit

MISSIONS = ("route", "pass")


def need_grid(shape, seed=0):
    need = np.random.default_rng(seed).uniform(0.1, 0.6, shape)
    need[-1, -1] = 0.7
    return need


def policy_file(mission, shape=(9, 8), look_ahead=2, seed=0, **head):
    need = need_grid(shape, seed)
    if mission == "route":
        table = solve_route(route_mission(need, (0, 0)), (0.1, 0.8), 0.3).to_bytes()
    else:
        weight = np.ones(shape) if seed % 2 else need
        layout = MapPass("pass", shape, look_ahead, 3, 2, seed % 2, shape[1] // 2)
        clear = np.random.default_rng(seed).random((4, need.size)) < 0.5
        outlook = Outlook(np.full(need.size, 0.5), clear, 0.7 ** np.arange(1, TREND_ROWS + 1))
        worth, blend = (need * weight).ravel(), Blend(0.5, need.ravel())
        return pass_policy(
            layout, PolicyHead(mission, shape, look_ahead, **head), worth, Allowance(3), outlook, blend
        )
    return policy_bytes(PolicyHead(mission, shape, look_ahead, **head), table)


def real_pass_policy(name, satellite, start_unix_ms):
    """A minute straight down, in steps of 3 s."""
    ephemeris = replace(
        propagate(ElementSet("", "", orbit()), EPOCH_MS, EPOCH_MS + 120_000), start_unix_ms=start_unix_ms
    )
    flier = satellite_of(satellite, Spacecraft(), ephemeris, (start_unix_ms, start_unix_ms + 60_000))
    lattice = 0, 0, (0,), np.zeros((1, 1, 2)), np.ones(20, bool), np.zeros(0, VISIT)
    layout = OrbitPass(name, flier, ephemeris.part(0, 60_000), 60_000, 3000, *lattice, 4, 3)
    return Policy(pass_policy(layout, PolicyHead("pass", (1, 1), 0), np.ones(20), Allowance(3), None))


def cloud_levels(shape, seed=0):
    return np.uint8(254) * (np.random.default_rng(seed).random(shape) < 0.45)


def clouded_frame(shape, seed=0, cell_px=12):
    """Dark ground, with the cells of `cloud_levels` white."""
    cloudy = np.kron(cloud_levels(shape, seed) > 0, np.ones((cell_px, cell_px), bool))
    ground = np.random.default_rng(seed).integers(20, 140, (*cloudy.shape, 3), np.uint8)
    return np.where(cloudy[..., None], np.uint8(250), ground)


def steps_of(flight, before_each=lambda flight: None):
    steps = []
    while not flight.done:
        before_each(flight)
        steps.append(tuple(flight.step()))
    return steps


def activate_in(fly, model=None, policy=None):
    """Make files live in a FlyProcess."""
    for verb, content in (("load-model", model), ("load-policy", policy)):
        if content is not None:
            fly.ask(verb, payload=content)
    fly.ask("validate")
    fly.ask("activate")


def write_bundle(folder, shape=(9, 8)):
    """A bundle with a model that takes bright for cloud, a route called main and a pass called pass."""
    from foodsat_ground.mission.plan import plan
    from foodsat_ground.mission.settings import PlanSettings
    from foodsat_ground.predict.export.settings import ExportSettings
    from foodsat_ground.predict.export.stage import export
    from tests.networks import Network

    # A logit of (mean brightness − 180) / 4.
    given = np.ones((1, 12, 12, 3)), [-432 * 180], [255 / 432 / 4], 0.1
    network = Network().conv(1, (12, 12), same=False, activation="NONE", given=given)
    (folder / "own.tflite").write_bytes(network.tflite())
    np.save(folder / "need.npy", need_grid(shape))
    bundle = folder / "bundle"
    export(folder / "own.tflite", bundle, ExportSettings(cloud_output=0))
    plan(folder / "need.npy", bundle, PlanSettings(start=(0, 0), look_ahead=2))
    plan(folder / "need.npy", bundle, PlanSettings(mission="pass", name="pass", budget=3, look_ahead=2))
    return bundle
