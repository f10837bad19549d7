import pickle

import numpy as np
import pytest
import rasterio
import rasterio.features
import rasterio.shutil
import shapely.geometry
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rasterio.vrt import WarpedVRT
from rasterio.warp import Resampling

from foodsat_ground.data.grid import Grid
from foodsat_ground.data.imagery import open_imagery
from foodsat_ground.data.imagery.nodata import mark_undeclared_nodata
from foodsat_ground.data.model.spec import PixelSpec
from foodsat_shared import FoodsatError
from tests.scenes import INLAND, landscape, tile_means, write_scene

PIXELS = landscape()
GRID = Grid(240, 360, INLAND, "EPSG:4326")
OPAQUE = np.full((240, 360), 255, np.uint8)


def whole(path, **options):
    imagery = open_imagery(path, **options)
    return imagery.read(imagery.grid.window)


def write_quarters(folder, pixels=PIXELS, transform=INLAND, west_of_line=0):
    for row, rows in ((0, slice(101)), (101, slice(101, None))):
        for col, cols in ((0, slice(175)), (175, slice(175, None))):
            moved = (
                Affine.translation(-west_of_line * bool(col), 0) @ transform @ Affine.translation(col, row)
            )
            write_scene(folder / f"part-{row}-{col}.tif", pixels[rows, cols], moved)
    return folder


def write_bands(folder, names=("red.tif", "green.tif", "blue.tif"), pixels=PIXELS):
    for band, name in enumerate(names):
        write_scene(folder / name, pixels[..., band % pixels.shape[2]])
    return folder


def copied(folder, name, driver, **options):
    rasterio.shutil.copy(write_scene(folder / "source.tif", PIXELS), folder / name, driver=driver, **options)
    return folder / name


def in_crs(source, path, crs):
    with (
        rasterio.open(source) as dataset,
        WarpedVRT(dataset, crs=crs, resampling=Resampling.cubic, add_alpha=True) as warped,
    ):
        rasterio.shutil.copy(warped, path, driver="GTiff")
    return path


