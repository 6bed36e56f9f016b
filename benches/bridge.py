"""Times two processes in lock step over loopback: python3 benches/bridge.py [PROGRAM]"""

import json
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from programs import RELEASE, header, row

CHURN = "TCP, ids changing"
# Vehicles on each side, and steps.
CASES = [(1, 20_000), (1_000, 2_000), (10_000, 200), (100_000, 20)]


def exchange(program: Path, folder: Path, vehicles: int, steps: int, link: dict[str, object], churn: bool) -> float:
    """The seconds for a step, by the process that started last and so waited least for the other."""
    times = [0, steps] if churn else [0]
    rows = "".join(f"{time},vehicle.{car},{car},0,0,10,5,1.8\n" for time in times for car in range(vehicles))
    if churn:
        rows += "".join(f"{time},visitor.{time},0,0,0,10,5,1.8\n" for time in range(steps))
    (folder / "fleet.csv").write_text(f"time,id,x,y,heading,speed,length,width\n{rows}")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def start(role: str) -> subprocess.Popen[bytes]:
        components = {
            "fleet": {"type": "replay", "file": "fleet.csv", "keep": not churn},
            "link": {"type": "bridge", "mode": "lock-step", "step": "1s", "record": False, role: port, **link},
            "log": {"type": "logger", "step": "1000h", "columns": ["x"]},
        }
        connections = ["fleet.table -> link.cars", "link.cars -> log"]
        file = folder / f"{role}.yaml"
        file.write_text(
            json.dumps({"version": 1, "duration": steps, "components": components, "connections": connections})
        )
        return subprocess.Popen(
            [program, "run", file, "--out", folder / role, "--overwrite"], stdout=subprocess.DEVNULL
        )

    if [run.wait() for run in [start("listen"), start("connect")]] != [0, 0]:
        sys.exit(f"a run with {vehicles} vehicles and {link} failed")
    records = [json.loads((folder / role / "run.json").read_text()) for role in ("listen", "connect")]
    return float(min(record["timing"]["running"] for record in records)) / (steps + 1)


def main(program: Path, folder: Path) -> None:
    (folder / "token").write_text("only for this benchmark")
    links: dict[str, dict[str, object]] = {
        "TCP": {},
        CHURN: {},
        "UDP": {"protocol": "udp"},
        "TCP, recorded": {"record": True},
        "TCP, with a token": {"token_file": "token"},
    }
    print(header("Vehicles on each side", *links, "Rows a second each way, TCP"))
    for vehicles, steps in CASES:
        times = [
            min(exchange(program, folder, vehicles, steps, link, name == CHURN) for _ in range(3))
            for name, link in links.items()
        ]
        print(row(f"{vehicles:,}", *(f"{time * 1e6:,.0f} µs" for time in times), f"{vehicles / times[0]:,.0f}"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]) if len(sys.argv) > 1 else RELEASE, Path(scratch))
