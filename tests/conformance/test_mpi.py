"""One city on several processes, under Open MPI."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).resolve().parents[2]
CITY = ROOT / "pipelines/city.yaml"
MPIRUN = ["mpirun", "--oversubscribe", "--mca", "btl", "self,vader", "--mca", "mpi_yield_when_idle", "1"]
MPIRUN += ["--allow-run-as-root"] * (os.geteuid() == 0)


@pytest.fixture(scope="module")
def program():
    """The program as built with `--features mpi`."""
    return Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/simbraid"


def results(out):
    record = json.loads((out / "run.json").read_text())
    return record["components"], [pl.read_parquet(out / name).rows() for name in record["files"]]


def test_three_ranks_give_one_folder_with_the_results_of_one_process(program, tmp_path):
    subprocess.run([program, "run", CITY, "--out", tmp_path / "one"], check=True)
    command = [*MPIRUN, "-n", "3", program, "run", CITY, "--out", tmp_path / "three"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True, timeout=600).stdout
    assert printed.count("finished:") == 1
    assert results(tmp_path / "three") == results(tmp_path / "one")
    assert json.loads((tmp_path / "three/run.json").read_text())["ranks"]["count"] == 3


def test_check_says_what_is_split_and_a_mistake_is_shown_once(program):
    printed = subprocess.run([program, "check", CITY], check=True, capture_output=True, text=True).stdout
    assert "split among the ranks: traffic\nOn the first rank alone: closure, demand, tracks, trips" in printed
    command = [*MPIRUN, "-n", "2", program, "run", CITY, "--set", "traffic.stpe=1s"]
    refused = subprocess.run(command, check=False, capture_output=True, text=True, timeout=600)
    assert (refused.returncode, refused.stderr.count("unknown key `stpe`")) == (2, 1)


def test_a_dead_rank_ends_the_run_which_resumes_from_its_checkpoint(program, tmp_path):
    subprocess.run([program, "run", CITY, "--out", tmp_path / "whole"], check=True)
    out = tmp_path / "out"
    command = [program, "run", CITY, "--out", out, "--checkpoint-at", "5min"]
    with subprocess.Popen([*MPIRUN, "-n", "2", *command, "--real-time", "60"]) as run:
        for _ in range(6000):
            if (out / "checkpoints/300s").exists():
                break
            time.sleep(0.02)
        ranks = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
        os.kill(int(ranks[-1]), signal.SIGKILL)
        assert run.wait(timeout=120) != 0
    subprocess.run([*MPIRUN, "-n", "3", *command, "--resume", out], check=True, timeout=600)
    assert results(out) == results(tmp_path / "whole")


def test_a_sweep_under_mpirun_is_refused(program, tmp_path):
    command = [*MPIRUN, "-n", "2", program, "sweep", CITY, "--out", tmp_path / "out"]
    refused = subprocess.run(command, check=False, capture_output=True, text=True, timeout=600)
    assert refused.returncode == 2
    assert "each process would make all the runs" in refused.stderr
