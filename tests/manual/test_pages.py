"""Runs each page's `sh` and `python` blocks. A `bash` block cannot run here: its flags are checked."""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from foodsat_ground.cli.group import SUMMARIES
from tests.manual.reference.markdown import GENERATED

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
WRITTEN_PAGES = [page for page in PAGES if GENERATED.strip() not in page.read_text(encoding="utf-8")]
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
each_page = pytest.mark.parametrize("page", WRITTEN_PAGES, ids=lambda page: page.stem)


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if language in languages]


@functools.cache
def flags_of(program, command):
    shown = subprocess.check_output([program, command, "--help"], text=True, env=ENVIRONMENT)
    return set(re.findall(r"--[a-z][\w-]*", shown))


@pytest.mark.parametrize(
    "page", [page for page in WRITTEN_PAGES if blocks(page, "sh", "python")], ids=lambda page: page.stem
)
def test_the_examples_run(page, demo, tmp_path):
    shutil.copytree(demo, tmp_path / "demo")
    shutil.copytree(next(demo.glob("foodsat-cache/train-*/run")), tmp_path / "run")
    for name in ("CMakeLists.txt", "pyproject.toml", "cext"):
        (tmp_path / name).symlink_to(ROOT / name)
    python_so_far = ""
    for language, code in blocks(page, "sh", "python"):
        python_so_far += code * (language == "python")
        command = ["bash", "-euc", code] if language == "sh" else [sys.executable, "-c", python_so_far]
        done = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@each_page
def test_the_commands_have_the_flags_shown(page):
    for _, code in blocks(page, "bash", "ini"):
        for program, command, rest in re.findall(
            r"\b(foodsat(?:-onboard)?) ([a-z]+)\b([^#|;&\n]*)", code.replace("\\\n", " ")
        ):
            unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", rest)
            assert set(re.findall(r"--[a-z][\w-]*", unquoted)) <= flags_of(program, command)


@each_page
def test_the_flags_in_the_text_exist(page):
    known = set().union(*(flags_of("foodsat-onboard", command) for command in ("run", "serve", "triage")))
    known = known.union(*(flags_of("foodsat", command) for command in SUMMARIES))
    starts = "|".join(["--", "foodsat", *(f"{command} " for command in SUMMARIES)])
    spans = re.findall(rf"`((?:{starts})[^`\n]*)`", page.read_text(encoding="utf-8"))
    assert set(re.findall(r"--[a-z][\w-]*", " ".join(spans))) <= known


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if str(page.relative_to(ROOT)) not in readme] == []
