"""Finds, runs and measures SUMO's programs and Simbraid."""

import importlib.metadata
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RELEASE = Path(os.environ.get("SIMBRAID", ROOT / "target/release/simbraid")).resolve()
DATA = ROOT.parent / "shared/data"
SCENARIOS = DATA / "roads/sumo"
NETCONVERT_OPTIONS = (
    "--keep-edges.by-vclass=passenger",
    "--geometry.remove",
    "--ramps.guess",
    "--junctions.join",
    "--tls.guess-signals",
    "--tls.discard-simple",
    "--tls.join",
    "--no-turnarounds.except-deadend",
)


@dataclass(frozen=True)
class Usage:
    """What a whole process took. Its peak memory is never below this interpreter's, from which it starts."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def measure(*command: str | Path) -> Usage:
    """Runs a program, and exits if that fails."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Usage(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, output.read())


def run(*command: str | Path) -> tuple[float, str]:
    """Runs a program, and returns its wall time and its output."""
    usage = measure(*command)
    return usage.seconds, usage.output


def copy_map(source: Path, target: Path) -> Path:
    """Writes an OpenStreetMap file in the format that the target's name tells."""
    try:
        osmium = importlib.import_module("osmium")
    except ImportError:
        sys.exit(f"{source.name} has to be converted: pip install osmium")
    with osmium.SimpleWriter(target) as writer:
        for element in osmium.FileProcessor(source):
            writer.add(element)
    return target


def sumo_home() -> Path:
    """Where the `eclipse-sumo` package keeps its programs, which are run without its Python wrappers."""
    # Importing the package would find the script of the same name beside this one.
    try:
        home = Path(str(importlib.metadata.distribution("eclipse-sumo").locate_file("sumo")))
    except importlib.metadata.PackageNotFoundError:
        sys.exit("SUMO is missing: pip install eclipse-sumo")
    os.environ["SUMO_HOME"] = str(home)
    return home


class Sumo:
    """SUMO, with one OpenStreetMap file converted for it."""

    def __init__(self, map_file: Path, folder: Path) -> None:
        self.home = sumo_home()
        self.network = folder / "map.net.xml"
        run(self.home / "bin" / "netconvert", "--osm-files", map_file, "-o", self.network, *NETCONVERT_OPTIONS)


def run_sumo(configuration: Path, *options: str) -> Usage:
    return measure(sumo_home() / "bin/sumo", "-c", configuration, "--no-step-log", "--no-warnings", *options)


def run_pipeline(
    program: Path, pipeline: dict[str, object], folder: Path, threads: int
) -> tuple[Usage, dict[str, float]]:
    """Runs a pipeline into `folder`/results, and returns the metrics of its `traffic` too."""
    file, results = folder / "pipeline.yaml", folder / "results"
    file.write_text(json.dumps({"version": 1, **pipeline}, indent=2), encoding="utf-8")
    usage = measure(program, "run", file, "--out", results, "--overwrite", "--threads", str(threads))
    return usage, json.loads((results / "run.json").read_text(encoding="utf-8"))["components"]["traffic"]


def row(*cells: object) -> str:
    """A row of a Markdown table."""
    return f"| {' | '.join(map(str, cells))} |"


def header(*titles: str) -> str:
    """The head of a table whose first column holds names, and the others numbers."""
    return f"{row(*titles)}\n|---{'|--:' * (len(titles) - 1)}|"
