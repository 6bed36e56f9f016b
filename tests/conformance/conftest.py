import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def samples():
    """The folder of our own FMUs."""
    command = ["cargo", "run", "--quiet", "--package", "simbraid-sample-fmus"]
    return Path(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout.strip())
