"""Runs one case of `fmus.py` in ecos or FMPy, and prints the seconds that it took and its last result.

The time covers the steps and the log. It never covers starting Python and the peer, and covers loading and
initialising the FMUs only with --with-loading.
"""

import argparse
import array
import importlib
import shutil
import time
from itertools import pairwise
from pathlib import Path
from types import ModuleType


class Stopwatch:
    """Runs from its creation, or from when the FMUs are loaded."""

    def __init__(self, with_loading: bool) -> None:
        self.with_loading = with_loading
        self.start = time.perf_counter()
        self.seconds = 0.0

    def loaded(self) -> None:
        if not self.with_loading:
            self.start = time.perf_counter()

    def stop(self) -> None:
        self.seconds = time.perf_counter() - self.start


def ecos_chain(ecos: ModuleType, case: argparse.Namespace, watch: Stopwatch) -> float:
    ecos.EcosLib.set_log_level("warn")
    names = [f"f{place}" for place in range(case.instances)]
    with ecos.EcosSimulationStructure() as structure:
        for name in names:
            structure.add_model(name, str(case.fmu))
        for source, target in pairwise(names):
            structure.make_real_connection(f"{source}::y", f"{target}::u")
        with ecos.EcosSimulation(structure=structure, step_size=case.step) as simulation:
            simulation.add_csv_writer(str(case.log), identifiers=[f"{name}::y" for name in names])
            simulation.init()
            watch.loaded()
            simulation.step(case.steps)
            last = float(simulation.get_real(f"{names[-1]}::y"))
            simulation.terminate()
            watch.stop()
    return last


def fmpy_chain(fmpy: ModuleType, case: argparse.Namespace, watch: Stopwatch) -> float:
    folder = fmpy.extract(case.fmu)
    description = fmpy.read_model_description(folder, validate=False)
    references = {variable.name: [variable.valueReference] for variable in description.modelVariables}
    chain = [fmpy.instantiate_fmu(folder, description, "CoSimulation") for _ in range(case.instances)]
    for fmu in chain:
        fmu.setupExperiment()
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
    watch.loaded()
    log = array.array("d")
    for tick in range(case.steps + 1):
        outputs = [fmu.getReal(references["y"])[0] for fmu in chain]
        log.extend([tick * case.step, *outputs])
        if tick < case.steps:
            for fmu, value in zip(chain[1:], outputs, strict=False):
                fmu.setReal(references["u"], [value])
            for fmu in chain:
                fmu.doStep(tick * case.step, case.step)
    case.log.write_bytes(log.tobytes())
    watch.stop()
    shutil.rmtree(folder)
    return log[-1]


def fmpy_exchange(fmpy: ModuleType, case: argparse.Namespace, watch: Stopwatch) -> float:
    result = fmpy.simulate_fmu(
        case.fmu,
        validate=False,
        fmi_type="ModelExchange",
        solver="CVode",
        stop_time=case.steps * case.step,
        output_interval=case.step,
        relative_tolerance=case.tolerance,
    )
    result.tofile(case.log)
    watch.stop()
    return float(result[-1][1])


# Each case's function, and the modules that it needs, its own argument first.
CASES = {
    "ecos-chain": (ecos_chain, ["ecospy"]),
    "fmpy-chain": (fmpy_chain, ["fmpy"]),
    "fmpy-exchange": (fmpy_exchange, ["fmpy", "fmpy.sundials"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=CASES)
    parser.add_argument("fmu", type=Path)
    parser.add_argument("log", type=Path)
    parser.add_argument("--step", type=float, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--instances", type=int, default=1)
    parser.add_argument("--tolerance", type=float)
    parser.add_argument("--with-loading", action="store_true")
    case = parser.parse_args()
    function, needed = CASES[case.name]
    modules = [importlib.import_module(name) for name in needed]
    watch = Stopwatch(case.with_loading)
    last = function(modules[0], case, watch)
    print(watch.seconds, last)


if __name__ == "__main__":
    main()
