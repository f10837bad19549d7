import json
import pickle
import zipfile

import numpy as np
import openpyxl
import pyogrio.raw
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer

from foodsat_ground.data.survey import read_survey
from foodsat_shared import FoodsatError

HEADER = "site,region,lat,lon,stunting\n"
CLEAN = HEADER + "Aba,Abia,5.25,7.5,0.37\nJos,Plateau,9.5,-8.75,0.045\n"
PLACES, VALUES = [(5.25, 7.5), (9.5, -8.75)], [0.37, 0.045]


def read(tmp_path, text, **options):
    (tmp_path / "survey.csv").write_bytes(text.encode())
    return read_survey(tmp_path / "survey.csv", **options)


def assert_clean(sites):
    assert np.allclose(np.column_stack([sites.latitude, sites.longitude]), PLACES, atol=1e-4)
    assert sites.value.tolist() == VALUES


SAVED = {
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title, gaps, note": "Stunting, by site\n\n"
    + CLEAN.replace("\n", "\n,,,,\n\n")
    + "Source: DHS, 2018 round\n",
    "per cent signs": CLEAN.replace("0.37", "37%").replace("0.045", '"4,5 %"'),
    "bare percentages": CLEAN.replace("0.37", "37").replace("0.045", "4.5"),
    "other titles": CLEAN.replace("lat,lon,stunting", " LATNUM , Longitude (deg),Stunting Prevalence"),
    "compass": CLEAN.replace("5.25", "5°15'N").replace("-8.75", "8.75° W"),
    "minus sign": CLEAN.replace("-8", "−8"),
    "past 180": CLEAN.replace("-8.75", "351.25"),
    "pasted twice": CLEAN + CLEAN,
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, form):
    sites = read(tmp_path, SAVED[form])
    assert_clean(sites)
    assert sites.name.tolist() == ["Aba", "Jos"] and sites.region.tolist() == ["Abia", "Plateau"]


FAULTS = {
    "row 3: stunting is 137, but a share must lie": CLEAN.replace("0.045", "137"),
    "could be shares or percentages": CLEAN.replace("0.37", "37"),
    "other rows have a % sign": CLEAN.replace("0.37", "37%"),
    "its title says per cent": CLEAN.replace("stunting", "Stunting (%)"),
    "may be swapped": HEADER + "Hue,A,107.6,16.5,0.2\n",
    "Aba has two values: 0.5 here and 0.37 in row 2": CLEAN + "Aba,Abia,5.25,7.5,0.5\n",
    "`high`, which is not a share": CLEAN.replace("0.37", "high"),
    "row 2: it has 6 values": CLEAN.replace("0.37", "0,37"),
    "row 2: it has 4 values": CLEAN.replace("Abia,", ""),
    "a quote opens here": CLEAN.replace("Aba", '"Aba'),
    "Is it `stuning`": CLEAN.replace("stunting", "stuning"),
    "could be the latitude column": CLEAN.replace("region", "LAT"),
    "it has no region": CLEAN.replace("Plateau", ""),
    "no row has both": HEADER,
    "it is empty": "",
    "more than 200,000 rows": HEADER + "a,b,1,1,0\n" * 200_001,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, cause):
    with pytest.raises(FoodsatError, match=cause):
        read(tmp_path, FAULTS[cause])


def test_a_stated_unit_settles_the_doubt(tmp_path):
    assert read(tmp_path, CLEAN.replace("0.37", "37"), unit="percent").value.tolist() == [0.37, 0.00045]


def test_rows_without_a_value_or_place_are_counted_and_never_zero(tmp_path):
    sites = read(tmp_path, CLEAN + "A,B,6,7,NA\nC,B,6,8,\nD,B,0,0,0.2\nTotal,,14,7,0.3\n")
    assert_clean(sites)
    assert sites.left_out == {"no place": 1, "no value": 2, "a total": 1}


def test_a_region_has_one_spelling(tmp_path):
    assert read(tmp_path, CLEAN.replace("Plateau", "ABIA ")).region.tolist() == ["Abia", "Abia"]


def test_a_target_takes_its_own_count_of_children(tmp_path):
    text = 'lat,lon,stunting,children,wasting,wasting_children\n5,7,0.3,"1,200",0.1,9\n'
    assert read(tmp_path, text).children.tolist() == [1200]
    assert read(tmp_path, text, target="wasting").children.tolist() == [9]


@given(st.integers(0, len(CLEAN)), st.text(',;"\n\0%°-e.9', max_size=4))
def test_a_damaged_table_gives_sound_sites_or_a_message(tmp_path_factory, place, junk):
    try:
        sites = read(tmp_path_factory.getbasetemp(), CLEAN[:place] + junk + CLEAN[place + 1 :])
    except FoodsatError as error:
        assert "survey.csv" in str(error)
    else:
        assert ((sites.value >= 0) & (sites.value <= 1) & (np.abs(sites.latitude) <= 90)).all()


def write_workbook(path, **cells):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("data")
    for row in (
        ["Survey"],
        [],
        ["Cluster", "Latitude", "Longitude", "Stunting"],
        [1, 5.25, 7.5, 0.37],
        [2, "9.5", -8.75, 0.045],
    ):
        sheet.append(row)
    for address, value in cells.items():
        sheet[address] = value
    book.save(path)
    return path


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_a_workbook_is_searched_for_its_table(tmp_path):
    sites = read_survey(write_workbook(tmp_path / "a.xlsx"))
    assert_clean(sites)
    assert sites.name.tolist() == ["1", "2"]


