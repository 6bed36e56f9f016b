"""Counts how often the circle forms under each limit, over 100 seeds: python3 benches/circles.py [PROGRAM]"""

import json
import sys
import tempfile
from pathlib import Path

import polars as pl
from programs import RELEASE, ROOT, header, measure, row

# So fast that a turn takes no time to speak of.
INSTANT = "1000rad/s"
CONDITIONS: dict[str, dict[str, object]] = {
    "Synchronous rounds": {"turn_rate": INSTANT, "rounds": True},
    "Instant turns": {"turn_rate": INSTANT},
    "90°/s": {},
    "15°/s": {"turn_rate": "15deg/s"},
    "5°/s": {"turn_rate": "5deg/s"},
    "Instant turns, avoidance": {"turn_rate": INSTANT, "avoid": True},
    "0.05 m/s, 90°/s, avoidance, 5% error": {"speed": 0.05, "avoid": True, "error": "5%"},
}


def study(program: Path, folder: Path, parameters: dict[str, object]) -> str:
    """The seeds that converge, of all and of the connected ones; their median time, and their mean of collisions."""
    pipeline = {
        "version": 1,
        "extends": str(ROOT / "pipelines/circle-formation.yaml"),
        "duration": "10min",
        "parameters": parameters,
        "components": {"judge": {"parameters": {"stop": True}}},
        "expect": [],
        "sweep": {"seeds": list(range(1, 101))},
    }
    (folder / "p.yaml").write_text(json.dumps(pipeline))
    quiet = [] if parameters.get("avoid") else ["--set", "swarm.groups.ring.sensors.near.every=0s"]
    measure(program, "sweep", folder / "p.yaml", "--out", folder / "out", "--overwrite", *quiet)
    runs = pl.read_parquet(folder / "out/sweep.parquet")
    formed = runs.filter("judge.converged")
    counts = f"{formed.height} ({formed['judge.connected'].sum()} of {runs['judge.connected'].sum()})"
    if formed.is_empty():
        return counts
    seconds, collisions = formed.select(pl.median("judge.formed_at"), pl.mean("swarm.robot_collisions")).row(0)
    return f"{counts}, {seconds:.0f} s, {collisions:.2f}"


def main(program: Path, folder: Path) -> None:
    print(header("Condition", "Gain 0.5", "Gain 1"))
    for name, parameters in CONDITIONS.items():
        print(row(name, *(study(program, folder, {**parameters, "gain": gain}) for gain in (0.5, 1.0))), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]) if len(sys.argv) > 1 else RELEASE, Path(scratch))
