"""The Python client, which is written from the manual, as a peer of real runs over loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/simbraid"
sys.path.insert(0, str(ROOT / "examples"))

from bridge_client import EVENTS, SIGNAL, Bridge

TOKEN = "a token of some length"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def start():
    runs = []

    def start(*arguments):
        runs.append(subprocess.Popen([PROGRAM, "run", *arguments], env={**os.environ, "TOKEN": TOKEN}))
        return runs[-1]

    yield start
    for run in runs:
        run.kill()
        run.wait()


def test_the_example_live_gives_its_recording_and_the_cars_queue_behind_the_van(start, port, tmp_path):
    live = ["--set", "link.replay=null", "--set", f"link.listen={port}"]
    run = start(ROOT / "pipelines/hybrid.yaml", "--out", tmp_path, *live)
    subprocess.run([sys.executable, "-I", ROOT / "examples/bridge_client.py", str(port)], check=True, timeout=60)
    assert run.wait(60) == 0
    assert (tmp_path / "link.recording").read_bytes() == (ROOT / "pipelines/data/hybrid.recording").read_bytes()
    tracks = pl.read_parquet(tmp_path / "tracks.parquet")
    last_standing = tracks.filter((pl.col("id") == "van@python") & (pl.col("speed") == 0))["time"].max()
    van, first = tracks.filter(pl.col("time") == last_standing).sort("x", descending=True).head(2).to_dicts()
    assert van["x"] - first["x"] == pytest.approx(5 + 2.5, abs=0.2)


ECHO = """
input level: float;
input packets: events;
output twice: float;
output replies: events { sender: text, size: int };
fn on_level() { twice = 2.0 * level; }
fn on_packets(packet) { replies.emit(#{ sender: packet.sender, size: packet.size + 1 }); }
"""


@pytest.mark.parametrize("mode", ["lock-step", "real-time"])
def test_signals_and_events_go_both_ways_with_a_token(mode, start, port, tmp_path):
    receive = {"level": {"signal": "float"}, "packets": {"events": {"sender": "text", "size": "int"}}}
    link = {"type": "bridge", "listen": port, "mode": mode, "token_env": "TOKEN", "receive": receive}
    pipeline = {
        "version": 1,
        "duration": "3s",
        "components": {"link": link, "echo": {"type": "script", "code": ECHO}},
        "connections": [
            *(f"link.{name} -> echo.{name}" for name in receive),
            *(f"echo.{name} -> link.{name}" for name in ("twice", "replies")),
        ],
    }
    (tmp_path / "p.yaml").write_text(json.dumps(pipeline))
    run = start(tmp_path / "p.yaml", "--out", tmp_path / "out")
    with pytest.raises(ConnectionError, match="not signed"):
        Bridge(("127.0.0.1", port), "python", mode, "another token, as long")
    bridge, seen = Bridge(("127.0.0.1", port), "python", mode, TOKEN), []
    for time, ports in bridge.messages():
        seen.append(ports)
        bridge.send(time, level=(SIGNAL, {"": [21]}), packets=(EVENTS, {"sender": ["me"], "size": [len(seen)]}))
    assert run.wait(60) == 0
    assert seen[-1]["twice"] == {"twice": [42.0]}
    replies = [ports["replies"] for ports in seen if "replies" in ports]
    assert {sender for reply in replies for sender in reply["sender"]} == {"me@python"}
    sizes = [size for reply in replies for size in reply["size"]]
    assert len(sizes) > 3 and sizes == list(range(2, 2 + len(sizes)))
