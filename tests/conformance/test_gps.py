"""Real receivers' logs give gpsd's values, and gpsd reads what the emulator writes."""

import datetime
import json
import math
import os
import subprocess
from pathlib import Path

import polars as pl
import pyproj
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/simbraid"
DATA = ROOT.parent / "shared/data/nmea"
LOGS = sorted(path.stem for path in DATA.glob("*.log"))

# Values that gpsd took from a vendor's own sentences or frames, or worked out itself.
NOT_IN_NMEA = {
    "ac12_binary": {"altitude"},
    "ublox-zed-f9t-ubx_nmea_l5": {"altitude", "speed", "course"},
}
# These alternate between sentences, so some of their fixes have only a position.
SPARSE = {"garmin48", "humminbird-M37"}
# Not knowing yet where a cycle ends, gpsd gave this fix before its VTG, with a speed from the positions.
REPORTED_EARLY = ("speed", "2006-09-16T19:41:02.000Z")


def run(folder, components, connections, **top):
    file = folder / "p.yaml"
    file.write_text(json.dumps({"version": 1, "components": components, "connections": connections, **top}))
    done = subprocess.run([PROGRAM, "run", file, "--out", folder / "out"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return folder / "out"


def milliseconds(text):
    return round(datetime.datetime.fromisoformat(text).timestamp() * 1000)


def test_the_logs_are_there():
    assert len(LOGS) >= 17


@pytest.mark.parametrize("name", LOGS)
def test_a_log_gives_its_expected_fixes(name, tmp_path):
    components = {"gps": {"type": "gps", "file": str(DATA / f"{name}.log")}, "fixes": {"type": "logger"}}
    fixes = pl.read_parquet(run(tmp_path, components, ["gps.fixes -> fixes"]) / "fixes.parquet").fill_nan(None)
    assert (fixes["time"].diff().drop_nulls() > 0).all()
    expected = pl.read_csv(DATA / f"{name}.expected.csv", infer_schema=False).to_dicts()
    with_fix = [row for row in expected if row["lat_deg"]]
    if not expected:
        assert fixes.is_empty()
    found = {round(row["utc"] * 1000) for row in fixes.to_dicts()}
    if "coldboot" not in name:
        assert not found & {milliseconds(row["time_utc"]) for row in expected if row["mode"] == "1"}

    # In order, since time may run backwards.
    remaining = iter(fixes.to_dicts())
    columns = [("lat", "lat_deg", 1e-7), ("lon", "lon_deg", 1e-7), ("altitude", "alt_msl_m", 0.01)]
    columns += [("speed", "speed_mps", 0.001), ("course", "track_deg", 0.001)]
    for row in with_fix:
        fix = next((fix for fix in remaining if round(fix["utc"] * 1000) == milliseconds(row["time_utc"])), None)
        assert fix, row
        for ours, theirs, tolerance in columns:
            lacking = name in SPARSE and fix[ours] is None and ours not in ("lat", "lon")
            gpsds_own = ours in NOT_IN_NMEA.get(name, ()) or (ours, row["time_utc"]) == REPORTED_EARLY
            if row[theirs] and not gpsds_own and not lacking:
                assert fix[ours] == pytest.approx(float(row[theirs]), abs=tolerance), (ours, row)


def test_the_satellites_are_gpsds(tmp_path):
    components = {"gps": {"type": "gps", "file": str(DATA / "nokia-ld-4w.log")}, "sky": {"type": "logger"}}
    sky = pl.read_parquet(run(tmp_path, components, ["gps.satellites -> sky"]) / "sky.parquet").fill_null(0)
    lines = (DATA / "nokia-ld-4w.log.chk").read_text().splitlines()
    place = max(index for index, line in enumerate(lines) if '"satellites"' in line)
    theirs = json.loads(lines[place])["satellites"]
    # There is one GGA a second.
    ours = sky.filter(pl.col("time") == sum(line.startswith("$GPGGA") for line in lines[:place]) - 1).to_dicts()
    assert {(one["id"], round(math.degrees(one["elevation"])), one["snr"], one["used"]) for one in ours} == {
        (f"G{one['PRN']:02}", one["el"], one.get("ss", 0), one["used"]) for one in theirs
    }


@pytest.mark.parametrize("sentences", [["GGA", "GSA", "RMC"], ["RMC", "VTG", "GGA", "GSA", "GSV", "GLL", "GST", "ZDA"]])
def test_gpsdecode_reads_an_emulated_drive_across_midnight(sentences, tmp_path):
    emulator = {"type": "gps-emulator", "map": "city", "noise": 0, "speed_noise": 0, "altitude": 12}
    components = {
        "city": {"type": "road-map", "file": str(ROOT / "maps/helsinki.osm.pbf")},
        "demand": {"type": "random-trips", "map": "city", "rate": "1/s", "until": "23:59:40"},
        "traffic": {"type": "traffic", "map": "city"},
        "fake": {**emulator, "sentences": sentences},
        "truth": {"type": "logger", "step": "1s", "lat_lon": True},
    }
    connections = ["demand.trips -> traffic.trips", "traffic.vehicles -> fake", "traffic.vehicles -> truth"]
    out = run(tmp_path, components, connections, date="2026-12-31", start="23:59:30", duration="1min")
    text = (out / "fake.nmea").read_bytes()
    assert max(map(len, text.splitlines(keepends=True))) <= 82
    decoded = subprocess.run(["gpsdecode"], input=text, capture_output=True, check=True).stdout
    reports = [json.loads(line) for line in decoded.splitlines()]
    reports = {milliseconds(one["time"]): one for one in reports if one["class"] == "TPV" and "time" in one}

    truth = pl.read_parquet(out / "truth.parquet")
    truth = truth.filter(pl.col("id") == truth["id"][0]).to_dicts()
    assert len(truth) > 45
    plane = pyproj.Proj(json.loads((out / "run.json").read_text())["projections"]["city"])
    for row in truth[1:-1]:
        report = reports[milliseconds("2026-12-31T00:00Z") + round(row["time"] * 1000)]
        assert (report["mode"], report["altMSL"]) == (3, 12)
        assert (report["lat"], report["lon"]) == pytest.approx((row["lat"], row["lon"]), abs=1e-7)
        assert report["speed"] == pytest.approx(row["speed"], abs=0.004)
        ahead = plane(row["x"] + math.cos(row["heading"]), row["y"] + math.sin(row["heading"]), inverse=True)
        course = pyproj.Geod(ellps="WGS84").inv(*plane(row["x"], row["y"], inverse=True), *ahead)[0]
        assert abs(math.remainder(report["track"] - course, 360)) < 0.06
