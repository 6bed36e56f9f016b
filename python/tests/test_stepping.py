import math

import duckdb
import polars as pl
import pytest
import simbraid
from polars.testing import assert_frame_equal


def test_signals_are_read_and_written_in_si(adder):
    with simbraid.Pipeline(adder).start() as run:
        assert run.run_until(2) and run.time == 2
        assert (run.read("adder.sum"), run.read("adder.pace")) == (3, pytest.approx(10))
        run.write("adder.gain", 10)
        run.write("adder.turn", math.pi)
        run.write("adder.gain", 100, at="5s", until=5.5)
        run.step("1s")
        assert (run.read("adder.sum"), run.read("adder.seen")) == (13, pytest.approx(math.pi))
        assert run.metrics["adder"]["total"] == 13
        assert not run.run_until("1h") and run.time == 6
    assert run.result["log"]["adder.sum"].to_list() == [1, 2, 3, 13, 23, 123, 133]
    assert simbraid.Pipeline(run.result.record["pipeline"]).run()["log"].equals(run.result["log"])


@pytest.mark.parametrize(
    "events",
    [
        [{"amount": 10}, {"amount": 20}],
        {"amount": [10, 20]},
        pl.DataFrame({"amount": [10, 20]}),
        pl.DataFrame({"amount": [10, 20]}).to_pandas(),
        pl.DataFrame({"amount": [10, 20]}).to_arrow(),
    ],
)
def test_events_are_sent_in_any_form_and_read_once(adder, events):
    with simbraid.Pipeline(adder).start(watch=["adder.ticks"]) as run:
        run.run_until(0)
        run.write("adder.extras", events)
        run.run_until(1)
        assert run.read("adder.ticks").to_dicts() == [{"time": 0, "count": 1}, {"time": 1, "count": 32}]
        assert len(run.read("adder.ticks")) == 0


def test_a_table_is_what_the_logger_writes_in_every_library(city):
    with simbraid.Pipeline(city, duration="3min").start() as run:
        while run.time < 120:
            run.step(0.5)
            assert run.read("traffic.vehicles")["id"] == [row["id"] for row in run.read("traffic.vehicles")]
        vehicles = run.read("traffic.vehicles")
        run.run_until()
    assert run.result["tracks"].equals(simbraid.Pipeline(city, duration="3min").run()["tracks"])
    logged = run.result["tracks"].filter(time=120).drop("time")
    assert len(vehicles) > 10 and vehicles.units["speed"] == "m/s"
    assert (vehicles["id"], list(vehicles["x"])) == (logged["id"].to_list(), logged["x"].to_list())
    assert list(vehicles["lane"]) == logged["lane"].to_list()
    frames = vehicles.to_polars(), pl.from_arrow(vehicles.to_arrow()), pl.from_pandas(vehicles.to_pandas())
    for frame in (*frames, duckdb.sql("from vehicles").pl()):
        assert_frame_equal(frame, logged)


def test_a_checkpoint_is_restored_any_number_of_times_and_branches(adder):
    pipeline = simbraid.Pipeline(adder)
    with pipeline.start("out") as run:
        run.run_until(2)
        saved = run.checkpoint()
        for gain in (5, 10):
            run.write("adder.gain", gain)
            run.run_until()
            assert run.read("adder.sum") == 3 + 4 * gain
            run.restore(saved)
            assert (run.time, run.read("adder.sum")) == (2, 3)
        run.run_until()
    assert run.result["log"]["adder.sum"].to_list() == [1, 2, 3, 4, 5, 6, 7]
    assert pipeline.override(gain=2).run(resume=saved).metrics["adder"]["total"] == 11


def test_mistakes_say_what_is_wrong_and_leave_the_run_whole(adder):
    with simbraid.Pipeline(adder).start() as run:
        run.run_until(2)
        for mistake, complaint in [
            (lambda: run.read("adder.smu"), "did you mean `sum`"),
            (lambda: run.read("adder.ticks"), "has not been watched"),
            (lambda: run.run_until(1), "has passed"),
            (lambda: run.step("soon"), "soon"),
            (lambda: run.write("adder.gain", "much"), "is text, but int is needed"),
            (lambda: run.write("adder.gain", None), "is no number"),
            (lambda: run.write("adder.extras", {"amuont": 1}), "did you mean `amount`"),
            (lambda: run.write("adder.extras", 5), "is no dict"),
            (lambda: run.restore("nowhere"), "nowhere"),
        ]:
            with pytest.raises(simbraid.InputError, match=complaint):
                mistake()
        run.run_until()
    assert run.result.metrics["adder"]["total"] == 7
    with pytest.raises(simbraid.InputError, match="the run is over"):
        run.step(1)


def test_a_failure_is_raised_by_the_step_that_meets_it(adder):
    run = simbraid.Pipeline(adder).start()
    run.write("adder.gain", -1, at=3)
    with pytest.raises(simbraid.RunError, match="`adder` failed at 3s: negative"):
        run.run_until(5)
    assert run.result["log"].height == 3


def test_a_command_acts_on_the_step_that_begins_when_it_is_written(city):
    with simbraid.Pipeline(city, duration="3min").start() as run:
        run.run_until(120)
        fastest = run.read("traffic.vehicles").to_polars().sort("speed").row(-1, named=True)
        run.write("traffic.commands", {"command": "brake", "vehicle": fastest["id"], "speed": 0})
        run.step(0.5)
        assert run.read("traffic.vehicles").to_polars().filter(pl.col("id") == fastest["id"])["speed"].item() == 0
        run.run_until()
    assert simbraid.Pipeline(run.result.record["pipeline"]).run()["tracks"].equals(run.result["tracks"])


def test_a_restore_within_a_step_shows_what_was_seen_or_says_that_it_cannot(city):
    pipeline = simbraid.Pipeline(city, duration="3min")
    with pipeline.start() as run:
        run.run_until(100.2)
        before = run.read("traffic.vehicles").to_polars()
        run.restore(run.checkpoint())
        assert before.height > 10 and run.read("traffic.vehicles").to_polars().equals(before)
    with pipeline.start(watch=["traffic.arrivals"]) as blind:
        blind.run_until(100.2)
        saved = blind.checkpoint()
    with pipeline.start(resume=saved) as run:
        with pytest.raises(simbraid.InputError, match="its value is gone"):
            run.read("traffic.signals")
        run.step(1)
        assert len(run.read("traffic.signals")) == 36


def test_a_refused_restore_leaves_the_run_as_it_was(adder):
    with simbraid.Pipeline(adder, seed=5).start() as other:
        saved = other.checkpoint()
    with simbraid.Pipeline(adder).start() as run:
        run.run_until(2)
        with pytest.raises(simbraid.InputError, match="`seed` was 5"):
            run.restore(saved)
        assert run.step(1) and run.read("adder.sum") == 4
