"""What runs and sweeps have written, as data frames."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import Error

if TYPE_CHECKING:
    import polars as pl

    from . import _native

PathLike = str | os.PathLike[str]


class RunError(Error, RuntimeError):
    """A run, an expectation or some of a sweep's runs failed: exit status 1. `result` has what was written."""

    def __init__(self, message: str, result: Result | SweepResult | None = None) -> None:
        super().__init__(message)
        self.result = result


class Folder:
    """The folder that a caller has named, or else a temporary one that lasts as long as this object."""

    def __init__(self, path: PathLike | None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="simbraid-") if path is None else path).absolute()
        if path is None:
            weakref.finalize(self, _remove, self.path, os.getpid())


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked worker has a copy of the object, and not of the folder.
        shutil.rmtree(path, ignore_errors=True)


class Result:
    """What came of a run. `result["trips"]` is the table of the logger `trips`."""

    def __init__(self, report: _native.Report, folder: Folder) -> None:
        self._report, self._folder = report, folder
        self._files = {Path(name).stem: name for name in report.files}
        self.status: str = report.status
        """`finished`, `failed` or `interrupted`."""
        self.time: float = report.time
        """The last instant that was run, in seconds."""
        self.metrics: dict[str, dict[str, Any]] = {name: dict(own) for name, own in report.metrics.items()}
        """By component and name, in SI."""

    @property
    def folder(self) -> Path:
        return self._folder.path

    @property
    def passed(self) -> bool:
        """Whether it finished, and every expectation holds."""
        return not self._report.errors

    @property
    def tables(self) -> list[str]:
        return list(self._files)

    @property
    def record(self) -> dict[str, Any]:
        """Its `run.json`."""
        return dict(json.loads((self.folder / "run.json").read_bytes()))

    def __getitem__(self, logger: str) -> pl.DataFrame:
        if logger not in self._files:
            raise KeyError(f"there is no table `{logger}`; there are {self.tables}")
        return _read(self.folder / self._files[logger])

    def raise_errors(self) -> None:
        """Raises `RunError` unless it has passed."""
        if self._report.errors:
            raise RunError(self._report.errors, self) from self._report.cause

    def __repr__(self) -> str:
        return f"<Result: {self.status} at {self.time:g} s, with the tables {self.tables}>"


class SweepResult:
    """What came of a sweep. `result["trips"]` is the table of the logger `trips`, over all runs."""

    def __init__(self, made: int, errors: str, folder: Folder) -> None:
        self._errors, self._folder = errors, folder
        self.made: int = made
        """How many runs had to be made this time."""

    @property
    def folder(self) -> Path:
        return self._folder.path

    @property
    def runs(self) -> pl.DataFrame:
        """A row for each run, with its values, seed, status and metrics."""
        return _read(self.folder / "sweep.parquet")

    @property
    def summary(self) -> pl.DataFrame:
        """A row for each metric and variant, with the mean and its 95% confidence interval."""
        return _read(self.folder / "summary.parquet")

    @property
    def tables(self) -> list[str]:
        return sorted(table.name for table in self.folder.glob("tables/*"))

    def scan(self, logger: str) -> pl.LazyFrame:
        """A table that is not read yet, with the column `run`. A temporary folder lasts only as long as this result."""
        if logger not in self.tables:
            raise KeyError(f"there is no table `{logger}`; there are {self.tables}")
        files = (self.folder / "tables" / logger).glob("run=*/data.*")
        return _scan(sorted(files, key=_run_of))

    def __getitem__(self, logger: str) -> pl.DataFrame:
        return self.scan(logger).collect()

    def raise_errors(self) -> None:
        """Raises `RunError` if a run has not passed."""
        if self._errors:
            raise RunError(self._errors, self)

    def __repr__(self) -> str:
        return f"<SweepResult in {self.folder}, with the tables {self.tables}>"


def _run_of(file: Path) -> int:
    return int(file.parent.name.removeprefix("run="))


def _read(file: Path) -> pl.DataFrame:
    import polars as pl  # It takes longer to import than many a run takes.

    if file.suffix == ".csv":
        return pl.read_csv(file, glob=False, infer_schema_length=None)
    return pl.read_parquet(file, glob=False, hive_partitioning=False)


def _scan(files: list[Path]) -> pl.LazyFrame:
    """Files with the same columns share one scan, since Polars takes minutes over thousands of scans."""
    import polars as pl

    if any(file.suffix == ".csv" for file in files):
        frames = [_read(file).with_columns(run=pl.lit(_run_of(file), pl.Int64)) for file in files]
        return pl.concat(frames, how="diagonal_relaxed").lazy()
    alike: dict[str, list[Path]] = {}
    for file in files:
        alike.setdefault(str(pl.read_parquet_schema(file)), []).append(file)
    scans = [
        pl.scan_parquet(one, glob=False, hive_partitioning=False, include_file_paths="run") for one in alike.values()
    ]
    run = pl.col("run").str.extract(r"run=(\d+).data\.parquet$").cast(pl.Int64)
    return pl.concat(scans, how="diagonal_relaxed").with_columns(run)
