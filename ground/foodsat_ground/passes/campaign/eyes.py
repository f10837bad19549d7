"""What our policy is shown of the clouds in a simulated flight: exact flags, or pixels."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Grid
from foodsat_ground.data.model.spec import PixelSpec
from foodsat_ground.passes.campaign.camera.raw_frames import RawCamera
from foodsat_ground.passes.campaign.camera.scene import DaySky, GroundSource
from foodsat_ground.passes.campaign.camera.shutter import Shutter
from foodsat_ground.passes.fleet.pilots import Watch
from foodsat_ground.passes.opportunities.layout import MapPass, OrbitPass, Pass
from foodsat_ground.passes.problem import Problem
from foodsat_ground.passes.settings import CampaignOptions
from foodsat_ground.tasking.camera import SimulatedCamera, TerrainPixels, terrain_on_grid
from foodsat_ground.weather.fields import Seed
from foodsat_ground.weather.opacity import Opacity, cloud_levels
from foodsat_onboard import Model
from foodsat_onboard.flight import Flight


@dataclass(frozen=True, eq=False)
class ImageryUnder:
    """Names the imagery. Each pass's terrain is read when its turn comes, on the machine that flies it."""

    imagery: Path
    model: Model  # on an orbit, the cloud detector
    like: PixelSpec
    map_grid: Grid | None = None  # the rest is for a pass down the map
    cell_px: int = 0

    @property
    def ground(self) -> GroundSource:
        return GroundSource(self.imagery, self.like)


@lru_cache(maxsize=4)
def terrain_of_pass(source: ImageryUnder, layout: Pass) -> TerrainPixels:
    assert isinstance(layout, MapPass) and source.map_grid
    return terrain_on_grid(source.imagery, source.map_grid, source.cell_px, source.like)


def frames_that_arrive(steps: int, share_lost: float, seed: Seed) -> NDArray[np.bool_]:
    return np.random.default_rng((*np.atleast_1d(seed), *b"frames")).random(steps) >= share_lost


def has_camera(problem: Problem) -> bool:
    return any(isinstance(layout, OrbitPass) and layout.camera for layout in problem.to_fly)


def what_is_seen(problem: Problem, from_pixels: bool) -> str:
    """Say what `watch_for` shows our policy in these passes. The words follow "flown on"."""
    if not (problem.weather and any(layout.look_ahead for layout in problem.to_fly)):
        return "the plan alone, with no view of the clouds"
    if has_camera(problem):
        return "rendered raw frames" if from_pixels else "exact cloud flags for what its camera had in view"
    return "pixels" if from_pixels else "exact cloud flags"


def watch_for(
    layout: Pass,
    opacity: Opacity,
    imagery: ImageryUnder | None,
    options: CampaignOptions,
    seed: Seed,
    sky: DaySky | None,
) -> Watch | None:
    """`opacity` is each spot's, and `sky` is None where cloud does not matter.

    Return None where the flight sees exact flags for its whole view.
    """
    if isinstance(layout, MapPass):
        return _rectified(layout, opacity, imagery, options, seed) if imagery or options.lost_frames else None
    if not (layout.camera and sky):
        return _rectified(layout, opacity, None, options, seed) if options.lost_frames else None
    if imagery:
        return _raw(RawCamera(layout, opacity, sky, imagery.ground, options, seed), imagery.model)
    return _flags_in_frames(Shutter(layout, seed, options.lost_frames), opacity)


def _raw(camera: RawCamera, detector: Model) -> Watch:
    def watch(flight: Flight, _listed: NDArray[np.intp]) -> None:
        for pixels, pose in camera.frames(flight, whole=False):
            flight.see(detector, pixels, pose)

    return watch


def _flags_in_frames(shutter: Shutter, opacity: Opacity) -> Watch:
    levels: list[NDArray[np.uint8]] = []

    def watch(flight: Flight, listed: NDArray[np.intp]) -> None:
        if not flight.native.state.captures_left:
            return  # the flight library then looks at no frame
        if not levels:
            cells = flight.policy.spots - len(listed)
            levels.append(cloud_levels(np.append(opacity[:cells], opacity[listed])))
        for exposure in shutter.arrived(flight):
            if exposure.sunlit:
                flight.see_levels(levels[0], exposure.pose)

    return watch


def _rectified(
    layout: Pass, opacity: Opacity, imagery: ImageryUnder | None, options: CampaignOptions, seed: Seed
) -> Watch:
    """A frame for each step, which covers just the view."""
    rows, cols = layout.shape
    cells = opacity[: rows * cols].reshape(rows, cols)
    camera = SimulatedCamera(terrain_of_pass(imagery, layout), cells, options, seed) if imagery else None
    arrives: list[bool] = []

    def watch(flight: Flight, listed: NDArray[np.intp]) -> None:
        if not arrives:
            arrives.extend(frames_that_arrive(flight.policy.max_steps, options.lost_frames, seed)[::-1])
        if not arrives.pop():
            return
        if camera and imagery:
            flight.look(imagery.model, *camera.frame(*flight.view))
        else:
            flight.observe(cloud_levels(cells[flight.view]))
            flight.observe_targets(cloud_levels(opacity[listed]))

    return watch
