"""Times a DBC's whole bus beside python-can with cantools: python3 benches/buses.py FILE.dbc [PROGRAM]"""

import json
import random
import sys
import tempfile
import time
from pathlib import Path

import can
import cantools
from programs import RELEASE, header, measure, row

REPEATS = 3
PEER_FRAMES = 40_000


def peer(database: Path) -> float:
    """Frames a second that are encoded, sent over a virtual bus and decoded. Their values are made beforehand."""
    loaded = cantools.database.load_file(database, strict=False)
    assert isinstance(loaded, cantools.database.can.Database)
    work = []
    for message in loaded.messages * 10:
        try:
            values = message.decode_simple(random.randbytes(message.length), decode_choices=False)
            message.encode(values, strict=False)
        except (cantools.database.errors.Error, OverflowError):
            continue
        work.append((message, values))
    with can.Bus(interface="virtual") as sender, can.Bus(interface="virtual") as receiver:
        start = time.process_time()
        for number in range(PEER_FRAMES):
            message, values = work[number % len(work)]
            sender.send(can.Message(arbitration_id=message.frame_id, data=message.encode(values, strict=False)))
            frame = receiver.recv()
            assert frame is not None
            message.decode_simple(bytes(frame.data), decode_choices=False)
        return PEER_FRAMES / (time.process_time() - start)


def ours(program: Path, database: Path, folder: Path, ports: list[str]) -> tuple[float, float]:
    """Frames a second of the whole process, by the clock and by CPU time."""
    bus = {"type": "can-bus", "database": str(database), "simulate": "all", "values": "random"}
    components = {"bus": {**bus, "default_cycle": "50ms"}, **{port: {"type": "logger"} for port in ports}}
    connections = [f"bus.{port} -> {port}" for port in ports]
    pipeline = {"version": 1, "duration": "5min", "components": components, "connections": connections}
    (folder / "p.yaml").write_text(json.dumps(pipeline))
    usage = measure(program, "run", folder / "p.yaml", "--out", folder / "out", "--overwrite")
    frames = json.loads((folder / "out/run.json").read_text())["components"]["bus"]["frames"]
    return frames / usage.seconds, frames / usage.cpu_seconds


def main(database: Path, program: Path, folder: Path) -> None:
    theirs = max(peer(database) for _ in range(REPEATS))
    print(header("Job", "Frames a second", "Times as fast", "By CPU time"))
    print(row("python-can with cantools", f"{theirs:,.0f}", "1", "1"))
    for ports in (["frames", "signals"], ["frames"], []):
        rate, by_cpu = max(ours(program, database, folder, ports) for _ in range(REPEATS))
        job = f"Logging {' and '.join(ports) or 'nothing'}{'' if 'signals' in ports else ', without decoding'}"
        print(row(job, f"{rate:,.0f}", f"{rate / theirs:.1f}", f"{by_cpu / theirs:.1f}"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]) if len(sys.argv) > 2 else RELEASE, Path(scratch))
