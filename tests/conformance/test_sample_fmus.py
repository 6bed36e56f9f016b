"""Our own FMUs, under FMPy: they are valid, they are accurate, and they refuse what the standards forbid."""

import math

import fmpy
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu


@pytest.fixture
def initialised(samples, tmp_path):
    def make(name, interface, **options):
        folder = fmpy.extract(samples / f"{name}.fmu", tmp_path)
        description = fmpy.read_model_description(folder)
        fmu = fmpy.instantiate_fmu(folder, description, interface, **options)
        if description.fmiVersion == "2.0":
            fmu.setupExperiment()
            fmu.getFloat64, fmu.setFloat64 = fmu.getReal, fmu.setReal
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        return fmu, {variable.name: [variable.valueReference] for variable in description.modelVariables}

    return make


def test_descriptions_are_valid(samples):
    problems = {file.stem: validate_fmu(file) for file in samples.glob("*.fmu")}
    assert len(problems) == 28
    # FMPy expects an FMI 3 alias and output clocks among the initial unknowns, where the standard has neither.
    for name, expected in (
        ("types-fmi3", "speed_alias"),
        ("clocks-fmi3", "Expected {alarm, third} but was {}"),
        ("node-fmi3", "Expected {Tx_Clock} but was {}"),
    ):
        [problem] = problems.pop(name)
        assert "InitialUnknowns" in problem and expected in problem
    assert not any(problems.values()), problems


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("model", "start", "output", "expected"),
    [
        ("chassis", {"force": 400}, "position", 3**2 / 2),
        ("lag", {"u": 1}, "y", 1 - math.exp(-3)),
        ("lag", {"u": 2, "steady": True}, "y", 2),
        ("wheel", {"road": 0.1}, "position", 0.1 * 150 / 165),
        ("stiff", {}, "a", 0.7158270687),
        ("rotor", {}, "angle", 30 % math.tau),
        ("ball", {}, "bounces", 11),
        ("stair", {"last": 7}, "count", 7),
    ],
)
def test_co_simulation_ends_at_the_exact_value(samples, version, model, start, output, expected):
    result = fmpy.simulate_fmu(samples / f"{model}-fmi{version}.fmu", start_values=dict(start))
    assert result[output][-1] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("version", [2, 3])
def test_a_get_after_a_set_is_refused(initialised, version):
    fmu, at = initialised(f"gain-fmi{version}", "CoSimulation")
    fmu.setFloat64(at["u"], [1])
    with pytest.raises(FMICallException, match="Get"):
        fmu.getFloat64(at["y"])


@pytest.mark.parametrize("version", [2, 3])
def test_a_step_must_continue_the_last_or_a_restored_one(initialised, version):
    fmu, _ = initialised(f"lag-fmi{version}", "CoSimulation")
    saved = fmu.serializeFMUState(fmu.getFMUState())
    fmu.doStep(0, 0.1)
    fmu.setFMUState(fmu.deserializeFMUState(saved))
    fmu.doStep(0, 0.1)
    with pytest.raises(FMICallException, match="DoStep"):
        fmu.doStep(0, 0.1)


def test_a_discrete_input_is_refused_in_continuous_time(initialised):
    fmu, at = initialised("types-fmi2", "ModelExchange")
    fmu.setInteger(at["int32_in"], [1])
    fmu.newDiscreteStates()
    fmu.enterContinuousTimeMode()
    with pytest.raises(FMICallException, match="SetInteger"):
        fmu.setInteger(at["int32_in"], [2])


def test_inputs_follow_their_derivatives(initialised):
    fmu, at = initialised("chassis-fmi2", "CoSimulation")
    fmu.setRealInputDerivatives(at["force"], [1], [2400])
    fmu.doStep(0, 2)
    assert fmu.getReal(at["position"]) == pytest.approx([2**3])


def test_inputs_follow_intermediate_updates(initialised):
    def update(environment, time, may_set, *_):
        if may_set:
            fmu.setFloat64(force, [2400 * time])

    force = [1]
    options = {"intermediate_update": update, "required_intermediate_variables": force}
    fmu, at = initialised("chassis-fmi3", "CoSimulation", **options)
    fmu.doStep(0, 2)
    assert fmu.getFloat64(at["position"]) == pytest.approx([2**3])


def test_a_step_returns_early_at_an_event(initialised):
    fmu, _ = initialised("ball-fmi3", "CoSimulation", event_mode_used=True, early_return_allowed=True)
    fmu.updateDiscreteStates()
    fmu.enterStepMode()
    assert fmu.doStep(0, 1) == (True, False, True, pytest.approx(math.sqrt(2 / 9.81), rel=1e-12))


def test_clocked_variables_need_their_clock(initialised):
    fmu, at = initialised("clocks-fmi3", "CoSimulation", event_mode_used=True)
    for tick in (1, 2, 3):
        fmu.setClock(at["periodic"], [True])
        assert (fmu.getInt32(at["ticks"]), fmu.getClock(at["third"])) == ([tick], [tick == 3])
        fmu.updateDiscreteStates()
        fmu.enterStepMode()
        fmu.doStep((tick - 1) * 0.1, 0.1)
        fmu.enterEventMode()
    with pytest.raises(FMICallException, match="GetInt32"):
        fmu.getInt32(at["ticks"])
