"""Raw frames of a scene, by following each pixel's ray through the clouds to the ground."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from foodsat_ground.data.grid import Floats
from foodsat_ground.kernels import inlined
from foodsat_ground.orbits.earth import WGS84_RADIUS_KM
from foodsat_ground.orbits.ephemeris import Vector, along, dot, vector_in
from foodsat_ground.orbits.events import sun_directions
from foodsat_ground.passes.campaign.camera.scene import AXES_KM, RenderedScene, camera_axes
from foodsat_ground.passes.lookahead import LookAheadCamera, body_axes
from foodsat_ground.passes.opportunities.layout import OrbitPass
from foodsat_ground.weather.opacity import Opacity
from foodsat_onboard import Pose
from foodsat_onboard.camera import RawPixels

BLOCK_PX = 16
DEEPEST_SHADOW, LOWEST_SUN_SINE = 0.5, 0.1
WHITE, AIR, HAZE_AN_AIR_MASS = 255.0, (170.0, 200.0, 245.0), 0.02
NOISE_MASK = 2**16 - 1


class Exposing(NamedTuple):
    """What happens between the light and the counts."""

    gain: float = 1.0
    noise_levels: float = 0.0
    noise_seed: int = 0


class _View(NamedTuple):
    """In the axes of the sheet's sphere, turned so that the satellite has the angle 0 along it."""

    vectors: Floats  # the satellite's position, the picture's right and down, its axis, and the sun
    cloud_radius: float
    first_row: float  # of the sheet, at that angle
    first_col: float
    pixels_a_radian: float


@lru_cache(maxsize=2)
def _tangents(camera: LookAheadCamera) -> NDArray[np.float32]:
    """Return [x | y, row, col] of each pixel's ray, with the distortion undone."""
    offsets = np.indices((camera.height_px, camera.width_px))[::-1] - np.reshape(
        camera.principal_point, (2, 1, 1)
    )
    radii_px, (tangents, known_px) = np.maximum(np.hypot(*offsets), 1e-6), camera.radii()
    return (offsets * np.interp(radii_px, known_px, tangents) / radii_px).astype(np.float32)


@cache
def _noise() -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(NOISE_MASK + 1, np.float32)


@inlined
def _mirrored(at: float, size: int) -> tuple[int, float]:
    if not 0 <= at < size - 1:
        at = min(abs((at + size - 1) % (2 * size - 2) - size + 1), size - 1.001)
    return int(at), at - int(at)


@inlined
def _on_sheet(
    view: _View, point: Vector, radius: float, shape: tuple[int, ...]
) -> tuple[int, float, int, float]:
    tangent = point[1] / point[0]
    # The arctangent's series is several times faster, and exact enough as far as the horizon.
    angle = tangent * (1 - tangent**2 * (1 / 3 - tangent**2 * (1 / 5 - tangent**2 / 7)))
    row, down = _mirrored(view.first_row + angle * view.pixels_a_radian, shape[0])
    col, right = _mirrored(view.first_col + point[2] / radius * view.pixels_a_radian, shape[1])
    return row, down, col, right


@inlined
def _between(sheet: NDArray, at: tuple[int, float, int, float]) -> float:
    row, down, col, right = at
    above = sheet[row, col] * (1 - right) + sheet[row, col + 1] * right
    below = sheet[row + 1, col] * (1 - right) + sheet[row + 1, col + 1] * right
    return above + down * (below - above)


@inlined
def _light(view: _View, x: float, y: float, ground: NDArray[np.uint8], opacity: Opacity) -> Vector:
    """Return the red, green and blue levels along one ray."""
    start, sun, radius = vector_in(view.vectors, 0), vector_in(view.vectors, 4), view.cloud_radius
    ray = along(
        along(vector_in(view.vectors, 3), vector_in(view.vectors, 1), x), vector_in(view.vectors, 2), y
    )
    closing, length = -dot(start, ray), dot(ray, ray)
    discriminant = closing * closing - length * (dot(start, start) - 1)
    if closing <= 0 or discriminant <= 0:
        return 0.0, 0.0, 0.0
    depth = np.sqrt(discriminant)
    below = along(start, ray, (closing - depth) / length)
    above = along(start, ray, (closing - np.sqrt(discriminant + length * (radius * radius - 1))) / length)
    shading = along(below, sun, (radius - 1) / max(dot(below, sun), LOWEST_SUN_SINE))
    cloud = _between(opacity, _on_sheet(view, above, radius, opacity.shape))
    shade = 1 - DEEPEST_SHADOW * _between(opacity, _on_sheet(view, shading, radius, opacity.shape))
    haze = min(HAZE_AN_AIR_MASS * (np.sqrt(length) / depth - 1), 1.0)
    at = _on_sheet(view, below, 1.0, opacity.shape)
    colour = _between(ground[0], at), _between(ground[1], at), _between(ground[2], at)
    seen = along((WHITE * cloud, WHITE * cloud, WHITE * cloud), colour, shade * (1 - cloud))
    return along(seen, along(AIR, seen, -1.0), haze)


