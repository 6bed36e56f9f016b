"""One experiment on an FMU, run by Simbraid and by FMPy."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import fmpy
import numpy as np
import polars as pl

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/simbraid"
INTERFACES = {"co-simulation": "CoSimulation", "model-exchange": "ModelExchange"}


def simbraid(*arguments):
    # FMUs in Python find their packages through the `python3` on the PATH.
    environment = os.environ | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    command = [PROGRAM, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False, env=environment)
    assert done.returncode == 0, f"exit status {done.returncode}: {done.stderr}"
    return done.stdout


def run_pipeline(pipeline, folder):
    """The table of the logger `signals`."""
    file = folder / "pipeline.yaml"
    file.write_text(json.dumps({"version": 1, **pipeline}, indent=2))
    simbraid("run", file, "--out", folder / "results", "--overwrite")
    return pl.read_parquet(folder / "results/signals.parquet")


def unit_of(description, name):
    variable = next(variable for variable in description.modelVariables if variable.name == name)
    unit = variable.unit or (variable.declaredType and variable.declaredType.unit)
    return unit, next((known.baseUnit for known in description.unitDefinitions if known.name == unit), None)


def to_si(description, name, value):
    _, base = unit_of(description, name)
    return value * base.factor + base.offset if base else value


def written(description, name, value):
    """A value as a pipeline has it: with its unit, unless that is SI."""
    unit, base = unit_of(description, name)
    return f"{value} {unit}" if base and (base.factor, base.offset) != (1, 0) else value


@dataclass
class Experiment:
    """Values are in the FMU's own units. The inputs in `changes` leave their start values after a quarter of the run."""

    file: Path
    interface: str
    step: float
    steps: int
    start: dict = field(default_factory=dict)
    changes: dict = field(default_factory=dict)
    tolerance: float | None = None
    recorded: list = field(default_factory=list)
    isolate: bool = False

    def __post_init__(self):
        self.description = fmpy.read_model_description(self.file, validate=False)
        self.change_time = round(self.steps // 4 * self.step, 12)
        self.stop_time = round(self.steps * self.step, 12)

    def in_simbraid(self, folder):
        """Each variable's values in SI, and their times."""
        start = {name: written(self.description, name, value) for name, value in self.start.items()}
        fmu = {"type": "fmu", "file": str(self.file), "interface": self.interface, "step": self.step, "start": start}
        fmu |= {"isolate": self.isolate} | ({"tolerance": self.tolerance} if self.tolerance else {})
        pipeline = {
            "duration": self.stop_time,
            "components": {"fmu": fmu, "signals": {"type": "logger"}},
            "connections": [f"fmu.{port} -> signals" for port in self.recorded or ["*"]],
            "changes": [
                {"at": self.change_time, "input": f"fmu.{name}", "value": written(self.description, name, value)}
                for name, value in self.changes.items()
            ],
        }
        columns = {}
        for column in run_pipeline(pipeline, folder):
            values = np.array(column.to_list()) if column.dtype == pl.List else column.to_numpy()
            columns[column.name.removeprefix("fmu.")] = values
        return columns

    def in_fmpy(self):
        """The same. FMPy records no text. An array's elements are one row."""
        result = fmpy.simulate_fmu(
            self.file,
            model_description=self.description,
            validate=False,
            fmi_type=INTERFACES[self.interface],
            start_time=0,
            stop_time=self.stop_time,
            output_interval=self.step,
            relative_tolerance=self.tolerance,
            start_values=dict(self.start),
            input=self.input_table(),
            output=self.recorded or None,
        )
        columns = {"time": np.array(result["time"])}
        for name in result.dtype.names[1:]:
            values = to_si(self.description, name, np.array(result[name], dtype=float))
            columns[name] = values.reshape(len(values), -1) if values.ndim > 1 else values
        return columns

    def input_table(self):
        if not self.changes:
            return None
        starts = {variable.name: variable.start for variable in self.description.modelVariables} | self.start
        before, after = [float(starts[name]) for name in self.changes], self.changes.values()
        rows = [(0, *before), (self.change_time, *before), (self.change_time, *after), (self.stop_time, *after)]
        return np.array(rows, dtype=[(name, float) for name in ("time", *self.changes)])

    def on_steps(self, times):
        """The row of each communication point. Where an event gives one two rows, it is the later."""
        places = times / self.step
        return {round(place): row for row, place in enumerate(places) if abs(place - round(place)) < 1e-6}

    def differences(self, ours, theirs):
        """Each variable's largest difference, as a share of its largest magnitude."""
        our_rows, their_rows = self.on_steps(ours["time"]), self.on_steps(theirs["time"])
        steps = sorted(their_rows)
        if steps[-1] < self.steps and (self.interface == "model-exchange" or steps[-1] not in our_rows):
            # FMPy does not record the outcome of an event that terminates the run, or puts it at the step's end.
            steps.pop()
        assert set(steps) <= set(our_rows), f"Simbraid ends at {ours['time'][-1]}, FMPy at {theirs['time'][-1]}"
        assert ours["time"][-1] < theirs["time"][-1] + self.step * 1.001, f"FMPy ends at {theirs['time'][-1]}"
        differences = {}
        aliases = {variable.name for variable in self.description.modelVariables if variable.alias}
        for name in theirs.keys() - {"time"} - (aliases - ours.keys()):
            expected = theirs[name][[their_rows[step] for step in steps]]
            found = ours[name][[our_rows[step] for step in steps]].astype(float)
            gaps = np.where((found == expected) | (np.isnan(found) & np.isnan(expected)), 0, np.abs(found - expected))
            scale = np.abs(expected[np.isfinite(expected)]).max(initial=0) or 1
            differences[name] = np.nan_to_num(gaps, nan=np.inf).max() / scale
        return differences
