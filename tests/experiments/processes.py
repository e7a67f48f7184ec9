"""Real processes for the tests that kill them."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]


@contextmanager
def python(*arguments, **options):
    process = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=ROOT, **options)
    with process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def waiting_workers(folder):
    """The process ids of the workers that the gate of ``cells.gated`` holds."""
    return [int(path.stem) for path in folder.glob("*.pid")]
