"""Features of each site's texture, and of the texture of the land around it. None of them reads a label."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from sklearn.cluster import KMeans
from sklearn.kernel_approximation import Nystroem
from threadpoolctl import threadpool_limits

from foodsat_ground.data.grid import Floats, Grid
from foodsat_ground.data.imagery import Imagery
from foodsat_ground.data.maps.need_map import Layer
from foodsat_ground.data.model.texture_map import REACHES_COUNTED, TYPICAL_WEIGHT, TextureBasis, TextureMap
from foodsat_ground.data.model.tile_statistics import tile_statistics
from foodsat_ground.data.survey import Sites
from foodsat_ground.predict.examples.dataset import Examples, Tiles
from foodsat_ground.predict.kriging.surroundings import SAMPLE_TILES, cells_of, sample_cells, within_reach
from foodsat_ground.predict.validation.places import spacing_km, survey_grid
from foodsat_ground.predict.validation.scores import Indices
from foodsat_ground.predict.whitening import Whitening

MOST_COLOUR_AXES = 4
BASIS_TILES = 4096
LANDMARKS = 200
GAMMA = 1.2  # of the Gaussian kernel, over the number of whitened statistics
LEAST_STATISTIC_VARIANCE = 0.02
# The surroundings average over many tiles, so they vary less, and their coefficients may be larger.
OWN_SCALE, SURROUNDINGS_SCALE = 0.55, 2.2
REACH_SPACINGS = 4.0
LEAST_REACH_CELLS, MOST_CELLS_A_SIDE = 1.25, 512


def _means(rows: Floats | Layer, owner: Indices, owners: int) -> Floats:
    counts = np.maximum(np.bincount(owner, minlength=owners), 1)
    return csr_array((1 / counts[owner], (owner, np.arange(len(owner)))), (owners, len(owner))) @ rows


def _fit_basis(tiles: Tiles) -> tuple[TextureBasis, Floats]:
    """Also return the matrix that turns similarities into Nyström features."""
    colour_axes = Whitening.principal(tiles, MOST_COLOUR_AXES).matrix.astype(np.float32)
    statistics = tile_statistics(tiles, colour_axes).astype(float)
    mean, spread = statistics.mean(axis=0), np.maximum(statistics.std(axis=0), 1e-3)
    variances, directions = np.linalg.eigh(np.cov(((statistics - mean) / spread).T, bias=True))
    axes = directions / spread[:, None] * np.sqrt(GAMMA / len(mean) / (variances + LEAST_STATISTIC_VARIANCE))
    positions = np.unique(((statistics - mean) @ axes).round(3), axis=0)
    count = min(LANDMARKS, len(positions))
    # The centres of clusters do as well as twice as many random tiles. Threads would sum in any order.
    with threadpool_limits(1):
        centres = KMeans(count, max_iter=8, random_state=0).fit(positions).cluster_centers_
    nystroem = Nystroem(gamma=1, n_components=count, random_state=0).fit(centres)
    tables = np.vstack([axes, -mean @ axes]), nystroem.components_
    return TextureBasis(colour_axes, *(each.astype(np.float32) for each in tables)), nystroem.normalization_.T


def _basis_tiles(examples: Examples) -> Tiles:
    rng = np.random.default_rng(0)
    chosen = np.sort(rng.permutation(len(examples.pictures))[:BASIS_TILES])
    share = -(-BASIS_TILES // len(examples.in_reads(chosen)))
    return np.concatenate(
        [tiles[rng.permutation(len(tiles))[:share]] for tiles, _ in examples.tiles_of(chosen)]
    )


def _coarse_grid(sites: Sites, sample_km: float) -> tuple[Grid, float]:
    """Return a grid with about two cells to the reach, and the reach in cells."""
    fine, reach_km = survey_grid(sites), max(REACH_SPACINGS * spacing_km(sites), 2 * sample_km)
    fine_km = fine.transform.a / 1000
    factor = max(int(reach_km / 2 / fine_km), -(-max(fine.shape) // MOST_CELLS_A_SIDE))
    # A whole cell more, since coarsening drops the remainder.
    grid = replace(fine, rows=fine.rows + factor, cols=fine.cols + factor).coarsened(factor)
    return grid, max(reach_km / (factor * fine_km), LEAST_REACH_CELLS)


def _picture_similarities(examples: Examples, basis: TextureBasis) -> Layer:
    """Return the mean over each picture's tiles."""
    parts = []
    for tiles, picture in examples.tiles_of(np.arange(len(examples.pictures))):
        means = _means(basis.similarities(tiles), picture - picture[0], picture[-1] - picture[0] + 1)
        parts.append(means.astype(np.float32))
    return np.concatenate(parts)


