"""Times robots with eight rays among obstacles beside ir-sim: python3 benches/swarm.py [PROGRAM]"""

import contextlib
import importlib
import io
import json
import math
import random
import sys
import tempfile
import time
from pathlib import Path

from programs import RELEASE, header, measure, row

REPEATS = 3
PEER_STEPS = 100
# For each robot there are this many square metres, and a fifth of an obstacle.
AREA = 9.0
RADIUS = 0.2
RANGE = 3.0

# Each ray pushes the robot away from what it meets. All three minds are this rule.
PUSHES = [math.sin(ray * math.pi / 4) + (0.5 if ray == 0 else 0) for ray in range(8)]
PORTS = "output steer: events { id: text, speed: m/s, turn_rate: rad/s };"
EACH_ROBOT = f"""{PORTS} const PUSHES = {[round(push, 6) for push in PUSHES]};
fn on_step() {{
    let rays = me.rays;
    let turn = 0.0;
    for (range, ray) in rays {{ turn -= PUSHES[ray] / (range + 0.1); }}
    steer.emit(#{{ speed: min(0.5, rays[0] / 2), turn_rate: clamp(turn, -2, 2) }});
}}"""
ON_COLUMNS = f"""{PORTS} input robots: table;
fn on_step() {{
    let turn = 0 {" ".join(f"- ({push:.6f}) / (robots.rays_{ray} + 0.1)" for ray, push in enumerate(PUSHES))};
    steer.emit(#{{ id: robots.id, speed: min(0.5, robots.rays_0 / 2), turn_rate: clamp(turn, -2, 2) }});
}}"""

Point = tuple[float, float]


def world(robots: int) -> tuple[float, list[Point], list[list[Point]]]:
    """A field's side, and its robots and square obstacles, each somewhere in a cell of its own."""
    draw, side, obstacles = random.Random(1), math.sqrt(robots * AREA), robots // 5
    across = math.ceil(math.sqrt(robots + obstacles))
    cells = draw.sample([(x, y) for x in range(across) for y in range(across)], robots + obstacles)
    points = [((x + draw.uniform(0.3, 0.7)) * side / across, (y + draw.uniform(0.3, 0.7)) * side / across) for x, y in cells]
    corners = [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]
    return side, points[:robots], [[(x + east, y + north) for east, north in corners] for x, y in points[robots:]]


def peer(folder: Path, robots: int) -> float:
    """Robot steps a second, without the time to load the world."""
    side, starts, obstacles = world(robots)
    edge = [(0.0, 0.0), (side, 0.0), (side, side), (0.0, side), (0.0, 0.0)]
    shapes = [{"name": "polygon", "vertices": it} for it in obstacles] + [{"name": "linestring", "vertices": edge}]
    robot = {
        "number": robots,
        "distribution": {"name": "manual"},
        "state": [[x, y, number] for number, (x, y) in enumerate(starts)],
        "kinematics": {"name": "diff"},
        "shape": {"name": "circle", "radius": RADIUS},
        "vel_max": [1, 2],
        "vel_min": [-1, -2],
        "sensors": [{"name": "lidar2d", "number": 8, "range_max": RANGE, "angle_range": 2 * math.pi * 7 / 8}],
    }
    settings = {
        "world": {"width": side, "height": side, "step_time": 0.1},
        "robot": [robot],
        "obstacle": [{"shape": shape, "state": [0, 0, 0]} for shape in shapes],
    }
    (folder / "world.yaml").write_text(json.dumps(settings))
    with contextlib.redirect_stdout(io.StringIO()):
        irsim = importlib.import_module("irsim")
        field = irsim.make(str(folder / "world.yaml"), display=False, disable_all_plot=True, log_level="ERROR")
    start = time.perf_counter()
    for _ in range(PEER_STEPS):
        actions = []
        for one in field.robot_list:
            scan = one.get_lidar_scan()["ranges"].tolist()
            rays = scan[4:] + scan[:4]
            turn = -sum(push / (distance + 0.1) for push, distance in zip(PUSHES, rays, strict=True))
            actions.append([min(0.5, rays[0] / 2), max(-2, min(2, turn))])
        field.step(actions, action_id=list(range(robots)))
    return robots * PEER_STEPS / (time.perf_counter() - start)


def ours(program: Path, folder: Path, robots: int, on_columns: bool, seconds: int) -> tuple[float, float]:
    """Robot steps a second of the whole process, by the clock and by CPU time."""
    side, starts, obstacles = world(robots)
    group = {
        "positions": [{"x": x, "y": y, "heading": f"{number}rad"} for number, (x, y) in enumerate(starts)],
        "radius": RADIUS,
        "mind": "mind",
        "drives": {"wheels": {"model": "differential", "speed": 1}},
        "sensors": {"rays": {"model": "rays", "count": 8, "range": RANGE}},
    }
    mind = {"code": ON_COLUMNS} if on_columns else {"code": EACH_ROBOT, "per": "swarm.all"}
    components = {
        "swarm": {"type": "swarm", "size": [side, side], "obstacles": obstacles, "groups": {"all": group}},
        "mind": {"type": "script", "step": "100ms", **mind},
    }
    connections = ["swarm.all -> mind.robots"] if on_columns else []
    pipeline = {"version": 1, "duration": seconds, "components": components, "connections": connections}
    (folder / "p.yaml").write_text(json.dumps(pipeline, indent=1))
    runs = [measure(program, "run", folder / "p.yaml", "--out", folder / "out", "--overwrite") for _ in range(REPEATS)]
    steps = json.loads((folder / "out/run.json").read_text())["components"]["swarm"]["robot_steps"]
    return steps / min(run.seconds for run in runs), steps / min(run.cpu_seconds for run in runs)


def main(program: Path, folder: Path) -> None:
    minds = {"A mind for each robot": False, "A mind on columns": True}
    theirs = max(peer(folder, 100) for _ in range(REPEATS))
    print(header("100 robots", "Robot steps a second", "Times as fast"))
    print(row("ir-sim", f"{theirs:,.0f}", "1"))
    for name, on_columns in minds.items():
        rate, _ = ours(program, folder, 100, on_columns, 600)
        print(row(name, f"{rate:,.0f}", f"{rate / theirs:.0f}"))
    print()
    print(header("Robot steps a second", "1,000 robots", "10,000 robots", "Cost of ten times as many", "By CPU time"))
    for name, on_columns in minds.items():
        few, many = (ours(program, folder, robots, on_columns, 60) for robots in (1_000, 10_000))
        costs = (f"{10 * small / large:.1f}" for small, large in zip(few, many, strict=True))
        print(row(name, f"{few[0]:,.0f}", f"{many[0]:,.0f}", *costs))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]) if len(sys.argv) > 1 else RELEASE, Path(scratch))
