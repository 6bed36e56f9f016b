"""These test the installed package, and need nothing from `../shared`."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

ADDER = """
version: 1
duration: 6s
parameters: {gain: 1}
components:
  adder: {type: script, file: adder.rhai, step: 1s, parameters: {gain: $gain}}
  log: {type: logger}
connections: [adder.sum -> log]
"""
ADDER_SCRIPT = """
parameter gain = 1;
input turn: deg = 0;
input extras: events { amount: int };
output sum: int;
output pace: km/h = 36;
output seen: deg;
output ticks: events { count: int };
metric total = 0;
fn on_extras(extra) { sum += extra.amount; }
fn on_step() {
    if gain < 0 { throw "negative"; }
    sum += gain; total = sum; seen = turn;
    ticks.emit(#{ count: sum });
}
"""


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def adder():
    """A pipeline that adds `gain` to its sum each second, from 0 s to 6 s."""
    Path("adder.rhai").write_text(ADDER_SCRIPT)
    Path("p.yaml").write_text(ADDER)
    return Path("p.yaml")


@pytest.fixture
def city():
    return ROOT / "pipelines/city.yaml"


@pytest.fixture
def program():
    """Runs the program that the wheel has installed."""

    def run(*arguments):
        command = [Path(sys.executable).with_name("simbraid"), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run
