"""From a combination's settings to the flights that a worker makes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from foodsat_ground.data.bundle import manifest_or_empty
from foodsat_ground.data.files.digest import key_of, recorded
from foodsat_ground.data.maps.need_map import NeedMap, read_need_map
from foodsat_ground.data.model.predictor import read_model
from foodsat_ground.mission.imagery import has_use_for_imagery
from foodsat_ground.mission.plan import plan_inputs
from foodsat_ground.mission.sweep.combinations import OF_PIXELS, Combination
from foodsat_ground.mission.sweep.flying import Flights
from foodsat_ground.passes.campaign.campaign import POLICIES, Campaign, Interruption
from foodsat_ground.passes.campaign.opening import campaign_for
from foodsat_ground.passes.campaign.stage import MAX_FLIGHTS
from foodsat_ground.passes.earlier import Earlier
from foodsat_ground.passes.opening import open_map_pass, open_orbit_passes
from foodsat_ground.passes.plan_stage import check_passes
from foodsat_ground.passes.sky import DailySky
from foodsat_ground.passes.targets import Target, read_targets
from foodsat_ground.stage import Facts
from foodsat_ground.tasking.opened import OpenPlan
from foodsat_ground.tasking.plan import PlanInputs
from foodsat_ground.tasking.sky import open_sky
from foodsat_ground.weather.fields import Seed
from foodsat_ground.weather.opacity import Opacity
from foodsat_shared import FoodsatError


@dataclass(frozen=True)
class SampledSky(DailySky):
    """The clouds of a finer or wider grid, at this grid's cells."""

    source: DailySky

    def days(self, seed: Seed) -> Iterator[Opacity]:
        assert self.places
        grid = self.source.grid
        rows, cols = (
            np.clip(index, 0, size - 1).astype(int)
            for index, size in zip(grid.locate(*self.places), grid.shape, strict=True)
        )
        return (day[rows, cols] for day in self.source.days(seed))


@dataclass(frozen=True)
class Opener:
    """Opens each combination, and holds what they all share."""

    combinations: Sequence[Combination]
    need: Path | None
    exported: Path  # a bundle with the mission's model; it need not exist
    runs: int
    baselines: bool
    interruption: Interruption

    @cached_property
    def _need_map(self) -> NeedMap | None:
        return read_need_map(self.need) if self.need else None

    @cached_property
    def _sky_basis(self) -> tuple[float, list[Target]]:
        """The smallest footprint and all targets, which settle the grid that every sky is drawn on."""
        designs = (design for each in self.combinations for design in each.designs.values())
        cell_km = min((design.imager.footprint_km for design in designs), default=0.0)
        files = dict.fromkeys(each.plan.targets for each in self.combinations)
        return cell_km, [target for path in files if path for target in read_targets(path, cell_km)]

    @cached_property
    def _hashes(self) -> dict[Path, object]:
        paths = {
            self.need,
            self.exported,
            *(path for each in self.combinations for path in each.input_paths()),
        }
        return {path: recorded(path) for path in paths if path and path.exists()}

    def key(self, combination: Combination) -> str:
        """Name its results by all that they depend on."""
        plan, simulate = combination.plan, combination.simulate
        paths = self.need, self.exported, *combination.input_paths()
        settings = [
            {name: _without_folders(value) for name, value in dict(each).items()} for each in (plan, simulate)
        ]
        given = sorted(plan.model_fields_set), list(combination.designs.values())
        files = [path and self._hashes.get(path) for path in paths]
        return key_of((settings, given, files, self._sky_basis, self.runs, self.baselines))

    def inputs(self, combination: Combination) -> PlanInputs:
        model = manifest_or_empty(self.exported).get("model")
        inputs = plan_inputs(self.need, self._need_map, self.exported, combination.plan, model)
        check_passes(inputs, combination.plan)
        return inputs

    def flights(self, combination: Combination) -> tuple[Flights, Facts]:
        plan, settings, inputs = combination.plan, combination.simulate, self.inputs(combination)
        opened = (
            open_orbit_passes(inputs, plan, Earlier(), combination.designs)
            if plan.has_orbits
            else open_map_pass(inputs, plan)
        )
        problem, passes = opened.problem, len(opened.problem.passes)
        if self.runs * passes > MAX_FLIGHTS:
            raise FoodsatError(
                f"{self.runs:,} runs of {passes:,} passes are more than the limit of {MAX_FLIGHTS:,} "
                "flights. Lower --runs."
            )
        model, spec = read_model(self.exported) if settings.imagery and inputs.spec else (None, None)
        # A combination that has no use for pixels is still compared with those that have.
        if not has_use_for_imagery(plan, combination.designs.values(), bool(model and model.sees_cloud)):
            settings = settings.model_copy(update={"imagery": None}).as_defaults(OF_PIXELS)
        unsaved = OpenPlan(self.exported, plan.name, {}, {}, self._need_map, inputs.weather, model, spec, "")
        campaign = campaign_for(problem, {}, unsaved, settings)
        policies = tuple(name for name in POLICIES if name != "clairvoyant") if self.baselines else ("ours",)
        campaign = replace(
            campaign, sky=self._sky(campaign), policies=policies, interruption=self.interruption
        )
        facts = {
            "satellites": len(problem.fleet),
            "passes": passes,
            "targets": len(problem.targets),
            "total_worth": campaign.total_worth,
            "clouds": campaign.sky.sky.description if campaign.sky else "",
            "note": _skipped(opened.facts.get("skipped_satellites", {})),
        }
        return Flights(campaign, opened.reaches if problem.is_certain else [], self.runs), facts

    def _sky(self, campaign: Campaign) -> DailySky | None:
        """Draw the clouds on one grid for all combinations, so that all meet the same ones."""
        problem, own, (cell_km, targets) = campaign.problem, campaign.sky, self._sky_basis
        if not (own and problem.weather and problem.on_orbit):
            return own
        shared = replace(problem, choices=replace(problem.choices, cell_km=cell_km), targets=targets)
        if shared.sky_grid == own.grid:
            return own
        source = shared.daily_sky(open_sky(campaign.options, problem.weather, shared.sky_cell_km))
        return SampledSky(source.sky, own.grid, own.places, own.forecasts, source)


def _without_folders(value: object) -> object:
    """Files are known by their content, so that a sweep goes on from any folder."""
    if isinstance(value, list):
        return [_without_folders(each) for each in value]
    return value.name if isinstance(value, Path) else value


def _skipped(reasons: dict[str, str]) -> str:
    for name, reason in reasons.items():
        return f"{len(reasons):,} of the satellites cannot be used. {name}: {reason}"
    return ""
