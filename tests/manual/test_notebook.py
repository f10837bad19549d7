import shutil
from pathlib import Path

import nbclient
import nbformat

NOTEBOOK = Path(__file__).parents[2] / "docs/analyst.ipynb"


def test_the_notebook_stores_no_outputs():
    assert [cell.id for cell in nbformat.read(NOTEBOOK, 4).cells if cell.get("outputs")] == []


def test_the_notebook_runs_and_shows_its_results(demo, tmp_path):
    shutil.copytree(demo, tmp_path / "demo")
    (tmp_path / "docs").mkdir()
    notebook = nbclient.execute(nbformat.read(NOTEBOOK, 4), cwd=tmp_path / "docs")
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    html = "".join(each.get("text/html", "") for each in shown)
    assert any("image/png" in each for each in shown) and "The need map" in html and "<iframe" in html
    assert any(
        "Training" in output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", ())
    )
    assert list(tmp_path.glob("demo/notebook/bundle/policies/*.bin"))
