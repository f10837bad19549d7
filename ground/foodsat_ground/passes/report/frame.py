"""The picture of a whole pass down the map, on which a board can fly as the simulator did."""

from collections.abc import Sequence
from pathlib import Path

from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.eyes import terrain_of_pass
from foodsat_ground.passes.campaign.run import PassRecord
from foodsat_ground.tasking.camera import SimulatedCamera, save_frame


def write_frame(path: Path, campaign: Campaign, shown: Sequence[PassRecord]) -> None:
    """Only a pass down the map that was flown from pixels has one. It is free of camera faults."""
    if campaign.imagery and not campaign.problem.on_orbit:
        layout = shown[0].overflight.layout
        camera = SimulatedCamera(
            terrain_of_pass(campaign.imagery, layout), shown[0].opacity.reshape(layout.shape)
        )
        save_frame(path, camera.frame()[0])
