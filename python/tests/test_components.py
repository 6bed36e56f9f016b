import random
from pathlib import Path
from typing import ClassVar

import pytest
import simbraid


class Tank(simbraid.Component):
    inputs: ClassVar = {"inflow": "m3/s"}
    outputs: ClassVar = {"volume": simbraid.signal("m3", 0)}
    metrics: ClassVar = {"volume": "m3"}
    advances = True

    def __init__(self):
        self.volume = 0.0

    def on_step(self, io):
        self.volume += io.read("inflow") * io.step
        io.write("volume", self.volume)


class Valve(simbraid.Component):
    inputs: ClassVar = {"volume": "m3"}
    outputs: ClassVar = {"flow": "m3/s"}

    def __init__(self, target):
        self.target = target

    def on_step(self, io):
        io.write("flow", (self.target - io.read("volume")) / 2)


class Birds(simbraid.Component):
    """Each second one is born, and none lives longer than two."""

    outputs: ClassVar = {"flock": simbraid.table(x="km"), "births": simbraid.events(id="text", weight="kg?")}

    def on_start(self, io):
        self.random, self.ids = random.Random(io.seed), []
        self.on_timer(io)

    def on_timer(self, io):
        self.ids = [*self.ids[-1:], f"b{io.time:.0f}"]
        io.write("flock", {"id": self.ids, "x": 1})
        io.write("births", {"id": self.ids[-1], "weight": self.random.random()})
        io.wake_at(io.time + 1)


def pipeline(components, connections=(), **keys):
    components = {name: {"type": "python"} | settings for name, settings in components.items()}
    return simbraid.Pipeline({"version": 1, "duration": 3, "components": components, "connections": connections} | keys)


def test_a_plant_and_its_controller_close_a_loop():
    components = {
        "tank": {"class": Tank, "step": "1s"},
        "valve": {"class": Valve, "step": "1s", "parameters": {"target": 8}},
        "log": {"type": "logger"},
    }
    loop = pipeline(components, ["tank.volume -> valve.volume", "valve.flow -> tank.inflow", "tank.volume -> log"])
    assert loop.run()["log"]["tank.volume"].to_list() == [0, 4, 6, 7]
    runs = loop.sweep({"grid": {"valve.parameters.target": [8, 16]}}, out="out").runs
    assert runs["tank.volume"].to_list() == [7, 14]
    # Nothing tells whether such a class has changed.
    assert loop.sweep({"grid": {"valve.parameters.target": [8]}}, out="out").made == 1


def test_tables_events_timers_and_state_survive_a_checkpoint():
    components = {
        "birds": {"class": Birds},
        "each": {"type": "script", "per": "birds.flock", "step": "1s", "code": "fn on_step() {}"},
        "flock": {"type": "logger"},
        "births": {"type": "logger"},
    }
    birds = pipeline(components, ["birds.flock -> flock", "birds.births -> births"])
    whole = birds.run()
    assert whole["flock"].filter(time=2).select("id", "x").rows() == [("b1", 1000), ("b2", 1000)]
    assert whole.metrics["each"]["instances"] == 4
    with birds.start() as run:
        run.run_until(1.5)
        resumed = birds.run(resume=run.checkpoint())
    assert resumed["births"].equals(whole["births"]) and resumed.metrics == whole.metrics
    assert not birds.override(seed=1).run()["births"].equals(whole["births"])


def test_it_hears_events_and_answers_decisions(city):
    class Drivers(simbraid.Component):
        inputs: ClassVar = {"arrivals": simbraid.events(), "detour": simbraid.decision(), "cars": simbraid.table()}
        metrics: ClassVar = {"arrived": "int", "asked": "int", "most": "int"}
        arrived = asked = most = 0

        def on_arrivals(self, io, trips):
            self.arrived += int((trips["duration"] > 0).sum())

        def on_cars(self, io, cars):
            self.most = max(self.most, len(cars))

        def on_detour(self, io, questions):
            self.asked += len(questions)
            return {"reroute": questions["distance"] < 0}

    ports = [f"traffic.{ends}" for ends in ("arrivals -> own.arrivals", "detour -> own.detour", "vehicles -> own.cars")]
    result = pipeline({"own": {"class": Drivers}}, ports, extends=city, duration="30min").run()
    own, traffic = result.metrics["own"], result.metrics["traffic"]
    assert own["arrived"] == traffic["arrived"] and own["asked"] > 0
    assert own["most"] >= result["tracks"].group_by("time").len()["len"].max()
    assert traffic["mean_duration"] != simbraid.Pipeline(city).run().metrics["traffic"]["mean_duration"]


IN_A_FILE = """import os
import simbraid

class Inverse(simbraid.Component):
    metrics = {"value": "float"}

    def __init__(self, of):
        self.of = of

    def on_start(self, io):
        if self.of == 13:
            os.abort()
        self.value = 1 / self.of
"""


def test_a_class_in_a_file_runs_from_the_program_too(program):
    Path("inverse.py").write_text(IN_A_FILE)
    Path("p.yaml").write_text(
        "version: 1\ncomponents: {own: {type: python, file: inverse.py, class: Inverse, parameters: {of: 0}}}\n"
        "sweep: {grid: {own.parameters.of: [4, 13, 0]}}"
    )
    with pytest.raises(simbraid.RunError, match=r"(?s)ZeroDivisionError.*inverse.py:13:22") as failed:
        simbraid.Pipeline("p.yaml").run()
    assert isinstance(failed.value.__cause__, ZeroDivisionError)
    assert f"{failed.value}\n" == program("run", "p.yaml").stderr

    assert program("sweep", "p.yaml", "--out", "out").returncode == 1
    again = simbraid.Pipeline("p.yaml").sweep(out="out", check=False)
    assert again.made == 2
    assert again.runs.select("status", "own.value").rows() == [("finished", 0.25), ("crashed", None), ("failed", None)]


@pytest.mark.parametrize(
    ("body", "settings", "complaint"),
    [
        ({"on_setp": print}, {}, "did you mean `on_step`"),
        ({"on_step": print}, {}, "but no `step`"),
        ({"inputs": {"trips": simbraid.events()}}, {}, "needs a method `on_trips`"),
        ({"inputs": {"speed": "m/s"}}, {}, "speed"),
        ({"outputs": {"speed": "parsecs"}}, {}, "unknown type or unit `parsecs`"),
        ({"outputs": {"speed": float}}, {}, "is declared by a type such as"),
        ({"metrics": {"top": "km/h"}}, {}, "must be in SI"),
        ({}, {"parameters": {"gain": 1}}, "unexpected keyword argument 'gain'"),
    ],
)
def test_a_faulty_class_is_refused(body, settings, complaint):
    with pytest.raises(simbraid.InputError, match=complaint):
        pipeline({"own": {"class": type("Faulty", (simbraid.Component,), body)} | settings})


@pytest.mark.parametrize(
    ("handler", "complaint"),
    [
        (lambda _, io: io.write("flok", []), "did you mean `flock`"),
        (lambda _, io: io.write("flock", {"id": "a"}), "field `x`: it is missing"),
        (lambda _, io: io.write("flock", {"id": ["a", "a"], "x": 0}), "the id `a` stands twice"),
        (lambda _, io: io.write("flock", {"id": ["a", "b"], "x": [0]}), "has 1 rows instead of 2"),
    ],
)
def test_a_faulty_write_fails_the_run(handler, complaint):
    components = {"own": {"class": type("Faulty", (Birds,), {"on_timer": handler})}, "log": {"type": "logger"}}
    with pytest.raises(simbraid.RunError, match=complaint):
        pipeline(components, ["own.flock -> log"]).run()