FORMS = {
    "untagged": lambda d: write_scene(d / "a.tif", PIXELS, photometric="MINISBLACK"),
    "rgba": lambda d: write_scene(d / "a.tif", np.dstack([PIXELS, OPAQUE])),
    "tiled": lambda d: write_scene(d / "a.tif", PIXELS, tiled=True, compress="deflate", interleave="band"),
    "cog": lambda d: copied(d, "a.tif", "COG"),
    "jpeg 2000": lambda d: copied(d, "a.jp2", "JP2OpenJPEG", reversible=True, quality=100),
    "vrt": lambda d: copied(d, "a.vrt", "VRT"),
    "georeferenced png": lambda d: copied(d, "a.png", "PNG"),
    "described bgr": lambda d: write_scene(
        d / "a.tif", PIXELS[..., ::-1], descriptions=("Blue", "Green", "Red")
    ),
    "south up": lambda d: write_scene(d / "a.tif", PIXELS[::-1], INLAND @ Affine(1, 0, 0, 0, -1, 240)),
    "band files": write_bands,
    "landsat files": lambda d: write_bands(
        d, [f"LC08_L2SP_1_SR_{end}.TIF" for end in ("B4", "B3", "B2", "B5")]
    ),
    "sentinel files": lambda d: write_bands(d, [f"T32PLR_20200101T0954_B0{n}_10m.tif" for n in (4, 3, 2)]),
    "quarters": write_quarters,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_scene_gives_the_same_pixels(tmp_path, form):
    imagery = pickle.loads(pickle.dumps(open_imagery(FORMS[form](tmp_path))))
    pixels, valid = imagery.read(imagery.grid.window)
    assert np.array_equal(pixels, PIXELS) and valid.all() and not imagery.resampled
    assert imagery.grid.transform.almost_equals(INLAND)


@pytest.fixture(scope="module")
def quarters(tmp_path_factory):
    return open_imagery(write_quarters(tmp_path_factory.mktemp("quarters")))


@given(st.integers(-100, 250), st.integers(-100, 370), st.integers(1, 200), st.integers(1, 200))
def test_any_window_is_a_slice_of_the_padded_scene(quarters, row, col, rows, cols):
    expected = np.pad(PIXELS, ((100, 300), (100, 300), (0, 0)))[row + 100 :, col + 100 :][:rows, :cols]
    pixels, valid = quarters.read((row, col, rows, cols))
    assert np.array_equal(pixels, expected) and np.array_equal(valid, expected.any(axis=2))


HOLE = np.zeros((240, 360), bool)
HOLE[30:70, 50:52] = HOLE[200:, 300:] = True
HOLES = {
    "alpha": lambda p: write_scene(p, np.dstack([PIXELS, OPAQUE * ~HOLE])),
    "mask": lambda p: write_scene(p, PIXELS, mask=~HOLE),
    "white nodata": lambda p: write_scene(p, np.where(HOLE[..., None], 255, PIXELS), nodata=255),
    "undeclared black": lambda p: write_scene(p, PIXELS * ~HOLE[..., None]),
    "undeclared black, 16 bits": lambda p: write_scene(p, PIXELS * np.uint16(40) * ~HOLE[..., None]),
    "negative nodata": lambda p: write_scene(
        p, np.where(HOLE[..., None], -9999, PIXELS.astype("i2")), nodata=-9999
    ),
    "undeclared code": lambda p: write_scene(p, np.where(HOLE[..., None], -9999, PIXELS / 255)),
    "nan in one band": lambda p: write_scene(p, np.where(HOLE[..., None], [np.nan, 1, 1], PIXELS / 255)),
}


@pytest.mark.parametrize("form", HOLES)
def test_every_kind_of_undeclared_nodata_is_invalid(tmp_path, form):
    pixels, valid = whole(HOLES[form](tmp_path / "a.tif"))
    assert np.array_equal(valid, ~HOLE) and not pixels[HOLE].any() and pixels[~HOLE].mean() > 60


def test_a_shadow_and_a_pure_colour_are_data(tmp_path):
    pixels = PIXELS.copy()
    pixels[5:7, 5:7], pixels[100:, :, :2] = 0, 0
    assert whole(write_scene(tmp_path / "a.tif", pixels))[1].all()
    assert whole(write_scene(tmp_path / "b.tif", pixels, nodata=0))[1][100:].all()


def test_a_later_scene_fills_the_gaps_of_an_earlier(tmp_path):
    write_scene(tmp_path / "a.tif", PIXELS, mask=~HOLE)
    write_scene(tmp_path / "b.tif", np.full_like(PIXELS, 7))
    assert np.array_equal(whole(tmp_path)[0], np.where(HOLE[..., None], 7, PIXELS))


def test_scenes_in_different_projections_join(tmp_path):
    write_scene(tmp_path / "all/west.tif", PIXELS[:, :200])
    east = write_scene(tmp_path / "east.tif", PIXELS[:, 180:], INLAND @ Affine.translation(180, 0))
    in_crs(east, tmp_path / "all/east.tif", "EPSG:32632")
    pixels, valid = whole(tmp_path / "all", grid=GRID)
    inner = np.s_[2:-2, 2:-2]
    assert valid[inner].all() and np.abs(pixels.astype(int) - PIXELS)[inner].mean() < 0.5
    own = open_imagery(tmp_path / "all")
    assert own.read(own.grid.window)[1].sum() == pytest.approx(240 * 360, rel=0.03)


def test_a_turned_scene_is_set_upright(tmp_path):
    path = write_scene(tmp_path / "a.tif", PIXELS.transpose(1, 0, 2), INLAND @ Affine(0, 1, 0, 1, 0, 0))
    assert np.array_equal(whole(path)[0], PIXELS)


DATE_LINE = Affine(0.001, 0, 179.825, 0, -0.001, -16.5)
ACROSS = {
    "past 180": lambda d: write_scene(d / "a.tif", PIXELS, DATE_LINE),
    "before -180": lambda d: write_scene(d / "a.tif", PIXELS, Affine.translation(-360, 0) @ DATE_LINE),
    "a file each side": lambda d: write_quarters(d, transform=DATE_LINE, west_of_line=360),
}


@pytest.mark.parametrize("form", ACROSS)
def test_the_date_line_is_no_seam(tmp_path, form):
    imagery = open_imagery(ACROSS[form](tmp_path))
    assert np.array_equal(imagery.read(imagery.grid.window)[0], PIXELS)
    assert np.allclose(imagery.grid.locate([-16.6, -16.6], [179.9, -179.9]), [[100, 100], [75, 275]])
    x, y = rasterio.warp.transform("EPSG:4326", "EPSG:32760", [179.85], [-16.52])
    utm = Grid(150, 280, Affine(110, 0, x[0], 0, -110, y[0]), "EPSG:32760")
    pixels, valid = whole(imagery.path, grid=utm)
    rows, cols = np.array(imagery.grid.locate(*utm.places(*np.indices(utm.shape)))).astype(int)
    assert valid.all() and np.abs(pixels.astype(int) - PIXELS[rows, cols]).mean() < 1


@pytest.mark.parametrize("factor", [2, 5, 40])
def test_finer_imagery_is_averaged_to_the_models_pixels(tmp_path, factor):
    own = open_imagery(write_scene(tmp_path / "a.tif", PIXELS)).pixels
    like = PixelSpec(pixel_size_m=own.pixel_size_m * factor, pixel_width_m=own.pixel_width_m * factor)
    pixels, valid = whole(tmp_path / "a.tif", like=like)
    assert valid.all() and np.abs(pixels[..., 0] - tile_means(PIXELS[..., 0], factor)).max() < 1.5
    assert np.abs(whole(write_quarters(tmp_path / "cut"), like=like)[0].astype(int) - pixels).max() <= (
        factor > 16
    )


def test_undeclared_nodata_does_not_darken_resampled_pixels(tmp_path):
    path = write_scene(tmp_path / "a.tif", np.full_like(PIXELS, 150), mask=~HOLE)
    for size_m in (70, 300):
        pixels, valid = whole(path, like=PixelSpec(pixel_size_m=size_m))
        assert np.abs(pixels[valid].astype(int) - 150).max() <= 1
        assert valid.mean() == pytest.approx(1 - HOLE.mean(), abs=0.005)


def test_much_coarser_imagery_is_refused(tmp_path):
    with pytest.raises(FoodsatError, match="trained on 10 m"):
        open_imagery(write_scene(tmp_path / "a.tif", PIXELS), like=PixelSpec(pixel_size_m=10))


def test_the_stretch_of_training_is_applied_again(tmp_path):
    deep = PIXELS * np.uint16(40)
    trained = open_imagery(write_scene(tmp_path / "a.tif", deep))
    assert trained.pixels == open_imagery(write_quarters(tmp_path / "cut", deep)).pixels
    brighter = write_scene(tmp_path / "b.tif", deep + 500)
    low, high = trained.pixels.stretch[0]
    expected = np.clip((deep + 500.0 - low) / (high - low) * 255, 0, 255)
    assert np.abs(whole(brighter, like=trained.pixels)[0] - expected).max() <= 0.501


@pytest.mark.parametrize("later", [PIXELS, PIXELS / 255, PIXELS.astype(np.uint16)], ids=["8", "float", "dim"])
def test_another_scale_needs_a_stated_stretch(tmp_path, later):
    like = open_imagery(write_scene(tmp_path / "a.tif", PIXELS * np.uint16(40))).pixels
    path = write_scene(tmp_path / "b.tif", later)
    with pytest.raises(FoodsatError, match="--stretch"):
        open_imagery(path, like=like)
    assert np.array_equal(whole(path, like=like, stretch=(0, 255 if later.max() > 1 else 1))[0], PIXELS)


def test_more_bands_need_a_choice_which_the_model_keeps(tmp_path):
    five = write_scene(tmp_path / "five.tif", np.dstack([OPAQUE, PIXELS[..., ::-1], OPAQUE]))
    with pytest.raises(FoodsatError, match="--bands"):
        open_imagery(five)
    like = open_imagery(five, bands=(4, 3, 2)).pixels
    assert np.array_equal(whole(five, like=like)[0], PIXELS)
    three = write_scene(tmp_path / "three.tif", PIXELS)
    with pytest.raises(FoodsatError, match="trained on bands 4,3,2 of 5"):
        open_imagery(three, like=like)
    assert np.array_equal(whole(three, like=like, bands=(1, 2, 3))[0], PIXELS)


NIR = 255 - PIXELS[..., :1]
RGBN = np.dstack([PIXELS, NIR])
BGRN = RGBN[..., [2, 1, 0, 3]]
WITH_NIR = {
    "3,2,1,4": lambda d: write_scene(d / "a.tif", BGRN, photometric="MINISBLACK"),
    "1,2,3,4": lambda d: write_scene(d / "a.tif", RGBN),  # GDAL takes a fourth band of bytes for alpha
    "r,g,b,nir": lambda d: write_scene(d / "a.tif", BGRN, descriptions=("B", "G", "R", "Near infrared")),
    "red,green,blue,nir": lambda d: write_bands(
        d, [f"T32PLR_20200101T0954_B0{n}_10m.tif" for n in (4, 3, 2, 8)], RGBN
    ),
}


@pytest.mark.parametrize("bands", WITH_NIR)
def test_near_infrared_is_read_after_the_colours_and_the_model_keeps_it(tmp_path, bands):
    path = WITH_NIR[bands](tmp_path)
    like = open_imagery(path, bands.split(",")).pixels
    assert np.array_equal(whole(path, like=like)[0], RGBN) and len(like.stretch) == 4
    halved = whole(path, like=like, grid=GRID.coarsened(2))[0]
    assert np.abs(halved[..., 3] - tile_means(NIR[..., 0], 2)).max() <= 0.5


def test_near_infrared_gets_a_stretch_of_its_own(tmp_path):
    path = write_scene(tmp_path / "a.tif", RGBN * np.uint16([8, 8, 8, 30]))
    pixels = whole(path, bands=(1, 2, 3, 4))[0]
    assert np.array_equal(pixels[..., :3], whole(path, bands=(1, 2, 3))[0])
    assert np.percentile(pixels[..., 3], [1, 99]).tolist() == [0, 255] and 100 < pixels[..., 3].mean() < 155


def cut_short(folder):
    path = write_scene(folder / "a.tif", PIXELS, tiled=True, compress="deflate")
    path.write_bytes(path.read_bytes()[:-20_000])
    return path


def mixed(folder):
    write_scene(folder / "a.tif", PIXELS)
    return write_scene(folder / "b.tif", PIXELS.astype(np.uint16)).parent


def vast(folder):
    bands = "".join(f'<VRTRasterBand dataType="Byte" band="{band}"/>' for band in (1, 2, 3))
    (folder / "a.vrt").write_text(
        f'<VRTDataset rasterXSize="2000000" rasterYSize="2000000">{bands}</VRTDataset>'
    )
    return folder / "a.vrt"


REFUSALS = {
    "one band": lambda d: write_scene(d / "a.tif", OPAQUE),
    "no coordinate system": lambda d: write_scene(d / "a.tif", PIXELS, crs=None),
    "--bands": lambda d: write_scene(d / "a.tif", PIXELS, descriptions=("nir", "red", "green")),
    "red, green, blue": lambda d: write_bands(d, ["red.tif", "green.tif"]),
    "off the Earth": lambda d: write_scene(d / "a.tif", PIXELS, Affine(10, 0, 500000, 0, -10, 900000)),
    "cut, corrupt": cut_short,
    "one stretch": mixed,
    "holds no GeoTIFF": lambda d: d,
    "the limit": vast,
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_unusable_imagery_is_refused_with_its_cause(tmp_path, cause):
    with pytest.raises(FoodsatError, match=cause):
        whole(REFUSALS[cause](tmp_path))


def test_a_plain_picture_needs_a_pixel_size_only_if_the_model_has_one(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    assert np.array_equal(whole(tmp_path / "a.png", like=PixelSpec())[0], PIXELS)
    with pytest.raises(FoodsatError, match="--pixel-size-m"):
        open_imagery(tmp_path / "a.png", like=PixelSpec(pixel_size_m=20))
    halved = whole(tmp_path / "a.png", like=PixelSpec(pixel_size_m=20), pixel_size_m=10)[0]
    assert np.abs(halved[..., 1] - tile_means(PIXELS[..., 1], 2)).max() <= 0.5


def test_real_scenes_are_read_as_gdal_masks_them(real_data, tmp_path):
    for path in (real_data / "geotiffs").glob("*.tif"):
        with rasterio.open(path) as dataset:
            count, has_data = dataset.count, dataset.dataset_mask() > 0
        if count < 3:
            with pytest.raises(FoodsatError, match="one band"):
                open_imagery(path)
            continue
        pixels, valid = whole(path)
        assert not (valid & ~has_data).any() and valid.sum() > 0.999 * has_data.sum()
        assert 50 < pixels[valid].mean() < 200
    for name in ("red.tif", "green.tif", "blue.tif"):
        (tmp_path / name).symlink_to(real_data / "geotiffs" / name)
    # The files themselves differ in a few pixels.
    assert np.abs(whole(tmp_path)[0].astype(int) - whole(real_data / "geotiffs/rgb.tif")[0]).mean() < 0.1


@given(st.integers(0, 2**31), st.floats(0, 0.5))
def test_undeclared_nodata_is_the_large_black_patches_that_gdal_traces(seed, share):
    rng = np.random.default_rng(seed)
    black = (rng.random((40, 31)) < share) & (rng.random((40, 1)) < 0.8)
    raw, valid = rng.integers(0, 2, (40, 31, 3), np.uint8) | np.uint8([0, 0, 1]), np.ones((40, 31), bool)
    raw[black] = 0
    mark_undeclared_nodata(raw, valid)
    patches = [
        outline for outline, _ in rasterio.features.shapes(black.view(np.uint8), black, connectivity=8)
    ]
    large = [patch for patch in patches if shapely.geometry.shape(patch).area >= 12]
    assert np.array_equal(
        valid, rasterio.features.geometry_mask(large, (40, 31), Affine.identity()) if large else black | True
    )


def test_a_png_with_a_palette_is_a_colour_picture(tmp_path):
    picture = Image.fromarray(PIXELS).quantize(40)
    picture.save(tmp_path / "a.png", transparency=3)
    pixels, valid = whole(tmp_path)
    assert np.array_equal(valid, np.array(picture) != 3)
    assert np.array_equal(pixels[valid], np.array(picture.convert("RGB"))[valid])


def test_a_picture_with_too_few_bands_is_not_told_to_name_them(tmp_path):
    with pytest.raises(FoodsatError, match="it has 3 bands, but red, green, blue, nir are needed"):
        open_imagery(write_scene(tmp_path / "a.tif", landscape()), ("red", "green", "blue", "nir"))
