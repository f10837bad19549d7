"""`foodsat-onboard selftest`: checks a bundle on the board, with no host."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foodsat_onboard.bundle import left_out_words, policies_to_test
from foodsat_onboard.engine_option import add_engine_option, refuse_idle_engine
from foodsat_onboard.model import Model
from foodsat_onboard.progress import track
from foodsat_onboard.tables import Pair, Tables, network_for
from foodsat_shared.manifest import NETWORKS, read_manifest


def add_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("bundle", type=Path, metavar="BUNDLE")
    add_engine_option(command)


def selftest(arguments: argparse.Namespace) -> dict[str, Any]:
    """Take the networks and each policy through load, validate and activate, and fly each on its table."""
    bundle, engine = arguments.bundle, arguments.engine
    tables, manifest = Tables(), read_manifest(bundle)
    need, detector = (
        Model(bundle / names.packed, engine) if names.section in manifest else None for names in NETWORKS
    )
    if not (either := detector or need):
        refuse_idle_engine(engine, "where the bundle has a model")
    for model in filter(None, (need, detector)):
        tables.stage(Pair(model))
    policies, older = policies_to_test(bundle)
    for policy in track(policies.values(), "Policies flown"):
        tables.stage(Pair(network_for(policy, need, detector), policy))
        tables.activate()
        flight = policy.start()
        while not flight.done:
            flight.step()
    kernel = either.kernel if either else None
    return {"passed": True, "kernel": kernel, "policies": list(policies), "needs_upgrade": list(older)}


def describe(facts: dict[str, Any]) -> Iterator[str]:
    if facts["kernel"]:
        yield f"Model: its test frame gives the known scores ({facts['kernel']})."
    yield from (f"Policy {name}: validated, activated and flown." for name in facts["policies"])
    older = facts["needs_upgrade"]
    yield f"Only a part of the bundle passed. {left_out_words(len(older))}" if older else "Passed."
