"""The raw frames that one flight of a pass on an orbit receives."""

from collections.abc import Iterator

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.campaign.camera.render import Exposing, render
from foodsat_ground.passes.campaign.camera.scene import DaySky, GroundSource, scene_of
from foodsat_ground.passes.campaign.camera.shutter import Shutter
from foodsat_ground.passes.opportunities.layout import OrbitPass
from foodsat_ground.passes.settings import CampaignOptions
from foodsat_ground.weather.fields import Seed
from foodsat_ground.weather.opacity import Opacity
from foodsat_onboard import Flight, Pose
from foodsat_onboard.camera import RawPixels


class RawCamera:
    """It serves one flight.

    `spots` is the opacity over each spot. With no `ground`, the ground is NASA's Blue Marble.
    """

    def __init__(
        self,
        layout: OrbitPass,
        spots: Opacity,
        sky: DaySky | None,
        ground: GroundSource | None,
        options: CampaignOptions,
        seed: Seed,
    ) -> None:
        assert layout.camera
        self.layout, self.options = layout, options
        self.scene = scene_of(layout, spots, sky, ground, seed)
        self._shutter = Shutter(layout, seed, options.lost_frames)
        error_deg = layout.camera.pointing_error_deg
        if options.pointing_error_px:
            error_deg = np.degrees(np.arctan(options.pointing_error_px / layout.camera.focal_px))
        rng = np.random.default_rng((*np.atleast_1d(seed), *b"camera"))
        self._errors_deg = rng.normal(0, error_deg, (self._shutter.count, 3))
        self._noise_seeds: list[int] = rng.integers(2**28, size=self._shutter.count).tolist()

    def frames(self, flight: Flight, whole: bool = True) -> Iterator[tuple[RawPixels, Pose]]:
        """Yield the frames that arrive before the flight's next step. Call it once after every step.

        Unless they must be `whole`, they are sharp only where this flight will sample them, and those that
        have nothing new for it are left out.
        """
        for number, pose, sunlit in self._shutter.arrived(flight):
            only = None if whole else _outlines_wanted(flight, pose)
            if whole or only:
                actual = Pose(pose.unix_ms, *(pose[1:] + self._errors_deg[number]))
                gain, noise_levels = float(self.options.gain * sunlit), float(self.options.noise_levels)
                exposing = Exposing(gain, noise_levels, self._noise_seeds[number])
                yield render(self.layout, self.scene, actual, exposing, only), pose


def _outlines_wanted(flight: Flight, pose: Pose) -> list[Floats]:
    """Return the outlines of the footprints that the flight would sample, by trying it on a copy."""
    policy = flight.policy
    trial = policy.resume(flight.save())
    trial.see_levels(np.zeros(policy.spots, np.uint8), pose)
    spots = np.flatnonzero(trial.cloud_seen != flight.cloud_seen).tolist()
    return [outline for spot in spots if (outline := policy.outline(spot, pose)) is not None]
