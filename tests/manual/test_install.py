"""A plain install, in a clean environment outside the checkout."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CLEAN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*words, status=0):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, env=CLEAN, cwd="/")
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout if status == 0 else done.stderr


def uv(*words):
    return run(sys.executable, "-m", "uv", *words)


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """The programs of an install from a wheel that was built from the source archive."""
    folder = tmp_path_factory.mktemp("install")
    source = folder / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "*.so", "*.egg-info"))
    uv("build", source, "--python", sys.executable, "--out-dir", folder / "dist")
    uv("venv", folder / "venv", "--python", sys.executable)
    uv("pip", "install", "--python", folder / "venv", *folder.glob("dist/*.whl"))
    return folder / "venv/bin"


def test_a_plain_install_brings_only_numpy_and_cffi(board):
    installed = json.loads(uv("pip", "list", "--python", board / "python", "--format", "json"))
    assert {package["name"] for package in installed} == {"foodsat", "numpy", "cffi", "pycparser"}


def test_the_wheel_has_every_file_of_the_packages(board):
    (site,) = board.parent.glob("lib/*/site-packages")
    for package in ROOT.glob("*/foodsat_*/py.typed"):
        ours = [
            path for path in package.parent.rglob("*.*") if path.suffix not in (".pyc", ".nbi", ".nbc", ".so")
        ]
        assert [path for path in ours if not (site / path.relative_to(package.parents[1])).exists()] == []


@pytest.mark.parametrize(("name", "report"), [("main", "report"), ("pass", "report-pass")])
def test_it_flies_the_demo_as_the_simulator_did(board, demo, name, report):
    frame = demo / report / "frame.ppm"
    flown = json.loads(
        run(board / "foodsat-onboard", "run", demo / "bundle", frame, "--policy", name, "--json")
    )
    with (demo / report / "decisions.csv").open() as log:
        simulated = [[int(row[key]) for key in ("row", "col", "capture")] for row in csv.DictReader(log)]
    assert [[step["row"], step["col"], step["capture"]] for step in flown["steps"]] == simulated


def test_what_needs_more_names_its_extra(board, demo):
    assert "foodsat[ground]" in run(board / "foodsat", "demo", status=2)
    assert "foodsat[link]" in run(board / "foodsat-onboard", "serve", status=2)
    assert "foodsat[litert]" in run(
        board / "foodsat-onboard", "selftest", demo / "bundle", "--engine", "litert", status=2
    )
