"""Times whole cars in a city's traffic: python3 benches/cars.py [PROGRAM [EQUIPPED...]]"""

import json
import math
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

from programs import RELEASE, ROOT, header, measure, row

OTHERS_FOR_EACH = 50
VEHICLES_AT_A_CROSSING = 12
WARM_UP, TIMED = 60, 20
REPEATS = 3
CAR = ROOT / "pipelines/parts/car.yaml"

Pipeline = dict[str, Any]


def city(folder: Path, equipped: int) -> Pipeline:
    """Vehicles that roam a grid, of which those whose ids begin with `e` get their electronics after the warm-up."""
    vehicles, draw = equipped * (1 + OTHERS_FOR_EACH), random.Random(1)
    side = round(math.sqrt(vehicles / VEHICLES_AT_A_CROSSING))
    trips = ["time,id,from,roam"]
    for number in range(vehicles):
        along, across = draw.uniform(0, 200 * (side - 1)), 200 * draw.randrange(side)
        x, y = (along, across) if draw.random() < 0.5 else (across, along)
        trips.append(f"0,{'e' if number < equipped else 'v'}{number},x={x:.0f} y={y:.0f},walk")
    (folder / "trips.csv").write_text("\n".join(trips))
    return {
        "version": 1,
        "duration": WARM_UP + 1 + TIMED,
        "components": {
            "city": {"type": "road-map", "grid": {"columns": side, "rows": side, "spacing": 200, "signals": True}},
            "demand": {"type": "trip-list", "map": "city", "file": "trips.csv"},
            "traffic": {"type": "traffic", "map": "city", "step": "100ms"},
            "radio": {"type": "v2v", "equipped": 0, "groups": {"fitted": {"ids": ["e*"], "equipped": 1}}, "beacons": {}},
            "cars": {"type": "pipeline", "file": str(CAR), "per": "radio.equipped"},
        },
        "connections": [
            "demand.trips -> traffic.trips",
            "traffic.vehicles -> radio.nodes",
            {"from": "cars.broadcast", "to": "radio.send", "delay": "5ms"},
            "radio.alerts -> cars.alerts",
            "cars.commands -> traffic.commands",
        ],
        "changes": [{"at": 0, "until": WARM_UP, "input": "radio.nodes", "cut": True}],
    }


def without_cars(whole: Pipeline) -> Pipeline:
    components = {name: settings for name, settings in whole["components"].items() if name != "cars"}
    return whole | {"components": components, "connections": whole["connections"][:2]}


def one_car(whole: Pipeline, equipped: int) -> Pipeline:
    """The same car by itself and with no instances, for as long as all the equipped ones run together."""
    code = """output row: table { x: m, y: m, heading: rad, speed: m/s }; output speed: m/s;
        fn on_step() { speed = random(5, 14); row.publish(#{ id: ["e"], x: time, y: 0, heading: 0, speed: speed }); }"""
    components = {
        "city": whole["components"]["city"],
        "road": {"type": "script", "step": "100ms", "code": code},
        "car": {"type": "pipeline", "file": str(CAR), "components": {"hops": None}},
    }
    connections = ["road.row -> car.me", "road.speed -> car.speed"]
    return {"version": 1, "duration": WARM_UP + 1 + TIMED * equipped, "components": components, "connections": connections}


def timed(program: Path, folder: Path, pipeline: Pipeline, *threads: int) -> list[dict[str, Any]]:
    """For each number of threads, the record of the fastest run from a checkpoint after the warm-up."""
    file, warm, out = folder / "pipeline.yaml", folder / "warm", folder / "out"
    file.write_text(json.dumps(pipeline))
    stop = f"duration={WARM_UP + 2}"
    measure(program, "run", file, "--out", warm, "--overwrite", "--set", stop, "--checkpoint-at", f"{WARM_UP + 1}s")

    def once(count: int) -> dict[str, Any]:
        measure(program, "run", file, "--out", out, "--overwrite", "--resume", warm, "--threads", str(count))
        return dict(json.loads((out / "run.json").read_text()))

    return [min((once(count) for _ in range(REPEATS)), key=seconds) for count in threads]


def seconds(record: dict[str, Any]) -> float:
    return float(record["timing"]["running"])


def main() -> None:
    program = Path(sys.argv[1]) if len(sys.argv) > 1 else RELEASE
    print(header("Equipped", "Vehicles", "Two threads", "Times real time", "One thread", "Over its components", "Over its parts alone"))
    for equipped in map(int, sys.argv[2:] or ["100", "1000"]):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            whole = city(folder, equipped)
            two, one = timed(program, folder, whole, 2, 1)
            parts = [timed(program, folder, part, 1)[0] for part in (without_cars(whole), one_car(whole, equipped))]
        cells = (
            f"{two['components']['cars']['instances']:,}",
            f"{two['components']['traffic']['running']:,}",
            f"{seconds(two):.2f} s",
            f"{TIMED / seconds(two):.1f}",
            f"{seconds(one):.2f} s",
            f"{seconds(one) / sum(one['timing']['components'].values()):.2f}",
            f"{seconds(one) / sum(map(seconds, parts)):.2f}",
        )
        print(row(*cells), flush=True)


if __name__ == "__main__":
    main()
