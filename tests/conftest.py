import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("FOODSAT_DATA"):
        pytest.skip("FOODSAT_DATA does not name the folder of real data")
    return Path(os.environ["FOODSAT_DATA"]).resolve()


class Command:
    """Runs one of our commands in a process of its own, as a user would."""

    def __init__(self, module):
        self.module = module

    def run(self, *arguments, **options):
        words = [sys.executable, "-m", self.module, *map(str, arguments)]
        return subprocess.run(words, capture_output=True, text=True, **options)

    def facts(self, *arguments, **options):
        done = self.run(*arguments, "--json", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def refusal(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
        return done.stderr


@pytest.fixture(scope="session")
def foodsat():
    return Command("foodsat_ground")


@pytest.fixture(scope="session")
def onboard():
    return Command("foodsat_onboard")


@pytest.fixture(scope="session")
def small_bundle(tmp_path_factory):
    """Shared by many tests: copy it before changing it."""
    from tests.policies import write_bundle

    return write_bundle(tmp_path_factory.mktemp("small"))
