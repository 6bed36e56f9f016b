"""Compares Simbraid's traffic with SUMO's on one OpenStreetMap file, back to back.

Run it with a Python that has the `eclipse-sumo` package, after `cargo build --release`:

    python benches/sumo.py campo-grande.osm.gz

Both get an hour of random trips at the same rate, use the same step, and run until the last vehicle
has arrived. Times are of the whole process. Simbraid's include importing the map and routing;
SUMO is given a converted network and finished routes.
"""

import argparse
import importlib.metadata
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

DEMAND_SECONDS = 3600
NETCONVERT_OPTIONS = (
    "--keep-edges.by-vclass=passenger",
    "--geometry.remove",
    "--ramps.guess",
    "--junctions.join",
    "--tls.guess-signals",
    "--tls.discard-simple",
    "--tls.join",
    "--no-turnarounds.except-deadend",
)


@dataclass(frozen=True)
class Measurement:
    """One run of one simulator."""

    seconds: float
    updates: float
    arrived: int

    @property
    def updates_per_second(self) -> float:
        return self.updates / self.seconds


def run(*command: str | Path) -> tuple[float, str]:
    """Runs a program, and returns its wall time and its output."""
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return seconds, done.stdout


def figure(pattern: str, output: str) -> float:
    """The number that the pattern's group matches in SUMO's report."""
    found = re.search(pattern, output)
    if found is None:
        sys.exit(f"SUMO's report has no match for {pattern!r}:\n{output}")
    return float(found[1])


class Sumo:
    """SUMO, with one map converted for it."""

    def __init__(self, map_file: Path, folder: Path) -> None:
        # Importing the package would find this script, which has the same name.
        try:
            self.home = Path(str(importlib.metadata.distribution("eclipse-sumo").locate_file("sumo")))
        except importlib.metadata.PackageNotFoundError:
            sys.exit("SUMO is missing: pip install eclipse-sumo")
        os.environ["SUMO_HOME"] = str(self.home)
        self.folder = folder
        self.network = folder / "map.net.xml"
        netconvert = self.home / "bin" / "netconvert"
        run(netconvert, "--osm-files", map_file, "-o", self.network, *NETCONVERT_OPTIONS)

    def routes(self, rate: int) -> Path:
        """Makes and routes an hour of random trips."""
        routes = self.folder / f"{rate}.rou.xml"
        run(
            sys.executable,
            self.home / "tools" / "randomTrips.py",
            f"--net-file={self.network}",
            f"--output-trip-file={self.folder / 'trips.xml'}",
            f"--route-file={routes}",
            f"--end={DEMAND_SECONDS}",
            f"--period={3600 / rate}",
            "--seed=1",
            "--validate",
        )
        return routes

    def measure(self, routes: Path, step: float) -> Measurement:
        seconds, output = run(
            self.home / "bin" / "sumo",
            f"--net-file={self.network}",
            f"--route-files={routes}",
            f"--step-length={step}",
            "--seed=1",
            "--no-step-log",
            "--no-warnings",
            "--duration-log.statistics",
        )
        # Every vehicle arrives, and is updated once in each step of its trip.
        arrived = figure(r"Statistics \(avg of (\d+)\)", output)
        duration = figure(r"(?s)Statistics \(avg.*?Duration: ([\d.]+)", output)
        return Measurement(seconds, arrived * duration / step, int(arrived))


def measure_simbraid(program: Path, map_file: Path, folder: Path, rate: int, step: float) -> Measurement:
    pipeline = {
        "version": 1,
        "seed": 1,
        "components": {
            "city": {"type": "road-map", "file": str(map_file)},
            "demand": {"type": "random-trips", "map": "city", "rate": f"{rate}/h", "until": f"{DEMAND_SECONDS}s"},
            "traffic": {"type": "traffic", "map": "city", "step": f"{step}s"},
        },
        "connections": ["demand.trips -> traffic.trips"],
    }
    file, results = folder / "pipeline.yaml", folder / "results"
    file.write_text(json.dumps(pipeline, indent=2), encoding="utf-8")
    seconds, _ = run(program, "run", file, "--out", results, "--overwrite")
    traffic = json.loads((results / "run.json").read_text(encoding="utf-8"))["components"]["traffic"]
    return Measurement(seconds, traffic["vehicle_updates"], traffic["arrived"])


def fastest(measurements: Sequence[Measurement]) -> Measurement:
    return min(measurements, key=lambda measurement: measurement.seconds)


def row(rate: int, peer: Measurement, ours: Measurement) -> str:
    cells = [f"{rate:,}"]
    for each in (peer, ours):
        cells += [f"{each.arrived:,}", f"{each.seconds:.2f}", f"{each.updates_per_second:,.0f}"]
    cells.append(f"{ours.updates_per_second / peer.updates_per_second:.1f}")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("map", type=Path, help="OSM XML, gzipped or not (netconvert reads no PBF)")
    parser.add_argument("--rates", type=int, nargs="+", default=[600, 2400, 6000], help="trips an hour")
    parser.add_argument("--step", type=float, default=0.5, help="in seconds")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each; the fastest counts")
    parser.add_argument("--simbraid", type=Path, default=Path(__file__).parents[1] / "target/release/simbraid")
    arguments = parser.parse_args()
    map_file = arguments.map.resolve()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sumo = Sumo(map_file, folder)
        print("| Trips an hour | SUMO: trips | s | updates/s | Simbraid: trips | s | updates/s | Ratio |")
        print("|--:" * 8 + "|")
        for rate in arguments.rates:
            routes = sumo.routes(rate)
            peer, ours = [], []
            for _ in range(arguments.repeats):
                peer.append(sumo.measure(routes, arguments.step))
                ours.append(measure_simbraid(arguments.simbraid, map_file, folder, rate, arguments.step))
            print(row(rate, fastest(peer), fastest(ours)), flush=True)


if __name__ == "__main__":
    main()
