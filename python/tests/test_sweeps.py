import multiprocessing
import os
import shutil
import signal
import threading
import time
from concurrent import futures
from pathlib import Path
from typing import ClassVar

import distributed
import duckdb
import pandas as pd
import polars as pl
import pytest
import simbraid
from scipy import stats

DESIGN = {"grid": {"trip_rate": ["300/h", "900/h"]}, "replications": 8}


@pytest.fixture
def study(city):
    """A copy of the city example, whose map and script can be taken away."""
    for name in ("pipelines/city.yaml", "maps/helsinki.osm.pbf", "scripts/road_closure.rhai"):
        Path("project", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(city.parents[1] / name, Path("project", name))
    return simbraid.Pipeline("project/pipelines/city.yaml", {"tracks.step": "1min"}, duration="8min")


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two worker processes, on loopback."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as own,
        distributed.Client(own) as client,
    ):
        yield client


def assert_same(one, other):
    assert one.runs.equals(other.runs) and one.summary.equals(other.summary)
    assert one.tables == other.tables
    assert all(one[name].equals(other[name]) for name in one.tables)


def test_intervals_are_scipys_and_tables_read_as_one(study):
    result = study.sweep(DESIGN, out="out")
    low, high = (part["traffic.mean_duration"] for part in result.runs.partition_by("variant"))
    row = result.summary.filter(metric="traffic.mean_duration", variant=1).row(0, named=True)
    assert (row["trip_rate"], row["unit"], row["runs"]) == (0.25, "s", 8)
    assert (row["low"], row["high"]) == pytest.approx(stats.ttest_1samp(high, 0).confidence_interval())
    paired = stats.ttest_rel(high, low).confidence_interval()
    assert (row["difference_low"], row["difference_high"]) == pytest.approx(paired)

    arrived = result.runs.select("run", "traffic.arrived").rows()
    for trips in (result["trips"], pl.scan_parquet("out/tables/trips").collect()):
        assert trips.group_by("run").len().sort("run").rows() == arrived
    assert (
        duckdb.sql("select run, count() from 'out/tables/trips/*/*.parquet' group by run order by run").fetchall()
        == arrived
    )
    assert len(pd.read_parquet("out/tables/trips")) == result["trips"].height


def test_dask_gives_the_local_results_though_a_worker_is_killed(study, cluster):
    local = study.sweep(DESIGN, out="local")
    before = set(cluster.run(os.getpid).values())
    stored_at_kill = []

    def kill_half_way():
        while (stored := len(list(Path("out").glob("runs/*")))) < 6:
            time.sleep(0.005)
        os.kill(min(before), signal.SIGKILL)
        stored_at_kill.append(stored)

    threading.Thread(target=kill_half_way, daemon=True).start()
    assert_same(study.sweep(DESIGN, out="out", executor=cluster), local)
    assert stored_at_kill[0] < 16
    assert study.sweep(DESIGN, out="out").made == 0


class WithoutTheProject(futures.ProcessPoolExecutor):
    """Its workers begin when the project's folder has gone, and it comes back when they are done."""

    def submit(self, *task):
        Path("project").rename("hidden")
        try:
            done = super().submit(*task)
            done.exception()
            return done
        finally:
            Path("hidden").rename("project")


@pytest.mark.parametrize("method", ["spawn", "fork"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_workers_need_none_of_the_projects_files(study, method):
    with study.start() as run:
        run.run_until("4min")
        warm = run.checkpoint("project/warm")
    design = {"grid": {"closure.parameters.at": ["5min", "6min"]}}
    with WithoutTheProject(1, multiprocessing.get_context(method)) as pool:
        assert_same(study.sweep(design, resume=warm, executor=pool), study.sweep(design, resume=warm))


def test_a_nested_pipeline_is_swept_shipped_and_stepped(adder):
    nested = {"inner": {"type": "pipeline", "file": adder, "parameters": {"gain": "$gain"}}}
    pipeline = simbraid.Pipeline({"version": 1, "duration": 2, "parameters": {"gain": 1}, "components": nested})
    with futures.ThreadPoolExecutor(1) as pool:
        result = pipeline.sweep({"grid": {"gain": [1, 2]}}, out="out", executor=pool)
    assert result.runs["inner.adder.total"].to_list() == [3, 6]
    assert result["inner.log"].height == 6
    adder.write_text(adder.read_text().replace("step: 1s", "step: 2s"))
    assert pipeline.sweep({"grid": {"gain": [1]}}, out="out").runs["inner.adder.total"].to_list() == [2]
    with pipeline.start() as run:
        run.run_until(2)
        assert run.read("inner.adder.sum") == run.metrics["inner.adder"]["total"] == 2


def test_failures_on_an_executor_are_those_of_a_local_sweep(adder):
    pipeline, design = simbraid.Pipeline(adder.absolute()), {"grid": {"gain": [1, -1, 2]}}
    with (
        futures.ThreadPoolExecutor(2) as pool,
        pytest.raises(simbraid.RunError, match="run 1: `adder` failed") as failed,
    ):
        pipeline.sweep(design, executor=pool)
    assert_same(failed.value.result, pipeline.sweep(design, check=False))


def test_a_lost_task_is_sent_again_and_at_last_recorded(adder):
    class Lossy(futures.ThreadPoolExecutor):
        has_lost = False

        def submit(self, task, sweep, order, inputs):
            if b'"gain":13' in order or not self.has_lost:
                self.has_lost = True
                return super().submit(lambda: 1 / 0)
            return super().submit(task, sweep, order, inputs)

    with Lossy(1) as pool:
        runs = simbraid.Pipeline(adder).sweep({"grid": {"gain": [1, 13]}}, executor=pool, check=False).runs
    assert runs["status"].to_list() == ["finished", "crashed"]
    assert runs["error"][1] == "its task was lost: ZeroDivisionError: division by zero"


def test_dask_carries_a_class_to_its_workers(cluster):
    class Square(simbraid.Component):
        metrics: ClassVar = {"value": "int"}

        def __init__(self, of=0):
            self.value = of * of

    pipeline = simbraid.Pipeline({"version": 1, "components": {"own": {"type": "python", "class": Square}}})
    result = pipeline.sweep({"grid": {"own.parameters.of": range(4)}}, executor=cluster)
    assert result.runs["own.value"].to_list() == [0, 1, 4, 9]
