"""The ground tools in Python: train, export, map, plan and simulate."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

__all__ = [
    "BundleResult",
    "CoverageResult",
    "FoodsatError",
    "MapResult",
    "PlanResult",
    "SimulationResult",
    "SweepResult",
    "TrainResult",
    "WeatherResult",
    "build",
    "coverage",
    "export_model",
    "find_route",
    "fit_weather",
    "map_need",
    "pass_environment",
    "path_probability",
    "plan_passes",
    "plan_route",
    "simulate",
    "sweep",
    "train_model",
    "upgrade",
]

if TYPE_CHECKING:
    from foodsat_ground.api.functions import (
        build,
        coverage,
        export_model,
        fit_weather,
        map_need,
        pass_environment,
        plan_passes,
        plan_route,
        simulate,
        sweep,
        train_model,
        upgrade,
    )
    from foodsat_ground.api.results import (
        BundleResult,
        CoverageResult,
        MapResult,
        PlanResult,
        SimulationResult,
        SweepResult,
        TrainResult,
        WeatherResult,
    )
    from foodsat_ground.route.search.monte_carlo import path_probability
    from foodsat_ground.route.search.shortest_path import find_route
    from foodsat_shared import FoodsatError
else:
    from foodsat_ground import libraries as _libraries

    _libraries.hide_coverage_reports()
    # Loaded on first use, so that a command pays only for the libraries that it needs.
    _HOMES = dict.fromkeys(__all__, "foodsat_ground.api.functions") | {
        "FoodsatError": "foodsat_shared",
        "find_route": "foodsat_ground.route.search.shortest_path",
        "path_probability": "foodsat_ground.route.search.monte_carlo",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name != "FoodsatError":
            _libraries.check_ground_extra()
        return getattr(_import_module(_HOMES[name]), name)

    def __dir__():
        return __all__
