"""The kriging model: a blend of universal kriging over location and kernel ridge regression on imagery.

Both parts also see the night lights. Whether the imagery counts by colour or by texture, the blend and the
standard deviation are set on inner folds, so that nothing here knows the sites that it is scored on.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.stats import norm

from foodsat_ground.data.grid import Floats
from foodsat_ground.data.imagery import Imagery
from foodsat_ground.data.survey import Sites
from foodsat_ground.predict.examples.dataset import Examples
from foodsat_ground.predict.kriging.colour_features import ColourBasis, SiteColours
from foodsat_ground.predict.kriging.gaussian_process import SpatialProcess, fit_covariance
from foodsat_ground.predict.kriging.night_lights import Lights, lights_at
from foodsat_ground.predict.kriging.ridge import ImageryRidge
from foodsat_ground.predict.kriging.texture_features import SiteTextures
from foodsat_ground.predict.validation.folds import Fold, group_sites, held_out_masks
from foodsat_ground.predict.validation.places import points_km
from foodsat_ground.predict.validation.scores import NO_SPREAD, Indices, sampling_variances

INTERVAL = 0.9
INTERVAL_STDS = float(norm.ppf(0.5 + INTERVAL / 2))
# A few regions cannot pin the blend down, so the imagery's share starts from these means and this deviation.
PRIOR_COLOUR_SHARE, PRIOR_TEXTURE_SHARE, PRIOR_SHARE_STD = 0.3, 0.7, 0.1
# Pixels up to this size show streets and fields, so texture is expected to beat colour, and past it not.
# Inner folds are too noisy to decide alone: they overrule that only by so many standard errors.
COARSEST_TEXTURE_M, DECISIVE_GAIN = 100.0, 2.0
MOST_IMAGERY_SHARE = 0.98  # at 1, no variance would be left to scale
LEAST_VARIANCE_SCALE = 0.25


@dataclass(frozen=True, eq=False)
class KrigingInputs:
    sites: Sites
    colours: SiteColours
    textures: SiteTextures
    lights: Floats  # [sites, reaches]; no columns where there are no night lights
    pixel_size_m: float | None

    @classmethod
    def of(cls, examples: Examples, lights: Lights | None, imagery: Imagery | None = None) -> "KrigingInputs":
        """Without `imagery`, only the sites' own pictures show the land around each site."""
        sites = examples.sites
        glow = lights_at(lights, sites.latitude, sites.longitude)
        pixel_size_m = imagery.pixels.pixel_size_m if imagery else None
        return cls(sites, SiteColours.of(examples), SiteTextures.of(examples, imagery), glow, pixel_size_m)

    def for_fold(self, fold: Fold) -> "KrigingInputs":
        """Leave out the training sites' pictures that share a pixel with a test picture."""
        seen = self.colours
        kept = np.isin(seen.picture, fold.train_pictures) | ~np.isin(seen.site, fold.train)
        colours = SiteColours(seen.colours[kept], seen.site[kept], seen.picture[kept])
        return replace(self, colours=colours, textures=self.textures.without(seen.picture[~kept]))


