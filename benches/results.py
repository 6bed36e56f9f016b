"""Runs a SUMO configuration in either simulator on five seeds, and gives the results in one form."""

import hashlib
import importlib.metadata
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
from programs import run_pipeline, run_sumo

SEEDS = range(1, 6)
WHOLE_RUN = 86_400


@dataclass(frozen=True)
class Results:
    """Tables over all seeds, each with a `seed` column."""

    # For each arrival: id, time, duration, time_loss.
    trips: pl.DataFrame
    # For each road and interval: road, time (its end), entered, density, speed, travel_time.
    roads: pl.DataFrame
    # For each run: teleports, overlaps.
    counts: pl.DataFrame

    @property
    def arrived(self) -> float:
        return self.trips.height / len(SEEDS)

    def mean(self, column: str) -> float:
        """The mean over the seeds of a column's mean."""
        table = self.trips if column in self.trips.columns else self.counts
        return float(table.group_by("seed").agg(pl.col(column).mean()).select(pl.col(column).mean()).item())


def over_seeds(run: Callable[[int], list[pl.DataFrame]]) -> Results:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = pool.map(lambda seed: [table.with_columns(seed=seed) for table in run(seed)], SEEDS)
        return Results(*(pl.concat(tables) for tables in zip(*runs, strict=True)))


def numbers(rows: list[dict[str, str]], key: str, names: dict[str, str]) -> pl.DataFrame:
    """A table of XML attributes: `id` as the column `key`, and those in `names` as numbers."""
    table = pl.DataFrame(rows, schema=dict.fromkeys(["id", *names.values()], pl.String))
    return table.select(pl.col("id").alias(key), **{name: pl.col(old).cast(float) for name, old in names.items()})


def sumo_tables(configuration: Path, seed: int, interval: int) -> list[pl.DataFrame]:
    with tempfile.TemporaryDirectory() as name:
        trips, edges, totals, request = (Path(name) / f"{file}.xml" for file in ("trips", "edges", "totals", "request"))
        request.write_text(f'<a><edgeData id="e" file="{edges}" period="{interval}"/></a>', encoding="utf-8")
        given = ElementTree.parse(configuration).iterfind(".//additional-files")
        additional = [configuration.parent / file for files in given for file in files.attrib["value"].split(",")]
        outputs = [f"--tripinfo-output={trips}", f"--statistic-output={totals}", "--precision=4"]
        files = ",".join(map(str, [*additional, request]))
        run_sumo(configuration, f"--seed={seed}", f"--additional-files={files}", *outputs)
        arrivals = [trip.attrib for trip in ElementTree.parse(trips).iter("tripinfo")]
        periods = ElementTree.parse(edges).iter("interval")
        roads = [{**edge.attrib, "end": period.attrib["end"]} for period in periods for edge in period]
        statistics = {element.tag: element.attrib for element in ElementTree.parse(totals).getroot()}
    same = {name: name for name in ("entered", "departed", "density", "speed")}
    counts = {"teleports": statistics["teleports"]["total"], "overlaps": statistics["safety"]["collisions"]}
    return [
        numbers(arrivals, "id", {"time": "arrival", "duration": "duration", "time_loss": "timeLoss"}),
        numbers(roads, "road", {"time": "end", "travel_time": "traveltime", **same}).with_columns(
            pl.col("entered") + pl.col("departed")
        ),
        pl.DataFrame([counts]).cast(pl.Int64),
    ]


def of_sumo(configuration: Path, cache: Path, interval: int = WHOLE_RUN) -> Results:
    """SUMO's results, which are kept in `cache` by its version and the files beside the configuration."""
    digest = hashlib.sha256(f"{importlib.metadata.version('eclipse-sumo')} {configuration.name} {interval}".encode())
    for file in sorted(configuration.parent.glob("*.*")):
        digest.update(file.read_bytes())

    def cached(seed: int) -> list[pl.DataFrame]:
        files = [cache / f"{digest.hexdigest()[:16]}-{seed}-{table}.parquet" for table in ("trips", "roads", "counts")]
        if not all(file.exists() for file in files):
            for file, table in zip(files, sumo_tables(configuration, seed, interval), strict=True):
                table.write_parquet(file)
        return [pl.read_parquet(file) for file in files]

    cache.mkdir(parents=True, exist_ok=True)
    return over_seeds(cached)


def of_simbraid(configuration: Path, program: Path, interval: int = WHOLE_RUN) -> Results:
    def run(seed: int) -> list[pl.DataFrame]:
        components = {"traffic": {"interval": interval}, "roads": {"type": "logger"}}
        pipeline = {"extends": str(configuration), "components": components, "connections": ["traffic.roads -> roads"]}
        with tempfile.TemporaryDirectory() as folder:
            _, metrics = run_pipeline(program, {**pipeline, "seed": seed}, Path(folder), 1)
            tables = [pl.read_parquet(Path(folder) / f"results/{table}.parquet") for table in ("trips", "roads")]
        return [*tables, pl.DataFrame([{name: metrics[name] for name in ("teleports", "overlaps")}])]

    return over_seeds(run)
