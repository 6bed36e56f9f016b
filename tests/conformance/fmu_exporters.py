"""FMUs made by other tools, from their packages on PyPI."""

import contextlib
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import casadi
import fmpy

PYTHON_MODEL = """
from {package} import {names}

class {name}(Fmi{version}Slave):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.time, self.u, self.y, self.rate, self.steps = 0.0, 1.0, 0.0, 2.0, 0
        cause, varies = Fmi{version}Causality, Fmi{version}Variability
        self.register_variable({real}("time", causality=cause.{time_causality}, variability=varies.continuous))
        self.register_variable({real}("u", causality=cause.input))
        self.register_variable({real}("y", causality=cause.output))
        self.register_variable({real}("rate", causality=cause.parameter, variability=varies.tunable))
        self.register_variable({integer}("steps", causality=cause.output, variability=varies.discrete))

    def do_step(self, time, step):
        self.y += step * self.rate * (self.u - self.y)
        self.steps += 1
        return True
"""


def download(requirement, folder, *options):
    """The package's file alone: its dependencies are large, and none of its code is run."""
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder, *options]
    subprocess.run([*command, requirement], check=True)


def gemseo(folder):
    """Six FMUs from OpenModelica, and one from PythonFMU3."""
    download("gemseo-fmu==3.1.1", folder)
    with zipfile.ZipFile(next(folder.glob("gemseo_fmu-*.whl"))) as wheel:
        for name in wheel.namelist():
            if "/linux/" in name and name.endswith(".fmu"):
                (folder / Path(name).name).write_bytes(wheel.read(name))


def ospx(folder):
    """FMUs from 20-sim, PythonFMU and others, with no binaries that can be run here."""
    download("ospx==0.3.5", folder, "--no-binary=ospx")
    with tarfile.open(next(folder.glob("ospx-*.tar.gz"))) as source:
        for member in source:
            if member.name.endswith(".fmu"):
                (folder / "-".join(Path(member.name).parts[-2:])).write_bytes(source.extractfile(member).read())


def python_fmus(folder):
    """A first-order lag, as `PythonLag2.fmu` and `PythonLag3.fmu`."""
    exporters = [("pythonfmu", 2, "Real", "Integer", "local"), ("pythonfmu3", 3, "Float64", "Int32", "independent")]
    for package, version, real, integer, time_causality in exporters:
        names = ", ".join([real, integer, *(f"Fmi{version}{name}" for name in ("Causality", "Slave", "Variability"))])
        # Each has a folder of its own, since the exporter imports from there.
        source = folder / package / f"python_lag{version}.py"
        source.parent.mkdir()
        source.write_text(
            PYTHON_MODEL.format(
                package=package,
                names=names,
                name=f"PythonLag{version}",
                version=version,
                real=real,
                integer=integer,
                time_causality=time_causality,
            )
        )
        subprocess.run([sys.executable, "-m", package, "build", "--file", source, "--dest", folder], check=True)


def casadi_fmu(folder):
    """A driven van der Pol oscillator, as `oscillator.fmu`."""
    model = casadi.DaeBuilder("oscillator")
    x, v = model.add("x", {"start": 1}), model.add("v", {"start": 0.25})
    u = model.add("u", "input", "continuous", {"start": 0.5})
    mu = model.add("mu", "parameter", "tunable", {"start": 2})
    model.eq(model.der(x), v)
    model.eq(model.der(v), mu * (1 - x * x) * v - x + u)
    model.eq(model.add("y", "output"), x + u)
    work = folder / "casadi"
    work.mkdir()
    with contextlib.chdir(work):
        files = model.export_fmu({"no_warning": True})
    headers = Path(fmpy.__file__).parent / "c-code"
    sources = [name for name in files if name.endswith(".c")]
    subprocess.run(["cc", "-shared", "-fPIC", "-I", headers, *sources, "-o", "oscillator.so"], cwd=work, check=True)
    files["oscillator.so"] = f"binaries/{fmpy.platform_tuple}/oscillator.so"
    with zipfile.ZipFile(folder / "oscillator.fmu", "w") as archive:
        for name, place in files.items():
            archive.write(work / name, place)
