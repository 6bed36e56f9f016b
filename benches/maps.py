"""Compares Simbraid's map import and routing with netconvert's and duarouter's, back to back.

Run it with a Python that has the `eclipse-sumo` package, after `cargo build --release`:

    python benches/maps.py campo-grande.osm.gz helsinki.osm.pbf

Times are of the whole process. netconvert reads no PBF, so such a file also needs the `osmium`
package, and netconvert gets it as XML. Both routers get the same trips on netconvert's network of
the first map, and write every route to a file.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Sequence
from pathlib import Path
from xml.sax.saxutils import quoteattr

from programs import NETCONVERT_OPTIONS, RELEASE, Sumo, copy_map, run

Command = Sequence[str | Path]


def race(what: str, peer: Command, ours: Command, repeats: int) -> None:
    """Runs both in turn, and prints the fastest time of each."""
    times = [(run(*peer)[0], run(*ours)[0]) for _ in range(repeats)]
    theirs, own = (min(column) for column in zip(*times, strict=True))
    print(f"| {what} | {theirs:.2f} | {own:.3f} | {theirs / own:.1f} |", flush=True)


def pipeline(program: Path, folder: Path, components: dict[str, object], connections: list[str]) -> Command:
    """The command that runs these components."""
    file = folder / "pipeline.yaml"
    settings = {"version": 1, "duration": "1s", "components": components, "connections": connections}
    file.write_text(json.dumps(settings), encoding="utf-8")
    return [program, "run", file, "--out", folder / "results", "--overwrite"]


def write_trips(program: Path, network: Path, folder: Path, count: int) -> tuple[Path, Path]:
    """The same random trips between connected roads, for duarouter and for Simbraid."""
    roads = json.loads(run(program, "inspect", network, "--geojson")[1])["features"]
    connected = sorted({road["properties"]["road"] for road in roads if road["properties"].get("connected")})
    draw = random.Random(1)
    trips = list(enumerate(draw.sample(connected, 2) for _ in range(count)))
    xml, csv = folder / "trips.xml", folder / "trips.csv"
    elements = (f'<trip id="{n}" depart="0" from={quoteattr(a)} to={quoteattr(b)}/>\n' for n, (a, b) in trips)
    xml.write_text(f"<routes>\n{''.join(elements)}</routes>\n", encoding="utf-8")
    csv.write_text("id,depart,from,to\n" + "".join(f"{n},0,{a},{b}\n" for n, (a, b) in trips), encoding="utf-8")
    return xml, csv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("maps", type=Path, nargs="+", help="OpenStreetMap files")
    parser.add_argument("--routes", type=int, default=50_000, help="how many, on the first map; 0 for none")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each; the fastest counts")
    parser.add_argument("--simbraid", type=Path, default=RELEASE)
    arguments = parser.parse_args()
    program, maps = arguments.simbraid, [path.resolve() for path in arguments.maps]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = [copy_map(one, folder / one.stem) if one.suffix == ".pbf" else one for one in maps]
        sumo = Sumo(sources[0], folder)
        print("| Job | SUMO, s | Simbraid, s | Ratio |\n|---|--:|--:|--:|")
        for map_file, source in zip(maps, sources, strict=True):
            netconvert: Command = [sumo.home / "bin" / "netconvert", "--osm-files", source, "-o", folder / "out.net.xml"]
            ours = pipeline(program, folder, {"city": {"type": "road-map", "file": str(map_file)}}, [])
            race(f"Import {map_file.name}", [*netconvert, *NETCONVERT_OPTIONS], ours, arguments.repeats)
        if arguments.routes:
            xml, csv = write_trips(program, sumo.network, folder, arguments.routes)
            duarouter: Command = [
                sumo.home / "bin" / "duarouter",
                f"--net-file={sumo.network}",
                f"--route-files={xml}",
                f"--output-file={folder / 'routes.xml'}",
                "--alternatives-output=NUL",
                "--routing-algorithm=CH",
                "--no-step-log",
            ]
            components: dict[str, object] = {
                "city": {"type": "road-map", "file": str(sumo.network)},
                "demand": {"type": "trip-list", "map": "city", "file": str(csv), "fill_routes": True},
                "routes": {"type": "logger"},
            }
            ours = pipeline(program, folder, components, ["demand.trips -> routes"])
            race(f"{arguments.routes:,} routes on {maps[0].name}", duarouter, ours, arguments.repeats)


if __name__ == "__main__":
    main()