def _surroundings(sites: Sites, grid: Grid, reach_cells: float, cells: Indices, of_cells: Floats) -> Floats:
    """Return the Gaussian average of the seen cells around each site."""
    places = KDTree(np.column_stack(grid.locate(sites.latitude, sites.longitude)) - 0.5)
    middles = KDTree(np.column_stack(np.divmod(cells, grid.cols)))
    pairs = places.sparse_distance_matrix(middles, (REACHES_COUNTED + 1) * reach_cells, output_type="ndarray")
    gaussian = np.exp(-0.5 * (pairs["v"] / reach_cells) ** 2) / (2 * np.pi * reach_cells**2)
    weights = csr_array((gaussian, (pairs["i"], pairs["j"])), (len(sites), len(cells)))
    return weights @ of_cells / (weights.sum(axis=1)[:, None] + TYPICAL_WEIGHT)


@dataclass(frozen=True, eq=False)
class SiteTextures:
    """Each table holds similarities to the landmarks, less those of a typical picture."""

    blank: TextureMap  # which has no weights yet, and has seen no cell
    typical: Floats
    normalisation: Floats
    of_pictures: Layer
    picture: Indices
    site: Indices
    cells: Indices
    of_cells: Floats
    of_surroundings: Floats  # of each site

    @classmethod
    def of(cls, examples: Examples, imagery: Imagery | None) -> "SiteTextures":
        sites, pictures = examples.sites, examples.pictures
        basis, normalisation = _fit_basis(_basis_tiles(examples))
        of_pictures = _picture_similarities(examples, basis)
        typical = of_pictures.mean(axis=0, dtype=float)
        of_pictures -= typical

        pixel_km = ((imagery and imagery.pixels.pixel_size_m) or 0) / 1000
        grid, reach_cells = _coarse_grid(sites, SAMPLE_TILES * pictures.tile_px * pixel_km)
        site_cells = cells_of(grid, sites.latitude, sites.longitude)
        pictured, owner = np.unique(site_cells[pictures.site], return_inverse=True)
        seen = dict(zip(pictured.tolist(), _means(of_pictures, owner, len(pictured)), strict=True))
        # Sites lie where people live. A cell's middle shows what a map far from any site will see.
        if imagery and imagery.grid.crs:
            wanted = np.flatnonzero(within_reach(grid, pictured, reach_cells))
            for cell, tiles in sample_cells(imagery, grid, wanted, pictures.tile_px, pictured):
                seen[cell] = basis.similarities(tiles).mean(axis=0) - typical
        cells, of_cells = np.array(list(seen)), np.array(list(seen.values()))

        no_weights, unseen = np.empty((0, 2), np.float32), np.zeros((2, *grid.shape), np.float32)
        return cls(
            blank=TextureMap(basis, no_weights, grid, reach_cells, unseen),
            typical=typical,
            normalisation=normalisation,
            of_pictures=of_pictures,
            picture=np.arange(len(pictures)),
            site=pictures.site,
            cells=cells,
            of_cells=of_cells,
            of_surroundings=_surroundings(sites, grid, reach_cells, cells, of_cells),
        )

    def without(self, dropped: Indices) -> "SiteTextures":
        """Leave those pictures out of their sites' own features."""
        kept = ~np.isin(self.picture, dropped)
        return replace(
            self, of_pictures=self.of_pictures[kept], picture=self.picture[kept], site=self.site[kept]
        )

    def features(self) -> Floats:
        own = _means(self.of_pictures, self.site, len(self.of_surroundings))
        return np.hstack(
            [
                OWN_SCALE * own @ self.normalisation,
                SURROUNDINGS_SCALE * self.of_surroundings @ self.normalisation,
            ]
        )

    def tabulate(self, coefficients: Floats) -> TextureMap:
        """Return the map of `features() @ coefficients`."""
        weights = self.normalisation @ coefficients.reshape(2, -1).T * [OWN_SCALE, SURROUNDINGS_SCALE]
        fitted = replace(self.blank, weights=np.vstack([weights, -self.typical @ weights]).astype(np.float32))
        return fitted.with_cells(self.cells, self.of_cells @ weights[:, 1])