def test_a_stray_far_cell_is_refused_before_it_fills_the_memory(tmp_path):
    with pytest.raises(FoodsatError, match="column XFD and row 1,048,576"):
        read_survey(write_workbook(tmp_path / "a.xlsx", XFD1048576=1))


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".shp", ".zip"])
def test_areas_are_read_in_any_format_and_projection(tmp_path, suffix):
    to_metres = Transformer.from_crs(4326, 3857, always_xy=True).transform
    boxes = [shapely.Point(to_metres(lon, lat)).buffer(5000, cap_style="square") for lat, lon in PLACES]
    path = tmp_path / f"areas{suffix.replace('zip', 'shp')}"
    pyogrio.raw.write(
        path,
        shapely.to_wkb(boxes),
        [np.array(VALUES)],
        ["Stunting"],
        geometry_type="Polygon",
        crs="EPSG:3857",
    )
    if suffix == ".zip":
        with zipfile.ZipFile(path := tmp_path / "download.zip", "w") as archive:
            for part in tmp_path.glob("areas.*"):
                archive.write(part, f"folder/{part.name}")
    sites = read_survey(path)
    assert_clean(sites)
    assert shapely.contains_xy(sites.areas, sites.longitude, sites.latitude).all()


def test_a_feature_without_shape_or_value_is_counted(tmp_path):
    shapes = [{"type": "Point", "coordinates": [lon, lat]} for lat, lon in [*PLACES, (1, 1)]] + [None]
    features = [
        {"type": "Feature", "geometry": shape, "properties": {"stunting": value}}
        for shape, value in zip(shapes, [*VALUES, None, 0.5], strict=True)
    ]
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    sites = read_survey(tmp_path / "a.geojson")
    assert_clean(sites)
    assert sites.areas is None and sites.left_out == {"no place": 1, "no value": 1}


ARRAYS = {
    "one": {"stunting": np.column_stack([PLACES, VALUES])},
    "positions": {"stunting": VALUES, "positions": PLACES},
    "lats and lons": {"stunting": VALUES, "lats": np.array(PLACES)[:, 0], "lons": np.array(PLACES)[:, 1]},
}


@pytest.mark.parametrize("form", ARRAYS)
def test_the_papers_arrays_get_its_squares(tmp_path, form):
    for name, array in ARRAYS[form].items():
        np.save(tmp_path / name, array)
    for path in (tmp_path / "stunting.npy", tmp_path):
        sites = read_survey(path)
        assert_clean(sites)
        assert sites.areas[0].bounds == pytest.approx((7.455, 5.205, 7.545, 5.295))


def test_no_array_is_unpickled(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{"lat": 1}]), allow_pickle=True)
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(np.ones((2, 3))))
    for name in ("objects.npy", "pickle.npy"):
        with pytest.raises(FoodsatError, match="plain numbers"):
            read_survey(tmp_path / name)


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".gpkg", ".geojson", ".shp", ".zip", ".npy", ".csv"])
def test_noise_under_any_name_is_refused(tmp_path, suffix):
    (tmp_path / f"a{suffix}").write_bytes(np.random.default_rng(0).bytes(500))
    with pytest.raises(FoodsatError, match=f"a{suffix}"):
        read_survey(tmp_path / f"a{suffix}")


def test_counts_of_stunted_children_are_not_read_as_percentages(tmp_path):
    text = "lat,lon,Stunted,children\n9,7,5,20\n9,8,12,30\n"
    with pytest.raises(FoodsatError, match="could count children"):
        read(tmp_path, text)
    assert read(tmp_path, text, unit="percent").value.tolist() == [0.05, 0.12]
    assert read(tmp_path, text.replace("12", "40")).value.tolist() == [0.05, 0.4]


@pytest.mark.parametrize(
    ("column", "children"),
    [("1 2 3", None), ("12.345 9.87 4", [12.345, 9.87, 4]), ("12.345 987 4", [12345, 987, 4])],
)
def test_row_numbers_and_weighted_counts_are_known_for_what_they_are(tmp_path, column, children):
    rows = [f"{count},9,{lon},0.3\n" for lon, count in enumerate(column.split())]
    found = read(tmp_path, "N,lat,lon,stunting\n" + "".join(rows)).children
    assert (found if found is None else found.tolist()) == children


def test_a_region_is_one_however_its_accents_are_stored(tmp_path):
    sites = read(tmp_path, CLEAN.replace("Abia", "S\u00e9gou").replace("Plateau", "Se\u0301gou"))
    assert set(sites.region) == {"S\u00e9gou"}


def test_latitudes_are_not_taken_for_values(tmp_path):
    for name in ("lats", "lons"):
        np.save(tmp_path / name, [5.0, 9.0])
    with pytest.raises(FoodsatError, match="it holds places"):
        read_survey(tmp_path / "lats.npy")


def test_a_feature_of_a_misspelt_type_is_not_lost(tmp_path):
    point = {"geometry": {"type": "Point", "coordinates": [7, 9]}, "properties": {"stunting": 0.3}}
    features = [{"type": name} | point for name in ("Feature", "Featur")]
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    with pytest.raises(FoodsatError, match='"type": "Featur"'):
        read_survey(tmp_path / "a.geojson")
