"""A bundle, opened for a board: what is uplinked, and what the host compares with."""

import json
from dataclasses import dataclass
from pathlib import Path

from foodsat_ground.data.bundle import verified_manifest
from foodsat_ground.data.model.detector import detector_for
from foodsat_ground.hil.comparator import Reference
from foodsat_ground.hil.link.upload import Upload
from foodsat_ground.quiet import silenced
from foodsat_onboard import Model, Policy
from foodsat_onboard.bundle import in_force, policies_to_test
from foodsat_onboard.model_source import find_model
from foodsat_onboard.tables import network_for
from foodsat_shared.link.listing import CLOUD_ROLES, NEED_ROLES, NetworkRoles, Role
from foodsat_shared.manifest import CLOUD_NETWORK, MODEL_BIN, NEED_NETWORK, no_policy_refusal

# The rest of a network's section of the manifest stays on the ground.
DESCRIPTION_KEYS = ("id", "levels", "selftest")


@dataclass(frozen=True)
class OpenBundle:
    folder: Path
    upload: Upload
    need: Reference | None
    detector: Reference | None
    policies: dict[str, Policy]
    plan_of: dict[str, str]  # by policy
    superseded: list[str]  # passes that a newer plan has planned again
    needs_upgrade: dict[str, str]  # the plan of each pass that is left out for its older format
    has_passes: bool  # whether or not they can fly
    caveat: str

    @property
    def on_litert(self) -> bool:
        return any(each.on_litert for each in (self.need, self.detector) if each)


def _open_network(
    packed: Path, engine: str, roles: NetworkRoles, files: list[tuple[Role, bytes]]
) -> Reference:
    """Add what the board needs of it to `files`."""
    # LiteRT announces its delegate on standard error.
    with silenced():
        model, found = Model(packed), find_model(packed, engine)
        if found.is_tflite:
            # This also vouches for the form of the description.
            Model(packed, "litert").selftest()
    files.append((roles.tflite if found.is_tflite else roles.packed, found.content))
    if not found.description:
        return Reference(model)
    description = {key: found.description.get(key) for key in DESCRIPTION_KEYS}
    files.append((roles.description, json.dumps(description).encode()))
    return Reference(model, int(found.description["selftest"]["tolerance"]), on_litert=True)


def open_bundle(folder: Path, engine: str) -> OpenBundle:
    """Only the networks and the policies in force are uplinked."""
    manifest = verified_manifest(folder)
    flyable, older = policies_to_test(folder)
    if not (policies := in_force(flyable)):
        raise no_policy_refusal(folder)
    files = [(Role.POLICY, policy.content) for policy in policies.values()]
    need = detector = None
    if NEED_NETWORK.section in manifest:
        need = _open_network(folder / MODEL_BIN, engine, NEED_ROLES, files)
    if CLOUD_NETWORK.section in manifest or any(policy.camera for policy in policies.values()):
        detector = _open_network(
            detector_for(folder).bundle / CLOUD_NETWORK.packed, engine, CLOUD_ROLES, files
        )
    for policy in policies.values():
        if reference := network_for(policy, need, detector):
            policy.check_model(reference.model)
    return OpenBundle(
        folder,
        Upload(files),
        need,
        detector,
        policies,
        plan_of={name: manifest["policies"][name]["plan"] for name in policies},
        superseded=[name for name in flyable if name not in policies],
        needs_upgrade={name: manifest["policies"][name]["plan"] for name in older},
        has_passes=any(plan["mission"] == "pass" for plan in manifest.get("plans", {}).values()),
        caveat=manifest.get("caveat", ""),
    )