class KrigingModel:
    """Fitted to the `train` sites; the others' labels are never read."""

    def __init__(self, inputs: KrigingInputs, train: Indices) -> None:
        self._train, self._known = train, inputs.sites.take(train)
        self._light_mean = np.nanmean(inputs.lights[train], axis=0)
        self._light_spread = np.maximum(np.nanstd(inputs.lights[train], axis=0), NO_SPREAD)
        self._lights = self.standard_lights(inputs.lights)
        self._points = points_km(inputs.sites.latitude, inputs.sites.longitude)
        self._sampling = sampling_variances(self._known.value, self._known.children)
        self.covariance = fit_covariance(self._points[train], self._known.value, self._sampling)
        self.colours = ColourBasis(inputs.colours, train)
        colours, textures = self.colours.site_means(inputs.colours), inputs.textures.features()

        groups, _ = group_sites(self._known)
        by_place, variance = self._cross_validate_place(groups)
        by_colour, by_texture = (self._cross_validate_ridge(each, groups) for each in (colours, textures))
        values = self._known.value
        of_colour = _fit_blend(values, by_place, variance, by_colour, groups, PRIOR_COLOUR_SHARE)
        of_texture = _fit_blend(values, by_place, variance, by_texture, groups, PRIOR_TEXTURE_SHARE)
        textured = _prefers_texture(of_colour.errors, of_texture.errors, groups, inputs.pixel_size_m)

        self.textures = inputs.textures if textured else None
        self._features = textures if textured else colours
        self._typical_share, errors = of_texture if textured else of_colour
        self._typical_variance = variance.mean()
        self._variance_scale = self._calibrated_scale(errors, variance)

        everywhere = np.arange(len(train))
        self.place, self.ridge = self._fit_place(everywhere), self._fit_ridge(self._features, everywhere)

    def _fit_place(self, among: Indices) -> SpatialProcess:
        """`among` counts within the training sites."""
        sites, values = self._train[among], self._known.value[among]
        return SpatialProcess(
            self.covariance, self._points[sites], values, self._sampling[among], self._lights[sites]
        )

    def _fit_ridge(self, features: Floats, among: Indices) -> ImageryRidge:
        sites, values = self._train[among], self._known.value
        weights = 1 / (self.covariance.nugget * values.var() + self._sampling + NO_SPREAD)
        return ImageryRidge.fit(features[sites], self._lights[sites], values[among], weights[among])

    def _cross_validate_place(self, groups: Indices) -> tuple[Floats, Floats]:
        """Return each training site's kriging prediction and variance, held out in an inner fold."""
        predicted, variance = np.empty((2, len(groups)))
        for held_out in held_out_masks(groups):
            place, sites = self._fit_place(np.flatnonzero(~held_out)), self._train[held_out]
            predicted[held_out] = self._by_place(place, sites)
            variance[held_out] = place.variance(self._points[sites])
        return predicted, variance

    def _cross_validate_ridge(self, features: Floats, groups: Indices) -> Floats:
        predicted = np.empty(len(groups))
        for held_out in held_out_masks(groups):
            ridge, sites = self._fit_ridge(features, np.flatnonzero(~held_out)), self._train[held_out]
            predicted[held_out] = ridge.predict(features[sites], self._lights[sites])
        return predicted

    def _calibrated_scale(self, errors: Floats, place_variance: Floats) -> float:
        """Return the factor on the variance with which 90% intervals, plus sampling noise, hold 90%."""
        needed = ((errors / INTERVAL_STDS) ** 2 - self._sampling) / self._blended_variance(place_variance)
        return max(float(np.quantile(needed, INTERVAL)), LEAST_VARIANCE_SCALE)

    def standard_lights(self, lights: Floats) -> Floats:
        """Where the lights are unknown, they count as average, and never as bright or dark."""
        return np.nan_to_num((lights - self._light_mean) / self._light_spread)

    def _by_place(self, place: SpatialProcess, sites: Indices) -> Floats:
        return place.level(self._points[sites]) + self._lights[sites] @ place.slopes

    def by_place(self, points: Floats, lights: Floats) -> Floats:
        """Return what location and night lights alone say."""
        return self.place.level(points) + self.standard_lights(lights) @ self.place.slopes

    def imagery_share(self, place_variance: Floats) -> Floats:
        return _shares_at(place_variance / self._typical_variance, self._typical_share)

    def _blended_variance(self, place_variance: Floats) -> Floats:
        """Return the variance of two independent estimates that are weighted by their precisions."""
        return place_variance * (1 - self.imagery_share(place_variance))

    def std(self, place_variance: Floats) -> Floats:
        return np.sqrt(self._variance_scale * self._blended_variance(place_variance))

    def predict(self, sites: Indices) -> tuple[Floats, Floats]:
        """Return the need of those sites, and its standard deviation."""
        by_imagery = self.ridge.predict(self._features[sites], self._lights[sites])
        variance = self.place.variance(self._points[sites])
        need = _blend(self._by_place(self.place, sites), by_imagery, self.imagery_share(variance))
        return need, self.std(variance)


def _shares_at(relative_variance: Floats, typical: float) -> Floats:
    """The imagery's odds follow kriging's variance, so that next to a site its survey value leads."""
    return typical * relative_variance / (typical * relative_variance + 1 - typical)


def _blend(by_place: Floats, by_imagery: Floats, share: Floats) -> Floats:
    return (by_place + share * (by_imagery - by_place)).clip(0, 1)


class _Blend(NamedTuple):
    typical_share: float  # the imagery's, where the kriging variance is at its mean
    errors: Floats


def _fit_blend(
    values: Floats, by_place: Floats, variance: Floats, by_imagery: Floats, groups: Indices, prior: float
) -> _Blend:
    typical = _imagery_share(values - by_place, by_imagery - by_place, groups, prior)
    shares = _shares_at(variance / variance.mean(), typical)
    return _Blend(typical, _blend(by_place, by_imagery, shares) - values)


def _prefers_texture(
    colour_errors: Floats, texture_errors: Floats, groups: Indices, pixel_size_m: float | None
) -> bool:
    if pixel_size_m is None or pixel_size_m <= COARSEST_TEXTURE_M:
        return not _clearly_smaller(colour_errors, texture_errors, groups)
    return _clearly_smaller(texture_errors, colour_errors, groups)


def _clearly_smaller(errors: Floats, others: Floats, groups: Indices) -> bool:
    gains = np.bincount(groups, others**2 - errors**2)
    return bool(gains.mean() > DECISIVE_GAIN * gains.std(ddof=1) / np.sqrt(len(gains)))


def _imagery_share(place_errors: Floats, differences: Floats, groups: Indices, prior: float) -> float:
    """Weigh the least-squares share against the prior, by how far the groups agree on it."""
    squares = differences @ differences + NO_SPREAD
    fitted = place_errors @ differences / squares
    by_group = np.bincount(groups, differences * (place_errors - fitted * differences))
    variance = by_group @ by_group / squares**2 * len(by_group) / (len(by_group) - 1)
    share = np.average([fitted, prior], weights=[PRIOR_SHARE_STD**2, variance])
    return float(share.clip(0, MOST_IMAGERY_SHARE))


def share_within_interval(sites: Sites, need: Floats, std: Floats) -> float:
    """Return the share of survey values within their 90% intervals, allowing for the survey's own noise."""
    spread = np.sqrt(std**2 + sampling_variances(sites.value, sites.children))
    return float(np.mean(np.abs(need - sites.value) <= INTERVAL_STDS * spread))
