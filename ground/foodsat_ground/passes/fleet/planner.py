"""Planning many passes under cloud: in order of time, each on what is likely to be left by then."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from foodsat_ground.data.grid import Floats
from foodsat_ground.passes.fleet.allowances import NO_DEMAND, Demand, is_free, share_out
from foodsat_ground.passes.fleet.ledger import EVERY_WORLD, WORLDS, Bits, Ledger
from foodsat_ground.passes.fleet.outlook import Forecaster
from foodsat_ground.passes.fleet.pilots import Orders, Pilot, Rests
from foodsat_ground.passes.fleet.reservations import Reservations
from foodsat_ground.passes.opportunities.graph import Rest, graph_of, start_of
from foodsat_ground.passes.opportunities.layout import OrbitPass, Pass
from foodsat_ground.passes.phases import phase
from foodsat_ground.passes.problem import Overflight, Problem
from foodsat_ground.passes.satellite import HOUR_MS, Satellite
from foodsat_ground.passes.solver.induction import induce, work_of
from foodsat_ground.passes.solver.paths import energies_wh, path_from
from foodsat_ground.passes.solver.table import Allowance, Outlook
from foodsat_ground.passes.terrain import Indices

# A pass's demand is solved under this many cloud fields, or fewer if together they have more edges than this.
DEMAND_FIELDS, DEMAND_EDGES = 8, 3_000_000
ENERGY_TO_SPARE = 1.15  # over what the best flights draw, since one that sees only part of the way slews more
LEAST_CHANCE = 1e-3  # that a target is left, since an earlier pass may choose another of equal worth
LAST_PASS_FACTOR = 2  # so that a required target at its last pass outranks those that can wait

Allowances = dict[Pass, Allowance]
Interruptible = Callable[[Iterable[Pass]], Iterable[Pass]]  # passes them on, or raises to stop the planning


def by_satellite(layouts: Iterable[Pass]) -> dict[Satellite, list[OrbitPass]]:
    grouped: dict[Satellite, list[OrbitPass]] = {}
    for layout in layouts:
        if isinstance(layout, OrbitPass):
            grouped.setdefault(layout.satellite, []).append(layout)
    return grouped


def _lower_chances(
    chances: Floats, overflight: Overflight, outlook: Outlook, captured: Sequence[Indices]
) -> None:
    """Lower each target's chance of being left, given the clear captures in the first fields."""
    if len(overflight.targets):
        cells = overflight.cells
        hits = np.bincount(np.concatenate(captured), minlength=len(outlook.cover))[cells:]
        tried = hits / np.maximum(outlook.clear_fields[: len(captured), cells:].sum(axis=0), 1)
        chances[overflight.targets] *= 1 - np.minimum(tried, 1) * (1 - outlook.cover[cells:])


class _Rehearsal:
    """The passes planned so far, flown in every world, to learn what they are likely to leave."""

    def __init__(self, problem: Problem, known: Ledger, threads: Executor | None) -> None:
        self._has_clouds, self._map = bool(problem.weather), threads.map if threads else map
        self.ledger = known.valued(known.patch_worth.copy(), known.target_worth.copy())
        self._chances = (known.targets_taken == 0).astype(float)  # that each target is left
        self._rests = [Rests() for _ in range(WORLDS)]

    def rests_before(self, layout: Pass) -> list[Rest | None]:
        return [rests.before(layout) for rests in self._rests]

    def worth_left(self, overflight: Overflight, clear: Bits) -> Floats:
        worth = self.ledger.worth_left(overflight, clear)
        # A few worlds cannot show a small chance, which still matters for a required target.
        by_chance = self.ledger.target_worth[overflight.targets] * self._chances[overflight.targets]
        worth[overflight.cells :] = np.maximum(worth[overflight.cells :], by_chance)
        return worth

    def fly(self, orders: Orders, overflight: Overflight, outlook: Outlook, rests: list[Rest | None]) -> None:
        fields, captured = outlook.clear_fields[:WORLDS], []
        for world, (clear, flown) in enumerate(
            zip(fields, self._map(orders.fly, fields, rests), strict=True)
        ):
            self._rests[world].after(overflight.layout, flown)
            captured.append(flown.spots[clear[flown.spots]])
            self.ledger.take(overflight, captured[-1], 1 << world if self._has_clouds else EVERY_WORLD)
        _lower_chances(self._chances, overflight, outlook, captured)


