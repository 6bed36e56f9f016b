"""Small SUMO scenarios for the validation: a ring, a queue at a signal, and saturated junctions."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from programs import measure, sumo_home

DRIVERS = {"Krauss": "", "Krauss, no noise": 'sigma="0" speedDev="0"', "IDM": 'carFollowModel="IDM"'}
SLUGGISH = 'accel="0.8" minGap="1"'
ARMS = {"W": (-1, 0), "E": (1, 0), "S": (0, -1), "N": (0, 1)}

# From which edge to which, and how many vehicles an hour.
Flows = Mapping[tuple[str, str], int]


@dataclass(frozen=True)
class Layout:
    """The contents of netconvert's input files and of a route file."""

    nodes: str
    edges: str
    routes: str
    end: int = 1800
    options: tuple[str, ...] = ()
    additional: str = ""

    def configuration(self, cache: Path) -> Path:
        """Its `.sumocfg`, in a folder that is made only once."""
        folder = cache / hashlib.sha256(repr(self).encode()).hexdigest()[:16]
        file = folder / "run.sumocfg"
        if not file.exists():
            folder.mkdir(parents=True, exist_ok=True)
            for tag in ("nodes", "edges", "routes", "additional"):
                (folder / f"{tag}.xml").write_text(f"<{tag}>{getattr(self, tag)}</{tag}>", encoding="utf-8")
            files = ["-n", folder / "nodes.xml", "-e", folder / "edges.xml", "-o", folder / "map.net.xml"]
            measure(sumo_home() / "bin/netconvert", *map(str, files), "--no-turnarounds", *self.options)
            settings = {"net-file": "map.net.xml", "route-files": "routes.xml", "additional-files": "additional.xml"}
            options = "".join(f'<{key} value="{value}"/>' for key, value in {**settings, "end": self.end}.items())
            file.write_text(f"<configuration>{options}</configuration>", encoding="utf-8")
        return file


def node(name: str, x: float, y: float = 0, kind: str = "priority") -> str:
    return f'<node id="{name}" x="{x}" y="{y}" type="{kind}"/>'


def edge(name: str, lanes: int = 1, priority: int = 1, speed: float = 13.89, more: str = "") -> str:
    """An edge whose name is those of its two nodes."""
    ends = f'from="{name[0]}" to="{name[1]}"'
    return f'<edge id="{name}" {ends} numLanes="{lanes}" priority="{priority}" speed="{speed}" {more}/>'


def demand(flows: Flows, driver: str = "") -> str:
    starts = 'type="t" departLane="best" departSpeed="max"'
    return f'<vType id="t" {driver}/>' + "".join(
        f'<flow id="{start}{end}" from="{start}" to="{end}" end="1800" period="exp({rate / 3600})" {starts}/>'
        for (start, end), rate in flows.items()
    )


def ring(driver: str, speed: float, density: int) -> Layout:
    """2 km of one lane, with vehicles evenly spaced at rest."""
    radius = 1000 / math.pi

    def half(name: str, first: int) -> str:
        angles = (math.radians(degrees) for degrees in range(first, first + 181, 5))
        shape = " ".join(f"{radius * math.cos(angle):.2f},{radius * math.sin(angle):.2f}" for angle in angles)
        return edge(name, speed=speed, more=f'length="1000" shape="{shape}"')

    routes = (
        f'<vType id="t" {driver}/><route id="0" edges="AB BA" repeat="30"/><route id="1" edges="BA AB" repeat="30"/>'
    )
    for index in reversed(range(2 * density)):
        route, position = divmod((index + 0.95) * 1000 / density, 1000)
        start = f'depart="0" departSpeed="0" departPos="{position:.3f}"'
        routes += f'<vehicle id="{index}" type="t" route="{route:.0f}" {start}/>'
    nodes = node("A", radius) + node("B", -radius)
    return Layout(nodes, half("AB", 0) + half("BA", 180), routes, 1200, ("--no-internal-links",))


def queue(driver: str) -> Layout:
    """A standing queue at 57 s of red, 30 s of green and 3 s of yellow. Trips end just past the line."""
    phases = "".join(f'<phase duration="{time}" state="{state}"/>' for time, state in ((57, "r"), (30, "G"), (3, "y")))
    return Layout(
        node("A", 0) + node("B", 600, kind="traffic_light") + node("C", 900),
        edge("AB") + edge("BC"),
        f'<vType id="t" {driver}/><flow id="f" type="t" from="AB" to="BC" end="1800" period="2" arrivalPos="1"/>',
        additional=f'<tlLogic id="B" type="static" programID="queue">{phases}</tlLogic>',
    )