# The steps that it calls inherit its fast arithmetic.
@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _expose(
    view: _View,
    tangents: NDArray[np.float32],
    ground: NDArray[np.uint8],
    opacity: Opacity,
    sharp: NDArray[np.bool_],
    exposing: Exposing,
    sensor: Floats,
    noise: NDArray[np.float32],
    frame: RawPixels,
) -> None:
    """`sensor` has, for red, green and blue: the place in a pixel, counts a level, the offset and the top."""
    height, width = frame.shape[:2]
    lines = frame.reshape(height, -1)
    for y in range(height):
        line, blocks = lines[y], sharp[y // BLOCK_PX]
        if y % BLOCK_PX:
            above = lines[y - 1]
            for index in range(len(line)):
                line[index] = above[index]
        for left in range(0, width, BLOCK_PX):
            is_sharp, right = blocks[left // BLOCK_PX], min(left + BLOCK_PX, width)
            if not is_sharp and y % BLOCK_PX:
                continue
            for x in range(left, right if is_sharp else left + 1):
                light = _light(view, tangents[0, y, x], tangents[1, y, x], ground, opacity)
                for band in range(3):
                    # A hash, so that a pixel's noise does not depend on which others are drawn.
                    draw = ((y * width + x) * 3 + band + exposing.noise_seed) * 2654435761 >> 13
                    level = light[band] * exposing.gain + exposing.noise_levels * noise[draw & NOISE_MASK]
                    count = min(max(level * sensor[band, 1] + sensor[band, 2] + 0.5, 0.0), sensor[band, 3])
                    line[3 * x + int(sensor[band, 0])] = count
            for index in range(3 * (right if is_sharp else left + 1), 3 * right):
                line[index] = line[index - 3]


def _view_of(layout: OrbitPass, scene: RenderedScene, pose: Pose) -> _View:
    sheet, (position, axes) = scene.sheet, camera_axes(layout, pose)
    sun = sun_directions(np.array([pose.unix_ms / 1e3])) * WGS84_RADIUS_KM
    vectors = (np.vstack([position, axes, sun]) / AXES_KM) @ sheet.basis.T
    angle = np.arctan2(vectors[0, 1], vectors[0, 0])
    turned = vectors @ body_axes(0, 0, np.degrees(angle)).T
    first_row, first_col = ([angle, 0] - sheet.corner) / sheet.pixel_rad
    return _View(
        turned, 1 + scene.cloud_height_km / WGS84_RADIUS_KM, first_row, first_col, 1 / sheet.pixel_rad
    )


def render(
    layout: OrbitPass,
    scene: RenderedScene,
    pose: Pose,
    exposing: Exposing,
    only: Sequence[Floats] | None = None,
) -> RawPixels:
    """With `only`, just the blocks around those outlines are drawn sharply, which is many times faster."""
    camera = layout.camera
    assert camera
    shape = camera.height_px, camera.width_px
    frame = np.empty((*shape, 3), np.uint16 if camera.bits > 8 else np.uint8)
    sharp = np.full([-(-side // BLOCK_PX) for side in shape], only is None)
    if only:
        lowest, highest = np.min(only, axis=1) // BLOCK_PX, (np.max(only, axis=1) + 1) // BLOCK_PX + 1
        for left, top, right, bottom in np.hstack([lowest, highest]).astype(int).tolist():
            sharp[top:bottom, left:right] = True
    places = (2, 1, 0) if camera.bands == "bgr" else (0, 1, 2)
    sensor = np.column_stack(
        np.broadcast_arrays(places, 1 / camera.levels_per_count, camera.offset, camera.top_count)
    )
    view = _view_of(layout, scene, pose)
    _expose(view, _tangents(camera), scene.ground, scene.opacity, sharp, exposing, sensor, _noise(), frame)
    return frame
