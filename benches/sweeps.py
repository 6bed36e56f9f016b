"""Measures what a sweep costs beside its runs, and what a second core brings: python benches/sweeps.py [CASE]...

  cores    The city example with 100 seeds, pinned to one core and to two.
  small    10,000 runs of about 10 ms that each write a table, on one core and on two.
  sampled  The same, with another variant for each run.

It needs Linux, for `taskset`, and `cargo build --release`.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from programs import RELEASE, ROOT, Usage, header, measure, row

CITY = {"version": 1, "extends": str(ROOT / "pipelines/city.yaml")}
SMALL = {**CITY, "duration": "7min", "components": {"tracks": None}}
CASES = ["cores", "small", "sampled"]


def sweep(program: Path, pipeline: dict[str, object], cores: int) -> tuple[Usage, float]:
    """What the command took, and the sum of the runs' own simulation times."""
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "p.yaml"), Path(folder, "out")
        file.write_text(json.dumps(pipeline), encoding="utf-8")
        pinned = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
        usage = measure("taskset", "--cpu-list", pinned, program, "sweep", file, "--out", out)
        return usage, json.loads((out / "sweep.json").read_bytes())["timing"]["running"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE")
    parser.add_argument("--program", type=Path, default=RELEASE)
    parser.add_argument("--runs", type=int, default=10_000, help="of the small cases")
    options = parser.parse_args()
    sample = {"count": options.runs, "values": {"trip_rate": {"uniform": ["1100/h", "1300/h"]}}}
    pipelines: dict[str, dict[str, object]] = {
        "cores": {**CITY, "sweep": {"replications": 100}},
        "small": {**SMALL, "sweep": {"replications": options.runs}},
        "sampled": {**SMALL, "sweep": {"sample": sample}},
    }
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown cases {sorted(unknown)}")
    print(header("Case", "Cores", "Wall s", "CPU s", "Simulating s", "Wall / simulating", "Throughput"))
    for case in options.cases or CASES:
        walls = []
        for cores in (1, 2):
            usage, running = sweep(options.program, pipelines[case], cores)
            walls.append(usage.seconds)
            figures = usage.seconds, usage.cpu_seconds, running, usage.seconds / running, walls[0] / usage.seconds
            print(row(case, cores, *(f"{figure:.2f}" for figure in figures)), flush=True)


if __name__ == "__main__":
    main()
