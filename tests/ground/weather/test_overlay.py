import numpy as np
from PIL import Image

from foodsat_ground.weather.opacity import is_cloudy
from foodsat_ground.weather.overlay import cloud_tiles, lay_clouds


def test_clouds_blend_as_pillow_composites_white():
    rng = np.random.default_rng(0)
    pixels, alpha = rng.integers(0, 256, (40, 50, 3), np.uint8), rng.integers(0, 256, (40, 50), np.uint8)
    white = Image.new("RGB", (50, 40), "white")
    expected = np.asarray(Image.composite(white, Image.fromarray(pixels), Image.fromarray(alpha)))
    assert (lay_clouds(pixels, alpha / 255) == expected).all()


def test_training_clouds_run_from_thin_to_thick_and_match_their_opacity():
    ground = np.zeros((2000, 12, 12, 3), np.uint8)
    clouded, opacity = cloud_tiles(ground, np.random.default_rng(0))
    means = opacity.mean((1, 2))
    assert np.histogram(means, 10, (0, 1))[0].min() > 20
    assert 0.4 < is_cloudy(means).mean() < 0.6
    assert (clouded <= 255 * opacity[..., None] + 0.51).all() and (
        clouded >= 210 * opacity[..., None] - 0.51
    ).all()
    assert not ground.any()
