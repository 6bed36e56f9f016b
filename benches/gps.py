"""Times the reading of a large NMEA log beside gpsd's `gpsdecode`: python3 benches/gps.py [PROGRAM]"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from programs import RELEASE, ROOT, header, measure, row

SENTENCES = ["RMC", "VTG", "GGA", "GSA", "GSV", "GLL", "GST", "ZDA"]
REPEATS = 3


def pipeline(file: Path, components: dict[str, object], connections: list[str], **top: str) -> Path:
    file.write_text(json.dumps({"version": 1, "components": components, "connections": connections, **top}))
    return file


def main(program: Path, folder: Path) -> None:
    city = {"type": "road-map", "file": str(ROOT / "maps/helsinki.osm.pbf")}
    drive: dict[str, object] = {
        "city": city,
        "cars": {"type": "mobility", "map": "city", "groups": [{"count": 1, "roam": "walk"}]},
        "log": {"type": "gps-emulator", "map": "city", "sentences": SENTENCES},
    }
    file = pipeline(folder / "drive.yaml", drive, ["cars.vehicles -> log"], duration="48h")
    subprocess.run([program, "run", file, "--out", folder / "drive"], check=True, stdout=subprocess.DEVNULL)
    log = folder / "drive/log.nmea"

    def reading(*ports: str) -> list[str | Path]:
        gps = {"type": "gps", "file": str(log), **({"map": "city"} if "vehicle" in ports else {})}
        components: dict[str, object] = {"gps": gps, **{port: {"type": "logger"} for port in ports}}
        if "vehicle" in ports:
            components["city"] = city
        file = pipeline(folder / f"{ports[-1]}.yaml", components, [f"gps.{port} -> {port}" for port in ports])
        return [program, "run", file, "--out", folder / "out", "--overwrite"]

    jobs: dict[str, list[str | Path]] = {
        "`gpsdecode`": ["sh", "-c", 'exec gpsdecode < "$0" > /dev/null', log],
        "`inspect`": [program, "inspect", log],
        "Fixes to Parquet": reading("fixes"),
        "Fixes and satellites": reading("fixes", "satellites"),
        "Fixes and the matched vehicle": reading("fixes", "vehicle"),
    }
    seconds = {name: min(measure(*job).cpu_seconds for _ in range(REPEATS)) for name, job in jobs.items()}
    print(header(f"Reading {log.stat().st_size / 1e6:.0f} MB", "CPU time", "Times as fast"))
    for name, time in seconds.items():
        print(row(name, f"{time:.2f} s", f"{seconds['`gpsdecode`'] / time:.1f}"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]) if len(sys.argv) > 1 else RELEASE, Path(scratch))
