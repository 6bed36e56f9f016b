"""Times one city on two MPI ranks, and projects that to more: python3 benches/ranks.py [PROGRAM [VEHICLES]]

The program must be built with `--features mpi`.
"""

import json
import math
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from programs import RELEASE, header, measure, row

STEPS = 300
REPEATS = 2
VEHICLES_AT_A_CROSSING = 11
# The network that the projection assumes.
BYTES_A_SECOND = 100e9 / 8
LATENCY = 2e-6
MPIRUN = ["mpirun", "-n", "2", *["--allow-run-as-root"] * (os.geteuid() == 0)]


def city(vehicles: int) -> dict[str, Any]:
    side = round(math.sqrt(vehicles / VEHICLES_AT_A_CROSSING))
    components = {
        "city": {"type": "road-map", "grid": {"columns": side, "rows": side, "spacing": 250, "lanes": 2, "signals": True}},
        "demand": {"type": "random-trips", "map": "city", "count": vehicles, "min_distance": 3000, "max_distance": 4000},
        "traffic": {"type": "traffic", "map": "city", "step": "1s"},
        "trips": {"type": "logger"},
    }
    connections = ["demand.trips -> traffic.trips", "traffic.arrivals -> trips"]
    return {"version": 1, "duration": STEPS, "seed": 1, "components": components, "connections": connections}


def fastest(launcher: list[str], program: Path, folder: Path) -> tuple[float, dict[str, Any]]:
    """The seconds of the whole command, and its record."""

    def once() -> tuple[float, dict[str, Any]]:
        usage = measure(*launcher, program, "run", folder / "city.yaml", "--out", folder / "out", "--overwrite", "--threads", "1")
        return usage.seconds, json.loads((folder / "out/run.json").read_text())

    return min((once() for _ in range(REPEATS)), key=lambda result: result[0])


def project(one: float, two: float, ranks: dict[str, float]) -> None:
    """A step is work that every rank repeats, work that is divided, and the exchange, in which each reads all."""
    exchange, size, rounds = (ranks[key] / STEPS for key in ("seconds", "bytes", "rounds"))
    divided = 2 * (one - two + exchange)
    print(f"\nA step: {size / 1e6:.1f} MB in {rounds:.1f} rounds and {exchange * 1e3:.1f} ms; {divided / one:.0%} of one rank's is divided\n")
    print(header("Ranks", "Projected step", "Times as fast"))
    for count in (2, 4, 8, 16, 64):
        network = size * (count - 1) / count / BYTES_A_SECOND + 2 * rounds * math.log2(count) * LATENCY
        step = one - divided + divided / count + exchange + network
        print(row(count, f"{step * 1e3:.1f} ms", f"{one / step:.1f}"))


def main() -> None:
    program = Path(sys.argv[1]) if len(sys.argv) > 1 else RELEASE
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "city.yaml").write_text(json.dumps(city(int(sys.argv[2]) if len(sys.argv) > 2 else 200_000)))
        results = [fastest(launcher, program, Path(name)) for launcher in ([], MPIRUN)]
    (_, one), (_, two) = results
    if one["components"] != two["components"]:
        sys.exit("the results differ between one process and two ranks")
    print(header("Ranks", "Whole command", "Times as fast", "A step", "Times as fast"))
    steps = [record["timing"]["running"] / STEPS for _, record in results]
    for count, ((seconds, _), step) in enumerate(zip(results, steps), 1):
        print(row(count, f"{seconds:.1f} s", f"{results[0][0] / seconds:.2f}", f"{step * 1e3:.1f} ms", f"{steps[0] / step:.2f}"))
    project(steps[0], steps[1], two["ranks"])


if __name__ == "__main__":
    main()
