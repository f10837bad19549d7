import pytest

from foodsat_ground.data.bundle import edit_bundle, verified_manifest
from foodsat_ground.data.files.folders import whole_folder
from foodsat_shared import FoodsatError


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def bundle(tmp_path):
    with edit_bundle(tmp_path / "bundle") as draft:
        draft.add("model.bin", b"old model")
        draft.add("policies/main.bin", b"old policy")
    (tmp_path / "bundle/notes.txt").write_text("mine")
    return tmp_path / "bundle"


def test_an_edit_keeps_the_files_that_it_does_not_name(bundle):
    with edit_bundle(bundle) as draft:
        draft.add("need.tif", b"map")
        draft.drop("model.bin")
    assert set(contents(bundle)) == {"manifest.json", "need.tif", "notes.txt", "policies/main.bin"}
    assert set(verified_manifest(bundle)["files"]) == {"need.tif", "policies/main.bin"}


def test_a_failed_edit_changes_nothing(bundle):
    before = contents(bundle.parent)
    with pytest.raises(OSError, match="full"), edit_bundle(bundle) as draft:
        draft.add("model.bin", b"new model")
        raise OSError("the disk is full")
    assert contents(bundle.parent) == before


def test_a_changed_file_is_found(bundle):
    (bundle / "model.bin").write_bytes(b"old mode")
    with pytest.raises(FoodsatError, match=r"model\.bin: it is cut, corrupt"):
        verified_manifest(bundle)


def test_the_current_folder_is_not_swapped_from_under_the_shell(bundle, monkeypatch):
    monkeypatch.chdir(bundle / "policies")
    with pytest.raises(FoodsatError, match="current folder"), whole_folder(bundle):
        pass
