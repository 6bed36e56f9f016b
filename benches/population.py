"""The population's figures at full size: python benches/population.py [JOB...]

The jobs are speed, shares (which needs perf), scaling, sizes, weekday, stadium and town. All need a release build.
"""

import json
import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import polars as pl
from programs import RELEASE, ROOT, Usage, header, measure, row

CITY = ROOT / "pipelines/city-day.yaml"
DATA = ROOT.parent / "shared/data/roads"
FULL_SIZE = 230_000
PAPERS_SECONDS = 2.5 * 3600

Metrics = dict[str, dict[str, float]]


def run(pipeline: Path, out: Path, *changes: str, prefix: tuple[str | Path, ...] = ()) -> tuple[Usage, Metrics]:
    settings = [word for change in changes for word in ("--set", change)]
    usage = measure(*prefix, RELEASE, "run", pipeline, "--out", out, "--overwrite", "--threads", "2", *settings)
    return usage, json.loads((out / "run.json").read_text(encoding="utf-8"))["components"]


def cost(name: str, usage: Usage, metrics: Metrics) -> str:
    updates, cars = metrics["traffic"]["vehicle_updates"], metrics["people"]["car_share"]
    times = (f"{usage.seconds:.1f} s", f"{usage.cpu_seconds:.1f} s")
    return row(name, *times, f"{usage.megabytes:.0f} MB", f"{updates:,}", f"{cars:.1%}")


COST = header("Day", "Time", "CPU time", "Memory", "Vehicle updates", "By car")


def speed(out: Path) -> None:
    usage, metrics = run(CITY, out, f"size={FULL_SIZE}")
    print(COST, cost("230,000 persons", usage, metrics), sep="\n")
    print(f"\nThat is {PAPERS_SECONDS / usage.seconds:.0f} times as fast as the paper's 2.5 hours on three PCs.")


def shares(out: Path) -> None:
    """Routes are found within the traffic's step, so only a profile tells them apart."""
    profile = out.with_name("perf.data")
    run(CITY, out, f"size={FULL_SIZE}", prefix=("perf", "record", "--quiet", "-F", "499", "-o", profile))
    parts = {"Population": r"simbraid_population|Shares", "Routing": r"::routing::", "Traffic": r"simbraid_traffic"}
    sums = dict.fromkeys([*parts, "Allocator, engine, loggers and system"], 0.0)
    for share, symbol in re.findall(r"([\d.]+)%(.*)", measure("perf", "report", "-i", profile, "--stdio").output):
        sums[next((part for part, pattern in parts.items() if re.search(pattern, symbol)), [*sums][-1])] += float(share)
    print(header("Part", "CPU time"), *(row(part, f"{share:.0f}%") for part, share in sums.items()), sep="\n")


def scaling(out: Path) -> None:
    """25 by 26 blocks in place of 8 by 8, with ten times the places and ten times the metro."""
    lines: dict[str, object] = {"east-west": None, "north-south": None}
    for street in (4, 13, 21):
        for name, stop in ((f"row{street}", "column{0} & row{1}"), (f"column{street}", "column{1} & row{0}")):
            lines[name] = {"mode": "metro", "every": "6min", "stops": [stop.format(at, street) for at in range(3, 24)]}
    components = {"city": {"grid": {"columns": 26, "rows": 27}}, "people": {"places": 3200, "lines": lines}}
    large = out.with_name("large.yaml")
    large.write_text(json.dumps({"version": 1, "extends": str(CITY), "components": components}), encoding="utf-8")
    one, ten = run(CITY, out, f"size={FULL_SIZE}"), run(large, out, f"size={10 * FULL_SIZE}")
    print(COST, cost("230,000 persons", *one), cost("2,300,000 on ten times the area", *ten), sep="\n")
    print(f"\nThe first is {PAPERS_SECONDS / one[0].seconds:.0f} times as fast as the paper's 2.5 hours on three PCs.")
    print(f"The second takes {ten[0].seconds / one[0].seconds:.1f} times as long.")


def sizes(out: Path) -> None:
    print(header("Persons", "Mean speed of cars", "From 06:00 to 14:00", "Mean trip", "Teleports"))
    for size in range(70_000, FULL_SIZE + 1, 40_000):
        _, metrics = run(CITY, out, f"size={size}")
        drives = pl.scan_parquet(out / "journeys.parquet").filter(
            pl.col("mode") == "car", pl.col("depart").is_between(6 * 3600, 14 * 3600)
        )
        early = drives.select(pl.col("distance").sum() / pl.col("duration").sum()).collect().item()
        speeds = (f"{3.6 * one:.1f} km/h" for one in (metrics["people"]["mean_car_speed"], early))
        trip = f"{metrics['people']['mean_trip_duration'] / 60:.1f} min"
        print(row(f"{size:,}", *speeds, trip, metrics["traffic"]["teleports"]))


def describe_day(out: Path, metrics: Metrics) -> None:
    people, journeys = metrics["people"], pl.read_parquet(out / "journeys.parquet")
    print(f"{people['trips_per_person']:.2f} trips a person, {people['median_work_stay'] / 3600:.2f} h at work")
    print({name: round(value, 3) for name, value in people.items() if name.endswith("_share") or name == "lost"})
    real = pl.read_csv(DATA / "counts/i94_daily_profile.csv")["weekday_share"].to_list()
    print(header("Trips", "Morning over midday", "Evening over midday", "Correlation with I-94", "Percent by hour"))
    for name, trips in (("All", journeys), ("By car", journeys.filter(pl.col("mode") == "car"))):
        hours = [100 * float((trips["depart"] // 3600 == hour).sum()) / len(trips) for hour in range(24)]
        peaks = (f"{max(peak) / min(hours[9:15]):.2f}" for peak in (hours[6:9], hours[15:19]))
        print(row(name, *peaks, f"{statistics.correlation(hours, real):.3f}", " ".join(f"{it:.1f}" for it in hours)))


def weekday(out: Path) -> None:
    describe_day(out, run(CITY, out, f"size={FULL_SIZE}")[1])


def town(out: Path) -> None:
    changes = ("size=30000", f"town.file={DATA / 'osm/bad-hersfeld.osm.gz'}")
    usage, metrics = run(ROOT / "pipelines/town-day.yaml", out, *changes)
    print(COST, cost("Bad Hersfeld", usage, metrics), sep="\n")
    describe_day(out, metrics)


def stadium(out: Path) -> None:
    measure(RELEASE, "sweep", ROOT / "pipelines/stadium.yaml", "--out", out, "--overwrite")
    print(header("Crowd", "Modes", "Attended", "Clearance", "By mode"))
    for one in pl.read_parquet(out / "sweep.parquet").iter_rows(named=True):
        crowds = pl.read_parquet(out / f"runs/{one['hash']}/crowds.parquet").select("mode", "clearance_time")
        by_mode = ", ".join(f"{mode} {seconds / 60:.0f}" for mode, seconds in crowds.iter_rows())
        minutes = f"{one['people.clearance_time'] / 60:.0f} min"
        print(row(one["crowd"], one["modes"], one["people.attended"], minutes, by_mode))


JOBS: list[Callable[[Path], None]] = [speed, shares, scaling, sizes, weekday, stadium, town]

if __name__ == "__main__":
    jobs = {job.__name__: job for job in JOBS}
    if unknown := set(sys.argv[1:]) - set(jobs):
        sys.exit(f"unknown jobs {sorted(unknown)}; there are {', '.join(jobs)}")
    for name in sys.argv[1:] or ["speed"]:
        with tempfile.TemporaryDirectory() as folder:
            jobs[name](Path(folder) / "results")
            print()
