"""FMUs of our own and of other tools give the results that FMPy gives."""

import json
import zipfile
from xml.etree import ElementTree

import fmu_exporters
import numpy as np
import polars as pl
import pytest
from fmu_experiment import INTERFACES, Experiment, run_pipeline, simbraid

# The relative tolerance of both Model Exchange solvers.
TOLERANCE = 1e-9
# The largest difference, as a share of a variable's largest magnitude. Two solvers' errors add up over many steps.
LIMITS = {"co-simulation": 1e-9, "model-exchange": 1000 * TOLERANCE}

SAMPLES = {
    "chassis": {"step": 0.01, "steps": 100, "start": {"mass": 300.0}, "changes": {"force": 600.0}},
    "wheel": {"step": 0.002, "steps": 200, "start": {"damping": 500.0}, "changes": {"road": 0.1, "actuator": 50.0}},
    "gain": {"step": 0.1, "steps": 12, "start": {"u": 1.0, "k": 3.0, "square": 0.5}, "changes": {"u": -2.0}},
    "lag": {"step": 0.05, "steps": 60, "start": {"u": 2.0, "steady": True}, "changes": {"u": 1.0}},
    "ball": {"step": 0.01, "steps": 300},
    "stair": {"step": 0.2, "steps": 50, "start": {"period": 0.5, "last": 12}},
    "stiff": {"step": 0.4, "steps": 100},
    "types": {"step": 0.1, "steps": 8, "start": {"int32_in": 7}, "changes": {"speed_in": 90.0, "temperature_in": -5.0}},
    "single": {"step": 0.1, "steps": 20, "changes": {"u": 3.0}},
}
OPEN_MODELICA = {
    "add": {"start": {"u1": 1.0, "add.k2": 3.0}, "changes": {"u2": 2.0}},
    "ramp": {"start": {"ramp.startTime": 0.25, "ramp.duration": 0.5}},
    "Mass_Damper": {"changes": {"f": 5.0}},
    "MassSpringSystem": {"start": {"k2": 3.0}},
    "MassSpringSubSystem1": {"changes": {"x2": 0.5}},
    "MassSpringSubSystem2": {"changes": {"x1": 0.5}},
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    for export in (fmu_exporters.gemseo, fmu_exporters.python_fmus, fmu_exporters.casadi_fmu):
        export(folder)
    return folder


def assert_agreement(folder, file, interface, **settings):
    tolerance = TOLERANCE if interface == "model-exchange" else None
    experiment = Experiment(file, interface, tolerance=tolerance, **settings)
    differences = experiment.differences(experiment.in_simbraid(folder), experiment.in_fmpy())
    assert max(differences.values()) <= LIMITS[interface], differences


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("model", SAMPLES)
def test_samples(samples, tmp_path, model, version, interface):
    assert_agreement(tmp_path, samples / f"{model}-fmi{version}.fmu", interface, **SAMPLES[model])


@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize("version", [2, 3])
def test_step_events(samples, tmp_path, version, interface):
    file = samples / f"rotor-fmi{version}.fmu"
    assert_agreement(tmp_path, file, interface, step=0.01, steps=300, recorded=["travelled", "turns"])


@pytest.mark.parametrize("isolate", [False, True])
@pytest.mark.parametrize("interface", INTERFACES)
@pytest.mark.parametrize("model", OPEN_MODELICA)
def test_open_modelica(exported, tmp_path, model, interface, isolate):
    settings = {"step": 0.01, "steps": 100, "isolate": isolate, **OPEN_MODELICA[model]}
    assert_agreement(tmp_path, exported / f"{model}.fmu", interface, **settings)


@pytest.mark.parametrize("isolate", [False, True])
@pytest.mark.parametrize(("model", "driven"), [("PythonLag2", "u"), ("PythonLag3", "u"), ("FMU3Model", "input")])
def test_python_fmus(exported, tmp_path, model, driven, isolate):
    settings = {"step": 0.1, "steps": 20, "isolate": isolate, "changes": {driven: 3.0}}
    assert_agreement(tmp_path, exported / f"{model}.fmu", "co-simulation", **settings)


def test_casadi(exported, tmp_path):
    settings = {"step": 0.05, "steps": 100, "start": {"mu": 1.5}, "changes": {"u": -0.5}}
    assert_agreement(tmp_path, exported / "oscillator.fmu", "model-exchange", **settings)


def test_an_fmu_runs_its_default_experiment(samples, tmp_path):
    simbraid("run", samples / "stiff-fmi3.fmu", "--out", tmp_path)
    ours = {
        column.name.removeprefix("fmu."): column.to_numpy() for column in pl.read_parquet(tmp_path / "signals.parquet")
    }
    experiment = Experiment(samples / "stiff-fmi3.fmu", "co-simulation", step=0.4, steps=100)
    assert max(experiment.differences(ours, experiment.in_fmpy()).values()) <= LIMITS["co-simulation"]


@pytest.mark.parametrize("interface", INTERFACES)
def test_the_split_mass_spring_system_converges_to_the_whole(exported, tmp_path, interface):
    whole = Experiment(exported / "MassSpringSystem.fmu", "model-exchange", 0.1, 50, tolerance=TOLERANCE).in_fmpy()

    def error(step):
        half = {"type": "fmu", "interface": interface, "step": step, "tolerance": TOLERANCE}
        halves = {f"half{n}": half | {"file": str(exported / f"MassSpringSubSystem{n}.fmu")} for n in (1, 2)}
        connections = ["half1.x1 -> half2.x1", "half2.x2 -> half1.x2", "half1.x1 -> signals", "half2.x2 -> signals"]
        components = halves | {"signals": {"type": "logger", "step": 0.1}}
        split = run_pipeline({"duration": 5, "components": components, "connections": connections}, tmp_path)
        return max(np.abs(split[f"half{n}.x{n}"].to_numpy() - whole[f"x{n}"]).max() for n in (1, 2))

    # Holding an input over a step is of first order.
    errors = np.array([error(step) for step in (0.004, 0.002, 0.001)])
    assert errors[:-1] / errors[1:] == pytest.approx(2, rel=0.05)
    assert errors[-1] < 0.01


def test_descriptions_from_other_tools_are_inspected(tmp_path):
    fmu_exporters.ospx(tmp_path)
    inspected = 0
    for file in tmp_path.glob("*.fmu"):
        with zipfile.ZipFile(file) as archive:
            root = ElementTree.fromstring(archive.read("modelDescription.xml"))
        if root.get("fmiVersion") == "1.0":
            with pytest.raises(AssertionError, match=r"(?s)exit status 2.*FMI 1"):
                simbraid("inspect", file)
            continue
        facts = json.loads(simbraid("inspect", file, "--json"))
        expected = [
            (variable.get("name"), variable.get("causality", "local")) for variable in root.iter("ScalarVariable")
        ]
        assert [(variable["name"], variable["causality"]) for variable in facts["variables"]] == expected, file.name
        inspected += 1
    assert inspected == 20
