"""What the API's functions return: typed views of the files that a stage wrote."""

from __future__ import annotations

import csv
import json
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from foodsat_ground.data.files.text import json_text
from foodsat_ground.stage import Facts
from foodsat_shared import FoodsatError
from foodsat_shared.manifest import policy_file, read_manifest

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from foodsat_ground.data.grid import Grid
    from foodsat_ground.data.maps.need_map import NeedMap
    from foodsat_ground.weather.model import Weather
    from foodsat_onboard import Model, Policy

# An array for each column, as `pandas.DataFrame` takes them.
Columns: TypeAlias = "dict[str, NDArray[Any]]"

# A site may be called 007.
TEXT_COLUMNS = {"site", "policy", "satellite", "target", "targets", "district"}


class Result:
    """A stage's output. It serves wherever a path does."""

    title = ""

    def __init__(self, path: Path, facts: Facts) -> None:
        self.path: Path = path.absolute()
        self.summary: Facts = json.loads(json_text(facts))
        """What the command prints with `--json`."""

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} at {self.path}>"

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Copy the result to `path`, whole or not at all, and return that path.

        It takes the place of an earlier result of its kind, but of no other file.
        """
        target = Path(path).expanduser()
        if target.resolve() != self.path.resolve():
            self._copy_to(target)
        return target

    def _copy_to(self, target: Path) -> None:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        from foodsat_ground.api.notebook import summary_html

        return summary_html(self.title, self.summary)


class FolderResult(Result):
    def table(self, name: str) -> Columns:
        """Read the folder's NAME.csv. Among numbers, an empty cell is NaN."""
        path = self.path / f"{name}.csv"
        if not path.is_file():
            known = ", ".join(sorted(file.stem for file in self.path.glob("*.csv"))) or "none"
            raise FoodsatError(f"{self.path}: it has no table `{name}`. Its tables are: {known}.")
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        return {head: _column(head, [row[index] for row in rows]) for index, head in enumerate(header)}


def _column(head: str, cells: list[str]) -> NDArray[Any]:
    import numpy as np

    from foodsat_shared.tables import FORMULA_STARTS

    for kind in () if head in TEXT_COLUMNS else (int, float):
        try:
            return np.array([kind(cell or "nan") for cell in cells], kind)
        except ValueError:
            continue
    guarded = tuple(f"'{start}" for start in FORMULA_STARTS)
    return np.array([cell[1:] if cell.startswith(guarded) else cell for cell in cells], str)


class TrainResult(FolderResult):
    """A training run."""

    title = "Training run"

    @property
    def held_out(self) -> Columns:
        """A row for each site: its fold, its surveyed value, and each method's held-out prediction."""
        return self.table("held-out")

    def _copy_to(self, target: Path) -> None:
        from foodsat_ground.api.saving import save_run

        save_run(self.path, target)


class MapResult(Result):
    """A need map. `source` is the run or the bundle whose model made it."""

    title = "Need map"

    def __init__(self, path: Path, facts: Facts, source: Path) -> None:
        super().__init__(path, facts)
        self.source: Path = source.absolute()

    @cached_property
    def _map(self) -> NeedMap:
        from foodsat_ground.data.maps.need_map import read_need_map

        return read_need_map(self.path)

    @property
    def need(self) -> NDArray[np.float32]:
        """Predicted prevalence from 0 to 1, by row and column, with NaN for nodata."""
        return self._map.need

    @property
    def std(self) -> NDArray[np.float32] | None:
        """The standard deviation of `need`, where the model has a held-out error."""
        return self._map.std

    @property
    def grid(self) -> Grid:
        """The georeferencing: `grid.transform`, `grid.crs`, and `grid.places(rows, cols)`."""
        return self._map.grid

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Stand for `need` wherever an array is wanted, as in `find_route`."""
        return self.need.astype(dtype or self.need.dtype)

    def _copy_to(self, target: Path) -> None:
        from foodsat_ground.api.saving import save_need_map

        save_need_map(self.path, target)

    def _repr_html_(self) -> str:
        from foodsat_ground.api.notebook import map_html

        return map_html(self.need, self.grid) + super()._repr_html_()


class WeatherResult(Result):
    """A weather model."""

    title = "Weather model"

    @property
    def model(self) -> Weather:
        """The fitted parameters, such as `model.chain` and `model.persistence`."""
        from foodsat_ground.weather.model import read_weather

        return read_weather(self.path)

    def _copy_to(self, target: Path) -> None:
        from foodsat_ground.api.saving import save_weather

        save_weather(self.path, target)


class BundleResult(FolderResult):
    """A bundle: the files that fly, and what they were planned on."""

    title = "Bundle"

    @property
    def model(self) -> Model:
        """The network, loaded as on board."""
        from foodsat_onboard import Model

        return Model(self.path)

    @property
    def policies(self) -> dict[str, Policy]:
        """The policies by name, loaded as on board."""
        from foodsat_onboard import Policy

        return {name: Policy(self.path / policy_file(name)) for name in self._policy_names()}

    def _policy_names(self) -> list[str]:
        return list(read_manifest(self.path)["policies"])

    def _copy_to(self, target: Path) -> None:
        from foodsat_ground.api.saving import save_bundle

        save_bundle(self.path, target)


class PlanResult(BundleResult):
    """One plan, called `name`, and the bundle that holds it."""

    title = "Plan"

    def __init__(self, path: Path, facts: Facts, name: str) -> None:
        super().__init__(path, facts)
        self.name = name

    def _policy_names(self) -> list[str]:
        return list(self.summary["policies"])


class ReportResult(FolderResult):
    @property
    def report(self) -> Path:
        """The HTML report."""
        return self.path / Path(self.summary["report"]).name

    def _repr_html_(self) -> str:
        from foodsat_ground.api.notebook import report_html

        return report_html(self.report.read_text(encoding="utf-8"))


class SimulationResult(ReportResult):
    """A simulation's report and tables."""

    title = "Simulation"

    @property
    def runs(self) -> Columns:
        """The scores of each Monte Carlo run."""
        return self.table("runs")

    @property
    def decisions(self) -> Columns:
        """The onboard log of the run that the report shows."""
        return self.table("decisions")

    def _copy_to(self, target: Path) -> None:
        from foodsat_ground.api.saving import save_simulation

        save_simulation(self.path, target)


class CoverageResult(ReportResult):
    """A report on coverage. Its tables are `captures`, `targets`, `districts` and `passes`."""

    title = "Coverage"

    def _copy_to(self, target: Path) -> None:
        from foodsat_ground.api.saving import save_coverage

        save_coverage(self.path, target)


class SweepResult(ReportResult):
    """A sweep's report. Its table `sweep` has a row for each combination, and `sweep-runs` for each run."""

    title = "Sweep"

    def _copy_to(self, target: Path) -> None:
        from foodsat_ground.api.saving import save_sweep

        save_sweep(self.path, target)
