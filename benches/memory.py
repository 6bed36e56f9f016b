"""Peak memory of the city example, with every trajectory logged, as its duration grows tenfold.

Run `cargo build --release` first. Needs GNU time, which measures the program without this interpreter.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from programs import RELEASE, ROOT


def measure(hours: int, log_format: str) -> tuple[int, float]:
    """The rows logged, and the peak resident memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        settings = [f"duration={hours}h", f"demand.until={hours}h", f"tracks.format={log_format}"]
        command = [str(RELEASE), "run", str(ROOT / "pipelines/city.yaml"), "--out", folder]
        command += [word for setting in settings for word in ("--set", setting)]
        done = subprocess.run(["time", "--format=%M", *command], capture_output=True, text=True, check=True)
        record = json.loads((Path(folder) / "run.json").read_text())
        return record["components"]["tracks"]["rows"], int(done.stderr.split()[-1]) * 1024 / 1e6


def main() -> None:
    print("| Format | Duration | Rows logged | Peak memory |\n|---|---|---|---|")
    for log_format in ("parquet", "csv"):
        for hours in (2, 20):
            rows, megabytes = measure(hours, log_format)
            print(f"| {log_format} | {hours} h | {rows:,} | {megabytes:.0f} MB |")


if __name__ == "__main__":
    main()