@dataclass
class Planner:
    """Shares out allowances, and then gives each pass its orders. `known` is what logs show as captured."""

    problem: Problem
    forecaster: Forecaster
    _map_demands: dict[Pass, Demand] = field(default_factory=dict)

    def nothing_known(self) -> Ledger:
        return Ledger.empty(self.problem.patch_worth, self.problem.target_priority)

    def allowances(
        self, layouts: Sequence[Pass], known: Ledger, fixed: Mapping[Pass, Allowance]
    ) -> Allowances:
        """Give `layouts` what their satellites have left beside the `fixed` passes."""
        given = {layout: Allowance(layout.most_captures) for layout in layouts}
        limited = {
            satellite: own for satellite, own in by_satellite(self.problem.passes).items() if not is_free(own)
        }
        chances = np.ones(len(self.problem.targets))
        demands: dict[Pass, Demand] = {}
        for layout in phase(layouts, "Sharing out energy and storage"):
            if isinstance(layout, OrbitPass) and layout.satellite in limited:
                demands[layout] = self._map_demands.get(layout) or self._demand(layout, known, chances)
        for own in limited.values():
            given |= share_out(own, demands, fixed)
        return given

    def _demand(self, layout: OrbitPass, known: Ledger, chances: Floats) -> Demand:
        """Other passes are taken to leave the whole map, but not every named place."""
        overflight = self.problem.overflight(layout)
        outlook, cells = self.forecaster.outlook(overflight), overflight.cells
        worth = (known if len(layout.visits) else self.nothing_known()).worth_left(overflight)
        worth[cells:] *= np.maximum(chances[overflight.targets], LEAST_CHANCE)
        captures = int(min(layout.most_captures, layout.satellite.storage.capacity))
        if not (captures and worth.any()):
            return NO_DEMAND
        graph, start = graph_of(layout, pitches=False), start_of(layout)
        fields = np.clip(DEMAND_EDGES // work_of(graph, captures), 2, DEMAND_FIELDS)
        clear = outlook.clear_fields[:fields] if layout.look_ahead else [1 - outlook.cover]
        totals, paths = np.zeros(captures + 1), []
        for gains in (worth * clear).astype(np.float32):
            values = induce(graph, gains, captures)
            totals += values.best[-1, : captures + 1] / len(clear)
            paths.append(path_from(graph, values, start, captures))
        _lower_chances(chances, overflight, outlook, [graph.spot[path] for path in paths])
        drawn_wh = np.concatenate([energies_wh(graph, start, path) for path in paths])
        usual_wh = (
            drawn_wh.mean()
            if len(drawn_wh)
            else layout.satellite.agility.imaging_w * layout.step_ms / HOUR_MS
        )
        demand = Demand(np.diff(totals), ENERGY_TO_SPARE * float(usual_wh))
        if not len(layout.visits):
            self._map_demands[layout] = demand
        return demand

    def orders(
        self,
        pilot: Pilot,
        layouts: Sequence[Pass],
        allowances: Mapping[Pass, Allowance],
        known: Ledger,
        pending: Mapping[Pass, Orders],
        interruptible: Interruptible = iter,
        threads: Executor | None = None,
        dodges_clouds: bool = True,
    ) -> dict[Pass, Orders]:
        """Plan `layouts`. `pending` are the orders already given, of which no log has come down."""
        rehearsal, planned = _Rehearsal(self.problem, known, threads), {}
        for layout in interruptible(pending if layouts else ()):
            overflight = self.problem.overflight(layout)
            outlook = self.forecaster.outlook(overflight)
            rehearsal.fly(pending[layout], overflight, outlook, rehearsal.rests_before(layout))

        reservations = Reservations(rehearsal.ledger) if dodges_clouds and self.may_stray(layouts) else None
        if reservations:
            for layout in interruptible(phase(layouts, "Reserving ground")):
                if allowances[layout].captures:
                    overflight = self.problem.overflight(layout)
                    reservations.reserve(overflight, self.forecaster.cover(overflight), allowances[layout])

        for layout in interruptible(phase(layouts, "Planning passes")):
            rests = rehearsal.rests_before(layout)
            if not allowances[layout].captures:
                continue
            overflight = self.problem.overflight(layout)
            outlook = self.forecaster.outlook(overflight)
            if reservations:
                reservations.release(layout)
            worth = rehearsal.worth_left(overflight, self.forecaster.clear_worlds(overflight))
            if not worth.any():
                continue
            worth[overflight.cells :][self._at_last_pass(overflight)] *= LAST_PASS_FACTOR
            planned[layout] = pilot(self.problem, overflight, worth, allowances[layout], outlook)
            if layout is not layouts[-1]:
                rehearsal.fly(planned[layout], overflight, outlook, rests)
        return planned

    @cached_property
    def _last_passes(self) -> dict[int, Pass]:
        """The last pass that can reach each required target."""
        targets = self.problem.targets
        return {
            target: layout
            for layout in self.problem.to_fly
            for target in layout.visits["target"].tolist()
            if targets[target].required
        }

    def _at_last_pass(self, overflight: Overflight) -> list[bool]:
        return [self._last_passes.get(target) is overflight.layout for target in overflight.targets.tolist()]

    def may_stray(self, layouts: Sequence[Pass]) -> bool:
        """Tell whether clouds can divert one of these passes to the places of a later one."""
        return len(layouts) > 1 and bool(self.problem.weather) and any(each.look_ahead for each in layouts)
