"""The manual's figures come from the benchmarks, which are too slow to run here."""

import importlib

import pytest

from benchmarks.__main__ import AREAS


@pytest.mark.parametrize("area", AREAS)
def test_an_area_still_imports_what_it_measures(area):
    assert callable(importlib.import_module(f"benchmarks.{area}").figures)
