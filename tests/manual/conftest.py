"""The manual and the installs, tried as a user would. These take minutes: `make test-manual`."""

import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def demo(foodsat, tmp_path_factory):
    """The demo's folder. FOODSAT_DEMO names one that is already there, to save its training."""
    folder = tmp_path_factory.mktemp("manual") / "demo"
    if ready := os.environ.get("FOODSAT_DEMO"):
        shutil.copytree(ready, folder)
    done = foodsat.run("demo", cwd=folder.parent)
    assert done.returncode == 0, done.stderr
    assert [line for line in done.stderr.splitlines() if "100%" not in line] == []
    assert Path(folder.parent, done.stdout.splitlines()[-1].removeprefix("Open ")).is_file()
    return folder
