"""`foodsat map`: stream imagery through a model into a need map."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from foodsat_ground.data.executors import in_order, open_executor
from foodsat_ground.data.files.archives import file_on_disk
from foodsat_ground.data.files.digest import key_of, sha256_of
from foodsat_ground.data.files.journal import Journal, journal_beside
from foodsat_ground.data.grid import Window, describe_bounds
from foodsat_ground.data.imagery import Imagery, open_imagery
from foodsat_ground.data.maps.need_map import Layer, NeedMap, is_need_map, write_need_pieces
from foodsat_ground.data.maps.survey_area import SurveyArea, area_of_box, read_area
from foodsat_ground.data.model.spec import PixelSpec
from foodsat_ground.predict.map.likeness import MOST_UNLIKE_SHARE, Likeness, unlike_refusal
from foodsat_ground.predict.map.settings import MapSettings
from foodsat_ground.predict.map.source import MapSource, read_map_source
from foodsat_ground.predict.map.windows import MapJob, Piece, Summary, cells_around, windows_of
from foodsat_ground.predict.saturation import MOST_SATURATED
from foodsat_ground.progress import track
from foodsat_ground.stage import Facts
from foodsat_shared import FoodsatError
from foodsat_shared.outputs import check_out_file
from foodsat_shared.words import counted

MAX_MAP_CELLS = 4 * 10**9
KEPT_BYTES = 30 * 2**20
# A long job begins with windows from all over the scene, so that unlike imagery is refused early.
LONG_JOB_WINDOWS, TRIAL_WINDOWS = 256, 64
SAMPLE_PX = 48
# A smaller map may rightly be all of one kind.
FEWEST_SATURATED_CELLS = 100


def _check_band_count(source: Path, model: MapSource, settings: MapSettings) -> None:
    wanted, takes = settings.bands or model.predictor.spec.pixels.bands, model.predictor.model.bands
    if len(wanted) != takes:
        raise FoodsatError(
            f"{source}: its network takes {counted(takes, 'band')}, not {','.join(wanted)}. Name as "
            "many with --bands, in the order that it was trained on."
        )


def _open(path: Path, like: PixelSpec, settings: MapSettings) -> Imagery:
    """A model of plain pictures may not know their pixel size, and then the user must state it."""
    unsized = like.source_dtype is not None and like.pixel_size_m is None
    if unsized:
        like = like.model_copy(update={"pixel_size_m": settings.pixel_size_m})
    imagery = open_imagery(
        path, settings.bands, like, stretch=settings.stretch, pixel_size_m=settings.pixel_size_m
    )
    settings.refuse_idle(plain_pictures=unsized or imagery.plain)
    if unsized and settings.pixel_size_m is None and imagery.grid.crs:
        raise FoodsatError(
            f"{path}: its pixels are {imagery.pixels.pixel_size_m:.4g} m, but the model was trained on plain "
            "pictures of no stated pixel size, so the two cannot be matched. Give theirs with --pixel-size-m."
        )
    return imagery


def _area(source: MapSource, imagery: Imagery, settings: MapSettings) -> SurveyArea | None:
    if settings.area == "all" or (settings.area is None and imagery.grid.crs is None):
        return None
    if settings.area is None:
        return source.survey_area
    if imagery.grid.crs is None:
        raise FoodsatError(f"{imagery.path}: it is not georeferenced, so --area cannot apply. Leave it out.")
    return read_area(settings.area) if isinstance(settings.area, Path) else area_of_box(*settings.area)


def _outside(imagery: Imagery, settings: MapSettings) -> FoodsatError:
    where = f"{imagery.path}: it covers {describe_bounds(*imagery.grid.bounds_deg())}"
    if settings.area is None:
        return FoodsatError(
            f"{where}, where the model's survey does not reach. To map it all the same, give --area all, a "
            "box or polygons; the held-out scores say nothing about such places."
        )
    return FoodsatError(f"{where}, and no cell of it lies in --area. A box is WEST,SOUTH,EAST,NORTH.")


def _extent(job: MapJob, settings: MapSettings) -> Window:
    imagery, grid = job.imagery, job.grid
    if not grid.rows or not grid.cols:
        resampled = imagery.resampled or 0 in imagery.grid.shape  # under one pixel, no change of grid shows
        size = f" of the model's {imagery.pixels.pixel_size_m:.4g} m" if resampled else ""
        fewer = ", or fewer --tiles-per-cell" if job.tiles_per_cell > 1 else ""
        raise FoodsatError(
            f"{imagery.path}: at {imagery.grid.rows}×{imagery.grid.cols} pixels{size}, it is smaller than "
            f"one {'cell' if fewer else 'tile'} of {job.cell_px}×{job.cell_px}. Give a larger scene{fewer}."
        )
    around = cells_around(job.area, grid) if job.area else grid.window
    if around is None:
        raise _outside(imagery, settings)
    extent = grid.window if settings.area is None else around
    if extent.rows * extent.cols > MAX_MAP_CELLS:
        raise FoodsatError(
            f"{imagery.path}: its map would have {extent.rows:,}×{extent.cols:,} cells, and the limit is "
            f"{MAX_MAP_CELLS:,}. Give a smaller --area, or more --tiles-per-cell."
        )
    return extent


def _fingerprint(source: MapSource, job: MapJob, settings: MapSettings) -> str:
    """Finished windows are reused only if all that they depend on is unchanged."""
    files = [scene.files for scene in job.imagery.scenes]
    names = [name for name in MapSettings.model_fields if name not in ("scheduler", "insist")]
    options = {name: getattr(settings, name) for name in names}
    outline = job.area and job.area.outline.wkb
    return key_of((sha256_of(source.record), files, options, outline))


def likeness_under(need_map: NeedMap, bundle: Path, imagery: Imagery, tiles_per_cell: int) -> Likeness:
    """Try the bundle's model on imagery that lies on the map's grid, around some of the mapped cells."""
    model = read_map_source(bundle)
    job = MapJob(imagery, model.predictor, None, math.nan, None, tiles_per_cell, 1, model.appearance())
    cells, side = np.argwhere(np.isfinite(need_map.need)), max(1, SAMPLE_PX // job.cell_px)
    some = cells[:: math.ceil(len(cells) / TRIAL_WINDOWS)].tolist()
    around = (Window(row, col, side, side).overlap(need_map.grid.window) for row, col in some)
    with open_executor(None) as executor:
        return reduce(Likeness.plus, (piece.likeness for piece in executor.map(job, filter(None, around))))


def _fill(journal: Journal, job: MapJob, windows: list[Window], settings: MapSettings) -> int:
    """Map the windows that the journal lacks, and return how many it had."""
    # Once it has freed an array this large, glibc keeps freed pages, and windows cost no page faults.
    np.empty(KEPT_BYTES, np.uint8)
    done, trial = journal.numbers(), set()
    if not (done or settings.insist) and len(windows) > LONG_JOB_WINDOWS:
        trial = {number * len(windows) // TRIAL_WINDOWS for number in range(TRIAL_WINDOWS)}
    order = sorted(set(range(len(windows))) - done, key=lambda number: (number not in trial, number))
    likeness = Likeness()
    with open_executor(settings.scheduler) as executor:
        pieces = in_order(executor, job, (windows[number] for number in order))
        for count, piece in enumerate(track(pieces, "Mapping", len(order)), 1):
            journal.add(order[count - 1], piece.to_bytes())
            likeness = likeness.plus(piece.likeness)
            if count == len(trial) and likeness.surely_unlike:
                journal.discard()
                raise unlike_refusal(job.imagery, likeness)
    return len(done)


def _check_out(out: Path, imagery: Imagery) -> None:
    if out.is_dir() or out.suffix.lower() not in (".tif", ".tiff"):
        raise FoodsatError(f"{out}: a map is a GeoTIFF. Name a file that ends in .tif.")
    files = (file_on_disk(file.path) for scene in imagery.scenes for file in scene.files)
    if out.exists() and any(map(out.samefile, files)):
        raise FoodsatError(f"{out}: this is the imagery itself. Name another file to write.")


def _nothing_mapped(imagery: Imagery, summary: Summary, settings: MapSettings) -> FoodsatError:
    if summary.cloudy_tiles:
        return FoodsatError(
            f"{imagery.path}: the model takes all of it for cloud. If it is clear, it is too bright: check "
            "its bands and its stretch against the training imagery's."
        )
    if summary.cells_in_area:
        return FoodsatError(
            f"{imagery.path}: no whole tile of it in the mapped area has data. Check the file."
        )
    return _outside(imagery, settings)


def _doubt(imagery: Imagery, summary: Summary) -> FoodsatError | None:
    if summary.likeness.unlike_share > MOST_UNLIKE_SHARE:
        return unlike_refusal(imagery, summary.likeness)
    share = summary.saturated_cells / summary.mapped_cells
    if summary.saturated_cells < FEWEST_SATURATED_CELLS or share <= MOST_SATURATED:
        return None
    return FoodsatError(
        f"{imagery.path}: the model's need is 0 or 1 in {share:.0%} of its cells, so the map would rank "
        "almost nothing. Check --bands and --stretch against the training imagery's, and the input range "
        "that the network was exported with. To map it all the same, add --insist (in a mission file, "
        "insist = true under [map])."
    )


def map_need(source: Path, imagery: Path, out: Path, settings: MapSettings) -> Facts:
    model = read_map_source(source)
    _check_band_count(source, model, settings)
    like = model.predictor.spec.pixels
    opened = _open(imagery, like, settings)
    _check_out(out, opened)
    check_out_file(out, is_need_map, settings.input_paths())
    settings.refuse_idle(sees_cloud=model.predictor.model.sees_cloud)
    kriging_map = model.kriging_map if settings.ground_map and opened.grid.crs else None
    errors = kriging_map.errors if kriging_map else model.errors
    job = MapJob(
        opened,
        model.predictor,
        kriging_map,
        errors.held_out_std if errors else math.nan,
        _area(model, opened, settings),
        settings.tiles_per_cell,
        settings.max_cloud,
        model.appearance(),
    )
    extent = _extent(job, settings)
    if kriging_map and kriging_map.texture:
        from foodsat_ground.predict.kriging.surroundings import with_surroundings

        around = job.grid.cropped(*extent), model.predictor, settings.max_cloud
        job = replace(job, kriging_map=with_surroundings(kriging_map, opened, *around))
    windows, grid, summary = windows_of(job, extent), job.grid.cropped(*extent), Summary()
    tags = {
        "model_id": str(model.predictor.model.id),
        "tiles_per_cell": str(settings.tiles_per_cell),
        "target": model.predictor.spec.target,
        "method": "ground map" if kriging_map else "network",
        "errors": errors.model_dump_json() if errors else "null",
        "pixels": opened.pixels.model_dump_json(),
        **({"insist": "true"} if settings.insist else {}),
    }

    def layers(journal: Journal) -> Iterator[tuple[Window, Layer]]:
        for number, content in journal.pieces():
            window = windows[number].within(extent)
            summary.add(window, piece := Piece.from_bytes(content, window))
            if piece.layers is not None:
                yield window, piece.layers
        if not summary.mapped_cells:
            journal.discard()
            raise _nothing_mapped(opened, summary, settings)
        if not settings.insist and (doubt := _doubt(opened, summary)):
            if len(windows) <= LONG_JOB_WINDOWS:  # a long job keeps its work for --insist
                journal.discard()
            raise doubt

    with journal_beside(out, _fingerprint(model, job, settings)) as journal:
        resumed = _fill(journal, job, windows, settings)
        write_need_pieces(out, grid, tags, layers(journal))

    latitude, longitude = map(float, grid.places(*summary.neediest_cell)) if grid.crs else (None, None)
    return {
        "map": out,
        "rows": grid.rows,
        "cols": grid.cols,
        "cell_km": grid.cell_km(),
        "method": tags["method"],
        "area": "all" if job.area is None else "survey" if settings.area is None else "given",
        "reach_km": job.area and job.area.reach_km,
        "resampled": opened.resampled,
        "pixel_size_unmatched": like.source_dtype is None and like.pixel_size_m is None,
        "stretch": None if opened.pixels.stretch == like.stretch else opened.pixels.stretch[0],
        "stretch_physical": opened.pixels.physical_stretch,
        "mapped_cells": summary.mapped_cells,
        "cloudy_tiles": summary.cloudy_tiles,
        "unlike_share": summary.likeness.unlike_share if job.appearance else None,
        "lowest_need": summary.lowest_need,
        "mean_need": summary.total_need / summary.mapped_cells,
        "highest_need": summary.highest_need,
        "neediest": {"cell": summary.neediest_cell, "latitude": latitude, "longitude": longitude},
        "windows": len(windows),
        "resumed_windows": resumed,
    }
