"""A bundle's passes, opened as a campaign."""

from pathlib import Path

import numpy as np

from foodsat_ground.data.maps.need_map import read_truth
from foodsat_ground.data.model.detector import detector_for
from foodsat_ground.data.model.spec import PixelSpec
from foodsat_ground.passes.campaign.campaign import Campaign
from foodsat_ground.passes.campaign.eyes import ImageryUnder, has_camera
from foodsat_ground.passes.campaign.main_camera import MainCamera
from foodsat_ground.passes.districts import Districts, Squares, block_districts, read_districts
from foodsat_ground.passes.fleet.pilots import PolicyOrders
from foodsat_ground.passes.fleet.upload import Uploaded
from foodsat_ground.passes.problem import Problem
from foodsat_ground.passes.settings import CampaignOptions
from foodsat_ground.passes.store import read_problem
from foodsat_ground.tasking.opened import OpenPlan
from foodsat_ground.tasking.sky import open_sky
from foodsat_shared import FoodsatError

REFLECTANCE_OF_LEVELS = (-0.1, 1.2)  # of 0 and 255, in the scenes that the built-in detector learnt from


def open_campaign(opened: OpenPlan, settings: CampaignOptions) -> Campaign:
    problem = read_problem(opened.bundle, opened.name)
    uploaded = {
        each: PolicyOrders(each, opened.policies[each.name])
        for each in problem.to_fly
        if each.name in opened.policies
    }
    if not uploaded:
        cause = "the logs account for all its passes" if problem.flown else "its plan has no pass yet"
        raise FoodsatError(f"{opened.bundle}: {cause}. Plan further days first.")
    return campaign_for(problem, uploaded, opened, settings)


def campaign_for(
    problem: Problem, uploaded: Uploaded, opened: OpenPlan, settings: CampaignOptions
) -> Campaign:
    terrain, need_map = problem.terrain, opened.any_need_map
    settings.refuse_idle(
        has_map=bool(terrain),
        on_orbit=problem.on_orbit,
        has_cloud=bool(problem.weather),
        has_station=any(each.spacecraft.station for each in problem.fleet),
    )
    districts: Districts | Squares | None = None
    truth, share_without_truth = None, 0.0
    if terrain and need_map:
        grid, has_data = terrain.patches.pooled_grid, ~np.isnan(terrain.need)
        districts = (
            read_districts(settings.districts, need_map.grid, ~np.isnan(need_map.need))
            if settings.districts
            else block_districts(grid, has_data)
        )
        if settings.truth:
            true_need, share_without_truth = read_truth(settings.truth, need_map)
            truth = terrain.patches.pooled(true_need)
    weather = problem.weather
    sky = problem.daily_sky(open_sky(settings, weather, problem.sky_cell_km)) if weather else None
    camera = _main_camera(opened, problem, settings)
    imagery = _imagery(opened, problem, settings) if has_camera(problem) or not camera else None
    return Campaign(problem, uploaded, sky, settings, districts, truth, share_without_truth, imagery, camera)


def _main_camera(opened: OpenPlan, problem: Problem, settings: CampaignOptions) -> MainCamera | None:
    """It is needed only where a downlink must choose among pictures, and the model can tell cloud in RGB."""
    model, sends = opened.model, any(each.spacecraft.station for each in problem.fleet)
    if not (settings.imagery and problem.weather and sends):
        return None
    if not (model and opened.spec and model.sees_cloud and model.bands == 3):
        return None
    return MainCamera(settings.imagery.absolute(), model, opened.spec.pixels, settings)


def _as_the_camera_sees(imagery: Path, detector: PixelSpec) -> PixelSpec:
    """Return how to bring the imagery to the detector's levels. A fitted stretch would whiten the ground."""
    from foodsat_ground.data.imagery import open_imagery

    own = open_imagery(imagery).pixels
    if own.source_dtype == "uint8":
        return own
    if detector.source_dtype != "uint8":
        return detector
    if not own.calibration:
        raise FoodsatError(
            f"{imagery}: it is {own.source_dtype}, and does not say what reflectance its values are. Give "
            "8-bit imagery in natural colour, or a product with its metadata."
        )
    return open_imagery(imagery, stretch=REFLECTANCE_OF_LEVELS).pixels


def _imagery(opened: OpenPlan, problem: Problem, settings: CampaignOptions) -> ImageryUnder | None:
    if not settings.imagery:
        return None
    if problem.on_orbit:
        if not (has_camera(problem) and problem.weather):
            raise FoodsatError(
                f"{opened.bundle}: its passes have no camera to see {settings.imagery} with. Plan under "
                "cloud, for a spacecraft whose file has [lookahead], or leave out --imagery."
            )
        detector = detector_for(opened.bundle)
        like = _as_the_camera_sees(settings.imagery, detector.spec.pixels)
        return ImageryUnder(settings.imagery.absolute(), detector.model(), like)
    if not (opened.model and opened.spec and opened.model.sees_cloud):
        raise FoodsatError(
            f"{opened.bundle}: it has no model with a cloud output to see {settings.imagery} with. "
            "Add one with `foodsat export`, or leave out --imagery."
        )
    grid = problem.terrain.patches.map_grid if problem.terrain else None
    cell_px = problem.choices.tiles_per_cell * opened.model.tile_px
    return ImageryUnder(settings.imagery.absolute(), opened.model, opened.spec.pixels, grid, cell_px)
