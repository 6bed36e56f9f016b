"""A population's day against real counts, on a real town, and with a controller outside."""

import json
import os
import socket
import statistics
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/simbraid"
DATA = ROOT.parent / "shared/data/roads"
PROFILE = DATA / "counts/i94_daily_profile.csv"


def run(pipeline, out, *changes):
    settings = [word for change in changes for word in ("--set", change)]
    subprocess.run([PROGRAM, "run", pipeline, "--out", out, *settings], check=True)
    return json.loads((out / "run.json").read_text())["components"]


def by_hour(trips):
    return [(trips["depart"] // 3600 == hour).sum() for hour in range(24)]


def correlation(hours):
    return statistics.correlation(hours, pl.read_csv(PROFILE)["weekday_share"].to_list())


def assert_is_a_weekday(out):
    """The pipeline's own expectations hold the trips a person and the stay at work."""
    hours = by_hour(pl.read_parquet(out / "journeys.parquet"))
    assert min(max(hours[6:9]), max(hours[15:19])) > 1.2 * min(hours[9:15])
    assert correlation(hours) > 0.9


def test_the_default_day_is_like_the_interstates_and_calibration_brings_it_closer(tmp_path):
    city = ROOT / "pipelines/city-day.yaml"
    run(city, tmp_path / "before", "size=10000")
    assert_is_a_weekday(tmp_path / "before")
    fit = ["--counts", PROFILE, "--column", "weekday_share", "--rounds", "6", "--set", "size=10000"]
    subprocess.run([PROGRAM, "calibrate", city, *fit, "--out", tmp_path / "fit.yaml"], check=True)
    run(tmp_path / "fit.yaml", tmp_path / "after", "seed=1")
    journeys = pl.read_parquet(tmp_path / "after/journeys.parquet")
    assert correlation(by_hour(journeys.filter(pl.col("mode").is_in(["car", "taxi"])))) > 0.98


def test_bad_hersfeld_lives_in_its_buildings_and_nobody_is_lost(tmp_path):
    town = f"town.file={DATA / 'osm/bad-hersfeld.osm.gz'}"
    people = run(ROOT / "pipelines/town-day.yaml", tmp_path, town, "size=8000")["people"]
    assert (people["places_from"], people["lost"]) == ("buildings", 0)
    assert_is_a_weekday(tmp_path)
    assert pl.read_parquet(tmp_path / "persons.parquet")["home"].str.contains("^(way|relation|node)/").all()
    stays = pl.read_parquet(tmp_path / "activities.parquet").select("id", "begin", "duration")
    trips = pl.read_parquet(tmp_path / "journeys.parquet").select("id", begin="depart", duration="duration")
    days = pl.concat([stays, trips]).sort("id", "begin", "duration")
    gaps = days.select((pl.col("begin").shift(-1) - pl.col("begin") - pl.col("duration")).over("id")).drop_nulls()
    assert days["id"].n_unique() == 8000
    assert gaps.to_series().abs().max() == 0


@pytest.mark.parametrize("name", ["monaco.osm.gz", "andorra.osm.pbf"])
def test_other_maps_give_a_weekday_too(name, tmp_path):
    run(ROOT / "pipelines/town-day.yaml", tmp_path, f"town.file={DATA / 'osm' / name}", "size=4000")
    assert_is_a_weekday(tmp_path)


def test_the_controller_live_gives_its_recording_and_keeps_to_its_times(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([sys.executable, "-B", ROOT / "examples/signal_controller.py", str(port)]) as controller:
        run(ROOT / "pipelines/outside-signals.yaml", tmp_path, "link.replay=null", f"link.listen={port}")
    assert controller.returncode == 0
    recording = ROOT / "pipelines/data/outside-signals.recording"
    assert (tmp_path / "link.recording").read_bytes() == recording.read_bytes()
    # No plan holds a green for minutes, as the controller does where nobody waits.
    assert pl.read_parquet(tmp_path / "lights.parquet")["elapsed"].max() > 120