def ends(distance: int, names: str = "WESN") -> str:
    return "".join(node(name, distance * x, distance * y) for name, (x, y) in zip(names, ARMS.values(), strict=True))


def crossing(kind: str, flows: Flows, lanes: int = 1, main: int = 2, options: tuple[str, ...] = ()) -> Layout:
    """Four arms of 300 m, of which those to the west and east have the priority `main`."""
    arms = (edge(name, lanes, main if arm in "WE" else 1) for arm in ARMS for name in (f"{arm}C", f"C{arm}"))
    return Layout(ends(300) + node("C", 0, kind=kind), "".join(arms), demand(flows), options=options)


def every_turn(rate: int) -> Flows:
    return {(f"{start}C", f"C{end}"): rate for start in ARMS for end in ARMS if start != end}


def roundabout(lanes: int, rate: int, driver: str = "") -> Layout:
    arms = "".join(edge(name, lanes) for arm in ARMS for name in (arm + arm.lower(), arm.lower() + arm))
    circle = "".join(edge(name, lanes, 2) for name in ("ws", "se", "en", "nw"))
    flows = {(start + start.lower(), end.lower() + end): rate for start in ARMS for end in ARMS if start != end}
    marking = '<roundabout nodes="w s e n" edges="ws se en nw"/>'
    return Layout(ends(300) + ends(20, "wesn"), arms + circle + marking, demand(flows, driver))


def lane_drop(kind: str) -> Layout:
    nodes = node("A", 0) + node("B", 500, kind=kind) + node("C", 900)
    return Layout(nodes, edge("AB", 2) + edge("BC"), demand({("AB", "BC"): 3000}))


def short_exit(driver: str) -> Layout:
    """A signal, with the next junction 32 m beyond it."""
    nodes = ends(300, "WFSN") + node("C", 0, kind="traffic_light") + node("E", 32) + node("G", 32, 200)
    names = [name for arm in ARMS for name in (f"{arm}C", f"C{arm}")] + ["EF", "FE"]
    return Layout(nodes, "".join(edge(name, 1, 2) for name in names) + edge("GE"), demand({("WC", "EF"): 1500}, driver))


def junctions() -> dict[str, Layout]:
    """Most get more traffic than they can carry, so that their arrivals measure their capacity."""
    main = {("WC", "CE"): 500, ("EC", "CW"): 400}
    actuated = ("--tls.default-type", "actuated")
    turns = {("WC", "CS"): 700, ("WC", "CE"): 900, ("WC", "CN"): 200}
    ramp = Layout(
        node("A", 0) + node("B", 1000) + node("C", 1250) + node("D", 2200) + node("R", 600, -60),
        edge("AB", 2, 3, 33) + edge("BC", 3, 3, 33) + edge("CD", 2, 3, 33) + edge("RB", 1, 1, 22),
        demand({("AB", "CD"): 2800, ("RB", "CD"): 900}),
    )
    return {
        "Side road, straight on": crossing("priority", {**main, ("SC", "CN"): 1200}),
        "Side road, left": crossing("priority", {**main, ("SC", "CW"): 1200}),
        "Side road, right": crossing("priority", {**main, ("SC", "CE"): 1200}),
        "Main road, left": crossing("priority", {("WC", "CE"): 700, ("EC", "CS"): 1200}),
        "Priority, every turn": crossing("priority", every_turn(200)),
        "Stop sign": crossing("priority_stop", {**main, ("SC", "CN"): 1200}),
        "All-way stop": crossing("allway_stop", every_turn(200)),
        "Right before left": crossing("right_before_left", every_turn(200)),
        "Signal, one lane": crossing("traffic_light", every_turn(250), main=1),
        "Signal, two lanes": crossing("traffic_light", every_turn(450), 2, 1),
        "Signal, three lanes": crossing("traffic_light", turns, 3, 1),
        "Signal, actuated": crossing("traffic_light", every_turn(200), 2, 1, actuated),
        "Signal, short exit": short_exit(""),
        "Signal, short exit, sluggish cars": short_exit(SLUGGISH),
        "Roundabout, one lane": roundabout(1, 300),
        "Roundabout, sluggish cars": roundabout(1, 300, SLUGGISH),
        "Roundabout, two lanes": roundabout(2, 500),
        "Lane drop": lane_drop("priority"),
        "Zip merge": lane_drop("zipper"),
        "Motorway ramp": ramp,
        "Motorway": Layout(node("A", 0) + node("B", 5000), edge("AB", 3, 3, 33), demand({("AB", "AB"): 4000})),
    }
