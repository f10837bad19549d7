import numpy as np
import pytest
from PIL import Image

from foodsat_onboard.frames import ppm_bytes, read_frame
from foodsat_shared import FoodsatError

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)


def test_ppm_agrees_with_pillow(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "theirs.ppm")
    (tmp_path / "ours.ppm").write_bytes(ppm_bytes(PIXELS))
    np.testing.assert_array_equal(read_frame(tmp_path / "theirs.ppm").pixels, PIXELS)
    np.testing.assert_array_equal(Image.open(tmp_path / "ours.ppm"), PIXELS)


def test_ppm_may_have_comments_and_a_first_pixel_that_looks_like_space(tmp_path):
    pixels = np.full((5, 7, 3), ord("\n"), np.uint8)
    (tmp_path / "a.ppm").write_bytes(b"P6 # by 1 editor\n7\t5\n#\n255\n" + pixels.tobytes())
    np.testing.assert_array_equal(read_frame(tmp_path / "a.ppm").pixels, pixels)


def test_a_fourth_band_is_the_mask(tmp_path):
    valid = PIXELS[..., 0] > 100
    np.save(tmp_path / "a.npy", np.asfortranarray(np.dstack([PIXELS, valid * np.uint8(255)])))
    frame = read_frame(tmp_path / "a.npy")
    np.testing.assert_array_equal(frame.pixels, PIXELS)
    np.testing.assert_array_equal(frame.valid, valid)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes(ppm_bytes(PIXELS)[:-1]), "cut"),
        (lambda path: path.write_bytes(b"P6 9999999 9999999 255 "), "cut"),
        (lambda path: path.write_bytes(b"P6 1 1 65535 abcdef"), "8 bits"),
        (lambda path: path.write_bytes(b""), "neither"),
        (lambda path: np.save(path, PIXELS / 255), "float64"),
        (lambda path: np.save(path, PIXELS[..., 0]), r"\[5, 7\]"),
        (lambda path: np.save(path, np.array([{}])), "corrupt"),
        (lambda path: None, "No such file"),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause(tmp_path, write, cause):
    write(tmp_path / "frame.npy")
    with pytest.raises(FoodsatError, match=f"frame.npy: .*{cause}"):
        read_frame(tmp_path / "frame.npy")
