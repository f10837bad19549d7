"""A real Dask scheduler and two workers, as processes on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

START_TIMEOUT_S = 120


@contextmanager
def dask_cluster(folder):
    """Yield a client, whose scheduler has the address, and the workers' processes."""
    distributed = pytest.importorskip("distributed")
    contact = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(*words):
            command = [sys.executable, "-m", "dask", *map(str, words), "--scheduler-file", str(contact)]
            command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
            process = stack.enter_context(
                subprocess.Popen(
                    command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment
                )
            )
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", 0)
        workers = [start("worker", "--nthreads", 1, "--no-nanny") for _ in range(2)]
        deadline = time.monotonic() + START_TIMEOUT_S
        while not (contact.exists() and contact.read_text().endswith("}")) and time.monotonic() < deadline:
            time.sleep(0.1)
        address = json.loads(contact.read_text())["address"]
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=START_TIMEOUT_S)
        yield client, workers
