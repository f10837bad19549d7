import csv

import pytest

from foodsat_shared import FoodsatError
from foodsat_shared.files import read_bytes, whole_file, write_whole
from foodsat_shared.manifest import read_manifest
from foodsat_shared.tables import write_csv


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    write_whole(tmp_path / "map.tif", "old")
    with pytest.raises(OSError, match="full"), whole_file(tmp_path / "map.tif") as draft:
        draft.write_text("half")
        raise OSError("the disk is full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"map.tif": "old"}


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "big").write_bytes(bytes(11))
    with pytest.raises(FoodsatError, match="11 bytes, and the limit"):
        read_bytes(tmp_path / "big", 10)


def test_a_formula_stays_text_and_a_negative_number_a_number(tmp_path):
    write_csv(tmp_path / "a.csv", ["site", "lat"], [{"site": "=1+1", "lat": -4.5}])
    assert list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))[1] == ["'=1+1", "-4.5"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"kind": "bundle", "form', "cut"),
        ("[" * 100_000, "not JSON"),
        ('{"kind": "weather", "format": 1}', "lacks"),
        ('{"kind": "bundle", "format": 2}', "newer"),
        ('{"kind": "bundle", "format": 1, "files": {}, "policies": {"main": 3}}', "damaged"),
        ('{"kind": "bundle", "format": 1, "files": {"../x": {"sha256": ""}}, "policies": {}}', "damaged"),
    ],
    ids=["cut", "nested", "kind", "newer", "entry", "outside"],
)
def test_a_bad_manifest_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(FoodsatError, match=f"manifest.json: .*{cause}"):
        read_manifest(tmp_path)


def test_a_full_disk_is_reported_with_the_files_name(tmp_path):
    with pytest.raises(OSError, match=r"sites\.csv"), whole_file(tmp_path / "sites.csv"):
        raise OSError(28, "No space left on device")
